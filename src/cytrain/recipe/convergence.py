"""When to stop re-estimating a model of one size."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass
class Convergence:
    least_gain: float
    fewest_passes: int
    most_passes: int
    passes: int = 0
    likelihood: float = 0.0
    gain: float | None = None

    def add(self, likelihood: float) -> None:
        """Take a pass's log likelihood per frame."""
        if self.passes:
            # SphinxTrain reads the last figure back from a log, which has 15 digits of it.
            self.gain = likelihood - float(f"{self.likelihood:.15g}")
        self.passes += 1
        self.likelihood = likelihood

    @property
    def is_gaining(self) -> bool:
        return self.gain is None or self.gain > self.least_gain

    @property
    def is_done(self) -> bool:
        """It takes two passes to measure a gain, so there are never fewer."""
        limit = self.most_passes if self.is_gaining else self.fewest_passes
        return self.passes >= max(limit, 2)
