"""Which triphones get a model, and the untied model definition that gives each its own senones.

A triphone here is an integer of `cytrain.training.triphones.pack`.
"""

from __future__ import annotations

from array import array
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby

from cytrain.errors import InputError
from cytrain.formats.files import encode_text
from cytrain.formats.mdef import FILLER, ORDINARY, POSITIONS, Mdef
from cytrain.graph.builder import FILLER_PREFIXES, GraphBuilder, GraphSettings
from cytrain.graph.phones import PhoneGraph
from cytrain.limits import MAX_PHONES, MAX_STATES_PER_PHONE, MAX_TRIPHONES
from cytrain.model.definition import SILENCE, PhoneSet
from cytrain.model.lexicon import Lexicon
from cytrain.records import NamedTuple
from cytrain.training.triphones import (
    combinations,
    count_nodes,
    pack,
    sorted_contexts,
    unpack,
    word_parts,
)

LINEAR = "linear"  # The triphones of each word's first pronunciation, as in SphinxTrain.
REACHABLE = "transcript-reachable"  # Exactly those in the multi-pronunciation graphs.
EVERY = "all-triphone"  # Every phone in every context and position.
INVENTORIES = (LINEAR, REACHABLE, EVERY)

_BEGIN, _END, _SINGLE, _INTERNAL = map(POSITIONS.index, "besi")


class Occurrences(NamedTuple):
    """How many nodes of a corpus's graphs have each phone, and each triphone."""

    phones: list[int]
    triphones: dict[int, int]

    def threshold(self, least: int, most_triphones: int) -> int:
        """Raise the count `least` until no more than `most_triphones` occur that often."""
        counts = sorted(self.triphones.values(), reverse=True)
        return max(least, counts[most_triphones] + 1) if len(counts) > most_triphones else least

    def at_least(self, count: int) -> list[int]:
        return [triphone for triphone, seen in self.triphones.items() if seen >= count]


def phone_set(names: Iterable[str], parity: bool = False) -> PhoneSet:
    """Put a phone list's names in a model's order, with SIL and without repeats."""
    return ordered_phone_set(sorted({*names, SILENCE}, key=encode_text), (), parity)


def ordered_phone_set(names: list[str], fillers: Iterable[str], parity: bool) -> PhoneSet:
    """Beside `fillers`, the phones that begin with + or SIL are fillers.

    SphinxTrain marks one such as SIL2 as a filler, yet makes triphones of it that bw never uses.
    """
    if len(names) > MAX_PHONES:
        raise InputError(f"there are {len(names)} phones, and the limit is {MAX_PHONES}")
    if parity:
        return PhoneSet(names, {name for name in names if name[0] == "+" or name == SILENCE})
    return PhoneSet(names, {*fillers, *(n for n in names if n.startswith(FILLER_PREFIXES))})


def choose_inventory(chosen: str | None, settings: GraphSettings) -> str:
    """Check a choice among INVENTORIES, or make the default one."""
    if chosen is None:
        return REACHABLE if settings.multipron and not settings.parity else LINEAR
    if chosen not in INVENTORIES:
        raise InputError(f"the inventory '{chosen}' is none of {', '.join(INVENTORIES)}")
    if chosen == REACHABLE and not settings.multipron:
        raise InputError(
            f"the inventory {REACHABLE} needs multi-pronunciation training; turn that on, or "
            f"choose {LINEAR}"
        )
    return chosen


def count_graphs(
    graphs: Iterable[PhoneGraph], phones: PhoneSet, parity: bool = False
) -> Occurrences:
    """Count the nodes of triphone graphs that were built on `phones`."""
    _require_silence(phones)
    found = Occurrences([0] * len(phones.names), {})
    for graph in graphs:
        count_nodes(graph, found.phones, found.triphones, parity)
    return found


def count_transcripts(transcripts: Iterable[list[str]], builder: GraphBuilder) -> Occurrences:
    """Count the nodes of the transcripts' graphs.

    With single pronunciations, an unknown word is a pause between known ones, as in SphinxTrain.
    With several, a transcript that has one has no graph, and adds nothing.
    """

    def stretches() -> Iterator[list[str]]:
        for words in transcripts:
            if words and all(map(builder.slot, words)):
                yield words
            elif not builder.settings.multipron:
                runs = groupby(words, lambda word: bool(builder.slot(word)))
                yield from (list(run) for known, run in runs if known)

    graphs = map(builder.triphone_graph, stretches())
    return count_graphs(graphs, builder.lexicon.phones, builder.settings.parity)


def dictionary_triphones(lexicon: Lexicon, parity: bool = False) -> list[int]:
    """Return the triphones of every sequence of the lexicon's words, which a decoder needs."""
    phones = lexicon.phones
    _require_silence(phones)
    words = [variant.phones for word in lexicon.words() for variant in lexicon.variants(word)]
    fillers = set(filter(phones.is_filler, phones.ids.values()))
    firsts = {word[0] for word in words} - fillers | {phones.silence}
    lasts = {word[-1] for word in words} - fillers | {phones.silence}
    if parity:  # SphinxTrain passes over a word that begins with a filler.
        words = [word for word in words if word[0] not in fillers]

    outside = len(phones.names)
    triphones: list[int] = []
    for phone, left, right, _ in map(unpack, sorted(word_parts(words, phones))):
        begins, ends = left == outside, right == outside
        position = (_SINGLE if ends else _BEGIN) if begins else (_END if ends else _INTERNAL)
        lefts, rights = lasts if begins else [left], firsts if ends else [right]
        triphones += combinations([phone], lefts, rights, position)
        _check_count(len(triphones))
    return triphones


def every_triphone(phones: PhoneSet) -> list[int]:
    """Return each phone but the fillers, between any two of those or silence, in each position."""
    _require_silence(phones)
    spoken = [phone for phone in phones.ids.values() if not phones.is_filler(phone)]
    contexts = [*spoken, phones.silence]
    positions = _BEGIN, _END, _SINGLE, _INTERNAL
    _check_count(len(spoken) * len(contexts) ** 2 * len(positions))
    return [t for position in positions for t in combinations(spoken, contexts, contexts, position)]


def without_position(triphone: int) -> int:
    """Return the word-internal triphone, which stands for all positions if they are ignored."""
    return pack(*unpack(triphone)[:3], _INTERNAL)


def untied_mdef(phones: PhoneSet, triphones: Collection[int], states: int) -> Mdef:
    """Give each phone and distinct triphone its own senones. With no triphones, it is a CI mdef."""
    if not 1 <= states <= MAX_STATES_PER_PHONE:
        raise InputError(f"a phone must have from 1 to {MAX_STATES_PER_PHONE} states, not {states}")
    _check_count(len(triphones))
    names = phones.names
    attributes = [
        FILLER if phones.is_filler(phone) or name.startswith(FILLER_PREFIXES) else ORDINARY
        for phone, name in enumerate(names)
    ]
    contexts = array("i", [field for phone in range(len(names)) for field in (phone, -1, -1, -1)])
    contexts += sorted_contexts(triphones, names)
    matrices = contexts[::4]
    senones = array("i", range(len(matrices) * states))
    counts = len(senones), len(names) * states, len(names)
    return Mdef(names, attributes, contexts, matrices, senones, *counts)


def _require_silence(phones: PhoneSet) -> None:
    if phones.silence < 0:
        raise InputError(f"the phone set has no {SILENCE}, which triphones need as a context")


def _check_count(triphones: int) -> None:
    if triphones > MAX_TRIPHONES:
        raise InputError(f"there would be over {MAX_TRIPHONES} triphones, which is the limit")
