"""Feature files (.mfc): a count of floats and then the floats, in either byte order."""

from __future__ import annotations

import os
import sys
from array import array

from cytrain.errors import InputError
from cytrain.formats.files import read_bytes, unreadable

_WORD = 4


def count_frames(path: str, coefficients: int) -> int:
    """Tell a feature file's length from its size and header, without reading the rest."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            header, size = os.read(descriptor, _WORD), os.lseek(descriptor, 0, os.SEEK_END)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise unreadable(path, error) from None
    return _frames_in(header, size, coefficients, path)


def read_cepstra(path: str, coefficients: int) -> array[float]:
    """Return frames x coefficients, flat."""
    data = read_bytes(path)
    count = _frames_in(data[:_WORD], len(data), coefficients, path) * coefficients
    values = array("f")
    values.frombytes(memoryview(data)[_WORD:])
    if data[:_WORD] != count.to_bytes(_WORD, sys.byteorder):
        values.byteswap()
    return values


def encode_cepstra(values: array[float] | memoryview) -> bytes:
    """Encode any contiguous buffer of 32-bit floats, in the machine's byte order."""
    data = bytes(values)
    return (len(data) // _WORD).to_bytes(_WORD, sys.byteorder) + data


def _frames_in(header: bytes, size: int, coefficients: int, path: str) -> int:
    frames, rest = divmod(size - _WORD, _WORD * coefficients)
    if rest or frames < 0:
        raise InputError(
            f"{path}: its {size} bytes are not whole frames of {coefficients} coefficients; "
            "it is truncated, or -ceplen is wrong"
        )
    if frames * coefficients not in (
        int.from_bytes(header, "little"),
        int.from_bytes(header, "big"),
    ):
        raise InputError(
            f"{path}: its header does not match its size, so it is truncated or is not a "
            "feature file; compute the features again"
        )
    return frames
