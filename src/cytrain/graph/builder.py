"""From a transcript's words to its graph. One pronunciation a word is just a graph with no fork."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise

from cytrain.errors import InputError, UnusableUtterance
from cytrain.formats.dictionary import base_word
from cytrain.graph.contexts import split_contexts
from cytrain.graph.phones import PhoneGraph, build_phone_graph
from cytrain.model.definition import SILENCE
from cytrain.model.lexicon import Lexicon, Pronunciation, distinctly_labelled
from cytrain.records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cytrain.formats.prons import Prons

PAUSE = "<sil>"
FILLER_PREFIXES = ("+", SILENCE)  # Of the names of phones that are not speech.
MISSING_WORD = "a word is missing from the dictionary"
NO_WORDS = "the transcript is empty"

# The ways to say one token: label, phones, weight.
Slot = list[tuple[str, tuple[int, ...], float]]


class GraphSettings(NamedTuple):
    multipron: bool = False
    parity: bool = False
    # These need multipron, and no parity.
    optional_final_silence: bool = False
    optional_pauses: bool = False
    pause_probability: float = 0.1


class GraphBuilder:
    def __init__(
        self,
        lexicon: Lexicon,
        settings: GraphSettings,
        prons: Prons | None = None,
        prons_name: str = "prons.txt",
    ) -> None:
        """`prons` weights the variants. Graphs hold their weights, so new ones need new graphs."""
        self.lexicon = lexicon
        self.settings = settings
        self.unweighted: set[str] = set()  # Words with variants that were met and `prons` lacks.
        self._prons, self._prons_name = prons, prons_name
        self._slots: dict[str, Slot] = {}
        self._has_options = settings.optional_final_silence or settings.optional_pauses
        if (self._has_options or prons is not None) and (settings.parity or not settings.multipron):
            raise InputError(
                "optional silences and pronunciation probabilities need multipron on and parity off"
            )
        if prons is not None and prons.keys().isdisjoint(lexicon.words()):
            raise InputError(f"{prons_name}: none of its words is in the dictionary")
        if self._has_options:
            self._prepare_options()

    def _prepare_options(self) -> None:
        phones, chance = self.lexicon.phones, self.settings.pause_probability
        if SILENCE not in phones.ids:
            raise InputError(f"optional silences need the phone {SILENCE}; give the fillers too")
        if not 0 < chance < 1:
            raise InputError(f"the probability of a pause is {chance}; it must be between 0 and 1")
        self._silence = (phones.ids[SILENCE],)
        self._pause: Slot = [(PAUSE, self._silence, chance), ("", (), 1 - chance)]
        # Without a model, only their names tell the fillers.
        self._fillers = {
            phone
            for name, phone in phones.ids.items()
            if phones.is_filler(phone) or name.startswith(FILLER_PREFIXES)
        }

    def slot(self, token: str) -> Slot:
        """Return the ways to say a token, of which an unknown one has none."""
        slot = self._slots.get(token)
        if slot is None:
            slot = self._slots[token] = self._make_slot(token)
        return slot

    def _make_slot(self, token: str) -> Slot:
        variants = self.lexicon.match(token, self.settings.multipron)
        if len(variants) == 1:
            return [(*variants[0], 1.0)]
        if not self.settings.parity:
            variants = distinctly_labelled(variants)  # They are counted by label.
        weights = self._weights(variants)
        total = sum(weights)
        return [(*each, weight / total) for each, weight in zip(variants, weights, strict=True)]

    def _weights(self, variants: list[Pronunciation]) -> list[float]:
        """Variants are known by their phones, so reordering or pruning a dictionary is harmless."""
        if self._prons is None or len(variants) < 2:
            return [1.0] * len(variants)
        word, names = base_word(variants[0].label), self.lexicon.phones.names
        if word not in self._prons:
            self.unweighted.add(word)
            return [1.0] * len(variants)
        known = {variant.phones: variant.probability for variant in self._prons[word]}
        try:
            return [known[tuple(names[phone] for phone in each.phones)] for each in variants]
        except KeyError as error:
            raise InputError(
                f"{self._prons_name}: it has no line for '{word}' said as "
                f"{' '.join(error.args[0])}; add one, or give the dictionary that it was made from"
            ) from None

    def missing_words(self, transcripts: Iterable[list[str]]) -> dict[str, int]:
        """Count the unknown tokens. Faulty entries among the known ones are refused."""
        missing: dict[str, int] = {}
        for words in transcripts:
            for token in words:
                if not (self._slots.get(token) or self.slot(token)):
                    missing[token] = missing.get(token, 0) + 1
        return missing

    def slots(self, words: list[str]) -> list[Slot]:
        # Looking in the cache first spares a call for nearly every word of a corpus.
        slots = [self._slots.get(token) or self.slot(token) for token in words]
        if not slots:
            raise UnusableUtterance(NO_WORDS)
        if not all(slots):
            missing = dict.fromkeys(token for token in words if not self.slot(token))
            raise UnusableUtterance(MISSING_WORD, " ".join(missing))
        return slots

    def phone_graph(self, words: list[str]) -> PhoneGraph:
        slots = self.slots(words)
        if self._has_options:
            slots = self._with_options(slots)
        return build_phone_graph(slots, self.settings.multipron)

    def _with_options(self, slots: list[Slot]) -> list[Slot]:
        result, fillers = slots[:1], self._fillers
        for before, slot in pairwise(slots):
            if self.settings.optional_pauses and not (
                all(phones[-1] in fillers for _, phones, _ in before)
                or all(phones[0] in fillers for _, phones, _ in slot)
            ):
                result.append(self._pause)
            result.append(slot)
        ends_in_silence = len(slots) > 1 and all(each[1] == self._silence for each in slots[-1])
        if self.settings.optional_final_silence and ends_in_silence:
            halved = [(label, phones, weight / 2) for label, phones, weight in slots[-1]]
            result[-1] = [*halved, ("", (), 0.5)]
        return result

    def triphone_graph(self, words: list[str]) -> PhoneGraph:
        return split_contexts(self.phone_graph(words), self.lexicon.phones, self.settings.parity)
