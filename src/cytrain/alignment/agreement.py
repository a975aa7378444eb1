"""How often two models choose the same pronunciation for a token."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Mapping

from cytrain.alignment.result import Alignment
from cytrain.formats.dictionary import base_word

# The variant chosen for each content word, by its place in the transcript.
Choices = dict[int, str]


def choices_of(alignment: Alignment, fillers: Container[str]) -> Choices:
    return {
        word.place: word.label
        for word in alignment.words
        if word.place is not None and base_word(word.label) not in fillers
    }


class Agreement:
    def __init__(self, first: Mapping[str, Choices], second: Mapping[str, Choices]) -> None:
        """Compare the utterances, by id, that both models aligned."""
        self.utterances = self.disagreeing_utterances = 0
        self.mismatches = 0  # Tokens that are not one word to both, as when their fillers differ.
        self._pairs: dict[str, Counter[tuple[str, str]]] = {}  # By word.
        for name in first.keys() & second.keys():
            disagrees = False
            for place in first[name].keys() | second[name].keys():
                one, other = first[name].get(place), second[name].get(place)
                if one and other and base_word(one) == base_word(other):
                    self._pairs.setdefault(base_word(one), Counter())[one, other] += 1
                    disagrees |= one != other
                else:
                    self.mismatches += 1
            self.utterances += 1
            self.disagreeing_utterances += disagrees
        self.tokens = self.mismatches + sum(map(self.tokens_of, self._pairs))
        self.different = sum(map(self.different_of, self._pairs))
        self.same = self.tokens - self.different - self.mismatches

    def tokens_of(self, word: str) -> int:
        return self._pairs[word].total()

    def different_of(self, word: str) -> int:
        return sum(count for (one, other), count in self._pairs[word].items() if one != other)

    def variants_of(self, word: str, model: int) -> Counter[str]:
        """Count what the first model (0) or the second (1) chose."""
        return Counter(pair[model] for pair in self._pairs[word].elements())

    def most_different(self) -> list[str]:
        words = filter(self.different_of, self._pairs)
        return sorted(words, key=lambda word: (-self.different_of(word), word))
