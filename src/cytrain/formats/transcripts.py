"""Transcripts: `<s> SOME WORDS </s> (id)` per line, the id being optional."""

from __future__ import annotations

from collections.abc import Iterable

from cytrain.errors import InputError
from cytrain.formats.files import read_lines, read_records
from cytrain.limits import MAX_WORDS
from cytrain.records import NamedTuple

SENTENCE_START = "<s>"
SENTENCE_END = "</s>"


class Transcript(NamedTuple):
    id: str | None
    text: str

    @property
    def words(self) -> list[str]:
        spaced = self.text.replace(SENTENCE_START, f" {SENTENCE_START} ")
        words = spaced.replace(SENTENCE_END, f" {SENTENCE_END}").split()
        if len(words) > MAX_WORDS:
            raise InputError(
                f"the transcript of {self.id or 'an utterance'} has {len(words)} words, and the "
                f"limit is {MAX_WORDS}; split the recording"
            )
        return words


def parse_transcript(line: str) -> Transcript:
    if line.endswith(")"):
        start = line.rfind("(")
        while start > 0 and line.count("(", start) < line.count(")", start):
            start = line.rfind("(", 0, start)  # The id has parentheses of its own.
        if start >= 0:
            text, inside = line[:start], line[start + 1 : -1].strip()
            glued_to_word = text[-1:].strip() and not text.endswith(SENTENCE_END)
            if not (glued_to_word and inside.isdecimal()):  # Else it is a last word like A(2).
                return Transcript(inside or None, text.rstrip())
    return Transcript(None, line)


def read_transcripts(path: str) -> Iterable[Transcript]:
    return read_records(path, parse_transcript)


def read_sentence_file(path: str) -> Transcript:
    """Read a file that holds the transcript of one utterance."""
    return parse_transcript(" ".join(line for _, line in read_lines(path)))
