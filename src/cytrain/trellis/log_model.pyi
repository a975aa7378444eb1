from cytrain.model.acoustic import AcousticModel

class LogModel:
    continuous: bool
    nats_per_unit: float
    def __init__(
        self,
        model: AcousticModel,
        base: float,
        top_n: int,
        weight_floor: float,
        variance_floor: float,
        transition_floor: float,
    ) -> None: ...
    def score_of(self, probability: float) -> int: ...
