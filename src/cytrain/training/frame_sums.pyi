from array import array

from cytrain.features.extractor import FeatureExtractor
from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.gaussians import Gaussians

SINGLE_PRECISION_FRAMES: int

class FrameSums:
    def __init__(
        self,
        extractor: FeatureExtractor,
        codebooks: int,
        means: Gaussians | None = None,
        full: bool = False,
    ) -> None: ...
    def add(self, cepstra: array[float], owners: array[int] | None = None) -> None: ...
    def counts(self, parity: bool) -> GaussianCounts: ...
