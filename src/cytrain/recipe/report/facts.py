"""What stages measure, as plain values that JSON can hold. None grows with the corpus."""

from __future__ import annotations

from bisect import insort
from collections.abc import Sequence
from heapq import nlargest
from operator import itemgetter
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict

from cytrain.model.statistics import COUNTS_PER_PHONE

if TYPE_CHECKING:
    from cytrain.decoding.scoring import Pair, Score
    from cytrain.formats.file_list import Recording
    from cytrain.formats.named_counts import NamedCounts
    from cytrain.formats.prons import Prons
    from cytrain.formats.tables import Table
    from cytrain.model.acoustic import AcousticModel
    from cytrain.recipe.findings import Findings
    from cytrain.recipe.workspace import Texts
    from cytrain.training.accumulate import Outcome
    from cytrain.training.tally import Tally

EXAMPLES = 10
_MOST_WORDS = 18
_MOST_SENTENCES = 5


class Fit(NamedTuple):
    per_frame: float  # Log likelihood.
    recording: Recording
    frames: int

    @staticmethod
    def of(outcome: Outcome) -> Fit:
        assert outcome.summary is not None
        frames = outcome.utterance.frames
        return Fit(outcome.summary.log_likelihood / frames, outcome.utterance.recording, frames)


class WorstFits(list[Fit]):
    """The few worst of the utterances offered, worst first. To merge two, offer one's to the other."""

    def offer(self, fit: Fit) -> None:
        insort(self, fit, key=itemgetter(0))
        del self[EXAMPLES:]


class PassFacts(TypedDict):
    gaussians: int
    number: int  # Among the passes with so many Gaussians.
    per_frame: float


class Losses(TypedDict):
    utterances: int  # These two count what was lost too.
    frames: int
    reasons: list[tuple[str, int, int]]  # Each with its utterances and frames.
    examples: list[str]


class Finding(TypedDict):
    is_error: bool
    summary: str
    count: int
    examples: list[str]


class WordShares(TypedDict):
    word: str
    times: float
    variants: list[tuple[str, float]]  # Phones and share.


class WordError(TypedDict):
    unit: str
    units: int
    substitutions: int
    deletions: int
    insertions: int
    sentences: int
    wrong_sentences: int
    confusions: list[tuple[Pair, int]]
    worst: list[tuple[str, list[Pair]]]


class Facts(TypedDict, total=False):
    """One stage's. Each value replaces an earlier one, except that passes follow on."""

    state: Literal["running", "finished", "failed", "interrupted"]
    seconds: float
    detail: str
    notes: list[str]
    warnings: list[str]
    findings: list[Finding]
    passes: list[PassFacts]
    senones: int
    losses: Losses
    worst_fits: list[tuple[float, str, int, str]]  # Likelihood a frame, path, frames, transcript.
    phones: list[tuple[str, int]]  # Each with the times that it was said.
    pronunciations: list[WordShares]
    words_with_variants: int
    word_error: WordError


def of_findings(findings: Findings) -> Facts:
    kinds = ((True, findings.errors), (False, findings.warnings))
    return Facts(
        notes=findings.notes,
        findings=[
            Finding(is_error=is_error, summary=summary, count=len(cases), examples=cases[:EXAMPLES])
            for is_error, found in kinds
            for summary, cases in found
        ],
    )


def of_pass(
    model: AcousticModel, transitions: Table | None, number: int, per_frame: float
) -> Facts:
    """`transitions` are the pass's counts."""
    gaussians = model.means.shape.densities
    return Facts(
        passes=[PassFacts(gaussians=gaussians, number=number, per_frame=per_frame)],
        senones=model.definition.mdef.senone_count,
        phones=_phone_amounts(model, transitions) if transitions else [],
    )


def _phone_amounts(model: AcousticModel, transitions: Table) -> list[tuple[str, int]]:
    """A phone's triphones share its matrix, whose last column counts the exits."""
    mdef, (_, states, targets) = model.definition.mdef, transitions.shape
    size = states * targets
    amounts = []
    for name, matrix in zip(mdef.phones, mdef.matrices, strict=False):
        counts = transitions.values[matrix * size : (matrix + 1) * size]
        amounts.append((name, round(sum(counts[targets - 1 :: targets]))))
    return amounts


def of_fits(fits: WorstFits, texts: Texts) -> Facts:
    wanted = {fit.recording for fit in fits}
    words = {recording: text.text for recording, text in texts if recording in wanted}
    return Facts(
        worst_fits=[(f.per_frame, f.recording.path, f.frames, words[f.recording]) for f in fits]
    )


def of_losses(tally: Tally, lost: Sequence[str]) -> Facts:
    return Facts(
        losses=Losses(
            utterances=tally.seen,
            frames=tally.frames + sum(tally.lost_frames.values()),
            reasons=[(why, n, tally.lost_frames[why]) for why, n in tally.lost_utterances.items()],
            examples=list(lost[:EXAMPLES]),
        )
    )


def of_pronunciations(prons: Prons, counts: NamedCounts) -> Facts:
    """Keep the commonest of the words that have a choice."""
    words = [
        WordShares(
            word=word,
            times=sum(counts.get(v.label, 0) / len(v.phones) for v in variants) / COUNTS_PER_PHONE,
            variants=[(" ".join(v.phones), v.probability) for v in variants],
        )
        for word, variants in prons.items()
        if len(variants) > 1 and any(variant.label in counts for variant in variants)
    ]
    commonest = nlargest(_MOST_WORDS, words, key=lambda word: word["times"])
    return Facts(pronunciations=commonest, words_with_variants=len(words))


def of_score(score: Score) -> Facts:
    totals = score.totals
    wrong = [each for each in score.alignments if each.counts.errors]
    worst = nlargest(_MOST_SENTENCES, wrong, key=lambda each: each.counts.errors)
    return Facts(
        word_error=WordError(
            unit="character" if score.by_character else "word",
            units=totals.words,
            substitutions=totals.substitutions,
            deletions=totals.deletions,
            insertions=totals.insertions,
            sentences=len(score.alignments),
            wrong_sentences=len(wrong),
            confusions=score.confusions.most_common(EXAMPLES),
            worst=[(each.reference_id, each.pairs) for each in worst],
        )
    )
