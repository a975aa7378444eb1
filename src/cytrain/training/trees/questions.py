"""Questions as tables that can be put to a triphone."""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from cytrain.formats.mdef import POSITIONS
from cytrain.formats.questions import WORD_POSITIONS, Question
from cytrain.formats.trees import LEFT, RIGHT, SELF, format_step
from cytrain.records import NamedTuple

# Where in a row of Mdef.contexts each context is.
_COLUMNS = {SELF: 0, LEFT: 1, RIGHT: 2}
_POSITION_COLUMN = 3


class QuestionTable(NamedTuple):
    """Each row is a question put to one context."""

    labels: list[tuple[str, str]]  # As a tree's file has it: plain, and negated.
    columns: array[int]  # Of Mdef.contexts.
    accepted: bytes  # row x value: 1 for each phone or position that answers yes.
    phones: int

    @property
    def values(self) -> int:
        return max(self.phones, len(POSITIONS))

    @staticmethod
    def of(asked: Sequence[tuple[Question, int]], phones: Sequence[str]) -> QuestionTable:
        table = QuestionTable([], array("i"), b"", len(phones))
        accepted = bytearray(len(asked) * table.values)
        ids = {name: phone for phone, name in enumerate(phones)}
        for row, (question, context) in enumerate(asked):
            name = question.name
            table.labels.append((format_step(name, context), format_step(name, context, True)))
            if question.phones:
                table.columns.append(_COLUMNS[context])
                values = [ids[phone] for phone in question.phones if phone in ids]
            else:
                table.columns.append(_POSITION_COLUMN)
                values = [POSITIONS.index(WORD_POSITIONS[name])]
            for value in values:
                accepted[row * table.values + value] = 1
        return table._replace(accepted=bytes(accepted))


def contexts_of(question: Question, all_phones: bool) -> list[int]:
    """Say where a question is asked. _L or _R anywhere in its name confines it to that side."""
    if not question.phones:
        return [SELF]
    sides = [side for mark, side in (("_L", LEFT), ("_R", RIGHT)) if mark in question.name]
    return sides or ([LEFT, RIGHT, SELF] if all_phones else [LEFT, RIGHT])


def unknown_phones(questions: Sequence[Question], phones: Sequence[str]) -> list[str]:
    """List the phones that questions name and the model lacks. They are never matched."""
    return sorted({phone for question in questions for phone in question.phones} - set(phones))
