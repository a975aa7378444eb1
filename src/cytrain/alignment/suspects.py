"""Which transcripts are probably wrong.

A frame's misfit is how far the aligned state scores below the best state of any phone, in nats. A
wrong word shows as a stretch of high misfit, which a mean over a long recording would hide.
"""

from __future__ import annotations

from collections.abc import Mapping
from statistics import median

import numpy as np

from cytrain.alignment.result import Alignment
from cytrain.records import NamedTuple

_STRETCH_SECONDS = 1.0
_FEWEST_TO_COMPARE = 10
# Chosen on AN4 and ARCTIC, where right transcripts have a median of 2 to 4 and few are above 6.
_ABOVE_THE_MEDIAN = 3.0
_ALWAYS_SUSPECT = 8.0


class Misfit(NamedTuple):
    nats: float  # Per frame, over the worst stretch.
    start: float  # Of that stretch, in seconds.


def worst_stretch(alignment: Alignment, nats_per_unit: float, frame_seconds: float) -> Misfit:
    """The alignment's scores must be relative to each frame's best."""
    length = min(max(1, round(_STRETCH_SECONDS / frame_seconds)), len(alignment.scores))
    totals = np.concatenate([[0], np.cumsum(alignment.scores, dtype=np.int64)])
    losses = totals[:-length] - totals[length:]
    first = int(losses.argmax())
    return Misfit(float(losses[first]) * nats_per_unit / length, first * frame_seconds)


def find_suspects(misfits: Mapping[str, Misfit]) -> list[str]:
    """List the ids whose misfit is high for this corpus, or for any, worst first."""
    limit = _ALWAYS_SUSPECT
    if len(misfits) >= _FEWEST_TO_COMPARE:
        limit = min(limit, _ABOVE_THE_MEDIAN + median(each.nats for each in misfits.values()))
    return [name for name in worst_first(misfits) if misfits[name].nats > limit]


def worst_first(misfits: Mapping[str, Misfit]) -> list[str]:
    return sorted(misfits, key=lambda name: -misfits[name].nats)
