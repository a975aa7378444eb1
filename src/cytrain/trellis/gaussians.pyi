from cytrain.formats.gaussians import GaussianShape
from cytrain.model.acoustic import AcousticModel

class MixtureModel:
    shape: GaussianShape
    top_n: int
    def __init__(
        self,
        model: AcousticModel,
        top_n: int,
        weight_floor: float,
        variance_floor: float,
        diagonal_only: bool = False,
    ) -> None: ...
