"""Features for other programs to read: HTK's parameter files, and text."""

from __future__ import annotations

import struct
import sys
from array import array

_HTK_HEADER = struct.Struct(">iihh")
_HTK_TICKS = 10_000_000  # In a second.
_HTK_FILTER_BANK = 7
_HTK_CEPSTRA_WITH_C0 = 6 | 0o20000


def encode_as_text(values: memoryview, width: int) -> bytes:
    line = b" ".join([b"%.5g"] * width) + b"\n"
    return b"".join(line % tuple(values[i : i + width]) for i in range(0, len(values), width))


def encode_as_htk(
    values: memoryview, width: int, frame_rate: int, are_cepstra: bool, parity: bool = False
) -> bytes:
    """HTK has c0 last.

    With `parity`, write what SphinxTrain does: a count of values for that of frames, no valid
    period, and c0 at both ends in place of the last two coefficients.
    """
    body = array("f", bytes(values))
    if are_cepstra:
        c0 = body[::width]
        if parity:
            body = body[:1] + body[:-1]
            body[::width] = c0
        else:
            body = body[1:] + body[:1]
        body[width - 1 :: width] = c0
    if sys.byteorder == "little":
        body.byteswap()
    count = len(values) if parity else len(values) // width
    period = -(2**31) if parity else _HTK_TICKS // frame_rate
    kind = _HTK_CEPSTRA_WITH_C0 if are_cepstra else _HTK_FILTER_BANK
    return _HTK_HEADER.pack(count, period, width * body.itemsize, kind) + body.tobytes()
