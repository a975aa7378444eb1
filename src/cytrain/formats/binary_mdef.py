"""PocketSphinx's binary model definition."""

from __future__ import annotations

import struct
import sys
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sized
from itertools import chain, cycle

from cytrain.errors import InputError
from cytrain.formats.files import encode_text
from cytrain.formats.mdef import FILLER, ORDINARY, POSITIONS, Mdef, marks_filler
from cytrain.limits import MAX_PHONES, MAX_STATES_PER_PHONE

_STORED_POSITIONS = "ibesu"
_TREE_NODE_BYTES = 8
_UNIT_BYTES = 12  # A senone sequence, a matrix, then a filler flag or position, and three phones.
_VERSION = 1
_CONTEXT_PHONES = 3
_MOST_PHONES, _MOST_SENONES = 255, 65535
# Every file begins with this text, which readers skip.
_PREAMBLE = (
    b"BEGIN FILE FORMAT DESCRIPTION\n"
    b"int32 n_ciphone;    /**< Number of base (CI) phones */\n"
    b"int32 n_phone;\t     /**< Number of base (CI) phones + (CD) triphones */\n"
    b"int32 n_emit_state; /**< Number of emitting states per phone (0 if heterogeneous) */\n"
    b"int32 n_ci_sen;     /**< Number of CI senones; these are the first */\n"
    b"int32 n_sen;\t     /**< Number of senones (CI+CD) */\n"
    b"int32 n_tmat;\t     /**< Number of transition matrices */\n"
    b"int32 n_sseq;       /**< Number of unique senone sequences */\n"
    b"int32 n_ctx;\t     /**< Number of phones of context */\n"
    b"int32 n_cd_tree;    /**< Number of nodes in CD tree structure */\n"
    b"int32 sil;\t     /**< CI phone ID for silence */\n"
    b"char ciphones[][];  /**< CI phone strings (null-terminated) */\n"
    b"char padding[];     /**< Padding to a 4-bytes boundary */\n"
    b"struct { int16 ctx; int16 n_down; int32 pid/down } cd_tree[];\n"
    b"struct { int32 ssid; int32 tmat; int8 attr[4] } phones[];\n"
    b"int16 sseq[];       /**< Unique senone sequences */\n"
    b"int8 sseq_len[];    /**< Number of states in each sseq (none if homogeneous) */\n"
    b"END FILE FORMAT DESCRIPTION\n"
)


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
    offset += 40  # Those nine counts, and the phone of silence.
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
    # The senones follow the units and a count of their own.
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


def encode_binary_mdef(mdef: Mdef, path: str) -> bytes:
    """`path` names the definition in errors."""
    try:
        return _encode(mdef)
    except ValueError as error:
        raise InputError(f"{path}: the binary form cannot hold it: {error}") from None


def _encode(mdef: Mdef) -> bytes:
    names = list(map(encode_text, mdef.phones))
    if names != sorted(names):
        raise ValueError("its phones are not in the order of their bytes")
    rows = list(zip(*(mdef.senones[s :: mdef.states] for s in range(mdef.states)), strict=True))
    sequences = {row: number for number, row in enumerate(dict.fromkeys(rows))}
    if len(names) > _MOST_PHONES or max(mdef.senone_count, len(sequences)) > _MOST_SENONES:
        raise ValueError(
            f"the limits are {_MOST_PHONES} phones and {_MOST_SENONES} senones or sequences of them"
        )

    phones, lefts, rights, places = (mdef.contexts[4 * len(names) + n :: 4] for n in range(4))
    if POSITIONS.index("u") in places:
        raise ValueError("a triphone has no position in its word")
    stored = [_STORED_POSITIONS.index(position) for position in POSITIONS]
    columns = list(map(stored.__getitem__, places)), phones, lefts, rights
    tree = _context_tree(len(names), zip(*columns, strict=True))
    words = array("i", [0]) * (3 * len(rows))
    words[::3], words[1::3] = array("i", map(sequences.__getitem__, rows)), mdef.matrices
    units = bytearray(words)
    first_triphone = len(names) * _UNIT_BYTES
    units[8:first_triphone:_UNIT_BYTES] = map(marks_filler, mdef.attributes)
    for place, column in enumerate(columns):
        units[first_triphone + 8 + place :: _UNIT_BYTES] = bytes(list(column))

    def padded(data: bytes) -> bytes:
        return data + bytes(-len(data) % 4)

    preamble = padded(_PREAMBLE + b"\0")
    counts = (
        *(len(names), len(rows), mdef.states, mdef.ci_senone_count, mdef.senone_count),
        *(mdef.matrix_count, len(sequences), _CONTEXT_PHONES, len(tree) // _TREE_NODE_BYTES),
        names.index(b"SIL") if b"SIL" in names else -1,
    )
    senones = array("H", chain.from_iterable(sequences))
    return b"".join(
        [
            struct.pack("=3i", int.from_bytes(b"BMDF", "little"), _VERSION, len(preamble)),
            preamble,
            struct.pack("=10i", *counts),
            padded(b"".join(name + b"\0" for name in names)),
            *(tree, units, struct.pack("=i", len(senones)), senones),
        ]
    )


def _context_tree(phones: int, triphones: Iterable[tuple[int, ...]]) -> bytes:
    """Index triphones by position, phone, left and right, a level at a time.

    A node is a key, a number of children, and the place of the first or else a unit. Lefts and
    rights stand in the reverse of the order in which they were met.
    """
    positions = len(_STORED_POSITIONS) - 1
    roots: list[dict[int, dict[int, int]]] = [defaultdict(dict) for _ in range(positions * phones)]
    for unit, (position, phone, left, right) in enumerate(triphones, phones):
        if roots[position * phones + phone][left].setdefault(right, unit) != unit:
            raise ValueError("it lists a triphone twice")
    node = struct.Struct("=hhi").pack
    nodes = [node(n, phones, positions + n * phones) for n in range(positions)]
    lefts = [branch for root in roots for branch in reversed(root.items())]
    child = positions + len(roots)
    branches: list[tuple[int, Sized]] = [*zip(cycle(range(phones)), roots), *lefts]
    for key, children in branches:
        nodes.append(node(key, len(children), child if children else -1))
        child += len(children)
    nodes += [node(key, 0, unit) for _, rights in lefts for key, unit in reversed(rights.items())]
    return b"".join(nodes)
