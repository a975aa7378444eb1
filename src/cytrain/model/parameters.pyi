from array import array
from collections.abc import Sequence

from cytrain.formats.gaussians import Gaussians
from cytrain.formats.mllr import MeanTransform
from cytrain.formats.tables import Table

def first_impossible_variance(variances: array[float], means: array[float]) -> int: ...
def probabilities(table: Table, floor: float, keep_zeros: bool) -> array[float]: ...
def transform_means(
    means: Gaussians, transforms: Sequence[Sequence[MeanTransform]], classes: Sequence[int]
) -> Gaussians: ...
