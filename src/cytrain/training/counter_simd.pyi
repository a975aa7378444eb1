from array import array

from cytrain.formats.posteriors import FramePosteriors
from cytrain.model.statistics import Statistics
from cytrain.trellis.gaussians import MixtureModel
from cytrain.trellis.mixtures import MixtureScorer
from cytrain.trellis.roles import Collector

class Counter(Collector):
    link_counts: array[float]
    posteriors: list[FramePosteriors] | None
    def __init__(self, model: MixtureModel, totals: Statistics) -> None: ...
    def begin(self, scorer: MixtureScorer, keeps_posteriors: bool = False) -> None: ...
    @property
    def is_finite(self) -> bool: ...
    def settle(self, keep: bool) -> None: ...
