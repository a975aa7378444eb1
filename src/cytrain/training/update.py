"""From statistics to parameters: the maximisation step of training.

Weights and transitions need none, since models store them as counts.
"""

from __future__ import annotations

from array import array

from cytrain.errors import InputError
from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.gaussians import Gaussians
from cytrain.formats.tables import Table
from cytrain.training.moments import averages, centre, fill_unseen, pooled, weighted


def estimate_means(counts: GaussianCounts, old: Gaussians | None = None) -> Gaussians:
    """A Gaussian that was never seen keeps its `old` mean, or else gets zeros."""
    if counts.sums is None:
        raise InputError("the counts have no sums for means; run bw with -meanreest yes")
    means = Gaussians(counts.shape, averages(counts.shape, counts.sums, counts.occupancy, False))
    return _with_old(means, old, counts)


def estimate_variances(
    counts: GaussianCounts, old: Gaussians | None = None, means: Gaussians | None = None
) -> Gaussians:
    """Uncentred squares are centred on `means`, which by default are the counts' own."""
    if counts.squares is None:
        raise InputError("the counts have no sums for variances; run bw with -varreest yes")
    values = averages(counts.shape, counts.squares, counts.occupancy, counts.full)
    if not counts.centred:
        means = means or estimate_means(counts)
        centre(counts.shape, values, means.values, counts.occupancy, counts.full)
    return _with_old(Gaussians(counts.shape, values, counts.full), old, counts)


def tie_variances(
    counts: GaussianCounts, parity: bool, means: Gaussians | None = None
) -> GaussianCounts:
    """Return counts whose variances are the same for all Gaussians of a stream.

    That variance is the pooled spread of each Gaussian around its own mean. Given uncentred squares,
    SphinxTrain pools `means` too, and its variance is the whole corpus's.
    """
    shape, sums, squares = counts.shape, counts.sums, counts.squares
    if not counts.centred and parity:
        sums = weighted(shape, (means or estimate_means(counts)).values, counts.occupancy, False)
        sums = pooled(shape, sums, False)
    elif not counts.centred:
        squares = weighted(shape, estimate_variances(counts).values, counts.occupancy, counts.full)
    scalars = shape._replace(stream_lengths=(1,) * len(shape.stream_lengths))
    return counts._replace(
        occupancy=pooled(scalars, counts.occupancy, False),
        sums=sums,
        squares=squares and pooled(shape, squares, counts.full),
        centred=counts.centred or not parity,
    )


def fill_unseen_weights(counts: Table, old: Table) -> None:
    """Give the mixtures that were never seen their old weights, in place."""
    if old.shape != counts.shape:
        raise InputError(f"it has the shape {old.describe()}, and the counts {counts.describe()}")
    length = counts.shape[2]
    unseen = array("f", [0.0]) * length
    for start in range(0, len(counts.values), length):
        if counts.values[start : start + length] == unseen:
            counts.values[start : start + length] = old.values[start : start + length]


def _with_old(new: Gaussians, old: Gaussians | None, counts: GaussianCounts) -> Gaussians:
    if old is not None:
        fill_unseen(new.shape, new.values, old.values, counts.occupancy, new.full)
    return new
