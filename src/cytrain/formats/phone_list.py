"""Phone lists: `AH` or `AH - - -` per line, and `AH B K i` for a triphone."""

from __future__ import annotations

from collections.abc import Iterable

from cytrain.errors import InputError
from cytrain.formats.files import encode_text, read_lines
from cytrain.formats.mdef import POSITIONS
from cytrain.records import NamedTuple

_ABSENT = "-"


class PhoneList(NamedTuple):
    phones: list[str]  # In the file's order, repeats included.
    triphones: list[list[str]]  # Phone, left, right, and a letter of POSITIONS.


def read_phone_list(path: str) -> PhoneList:
    listed = PhoneList([], [])
    for number, line in read_lines(path):
        fields = line.split()
        if len(fields) == 3:
            fields.append("i")
        if fields[0] != _ABSENT and len(fields) in (1, 4) and set(fields[1:3]) <= {_ABSENT}:
            listed.phones.append(fields[0])
        elif len(fields) == 4 and _ABSENT not in fields and fields[3] in tuple(POSITIONS):
            listed.triphones.append(fields)
        else:
            raise InputError(
                f"{path} line {number}: '{line}' is neither one phone nor a triphone such as "
                "'AH B K i'; give each phone a line of its own"
            )
    if not listed.phones:
        raise InputError(f"{path}: it lists no phones")
    return listed


def encode_phone_list(phones: Iterable[str]) -> bytes:
    """Write the four-column form that the recipe keeps as NAME.phonelist."""
    return b"".join(sorted(encode_text(f"{phone} - - - \n") for phone in phones))


def encode_phone_counts(counts: Iterable[tuple[list[str], int]]) -> bytes:
    """Write a table of how often each phone, or each triphone's four fields, occurred."""
    rows = [["base", "left", "right", "wdpos", "count"]]
    rows += [[*fields, *[_ABSENT] * (4 - len(fields)), str(count)] for fields, count in counts]
    return encode_text("".join("\t".join(row) + "\n" for row in rows))
