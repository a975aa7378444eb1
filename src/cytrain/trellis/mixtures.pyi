from array import array

from cytrain.features.extractor import FeatureExtractor
from cytrain.graph.states import StateGraph
from cytrain.trellis.gaussians import MixtureModel
from cytrain.trellis.roles import Scorer

class MixtureScorer(Scorer):
    def __init__(
        self, model: MixtureModel, extractor: FeatureExtractor, graph: StateGraph
    ) -> None: ...
    def bind(self, cepstra: array[float]) -> None: ...
