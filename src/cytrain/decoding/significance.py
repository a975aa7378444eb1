"""How much of a gap in word error is chance: the paired bootstrap."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cytrain.decoding.scoring import Counts

_RESAMPLINGS = 2000


class Gap(NamedTuple):
    """A change in word error, in points, and the ends of its 95% interval."""

    points: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.points:+.1f} ({self.low:+.1f} to {self.high:+.1f})"


def error_gap(counts: Sequence[Counts], baseline: Sequence[Counts]) -> Gap:
    """Compare two decodings of the same utterances, by drawing those again and again."""
    pairs = zip(counts, baseline, strict=True)
    table = np.array([(own.errors - other.errors, own.words) for own, other in pairs])
    chance = np.random.default_rng(0)
    draws = [chance.choice(table, len(table)).sum(0) for _ in range(_RESAMPLINGS)]
    gap, *gaps = (100 * errors / max(words, 1) for errors, words in [table.sum(0), *draws])
    return Gap(float(gap), *map(float, np.percentile(gaps, [2.5, 97.5])))
