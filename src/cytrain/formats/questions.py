"""Question files: on each line a name, and the phones that answer yes."""

from __future__ import annotations

from collections.abc import Iterable

from cytrain.errors import InputError, suggestion
from cytrain.formats.files import content_lines, encode_text, read_bytes
from cytrain.records import NamedTuple

# The questions that list no phones, and the place in a word that each asks about.
WORD_POSITIONS = {"WDBNDRY_B": "b", "WDBNDRY_E": "e", "WDBNDRY_S": "s", "WDBNDRY_I": "i"}


class Question(NamedTuple):
    name: str
    phones: tuple[str, ...]


def read_questions(path: str) -> list[Question]:
    return parse_questions(read_bytes(path), path)


def parse_questions(data: bytes, path: str) -> list[Question]:
    questions: dict[str, Question] = {}
    for number, line in content_lines(data, path):
        name, *phones = line.split()
        where = f"{path}: line {number}: the question {name}"
        if not phones and name not in WORD_POSITIONS:
            raise InputError(f"{where} has no phones{suggestion(name, WORD_POSITIONS)}")
        if name.startswith("!") or "(" in name or ")" in name:
            raise InputError(f"{where} needs another name; in trees ( ) and ! are punctuation")
        if set(questions.setdefault(name, Question(name, tuple(phones))).phones) != set(phones):
            raise InputError(
                f"{where} was defined with other phones; trees go by name, so rename it"
            )
    if not questions:
        raise InputError(f"{path}: it holds no questions")
    return list(questions.values())


def encode_questions(questions: Iterable[Question]) -> bytes:
    lines = (f"{name:<8}  {' '.join(phones)}" if phones else name for name, phones in questions)
    return encode_text("".join(f"{line}\n" for line in lines))


def encode_phone_questions(phones: Iterable[str]) -> bytes:
    """Encode the lines that the recipe appends for cross-phone trees: one per speech phone."""
    speech = (p for p in phones if p != "SIL" and not (len(p) > 1 and p[0] == p[-1] == "+"))
    return encode_text("".join(f"QUESTION_{phone}\t{phone}\n" for phone in speech))
