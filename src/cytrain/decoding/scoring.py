"""Word error, counted and reported as SphinxTrain's decode stage does."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

import jiwer

from cytrain.decoding.hypotheses import Hypothesis
from cytrain.errors import InputError
from cytrain.formats.files import encode_text, read_text
from cytrain.formats.transcripts import Transcript

# What was said and what was heard. None stands for the gap of an insertion or deletion.
Pair = tuple[str | None, str | None]

_BREAKS = re.compile(r"[_.]|\+\+[^\s+]+\+\+|</?S>|<SIL>")
_UNSPOKEN = re.compile(r"<[^>]+>|\+\+[^+]+\+\+|\+[^+]+\+|\(\d+\)|:\S+")
_DESCRIBED = re.compile(
    r"^Words: \d+ Correct: (\d+) .*\nInsertions: (\d+) Deletions: (\d+) Substitutions: (\d+)$",
    re.MULTILINE,
)
_GAP = "***"


class Counts(NamedTuple):
    correct: int
    substitutions: int
    deletions: int
    insertions: int

    @staticmethod
    def of(pairs: Iterable[Pair]) -> Counts:
        correct = substitutions = deletions = insertions = 0
        for said, heard in pairs:
            if said is None:
                insertions += 1
            elif heard is None:
                deletions += 1
            elif said == heard:
                correct += 1
            else:
                substitutions += 1
        return Counts(correct, substitutions, deletions, insertions)

    @property
    def words(self) -> int:
        return self.correct + self.substitutions + self.deletions

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def error_rate(self) -> float:
        return self.errors / self.words if self.words else 1.0


class Alignment(NamedTuple):
    reference_id: str
    hypothesis_id: str
    pairs: list[Pair]

    @property
    def counts(self) -> Counts:
        return Counts.of(self.pairs)


class Score(NamedTuple):
    alignments: list[Alignment]
    by_character: bool = False  # If so, each "word" is a character.
    warnings: Sequence[str] = ()  # From the decoding that was scored.

    @property
    def totals(self) -> Counts:
        return Counts.of(pair for alignment in self.alignments for pair in alignment.pairs)

    @property
    def wrong_sentences(self) -> int:
        return sum(alignment.counts.errors > 0 for alignment in self.alignments)

    @property
    def confusions(self) -> Counter[Pair]:
        pairs = (pair for alignment in self.alignments for pair in alignment.pairs)
        return Counter((said, heard) for said, heard in pairs if said != heard)

    def summary(self, parity: bool = False) -> str:
        """The closing line. SphinxTrain works back from a rounded rate, and can lose an error."""
        totals, wrong, sentences = self.totals, self.wrong_sentences, len(self.alignments)
        percent, errors = totals.error_rate * 100, totals.errors
        if parity:
            percent = round(percent, 2)
            errors = int(totals.words * percent / 100)
        return (
            f"SENTENCE ERROR: {wrong / sentences * 100:.1f}% ({wrong}/{sentences})   "
            f"{'CHARACTER' if self.by_character else 'WORD'} ERROR RATE: {percent:.1f}% "
            f"({errors}/{totals.words})"
        )


def scored_words(text: str) -> list[str]:
    """Drop case, fillers, variant numbers and class tags, and split compounds and acronyms."""
    text = unicodedata.normalize("NFC", text).upper()
    return _UNSPOKEN.sub("", _BREAKS.sub(" ", text)).replace("-", " ").split()


def score_hypotheses(
    references: Iterable[Transcript],
    hypotheses: Iterable[Hypothesis],
    by_character: bool = False,
    cased_ids: bool = False,
) -> Score:
    """Compare each hypothesis with the reference in the same place."""

    def units(text: str) -> list[str]:
        return list("".join(scored_words(text))) if by_character else scored_words(text)

    alignments = []
    for reference, hypothesis in zip(references, hypotheses, strict=True):
        speaker = f"user/{hypothesis.recording.path}".split("/")[-2]
        names = (reference.id or hypothesis.short_id, hypothesis.short_id)
        said_id, heard_id = (f"{speaker}-{name if cased_ids else name.upper()}" for name in names)
        pairs = _align(units(reference.text), units(hypothesis.text))
        alignments.append(Alignment(said_id, heard_id, pairs))
    score = Score(alignments, by_character)
    if not score.totals.words:
        raise InputError("the test transcripts have no words, so there is no error rate")
    return score


def _align(said: list[str], heard: list[str]) -> list[Pair]:
    if not (said and heard):  # Older releases of jiwer refuse an empty reference.
        return list(zip_longest(said, heard))
    (chunks,) = jiwer.process_words(" ".join(said), " ".join(heard)).alignments
    return [
        pair
        for chunk in chunks
        for pair in zip_longest(
            said[chunk.ref_start_idx : chunk.ref_end_idx],
            heard[chunk.hyp_start_idx : chunk.hyp_end_idx],
        )
    ]


def encode_alignments(score: Score) -> bytes:
    """The .align file."""
    lines = []
    for alignment in score.alignments:
        columns = [_column(pair, score.by_character) for pair in alignment.pairs]
        amounts, rates, kinds = _describe(alignment.counts)
        lines += [
            f"{''.join(said for said, _ in columns)} ({alignment.reference_id})",
            f"{''.join(heard for _, heard in columns)} ({alignment.hypothesis_id})",
            f"{amounts} {rates}",
            kinds,
        ]
    lines += [f"TOTAL {line}" for line in _describe(score.totals)]
    return encode_text("".join(f"{line}\n" for line in lines))


def read_alignment_counts(path: str) -> list[Counts]:
    """Read each utterance's counts back from an .align file."""
    rows = (map(int, found) for found in _DESCRIBED.findall(read_text(path)))
    return [Counts(right, wrong, deleted, inserted) for right, inserted, deleted, wrong in rows]


def _column(pair: Pair, by_character: bool) -> tuple[str, str]:
    """Errors stand out in capitals or, where the script may have none, between stars."""
    said, heard = (word or _GAP for word in pair)
    if None not in pair:
        caseless = by_character or any(
            unicodedata.name(character, "").startswith("CJK") for character in said + heard
        )
        if caseless and said != heard:
            said, heard = f"*{said}*", f"*{heard}*"
        elif not caseless and said == heard:
            said = heard = said.lower()
    width = max(len(said), len(heard), len(_GAP)) + 1
    return said.ljust(width), heard.ljust(width)


def _describe(counts: Counts) -> tuple[str, str, str]:
    correct, error = counts.correct / max(counts.words, 1) * 100, counts.error_rate * 100
    return (
        f"Words: {counts.words} Correct: {counts.correct} Errors: {counts.errors}",
        f"Percent correct = {correct:.2f}% Error = {error:.2f}% Accuracy = {100 - error:.2f}%",
        f"Insertions: {counts.insertions} Deletions: {counts.deletions} "
        f"Substitutions: {counts.substitutions}",
    )
