"""Keeps normalised cepstra and graphs in memory between passes, as far as a budget allows."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from cytrain.errors import UnusableUtterance
from cytrain.features.settings import FeatureSettings
from cytrain.formats.file_list import Recording
from cytrain.formats.transcripts import Transcript
from cytrain.graph.phones import PhoneGraph
from cytrain.training.corpus import Folder, Utterance, prepare_without_graphs

# Sizes in bytes that Python cannot tell. A test holds them to what the process really takes.
_UTTERANCE = 400  # Its record, and the recording that it names.
_GRAPH = 4700  # Its objects, and the padding of its two buffers.
_NODE, _ARC, _LABEL = 20, 16, 10


@dataclass
class _Kept:
    """The first utterances of a part, and the first of those again with their graphs."""

    plain: list[Utterance] = field(default_factory=list)
    ready: list[Utterance] = field(default_factory=list)
    graphs_id: object = None  # What tells those graphs from others.


class FeatureStore:
    """Of a part that does not fit, the beginning is kept. Every pass reads in the same order, so
    making room for what was read last would only drop what is needed next.

    A pickled store holds nothing. It becomes the one that the receiving process has for this run.
    """

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.used = 0
        self._kept: dict[str, _Kept] = {}
        self._wanted: frozenset[str] = frozenset()
        self._edition = os.urandom(16)  # Of the feature files.

    def __reduce__(self) -> tuple[object, ...]:
        return _resident_store, (self.budget, self._edition, self._wanted)

    def clear(self) -> None:
        """Call this when feature files change."""
        self._keep(frozenset())
        self._edition = os.urandom(16)

    def keep_only(self, parts: Sequence[Part]) -> None:
        self._keep(frozenset(part.key for part in parts))

    def read(self, part: Part, start: int = 0) -> Iterator[Utterance]:
        """Yield utterances that have cepstra, or a problem, but no graph."""
        plain = self._kept.setdefault(part.key, _Kept()).plain
        while start < len(plain):  # It may shrink meanwhile, to make room for graphs.
            yield plain[start]
            start += 1
        for place, utterance in enumerate(part.read_files(start), start):
            if place == len(plain) and self.used + (size := _size(utterance)) <= self.budget:
                plain.append(utterance)
                self.used += size
            yield utterance

    def read_with_graphs(
        self, part: Part, graph_of: Callable[[list[str]], PhoneGraph], graphs_id: object
    ) -> Iterator[Utterance]:
        kept = self._kept.setdefault(part.key, _Kept())
        if kept.graphs_id != graphs_id:
            self.used -= sum(map(_size_of_graph, kept.ready))
            kept.ready, kept.graphs_id = [], graphs_id
        yield from kept.ready
        start = len(kept.ready)
        for place, plain in enumerate(self.read(part, start), start):
            utterance = _with_graph(plain, graph_of, part.transcripts[place])
            if place == len(kept.ready) < len(kept.plain):
                kept.ready.append(utterance)
                self.used += _size_of_graph(utterance)
                while self.used > self.budget:
                    self._drop_last(kept)
            yield utterance

    def _drop_last(self, kept: _Kept) -> None:
        self.used -= _size(kept.plain.pop())
        if len(kept.ready) > len(kept.plain):
            self.used -= _size_of_graph(kept.ready.pop())

    def _keep(self, wanted: frozenset[str]) -> None:
        self._wanted = wanted
        for key in self._kept.keys() - wanted:
            kept = self._kept.pop(key)
            self.used -= sum(map(_size, kept.plain)) + sum(map(_size_of_graph, kept.ready))


class Part:
    """Some utterances of a corpus, to be gone through again and again."""

    def __init__(
        self,
        store: FeatureStore,
        texts: Sequence[tuple[Recording, Transcript]],
        folder: Folder,
        features: FeatureSettings,
    ) -> None:
        self.features = features
        self.transcripts = [transcript for _, transcript in texts]
        self._recordings = [recording for recording, _ in texts]
        self._store = store
        self._folder = folder
        contents = ascii([list(map(tuple, self._recordings)), folder, features])
        self.key = hashlib.sha256(contents.encode()).hexdigest()

    def __len__(self) -> int:
        return len(self._recordings)

    def __iter__(self) -> Iterator[Utterance]:
        return self._store.read(self)

    def with_graphs(
        self, graph_of: Callable[[list[str]], PhoneGraph], graphs_id: object
    ) -> Iterator[Utterance]:
        """Graphs are kept until `graphs_id` changes, as it must with `graph_of` or the transcripts."""
        return self._store.read_with_graphs(self, graph_of, graphs_id)

    def read_files(self, start: int) -> Iterator[Utterance]:
        # A normaliser that learns has to see the utterances before, too.
        first = 0 if self.features.learns and start < len(self) else start
        utterances = prepare_without_graphs(self._recordings[first:], self._folder, self.features)
        return islice(utterances, start - first, None)


def _with_graph(
    utterance: Utterance, graph_of: Callable[[list[str]], PhoneGraph], transcript: Transcript
) -> Utterance:
    recording, frames, cepstra = utterance[:3]
    if cepstra is None:
        return utterance
    try:
        return Utterance(recording, frames, cepstra, graph_of(transcript.words))
    except UnusableUtterance as problem:
        return Utterance(recording, frames, problem=problem.with_traceback(None))


def _size(utterance: Utterance) -> int:
    return _UTTERANCE + sys.getsizeof(utterance.cepstra)


def _size_of_graph(utterance: Utterance) -> int:
    if (graph := utterance.graph) is None:
        return _UTTERANCE
    return _GRAPH + _NODE * graph.node_count + _ARC * graph.arc_count + _LABEL * len(graph.labels)


# A worker's store. There is one, so that the budget holds however many runs use the worker.
_resident = FeatureStore(0)


def _resident_store(budget: int, edition: bytes, wanted: frozenset[str]) -> FeatureStore:
    if _resident._edition != edition:
        _resident.clear()
        _resident.budget, _resident._edition = budget, edition
    _resident._keep(wanted)
    return _resident


def clear_resident_store() -> None:
    _resident.clear()
