from array import array

from cytrain.features.settings import FeatureSettings

class FeatureExtractor:
    stream_lengths: tuple[int, ...]
    dimensions: int
    coefficients: int
    def __init__(self, settings: FeatureSettings) -> None: ...
    def extract(self, cepstra: array[float]) -> array[float]: ...
