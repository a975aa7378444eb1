"""An alignment in seconds and names. Scores are in nats a frame, below each frame's best state."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from cytrain.alignment.discovery import Entry
from cytrain.alignment.job import AlignmentJob
from cytrain.alignment.result import Alignment, Segment, Word
from cytrain.alignment.suspects import Misfit, worst_stretch
from cytrain.alignment.words import SILENCES
from cytrain.formats.dictionary import base_word


class TimedPhone(NamedTuple):
    phone: str
    start: float
    end: float
    score: float


class TimedWord(NamedTuple):
    word: str
    variant: str  # As in the dictionary: READ(2).
    token: int | None  # Its place in the transcript. None for an inserted pause, <s> or </s>.
    start: float
    end: float
    score: float
    phones: list[TimedPhone]


class TimedUtterance(NamedTuple):
    duration: float
    frame_shift: float
    score: float
    misfit: Misfit
    words: list[TimedWord]  # Silences too.
    senones: array[int]  # By frame.

    @property
    def spoken(self) -> list[TimedWord]:
        return [each for each in self.words if each.word not in SILENCES]


class Timer:
    """Times the alignments of a job that was made with `scores_fit`."""

    def __init__(self, job: AlignmentJob, seconds: Mapping[str, float]) -> None:
        """`seconds` has the lengths of the audio files."""
        self._seconds = seconds
        self._mdef = job.folder.model.definition.mdef
        self._nats_per_unit = job.aligner.log_model.nats_per_unit
        # Frames are a whole number of samples apart, which is not always 1 / -frate.
        self._frame_seconds = job.folder.front_end.frame_shift / job.folder.front_end.samprate

    def timed(self, entry: Entry, alignment: Alignment) -> TimedUtterance:
        frames = len(alignment.scores)
        return TimedUtterance(
            max(round(self._seconds.get(entry.path, 0), 6), self._time(frames)),
            self._frame_seconds,
            self._per_frame(alignment.score, frames),
            worst_stretch(alignment, self._nats_per_unit, self._frame_seconds),
            [self._word(*pair) for pair in _with_phones(alignment)],
            alignment.senones,
        )

    def _word(self, word: Word, phones: list[Segment]) -> TimedWord:
        names, contexts = self._mdef.phones, self._mdef.contexts
        timed = [TimedPhone(names[contexts[4 * each.model]], *self._span(each)) for each in phones]
        return TimedWord(base_word(word.label), word.label, word.place, *self._span(word), timed)

    def _span(self, part: Word | Segment) -> tuple[float, float, float]:
        first, end = part.first_frame, part.last_frame + 1
        return self._time(first), self._time(end), self._per_frame(part.score, end - first)

    def _time(self, frame: int) -> float:
        return round(frame * self._frame_seconds, 6)

    def _per_frame(self, score: int, frames: int) -> float:
        return round(score * self._nats_per_unit / frames, 3)


def _with_phones(alignment: Alignment) -> Iterator[tuple[Word, list[Segment]]]:
    phones = alignment.phones()
    number_ending_at = {phone.last_frame: number for number, phone in enumerate(phones, 1)}
    remaining, taken = iter(phones), 0
    for word in alignment.words:
        end = number_ending_at[word.last_frame]
        yield word, list(islice(remaining, end - taken))
        taken = end
