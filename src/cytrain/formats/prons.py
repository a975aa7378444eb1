"""`prons.txt`: a dictionary with a probability after each word, `WORD(2) 0.83 PH PH ...`."""

from __future__ import annotations

from cytrain.errors import InputError
from cytrain.formats.dictionary import base_word
from cytrain.formats.files import content_lines, encode_text, read_bytes
from cytrain.records import NamedTuple

# Version 1 needs no header, so that every line is an entry. Later ones must start with this mark.
_VERSION_MARK = [b"#", b"cytrain-prons"]
LEAST_PROBABILITY = 1e-12


class Variant(NamedTuple):
    label: str
    probability: float
    phones: tuple[str, ...]


# The variants of each word.
Prons = dict[str, list[Variant]]


def as_stored(probability: float) -> float:
    return float(f"{max(probability, LEAST_PROBABILITY):.7g}")


def encode_prons(prons: Prons) -> bytes:
    lines = (
        f"{label} {probability:.7g} {' '.join(phones)}\n"
        for variants in prons.values()
        for label, probability, phones in variants
    )
    return encode_text("".join(lines))


def read_prons(path: str) -> Prons:
    data = read_bytes(path)
    header = data.split(None, 3)[:3]
    if header[:2] == _VERSION_MARK and header[2:] != [b"1"]:
        raise InputError(f"{path}: only version 1 of prons.txt can be read")
    prons: Prons = {}
    for number, line in content_lines(data, path):
        try:
            label, probability, *phones = line.split()
            variant = Variant(label, float(probability), tuple(phones))
        except ValueError:
            variant = None
        if not (variant and variant.phones and LEAST_PROBABILITY <= variant.probability <= 1):
            raise InputError(
                f"{path} line {number}: expected a word, a probability from {LEAST_PROBABILITY} "
                "to 1, and phones"
            )
        prons.setdefault(base_word(variant.label), []).append(variant)
    return prons
