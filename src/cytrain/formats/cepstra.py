"""Feature files (.mfc): a count of floats and then the floats, in either byte order."""

from __future__ import annotations

import os
import sys
from array import array

from cytrain.errors import InputError
from cytrain.formats.files import read_bytes, unreadable

_WORD = 4


def count_frames(path: str, coefficients: int) -> int:
    """Tell a feature file's length from its size, without reading it."""
    try:
        return _frames_in(os.stat(path).st_size, coefficients, path)
    except OSError as error:
        raise unreadable(path, error) from None


def read_cepstra(path: str, coefficients: int) -> array[float]:
    """Return frames x coefficients, flat."""
    data = read_bytes(path)
    count = _frames_in(len(data), coefficients, path) * coefficients
    values = array("f")
    values.frombytes(memoryview(data)[_WORD:])
    if data[:_WORD] != count.to_bytes(_WORD, sys.byteorder):
        if data[_WORD - 1 :: -1] != count.to_bytes(_WORD, sys.byteorder):
            raise InputError(
                f"{path}: its header does not match its size, so it is truncated or is not a "
                "feature file; compute the features again"
            )
        values.byteswap()
    return values


def encode_cepstra(values: array[float] | memoryview) -> bytes:
    """Encode any contiguous buffer of 32-bit floats, in the machine's byte order."""
    data = bytes(values)
    return (len(data) // _WORD).to_bytes(_WORD, sys.byteorder) + data


def _frames_in(size: int, coefficients: int, path: str) -> int:
    frames, rest = divmod(size - _WORD, _WORD * coefficients)
    if rest or frames < 0:
        raise InputError(
            f"{path}: its {size} bytes are not whole frames of {coefficients} coefficients; "
            "it is truncated, or -ceplen is wrong"
        )
    return frames
