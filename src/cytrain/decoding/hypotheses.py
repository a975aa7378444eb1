"""What the decoder heard, and the files that record it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cytrain.formats.file_list import Recording
from cytrain.formats.files import encode_text


class Segment(NamedTuple):
    label: str  # With its variant's number. Fillers have segments too.
    first_frame: int
    last_frame: int
    acoustic_score: int
    language_score: int


class Hypothesis(NamedTuple):
    recording: Recording
    text: str = ""
    score: int = 0
    segments: Sequence[Segment] = ()
    log: str = ""  # PocketSphinx's messages.
    problem: str = ""  # Why it could not be decoded, if so.

    @property
    def id(self) -> str:
        return self.recording.given_id or self.recording.path + self.recording.typed_extension

    @property
    def short_id(self) -> str:
        return self.id.rpartition("/")[2]

    @property
    def line(self) -> str:
        return f"{self.text} ({self.id} {self.score})\n"


def encode_hypotheses(hypotheses: Iterable[Hypothesis]) -> bytes:
    """The -hyp file, which is also a part's .match file."""
    return encode_text("".join(hypothesis.line for hypothesis in hypotheses))


def encode_match(hypotheses: Iterable[Hypothesis]) -> bytes:
    """The whole test's .match file, which has no scores or folders."""
    return encode_text("".join(f"{each.text} ({each.short_id})\n" for each in hypotheses))


def encode_segments(hypotheses: Iterable[Hypothesis]) -> bytes:
    """The -hypseg or .matchseg file."""
    return encode_text("".join(map(_segment_line, hypotheses)))


def _segment_line(hypothesis: Hypothesis) -> str:
    segments = hypothesis.segments
    acoustic = sum(segment.acoustic_score for segment in segments)
    language = sum(segment.language_score for segment in segments)
    words = "".join(
        f" {each.first_frame} {each.acoustic_score} {each.language_score} {each.label}"
        for each in segments
    )
    end = segments[-1].last_frame if segments else 0
    return f"{hypothesis.id} S 0 T {acoustic + language} A {acoustic} L {language}{words} {end}\n"
