from array import array

from cytrain.formats.gaussians import GaussianShape

def averages(
    shape: GaussianShape, sums: array[float], occupancy: array[float], full: bool
) -> array[float]: ...
def centre(
    shape: GaussianShape,
    squares: array[float],
    means: array[float],
    occupancy: array[float],
    full: bool,
) -> None: ...
def weighted(
    shape: GaussianShape, values: array[float], occupancy: array[float], full: bool
) -> array[float]: ...
def pooled(shape: GaussianShape, sums: array[float], full: bool) -> array[float]: ...
def fill_unseen(
    shape: GaussianShape,
    values: array[float],
    old: array[float],
    occupancy: array[float],
    full: bool,
) -> None: ...
def count_negative(values: array[float]) -> int: ...
