"""What an alignment says. Frames count from 0, and a segment includes its last frame."""

from __future__ import annotations

from array import array
from itertools import groupby

from cytrain.records import NamedTuple


class Word(NamedTuple):
    first_frame: int
    last_frame: int
    score: int
    label: str  # As in the dictionary, so it names the variant: READ(2).
    place: int | None  # Among the transcript's words. None for an inserted pause, <s> or </s>.


class Segment(NamedTuple):
    first_frame: int
    last_frame: int
    score: int
    model: int  # A phone's unit in the model definition, or a state's senone.


class Alignment(NamedTuple):
    """Scores are integer logarithms. Each includes the transition into its first frame."""

    words: list[Word]
    phone_rows: list[tuple[int, int, int, int]]  # `phones`, unnamed, since few callers want them.
    # By frame.
    senones: array[int]
    places: array[int]  # Of the state within its phone.
    scores: array[int]

    @property
    def score(self) -> int:
        return sum(word.score for word in self.words)

    def phones(self) -> list[Segment]:
        return list(map(Segment._make, self.phone_rows))

    def states(self) -> list[Segment]:
        segments = []
        for first, last, _, _ in self.phone_rows:
            for _, run in groupby(self.places[first : last + 1]):
                end = first + len(list(run))
                score = sum(self.scores[first:end])
                segments.append(Segment(first, end - 1, score, self.senones[first]))
                first = end
        return segments
