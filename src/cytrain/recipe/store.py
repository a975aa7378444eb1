"""Keeps normalised cepstra and graphs in memory between passes, as far as a budget allows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from cytrain.errors import UnusableUtterance
from cytrain.features.settings import FeatureSettings
from cytrain.formats.file_list import Recording
from cytrain.formats.transcripts import Transcript
from cytrain.graph.phones import PhoneGraph
from cytrain.training.corpus import Folder, Utterance, prepare_utterances

# An utterance's graph and its Python objects, beside its cepstra.
_OVERHEAD_BYTES = 2048
_OVERHEAD_BYTES_PER_FRAME = 16

_Key = tuple[tuple[Recording, ...], Folder, FeatureSettings]


class FeatureStore:
    """A part is kept whole or not at all, since live normalisation must start from its beginning."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._parts: dict[_Key, tuple[list[Utterance], int]] = {}

    def clear(self) -> None:
        self._parts.clear()

    def keep_only(self, parts: Sequence[Part]) -> None:
        self._parts = {part.key: self._parts[part.key] for part in parts if part.key in self._parts}

    def holds(self, key: _Key) -> bool:
        return key in self._parts

    def read(self, key: _Key) -> Iterator[Utterance]:
        """Yield utterances that have cepstra, or a problem, but no graph."""
        if key in self._parts:
            yield from self._parts[key][0]
            return
        recordings, folder, features = key
        room = self._budget - sum(size for _, size in self._parts.values())
        kept, size = [], 0
        texts = ((recording, None) for recording in recordings)
        for utterance in prepare_utterances(texts, lambda _: None, folder, features):
            size += _OVERHEAD_BYTES
            size += utterance.frames * (4 * features.ceplen + _OVERHEAD_BYTES_PER_FRAME)
            if size <= room:
                kept.append(utterance)
            else:
                kept.clear()
            yield utterance
        if size <= room:
            self._parts[key] = kept, size


class Part:
    """Some utterances of a corpus, to be gone through again and again."""

    def __init__(
        self,
        store: FeatureStore,
        texts: Sequence[tuple[Recording, Transcript]],
        folder: Folder,
        features: FeatureSettings,
    ) -> None:
        self.key = tuple(recording for recording, _ in texts), folder, features
        self._store = store
        self._transcripts = [transcript for _, transcript in texts]
        self._graph_of: Callable[[list[str]], PhoneGraph] | None = None
        self._ready: list[Utterance] = []

    def __len__(self) -> int:
        return len(self._transcripts)

    def __iter__(self) -> Iterator[Utterance]:
        return self._store.read(self.key)

    def with_graphs(self, graph_of: Callable[[list[str]], PhoneGraph]) -> Iterator[Utterance]:
        """The graphs are kept for as long as `graph_of` is the same."""
        if graph_of == self._graph_of:
            yield from self._ready
            return
        self._graph_of, self._ready = None, []
        keeps = self._store.holds(self.key)
        for utterance, transcript in zip(self, self._transcripts, strict=True):
            recording, frames, cepstra = utterance[:3]
            if cepstra is not None:
                try:
                    utterance = Utterance(recording, frames, cepstra, graph_of(transcript.words))
                except UnusableUtterance as problem:
                    utterance = Utterance(recording, frames, problem=problem.with_traceback(None))
            if keeps:
                self._ready.append(utterance)
            yield utterance
        if keeps:
            self._graph_of = graph_of
