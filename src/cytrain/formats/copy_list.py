"""Lists of copies for cp_parm: a target's index and then its source's, for each."""

from __future__ import annotations

from cytrain.errors import InputError
from cytrain.formats.files import read_lines

_LONGEST_INDEX = 10


def read_copies(path: str) -> list[tuple[int, int]]:
    indices = []
    for number, line in read_lines(path):
        for token in line.split():
            if not token.isdecimal() or len(token) > _LONGEST_INDEX:
                raise InputError(f"{path} line {number}: '{token}' is not an index")
            indices.append(int(token))
    if len(indices) % 2 or not indices:
        raise InputError(f"{path}: it must hold pairs of indices, a target and then its source")
    return list(zip(indices[::2], indices[1::2], strict=True))
