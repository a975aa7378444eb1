from cytrain.features.extractor import FeatureExtractor
from cytrain.trellis.log_model import LogModel

class LogScorer:
    def __init__(
        self,
        model: LogModel,
        extractor: FeatureExtractor,
        relative: bool,
        ci_beam: float,
        all_ci: bool = ...,
    ) -> None: ...
