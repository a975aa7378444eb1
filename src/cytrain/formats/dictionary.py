"""Pronunciation dictionaries: `WORD PH PH ...`, with `WORD(2)` for further variants."""

from __future__ import annotations

from collections.abc import Iterator

from cytrain.errors import InputError, OnFault, refuse
from cytrain.formats.files import read_lines

NOTE_MARK = "#"


def read_dictionary(path: str, on_fault: OnFault = refuse) -> Iterator[tuple[str, str, int]]:
    """Yield each entry's label, the rest of its line and its line number.

    The rest stays text because most words of a large dictionary are never looked up.
    """
    for number, line in read_lines(path):
        entry = line.split(None, 1)
        if len(entry) < 2:
            on_fault(no_phones(line, f"{path} line {number}"))
        else:
            yield entry[0], entry[1], number


def no_phones(label: str, place: str) -> InputError:
    return InputError(f"{place}: the word '{label}' has no phones; add them or remove the line")


def base_word(label: str) -> str:
    """Drop the variant number: READ(2) gives READ."""
    if label[-1] == ")":
        word, _, number = label[:-1].rpartition("(")
        if word and number.isdecimal():
            return word
    return label
