from array import array

from cytrain.features.settings import FeatureSettings

SILENT: str
NOT_FINITE: str

class Normaliser:
    def __init__(self, settings: FeatureSettings) -> None: ...
    def normalise(self, values: array[float]) -> None: ...
