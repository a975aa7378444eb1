"""Sphinx-II state segmentations (.v8_seg): a 32-bit count of frames, then 16 bits for each.

The top bit marks a phone's first frame. The rest is the phone's index times some room, plus the
state's. SphinxTrain reads a room of 19, but sphinx3_align writes the states of a phone.
"""

from __future__ import annotations

import sys
from array import array

from cytrain.errors import InputError
from cytrain.formats.files import read_bytes

_FIRST_FRAME = 0x8000
USUAL_ROOM = 19


def read_state_segments(path: str, room: int = USUAL_ROOM) -> list[tuple[int, list[int]]]:
    """Return each phone in turn, with the state of each of its frames. Either byte order is read."""
    data = read_bytes(path)
    orders = [o for o in ("big", "little") if 4 + 2 * int.from_bytes(data[:4], o) == len(data)]
    if not orders:
        raise InputError(f"{path}: not a usable state segmentation: its header and size disagree")
    codes = array("H", data[4:])
    if orders[0] != sys.byteorder:
        codes.byteswap()
    if not codes or not codes[0] & _FIRST_FRAME:
        raise InputError(f"{path}: not a usable state segmentation: it begins with no phone")
    segments: list[tuple[int, list[int]]] = []
    for code in codes:
        phone, state = divmod(code & ~_FIRST_FRAME, room)
        if code & _FIRST_FRAME:
            segments.append((phone, []))
        segments[-1][1].append(state)
    return segments
