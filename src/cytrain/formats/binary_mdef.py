"""PocketSphinx's binary model definition."""

from __future__ import annotations

import struct
import sys
from array import array

from cytrain.errors import InputError
from cytrain.formats.mdef import FILLER, ORDINARY, POSITIONS, Mdef
from cytrain.limits import MAX_PHONES, MAX_STATES_PER_PHONE

_STORED_POSITIONS = "ibesu"
_TREE_NODE_BYTES = 8
_UNIT_BYTES = 12  # A senone sequence, a matrix, then a filler flag or position, and three phones.


def parse_binary_mdef(data: bytes, path: str) -> Mdef:
    try:
        return _parse(data)
    except (IndexError, ValueError, struct.error) as error:
        raise InputError(f"{path}: not a usable binary model definition: {error}") from None


def _parse(data: bytes) -> Mdef:
    order = "<" if data.startswith(b"BMDF") else ">"
    offset = 12 + struct.unpack_from(f"{order}I", data, 8)[0]  # Past the description.
    phone_count, units, states, ci_senone_count, senone_count, matrix_count, sequences, _, nodes = (
        struct.unpack_from(f"{order}9I", data, offset)
    )
    offset += 40
    if not 0 < phone_count <= min(units, MAX_PHONES) or not 0 < states <= MAX_STATES_PER_PHONE:
        raise ValueError("its counts are out of range, or its phones differ in length")
    if max(senone_count, matrix_count) > len(data):
        raise ValueError("its counts are beyond its length")
    names = data[offset:].split(b"\0", phone_count)[:phone_count]
    names_bytes = sum(len(name) + 1 for name in names)
    offset += names_bytes + -names_bytes % 4 + nodes * _TREE_NODE_BYTES

    def numbers(code: str, start: int, count: int) -> array[int]:
        values = array(code)
        values.frombytes(data[start : start + count * values.itemsize])
        if len(values) < count:
            raise ValueError("it is truncated")
        if (order == "<") != (sys.byteorder == "little"):
            values.byteswap()
        return values

    words = numbers("I", offset, 3 * units)
    rows = data[offset : offset + units * _UNIT_BYTES]
    sequence_senones = numbers("H", offset + len(rows) + 4, sequences * states)
    senones = array("i", [0]) * (units * states)
    for state in range(states):
        column = sequence_senones[state::states]
        senones[state::states] = array("i", map(column.__getitem__, words[::3]))

    contexts = array("i", [-1]) * (4 * units)
    first_triphone = phone_count * _UNIT_BYTES
    contexts[: 4 * phone_count : 4] = array("i", range(phone_count))
    for place in range(3):
        neighbours = list(rows[first_triphone + 9 + place :: _UNIT_BYTES])
        if max(neighbours, default=0) >= phone_count:
            raise ValueError("a triphone names a phone that it lacks")
        contexts[4 * phone_count + place :: 4] = array("i", neighbours)
    positions = [POSITIONS.index(position) for position in _STORED_POSITIONS]
    stored = rows[first_triphone + 8 :: _UNIT_BYTES]
    contexts[4 * phone_count + 3 :: 4] = array("i", map(positions.__getitem__, stored))
    if max(senones) >= senone_count or max(words[1::3]) >= matrix_count:
        raise ValueError("it names a senone or a matrix that it lacks")

    phones = [name.decode("utf-8", "surrogateescape") for name in names]
    attributes = [FILLER if flag else ORDINARY for flag in rows[8:first_triphone:_UNIT_BYTES]]
    matrices = array("i", words[1::3].tobytes())
    return Mdef(
        phones, attributes, contexts, matrices, senones, senone_count, ci_senone_count, matrix_count
    )
