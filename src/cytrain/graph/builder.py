"""From a transcript's words to its graph. One pronunciation a word is just a graph with no fork."""

from __future__ import annotations

from collections.abc import Iterable

from cytrain.errors import UnusableUtterance
from cytrain.graph.contexts import split_contexts
from cytrain.graph.phones import PhoneGraph, build_phone_graph
from cytrain.model.lexicon import Lexicon
from cytrain.records import NamedTuple

MISSING_WORD = "a word is missing from the dictionary"
NO_WORDS = "the transcript is empty"

# The ways to say one token: label, phones, weight.
Slot = list[tuple[str, tuple[int, ...], float]]


class GraphSettings(NamedTuple):
    multipron: bool = False
    parity: bool = False


class GraphBuilder:
    def __init__(self, lexicon: Lexicon, settings: GraphSettings) -> None:
        self.lexicon = lexicon
        self.settings = settings
        self._slots: dict[str, Slot] = {}

    def slot(self, token: str) -> Slot:
        """Return the ways to say a token, of which an unknown one has none."""
        slot = self._slots.get(token)
        if slot is None:
            slot = self._slots[token] = self._make_slot(token)
        return slot

    def _make_slot(self, token: str) -> Slot:
        variants = self.lexicon.match(token, self.settings.multipron)
        return [(label, phones, 1 / len(variants)) for label, phones in variants]

    def missing_words(self, transcripts: Iterable[list[str]]) -> dict[str, int]:
        """Count the unknown tokens. Faulty entries among the known ones are refused."""
        missing: dict[str, int] = {}
        for words in transcripts:
            for token in words:
                if not (self._slots.get(token) or self.slot(token)):
                    missing[token] = missing.get(token, 0) + 1
        return missing

    def slots(self, words: list[str]) -> list[Slot]:
        slots = [self._slots.get(token) or self.slot(token) for token in words]
        if not slots:
            raise UnusableUtterance(NO_WORDS)
        if not all(slots):
            missing = dict.fromkeys(token for token in words if not self.slot(token))
            raise UnusableUtterance(MISSING_WORD, " ".join(missing))
        return slots

    def phone_graph(self, words: list[str]) -> PhoneGraph:
        return build_phone_graph(self.slots(words), self.settings.multipron)

    def triphone_graph(self, words: list[str]) -> PhoneGraph:
        return split_contexts(self.phone_graph(words), self.lexicon.phones, self.settings.parity)
