"""Checks on a model that a caller may have changed in memory, where no reader has seen it."""

from __future__ import annotations

from array import array

import numpy as np

from cytrain.errors import InputError
from cytrain.formats.gaussians import Gaussians
from cytrain.formats.mdef import Mdef

# How far rounding in E[x*x] - mean*mean may take a variance below zero, as a share of mean*mean.
_ROUNDING = 1e-4


def check_variance_signs(variances: Gaussians, means: Gaussians) -> None:
    pairs = zip(variances.diagonals(), means.streams(), strict=True)
    for stream, (variance, mean) in enumerate(pairs):
        wrong = np.argwhere(variance < -_ROUNDING * np.square(mean, dtype=float))
        if len(wrong):
            place = tuple(wrong[0].tolist())
            raise InputError(
                f"variances: {len(wrong)} of stream {stream} are negative, such as "
                f"{variance[place]:g} at {place}"
            )


def check_indexes(mdef: Mdef, codebook_of: array[int], codebooks: int) -> None:
    if len(codebook_of) != mdef.senone_count:
        raise InputError(
            f"codebook_of has {len(codebook_of)} senones, but the definition has {mdef.senone_count}"
        )
    _check_range(mdef.matrices, 0, mdef.matrix_count, "the definition's transition matrices")
    _check_range(mdef.senones, 0, mdef.senone_count, "the definition's senones")
    # A senone that the definition does not use needs no codebook.
    _check_range(codebook_of, -1, codebooks, "codebook_of")
    _check_range(np.asarray(codebook_of)[np.asarray(mdef.senones)], 0, codebooks, "codebook_of")


def _check_range(indexes: array[int] | np.ndarray, least: int, count: int, name: str) -> None:
    lowest, highest = np.min(indexes), np.max(indexes)
    if lowest < least or highest >= count:
        raise InputError(f"{name}: they run from {lowest} to {highest}, but there are {count}")
