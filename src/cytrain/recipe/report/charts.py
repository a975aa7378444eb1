"""Where the marks of a likelihood chart go, in the units of its SVG."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from cytrain.recipe.report.facts import PassFacts

_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 316, 10, 160
_MOST_STEPS = 5


class Point(NamedTuple):
    x: float
    y: float
    facts: PassFacts


class Band(NamedTuple):
    """The passes with one size of mixture."""

    gaussians: int
    x: float
    width: float
    points: list[Point]


class Chart(NamedTuple):
    ticks: list[tuple[float, str]]  # Height and label.
    bands: list[Band]
    left: int = _LEFT
    right: int = _RIGHT
    top: int = _TOP
    bottom: int = _BOTTOM


def likelihood_chart(passes: Sequence[PassFacts]) -> Chart:
    ticks = round_ticks([each["per_frame"] for each in passes])
    pitch = (_RIGHT - _LEFT) / len(passes)

    def height(value: float) -> float:
        return round(_BOTTOM - (value - ticks[0]) / (ticks[-1] - ticks[0]) * (_BOTTOM - _TOP), 1)

    points = [
        Point(round(_LEFT + (place + 0.5) * pitch, 1), height(each["per_frame"]), each)
        for place, each in enumerate(passes)
    ]
    bands = []
    for gaussians, group in groupby(points, lambda point: point.facts["gaussians"]):
        own = list(group)
        bands.append(
            Band(gaussians, round(own[0].x - pitch / 2, 1), round(len(own) * pitch, 1), own)
        )
    return Chart([(height(tick), f"{tick:g}") for tick in ticks], bands)


def round_ticks(values: Sequence[float]) -> list[float]:
    """Give at least two evenly spaced round numbers that span the values."""
    low, high = min(values), max(values)
    least_step = max(high - low, 0.1) / _MOST_STEPS
    power = 10.0 ** math.floor(math.log10(least_step))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least_step)
    return [step * n for n in range(math.floor(low / step), math.floor(high / step) + 2)]
