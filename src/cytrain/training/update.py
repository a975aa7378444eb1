"""From statistics to parameters: the maximisation step of training.

Weights and transitions need none, since models store them as counts.
"""

from __future__ import annotations

from array import array

from cytrain.errors import InputError
from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.gaussians import Gaussians
from cytrain.formats.numbers import all_finite
from cytrain.formats.tables import Table
from cytrain.model.acoustic import AcousticModel
from cytrain.model.statistics import Statistics
from cytrain.records import NamedTuple
from cytrain.training.moments import averages, centre, fill_unseen, pooled, weighted


class Parameters(NamedTuple):
    """Whichever of a model's parameters are at hand."""

    means: Gaussians | None = None
    variances: Gaussians | None = None
    weights: Table | None = None
    transitions: Table | None = None
    occupancy: Table | None = None  # Of the Gaussians.


class UpdateSettings(NamedTuple):
    parity: bool = False
    tied_variances: bool = False
    fallback_prior: bool = False
    # Which of the Gaussians' parameters to estimate.
    means: bool = True
    variances: bool = True


def updated_model(
    model: AcousticModel,
    statistics: Statistics,
    *,
    parity: bool = False,
    tied_variances: bool = False,
    keeps_unseen: bool = False,
) -> AcousticModel:
    """Return the model that norm would write from a pass over `model`; what was not counted stays.

    Gaussians that were never seen become zeros, unless `keeps_unseen`. Statistics that record
    fallbacks get the prior, and keep unseen Gaussians, as norm does when given the old ones.
    """
    statistics.round_as_stored()
    counts, prior = statistics.gaussians, statistics.fallbacks is not None
    settings = UpdateSettings(
        parity,
        tied_variances,
        prior,
        means=bool(counts and counts.sums is not None),
        variances=bool(counts and counts.squares is not None),
    )
    old = Parameters()
    if keeps_unseen or prior:
        old = Parameters(model.means, model.variances, model.weights)
    new = updated_parameters(statistics, old, settings)
    return model._replace(
        means=new.means or model.means,
        variances=new.variances or model.variances,
        weights=new.weights or model.weights,
        transitions=new.transitions or model.transitions,
    )


def updated_parameters(
    statistics: Statistics, old: Parameters, settings: UpdateSettings
) -> Parameters:
    """The whole update. `old` serves the prior, and the Gaussians that were never seen."""
    counts, parity = statistics.gaussians, settings.parity
    if counts:
        _check_old_gaussians(counts, old)
    if settings.fallback_prior:
        statistics = _with_fallback_prior(statistics, old)
        counts = statistics.gaussians
    if counts is None:
        return _if_finite(
            Parameters(weights=statistics.weights, transitions=statistics.transitions)
        )
    if parity and counts.full:
        old = old._replace(variances=None)  # SphinxTrain reads old covariances, then writes zeros.
    tied = settings.tied_variances and settings.variances
    # Asked for no means, SphinxTrain centres the squares on the undivided sums.
    undivided = parity and not settings.means
    centres = Gaussians(counts.shape, counts.sums) if undivided and counts.sums else None
    for_variances = tie_variances(counts, parity, centres) if tied else counts
    for_means = for_variances if parity and not counts.centred else counts
    new = Parameters(
        estimate_means(for_means, old.means) if settings.means else None,
        estimate_variances(for_variances, old.variances, None if tied else centres)
        if settings.variances
        else None,
        statistics.weights,
        statistics.transitions,
        Table(counts.shape.table, (for_variances if parity else counts).occupancy),
    )
    return _if_finite(new)


def _if_finite(new: Parameters) -> Parameters:
    for name, part in zip(Parameters._fields, new, strict=True):
        if part is not None and not all_finite(part.values):
            raise InputError(
                f"the new {name} overflow, so none are written; check the scale of the features, "
                "and that the counts are undamaged"
            )
    return new


def check_old(old: Gaussians, counts: GaussianCounts, full: bool, name: str) -> None:
    if old.shape != counts.shape or len(old.values) != counts.shape.size(full):
        raise InputError(
            f"{name} has {old.shape.describe()}{' as full matrices' * old.full}, but the counts "
            f"are of {counts.describe()}"
        )


def _check_old_gaussians(counts: GaussianCounts, old: Parameters) -> None:
    if old.means:
        check_old(old.means, counts, False, "the old model")
    if old.variances and counts.squares is not None:
        check_old(old.variances, counts, counts.full, "the old model")


def _with_fallback_prior(statistics: Statistics, old: Parameters) -> Statistics:
    """Give each senone that stood in for a triphone one pseudo-count of its old parameters.

    Every triphone adds to its CI senone's counts too, so only the pass can tell which these are.
    """
    from cytrain.training.prior import add_pseudo_count

    if statistics.fallbacks is None or not (old.means and old.variances and old.weights):
        raise InputError("the fallback prior needs recorded fallbacks and the whole old model")
    weights, gaussians, shape = statistics.weights, statistics.gaussians, old.weights.shape
    if (weights and weights.shape != shape) or old.means.shape.table[1:] != shape[1:]:
        raise InputError(
            f"the old weights have the shape {old.weights.describe()}, which does not fit the "
            f"counts: {statistics.describe()}"
        )
    if not all(name.isdecimal() and int(name) < shape[0] for name in statistics.fallbacks):
        raise InputError(f"the fallback counts name a senone beyond the old model's {shape[0]}")
    if not statistics.fallbacks:
        return statistics
    weights = weights and weights._replace(values=weights.values[:])
    gaussians = gaussians and gaussians._replace(
        occupancy=gaussians.occupancy[:],
        sums=gaussians.sums and gaussians.sums[:],
        squares=gaussians.squares and gaussians.squares[:],
    )
    # A codebook that senones share lives on all their data, and needs no prior.
    own_gaussians = gaussians if old.means.shape.codebooks == shape[0] else None
    for name in statistics.fallbacks:
        add_pseudo_count(int(name), weights, own_gaussians, old)
    result = statistics._replace(weights=weights, gaussians=gaussians)
    result.round_as_stored()
    return result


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
