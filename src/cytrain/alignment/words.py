"""The graph to align against: every pronunciation of each word, and pauses between the words."""

from __future__ import annotations

from collections.abc import Iterable

from cytrain.errors import InputError, UnusableUtterance
from cytrain.formats.dictionary import base_word, read_dictionary
from cytrain.formats.transcripts import SENTENCE_END, SENTENCE_START
from cytrain.graph.builder import MISSING_WORD, Slot
from cytrain.graph.contexts import split_for_alignment
from cytrain.graph.phones import PhoneGraph, build_phone_graph
from cytrain.model.lexicon import Lexicon, Pronunciation

PAUSE = "<sil>"
_SILENCES = (PAUSE, SENTENCE_START, SENTENCE_END)


def read_filler_words(path: str) -> list[str]:
    return list(dict.fromkeys(base_word(label) for label, _, _ in read_dictionary(path)))


class WordGraphs:
    def __init__(
        self, lexicon: Lexicon, pauses: Iterable[str], verbatim_tokens: bool, parity: bool
    ) -> None:
        """One of the words `pauses` may come between any two words."""
        self._lexicon = lexicon
        self._verbatim_tokens = verbatim_tokens
        self._parity = parity
        self._slots: dict[str, Slot] = {}
        self._pause = [choice for word in pauses for choice in self._known_slot(word)]
        self._known_slot(SENTENCE_START)
        self._known_slot(SENTENCE_END)

    def missing_words(self, transcripts: Iterable[list[str]]) -> dict[str, int]:
        """Count the unknown tokens. Faulty entries among the known ones are refused."""
        missing: dict[str, int] = {}
        for words in transcripts:
            for token in words:
                if not self._slot(token):
                    missing[token] = missing.get(token, 0) + 1
        return missing

    def build(self, words: list[str]) -> tuple[PhoneGraph, list[int | None]]:
        """Return the graph and, for each of its labels, the place in `words` that it stands for."""
        # sphinx3_align adds <s> and </s> even to a transcript that has them.
        tokens: list[tuple[int | None, str]] = list(enumerate(words))
        if self._parity or words[:1] != [SENTENCE_START]:
            tokens.insert(0, (None, SENTENCE_START))
        if self._parity or words[-1:] != [SENTENCE_END]:
            tokens.append((None, SENTENCE_END))

        pause: Slot = [*self._pause, ("", (), 1.0)]
        slots: list[Slot] = []
        places: list[int | None] = []
        for place, token in tokens:
            slot = self._slots.get(token) or self._slot(token)
            if not slot:
                missing = dict.fromkeys(token for token in words if not self._slot(token))
                raise UnusableUtterance(MISSING_WORD, " ".join(missing))
            if slots and self._pause:
                slots.append(pause)
                places += [None] * len(self._pause)
            slots.append(slot)
            places += [place] * len(slot)
        return split_for_alignment(build_phone_graph(slots, True), self._lexicon.phones), places

    def _known_slot(self, word: str) -> Slot:
        if slot := self._slot(word):
            return slot
        raise InputError(f"the dictionaries have no {word}; add it to the filler dictionary")

    def _slot(self, token: str) -> Slot:
        slot = self._slots.get(token)
        if slot is None:
            lexicon = self._lexicon
            variants = lexicon.match(token, True)
            if variants and not self._verbatim_tokens:
                variants = lexicon.match(base_word(token), True)
            if not variants and token in _SILENCES and lexicon.phones.silence >= 0:
                variants = [Pronunciation(token, (lexicon.phones.silence,))]
            # Of variants that tie, sphinx3_align takes the first, and after that the last.
            ordered = variants[:1] + variants[:0:-1]
            slot = self._slots[token] = [(label, phones, 1.0) for label, phones in ordered]
        return slot


def pause_words(fillers: Iterable[str]) -> list[str]:
    """List what may fill a pause: silence, then the noises among the filler words."""
    return [PAUSE, *(word for word in fillers if word not in _SILENCES)]
