"""Deleted interpolation: smooths a senone's weights with its CI senone's and with even ones.

The three shares are those under which each half of the corpus best predicts the other.
"""

from __future__ import annotations

import os
from array import array
from collections import Counter
from collections.abc import Sequence

from cytrain.cpu import import_kernels
from cytrain.errors import InputError
from cytrain.formats.mdef import Mdef
from cytrain.formats.numbers import all_finite
from cytrain.formats.tables import Table
from cytrain.model.statistics import Statistics
from cytrain.parallel import map_in_order
from cytrain.records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cytrain.training.interpolation_simd import Interpolator


class Fit(NamedTuple):
    senone: int
    counts: tuple[float, float, float]  # In each half and in both; zeros if a half has none.
    shares: tuple[float, float, float]  # Uniform, CI, CD.
    settled: bool


class Interpolation(NamedTuple):
    weights: Table
    fits: list[Fit]  # Of the CD senones.

    def summary(self) -> list[str]:
        """SphinxTrain's table."""
        lines = [
            "SUMMARY",
            "",
            " State  Count A   Count B    Total    CD    CI    UNI   Cnv",
            "------ --------- --------- --------- ----- ----- ------ ---",
        ]
        for senone, counts, shares, settled in self.fits:
            fields = [*(f"{n:.3e}" for n in counts), *(f"{share:.3f}" for share in shares[::-1])]
            lines.append(f"{senone:6} {' '.join(fields)} {'y' if settled else 'n'}")
        return lines

    def warnings(self) -> list[str]:
        one_sided = sum(not fit.counts[2] for fit in self.fits)
        unsettled = sum(not fit.settled for fit in self.fits)
        faults = {
            "are missing from one half of the corpus, so their own counts go unused": one_sided,
            "had not converged by the last iteration": unsettled,
        }
        return [f"{n} of {len(self.fits)} CD senones {fault}" for fault, n in faults.items() if n]


def read_halves(folders: Sequence[str], mdef: Mdef) -> tuple[Table, Table]:
    """Add up the mixture counts of the odd folders, and of the even ones."""
    if len(folders) < 2:
        raise InputError("deleted interpolation needs the counts of at least two parts of a corpus")
    if len(set(map(os.path.realpath, folders))) < len(folders):
        raise InputError(f"a folder of counts is listed twice: {', '.join(folders)}")
    first, second = (Statistics.total(folders[half::2], ["weights"]).weights for half in (0, 1))
    assert first is not None and second is not None
    if first.shape != second.shape or first.shape[0] != mdef.senone_count:
        raise InputError(
            f"{folders[0]} has counts of the shape {first.describe()}, {folders[1]} of "
            f"{second.describe()}, and the model definition {mdef.senone_count} senones; they must "
            "come from one pass over that model"
        )
    return first, second


def interpolate(
    mdef: Mdef, halves: tuple[Table, Table], ci_share: float, most_rounds: int, threads: int
) -> Interpolation:
    """A CI senone keeps `ci_share` of its own counts, and has the rest spread evenly."""
    weights = Table.zeros(halves[0].shape)
    kernels = import_kernels("cytrain.training.interpolation_simd")
    interpolator: Interpolator = kernels.Interpolator(*halves, weights)
    for senone in range(mdef.ci_senone_count):
        interpolator.smooth_ci(senone, ci_share)
    parents = _ci_parents(mdef)

    def smooth(senone: int) -> Fit:
        shares, settled = interpolator.fit(senone, array("i", parents[senone]), most_rounds)
        interpolator.mix(senone, parents[senone], shares)
        return Fit(senone, interpolator.counts(senone), shares, settled)

    fits = map_in_order(smooth, range(mdef.ci_senone_count, mdef.senone_count), threads)
    if not all_finite(weights.values):
        raise InputError("the mixture counts overflowed; are they damaged?")
    return Interpolation(weights, fits)


def _ci_parents(mdef: Mdef) -> list[dict[int, int]]:
    """For each senone, count its uses by the CI senone in the same place, in order of first use."""
    states = mdef.states
    ci_rows = [mdef.senones[n * states : (n + 1) * states] for n in range(len(mdef.phones))]
    ci_senones = array("i")
    for phone in mdef.contexts[::4]:
        ci_senones += ci_rows[phone]
    parents: list[dict[int, int]] = [{} for _ in range(mdef.senone_count)]
    for (senone, parent), uses in Counter(zip(mdef.senones, ci_senones, strict=True)).items():
        parents[senone][parent] = uses
    return parents
