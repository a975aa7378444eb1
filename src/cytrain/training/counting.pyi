from array import array

from cytrain.crew import Job, Worker
from cytrain.errors import UnusableUtterance
from cytrain.features.extractor import FeatureExtractor
from cytrain.formats.phone_segments import PhoneSegment
from cytrain.formats.posteriors import FramePosteriors
from cytrain.model.definition import ModelDefinition
from cytrain.model.statistics import Statistics
from cytrain.training.accumulate import PassSettings
from cytrain.training.corpus import Utterance
from cytrain.trellis.gaussians import MixtureModel
from cytrain.trellis.roles import Collector
from cytrain.trellis.search import Search, Summary

class UtteranceSums(Collector): ...

class Outcome(Job):
    utterance: Utterance
    problem: UnusableUtterance | None
    states: int
    summary: Summary | None
    rescued_by: Search | None
    segments: list[PhoneSegment] | None
    posteriors: list[FramePosteriors] | None
    cpu_seconds: float
    wall_seconds: float
    def __init__(self, utterance: Utterance, settings: PassSettings) -> None: ...
    def conclude(self, totals: Statistics, definition: ModelDefinition) -> None: ...

class Counter(Worker):
    def __init__(
        self,
        definition: ModelDefinition,
        transitions: array[float],
        mixtures: MixtureModel,
        extractor: FeatureExtractor,
        settings: PassSettings,
        totals: Statistics,
    ) -> None: ...
