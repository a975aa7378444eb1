"""From the counts of a pass to pronunciation probabilities, and to a pruned dictionary.

The lexicon given here should hold the dictionary alone, without the fillers.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from cytrain.errors import InputError
from cytrain.formats.dictionary import base_word, variant_label
from cytrain.formats.files import encode_text
from cytrain.formats.named_counts import NamedCounts
from cytrain.formats.prons import Prons, Variant, as_stored
from cytrain.model.lexicon import Lexicon, distinctly_labelled
from cytrain.model.statistics import COUNTS_PER_PHONE

SMOOTHING = 1.0
PRUNE_BELOW = 0.01
# A word that is said less often than this shows too little to lose a variant.
_FEWEST_TOKENS = 5

# A variant's label, its phones, and the expected number of times that it was said.
_Heard = tuple[str, tuple[str, ...], float]


def estimate_prons(counts: NamedCounts, lexicon: Lexicon, smoothing: float = SMOOTHING) -> Prons:
    """Give each variant its share of its word's tokens, after adding `smoothing` to each."""
    prons = {}
    for word, variants in _heard(counts, lexicon):
        total = math.fsum(times + smoothing for _, _, times in variants)
        prons[word] = [
            Variant(label, as_stored((times + smoothing) / total), phones)
            for label, phones, times in variants
        ]
    return prons


def pruned_dictionary(counts: NamedCounts, lexicon: Lexicon, below: float = PRUNE_BELOW) -> bytes:
    """Leave out the variants with less than the share `below` of their word, but never its best.

    PocketSphinx refuses WORD(2) without WORD, so those that stay are renumbered.
    """
    lines = []
    for word, variants in _heard(counts, lexicon):
        said = [times for _, _, times in variants]
        least = min(below * sum(said), max(said)) if round(sum(said)) >= _FEWEST_TOKENS else 0
        kept = [phones for _, phones, times in variants if times >= least]
        for number, phones in enumerate(kept, 1):
            lines.append(f"{variant_label(word, number)} {' '.join(phones)}\n")
    return encode_text("".join(lines))


def _heard(counts: NamedCounts, lexicon: Lexicon) -> Iterator[tuple[str, list[_Heard]]]:
    names = lexicon.phones.names
    counted: dict[str, set[str]] = {}
    for label in counts:
        counted.setdefault(base_word(label), set()).add(label)
    if counted.keys().isdisjoint(lexicon.words()):
        raise InputError("the dictionary has none of the words that were counted; give bw's")
    for word in lexicon.words():
        variants = distinctly_labelled(lexicon.variants(word))
        if strangers := counted.get(word, set()) - {label for label, _ in variants}:
            raise InputError(
                f"'{min(strangers)}' was counted, but the dictionary lacks it; give the one bw used"
            )
        heard = [
            (
                label,
                tuple(names[phone] for phone in phones),
                counts.get(label, 0) / (COUNTS_PER_PHONE * len(phones)),
            )
            for label, phones in variants
        ]
        yield word, heard
