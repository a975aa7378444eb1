"""numpy views of a model's buffers."""

from __future__ import annotations

from array import array

import numpy as np
from numpy.typing import NDArray

from cytrain.formats.gaussians import Gaussians, GaussianShape
from cytrain.formats.tables import Table

Floats = NDArray[np.floating]


def cells(table: Table) -> Floats:
    return np.frombuffer(table.values, np.float32).reshape(table.shape)


def packed(values: Floats) -> array[float]:
    return array("f", values.astype(np.float32, copy=False).tobytes())


def streams(values: array[float], shape: GaussianShape, full: bool = False) -> list[Floats]:
    """Give each stream as codebook x density x dimension. Of full matrices, the diagonals."""
    widths = [length * length if full else length for length in shape.stream_lengths]
    rows = np.frombuffer(values, np.float32).reshape(shape.codebooks, -1)
    parts = np.split(rows, shape.densities * np.cumsum(widths)[:-1], axis=1)
    return [
        part.reshape(shape.codebooks, shape.densities, -1)[..., :: length + 1 if full else 1]
        for part, length in zip(parts, shape.stream_lengths, strict=True)
    ]


def joined(parts: list[Floats], shape: GaussianShape) -> Gaussians:
    """Undo `streams`."""
    return Gaussians(shape, packed(np.hstack([part.reshape(len(part), -1) for part in parts])))


def row_sums(values: Floats) -> Floats:
    """Sum the last axis from left to right, which decides the rounding; numpy's sum pairs terms."""
    return np.cumsum(values, axis=-1)[..., -1:]
