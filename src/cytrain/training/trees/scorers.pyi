from array import array

from cytrain.training.trees.mixtures import Mixtures

class Scorer: ...

def make_scorer(
    mixtures: Mixtures, senones: array[int], weights: array[float], weight_floor: float
) -> Scorer: ...
