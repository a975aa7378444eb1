"""Whole-number counts by name, as text: `pron_counts` and `fallback_counts`."""

from __future__ import annotations

from cytrain.errors import InputError
from cytrain.formats.files import decode_text, encode_text

NamedCounts = dict[str, int]

_HEADER = "cytrain-counts 1"


def add_counts(totals: NamedCounts, counts: NamedCounts) -> None:
    for name, count in counts.items():
        totals[name] = totals.get(name, 0) + count


def encode_named_counts(counts: NamedCounts) -> bytes:
    rows = "".join(f"{count} {name}\n" for name, count in sorted(counts.items()))
    return encode_text(f"{_HEADER}\n{rows}end\n")


def parse_named_counts(data: bytes, path: str) -> NamedCounts:
    lines = decode_text(data, path).strip().split("\n")
    if lines[0] != _HEADER:
        raise InputError(f"{path}: it does not start with '{_HEADER}'")
    if lines[-1] != "end":
        raise InputError(f"{path}: it is truncated")
    counts: NamedCounts = {}
    for number, line in enumerate(lines[1:-1], 2):
        count, _, name = line.partition(" ")
        if not (count.isdecimal() and len(count) < 30 and name) or name in counts:
            raise InputError(f"{path} line {number}: expected a count and a new name")
        counts[name] = int(count)
    return counts
