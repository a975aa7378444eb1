"""Model definitions (mdef): which senones and transition matrix each phone and triphone has."""

from __future__ import annotations

from array import array

from cytrain.errors import InputError
from cytrain.formats.files import decode_text, encode_text, read_bytes
from cytrain.formats.mdef_rows import RowReader, format_rows
from cytrain.limits import MAX_PHONES
from cytrain.records import NamedTuple

_VERSION = "0.3"
_BINARY_MARKS = (b"BMDF", b"FDMB")
_COUNTS = ("n_base", "n_tri", "n_state_map", "n_tied_state", "n_tied_ci_state", "n_tied_tmat")
_COLUMNS = "#\n# Columns definitions\n#base lft  rt p attrib tmat      ... state id's ...\n"

# A phone's place in its word: begin, end, single, internal, undefined. Back-off tries the first four
# in this order.
POSITIONS = "besiu"
FILLER = "filler"
ORDINARY = "n/a"


class Mdef(NamedTuple):
    phones: list[str]
    attributes: list[str]  # Per phone: ORDINARY, or a comma-separated list that may hold FILLER.
    contexts: array[int]  # unit x (phone, left, right, position); -1 where a CI unit has none
    matrices: array[int]  # unit
    senones: array[int]  # unit x emitting state
    senone_count: int
    ci_senone_count: int
    matrix_count: int

    @property
    def states(self) -> int:
        """The number of emitting states in every unit."""
        return len(self.senones) // len(self.matrices)


def marks_filler(attributes: str) -> bool:
    return FILLER in attributes.split(",")


def read_mdef(path: str) -> Mdef:
    """Read the text form, or PocketSphinx's binary one."""
    data = read_bytes(path)
    if data.startswith(_BINARY_MARKS):
        from cytrain.formats.binary_mdef import parse_binary_mdef

        return parse_binary_mdef(data, path)
    if not data.isascii() or b"\r" in data:
        data = encode_text(decode_text(data, path).replace("\xa0", " "))
    try:
        return _parse(data)
    except ValueError as error:
        raise InputError(f"{path}: not a usable model definition: {error}") from None


def _parse(data: bytes) -> Mdef:
    reader = RowReader(data)
    if reader.line() != [_VERSION]:
        raise ValueError(f"its first line is not the version, {_VERSION}")
    counts = {row[-1]: row[0] for row in (reader.line() for _ in _COUNTS)}
    if set(counts) != set(_COUNTS) or not all(count.isdecimal() for count in counts.values()):
        raise ValueError(f"it must begin with the counts {', '.join(_COUNTS)}")
    phones, triphones, states, senones, ci_senones, matrices = (int(counts[n]) for n in _COUNTS)
    if not 0 < phones <= MAX_PHONES:
        raise ValueError(f"it has {phones} phones, and the limit is {MAX_PHONES}")
    if max(states, senones, ci_senones, matrices) > len(data):
        raise ValueError("its counts are beyond its length")
    per_unit, rest = divmod(states, phones + triphones)
    if rest or per_unit < 2:
        raise ValueError("n_state_map must give every phone the same number of states")
    rows = reader.rows(phones, triphones, per_unit - 1, senones, matrices)
    return Mdef(*rows, senones, ci_senones, matrices)


def encode_mdef(mdef: Mdef, generated: bool = False) -> bytes:
    """Space the columns as tiestate does or, if `generated`, as mk_mdef_gen does."""
    phones, units = len(mdef.phones), len(mdef.matrices)
    sizes = (phones, units - phones, units * (mdef.states + 1), *mdef[-3:])
    counts = "".join(f"{size} {name}\n" for size, name in zip(sizes, _COUNTS, strict=True))
    rows = format_rows(mdef, 4, b"    N\n") if generated else format_rows(mdef, 6, b" N\n")
    return f"{_VERSION}\n{counts}{_COLUMNS}".encode() + rows
