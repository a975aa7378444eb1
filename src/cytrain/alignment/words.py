"""The graph to align against: every pronunciation of each word, and pauses between the words."""

from __future__ import annotations

from collections.abc import Iterable

from cytrain.errors import InputError, UnusableUtterance
from cytrain.formats.dictionary import base_word, read_dictionary
from cytrain.formats.transcripts import SENTENCE_END, SENTENCE_START
from cytrain.graph.builder import NO_WORDS, GraphBuilder, GraphSettings, Slot
from cytrain.graph.contexts import split_for_alignment
from cytrain.graph.phones import PhoneGraph, build_phone_graph
from cytrain.model.lexicon import Lexicon, Pronunciation

PAUSE = "<sil>"
SILENCES = (PAUSE, SENTENCE_START, SENTENCE_END)


def read_filler_words(path: str) -> list[str]:
    return list(dict.fromkeys(base_word(label) for label, _, _ in read_dictionary(path)))


class WordGraphs(GraphBuilder):
    def __init__(
        self, lexicon: Lexicon, pauses: Iterable[str], verbatim_tokens: bool, parity: bool
    ) -> None:
        """One of the words `pauses` may come between any two words."""
        super().__init__(lexicon, GraphSettings(multipron=True, parity=parity))
        self._verbatim_tokens = verbatim_tokens
        pauses = list(pauses)
        for word in self.missing_words([[SENTENCE_START, SENTENCE_END, *pauses]]):
            raise InputError(f"the dictionaries have no {word}; add it to the filler dictionary")
        self._pause = [choice for word in pauses for choice in self.slot(word)]

    def with_pauses(self, words: list[str]) -> tuple[PhoneGraph, list[int | None]]:
        """Return the graph and, for each of its labels, the place in `words` that it stands for."""
        if not (words or self.settings.parity):
            raise UnusableUtterance(NO_WORDS)
        # sphinx3_align adds <s> and </s> even to a transcript that has them.
        start, end = ([SENTENCE_START], [SENTENCE_END]) if self.settings.parity else edges(words)
        pause: Slot = [*self._pause, ("", (), 1.0)]
        slots: list[Slot] = []
        places: list[int | None] = []
        for place, slot in enumerate(self.slots([*start, *words, *end]), -len(start)):
            if slots and self._pause:
                slots.append(pause)
                places += [None] * len(self._pause)
            slots.append(slot)
            places += [place if 0 <= place < len(words) else None] * len(slot)
        return split_for_alignment(build_phone_graph(slots, True), self.lexicon.phones), places

    def _make_slot(self, token: str) -> Slot:
        variants = self.lexicon.match(token, True)
        if variants and not self._verbatim_tokens:
            variants = self.lexicon.match(base_word(token), True)
        if not variants and token in SILENCES and self.lexicon.phones.silence >= 0:
            variants = [Pronunciation(token, (self.lexicon.phones.silence,))]
        # Of variants that tie, sphinx3_align takes the first, and after that the last.
        return [(label, phones, 1.0) for label, phones in variants[:1] + variants[:0:-1]]


def edges(words: list[str]) -> tuple[list[str], list[str]]:
    """Return what a transcript lacks of <s> before it, and of </s> after it."""
    return (
        [] if words[:1] == [SENTENCE_START] else [SENTENCE_START],
        [] if words[-1:] == [SENTENCE_END] else [SENTENCE_END],
    )


def pause_words(fillers: Iterable[str]) -> list[str]:
    """List what may fill a pause: silence, then the noises among the filler words."""
    return [PAUSE, *(word for word in fillers if word not in SILENCES)]
