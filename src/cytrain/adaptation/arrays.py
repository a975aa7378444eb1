"""What adaptation's numpy code shares."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


def row_sums(values: Floats) -> Floats:
    """Sum the last axis from left to right, which decides the rounding; numpy's sum pairs terms."""
    return np.cumsum(values, axis=-1)[..., -1:]
