"""Interpolation weights (lambdas): one number per senone."""

from __future__ import annotations

from array import array

from cytrain.formats.container import Reader

_VERSION = "1.0"


def read_interpolation_weights(path: str) -> array[float]:
    reader = Reader(path, "interpolation weights", _VERSION)
    weights = array("f", reader.integers().tobytes())  # No other size in the file gives the length.
    reader.finish()
    return weights
