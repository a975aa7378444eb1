"""A trigram language model from sentences, by interpolated Witten-Bell smoothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from cytrain.formats.language_model import Ngram, Ngrams
from cytrain.formats.transcripts import SENTENCE_END, SENTENCE_START

_ORDER = 3


def estimate_ngrams(sentences: Iterable[Sequence[str]]) -> Ngrams:
    """A history gives way to the shorter one as often as a new word has followed it."""
    counts: Counter[Ngram] = Counter()
    for sentence in sentences:
        words = (SENTENCE_START, *sentence, SENTENCE_END)
        for end in range(2, len(words) + 1):
            counts.update(words[start:end] for start in range(max(end - _ORDER, 0), end))
    tokens: Counter[Ngram] = Counter()
    kinds: Counter[Ngram] = Counter()
    for ngram, count in counts.items():
        tokens[ngram[:-1]] += count
        kinds[ngram[:-1]] += 1
    backoffs = {past: kinds[past] / (tokens[past] + kinds[past]) for past in kinds if past}

    probabilities: dict[Ngram, float] = {(SENTENCE_START,): 0.0}
    for ngram in sorted(counts, key=len):
        history = ngram[:-1]
        probability = counts[ngram] / tokens[history]
        if history:
            probability += backoffs[history] * (probabilities[ngram[1:]] - probability)
        probabilities[ngram] = probability
    return Ngrams(probabilities, backoffs)
