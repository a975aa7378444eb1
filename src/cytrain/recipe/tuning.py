"""`sphinxtrain tune`: a search for the settings that do best on held-out training data."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cytrain.decoding.scoring import Counts

Settings = Mapping[str, float]

_LEAST_SAVING = 0.01  # A step must save this share of the errors, or it would follow any noise.


class Axis(NamedTuple):
    """A variable to search, by multiplying or dividing its value."""

    variable: str
    title: str
    factor: float
    least: float
    most: float
    is_size: bool = False  # If so it is a whole number, and a trial has to train.

    def step(self, value: float, direction: int) -> float | None:
        moved = float(f"{value * self.factor**direction:.2g}")
        if self.is_size:
            moved = round(value * self.factor**direction)
        return moved if self.least <= moved <= self.most else None


SENONES = Axis("CFG_N_TIED_STATES", "senones", 1.5, 2, 30_000, is_size=True)
GAUSSIANS = Axis("CFG_FINAL_NUM_DENSITIES", "Gaussians", 2, 1, 128, is_size=True)
WEIGHTS = (
    Axis("DEC_CFG_LANGUAGEWEIGHT", "language weight", 1.25, 1, 30),
    # PocketSphinx does not scale it by the language weight, so only large steps tell.
    Axis("DEC_CFG_WORDPENALTY", "word penalty", 1000, 1e-15, 1e15),
)


class Trial(NamedTuple):
    settings: Settings
    counts: Sequence[Counts]  # For each held-out utterance.

    @property
    def errors(self) -> int:
        return sum(each.errors for each in self.counts)

    @property
    def words(self) -> int:
        return sum(each.words for each in self.counts)


class Search:
    """Walks along one axis at a time, for as long as the errors fall.

    Iterating yields each trial as it ends. The first is of the settings to start from, and is made
    whatever the budget. A later one starts only if one of its kind has been seen to fit.
    """

    def __init__(
        self,
        axes: Sequence[Axis],
        start: Settings,
        measure: Callable[[Settings], Sequence[Counts]],
        seconds: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.best = Trial(start, ())
        self.cut_short: list[Axis] = []  # Those that the budget did not allow to finish.
        self._axes, self._measure, self._clock = axes, measure, clock
        self._budget = seconds
        self._started = clock()
        self._cost = {True: 0.0, False: 0.0}  # Of the last trial of a size, and of a weight.

    def __iter__(self) -> Iterator[Trial]:
        self.best = self._try(self.best.settings, is_size=True)
        yield self.best
        for axis in self._axes:
            start = self.best
            yield from self._walk(axis, 1)
            if self.best is start and axis not in self.cut_short:
                yield from self._walk(axis, -1)

    def _walk(self, axis: Axis, direction: int) -> Iterator[Trial]:
        while (value := axis.step(self.best.settings[axis.variable], direction)) is not None:
            if self._clock() + self._cost[axis.is_size] >= self._deadline(axis):
                self.cut_short.append(axis)
                return
            trial = self._try({**self.best.settings, axis.variable: value}, axis.is_size)
            is_better = trial.errors < self.best.errors * (1 - _LEAST_SAVING)
            if is_better:
                self.best = trial
            yield trial
            if not is_better:
                return

    def _deadline(self, axis: Axis) -> float:
        """The sizes leave a quarter of the time to the weights, which depend on them."""
        return self._started + self._budget * (0.75 if axis.is_size else 1)

    def _try(self, settings: Settings, is_size: bool) -> Trial:
        started = self._clock()
        trial = Trial(settings, self._measure(settings))
        self._cost[is_size] = self._clock() - started
        return trial
