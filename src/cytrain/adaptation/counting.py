"""Passes over a transcribed corpus with a model folder."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from cytrain.alignment.discovery import Entry
from cytrain.alignment.job import ANYWHERE, Pairs, Usage
from cytrain.alignment.model_folder import ModelFolder
from cytrain.alignment.words import edges
from cytrain.errors import InputError
from cytrain.features.extractor import FeatureExtractor
from cytrain.formats.dictionary import base_word
from cytrain.formats.transcripts import SENTENCE_END, SENTENCE_START
from cytrain.graph.builder import GraphBuilder, GraphSettings
from cytrain.model.acoustic import AcousticModel
from cytrain.model.companions import FILLERS
from cytrain.model.lexicon import Lexicon
from cytrain.model.statistics import Statistics
from cytrain.training.accumulate import Accumulator, Outcome, PassSettings
from cytrain.training.corpus import prepare_utterances


@dataclass
class Counts:
    statistics: Statistics
    # Log likelihood and frames, by the id of what aligned.
    scores: dict[str, tuple[float, int]] = field(default_factory=dict)


class CorpusCounter:
    def __init__(
        self,
        folder: ModelFolder,
        dictionary: str,
        settings: PassSettings,
        graph_settings: GraphSettings,
        *,
        verbatim_tokens: bool,
        threads: int,
    ) -> None:
        self._features, self._settings = folder.features, settings
        self._verbatim_tokens, self._threads = verbatim_tokens, threads
        paths = filter(None, [dictionary, folder.fillers])
        self._graphs = GraphBuilder(Lexicon(paths, folder.model.definition.phones), graph_settings)
        for mark in self._graphs.missing_words([[SENTENCE_START, SENTENCE_END]]):
            raise InputError(
                f"the dictionaries have no {mark}; add it to {folder.model.folder}/{FILLERS}, or "
                "give --filler-dict"
            )

    def notes_on_words(self, entries: Iterable[Entry]) -> list[str]:
        lexicon, missing = (
            self._graphs.lexicon,
            self._graphs.missing_words(map(self._words, entries)),
        )
        return list(
            filter(None, [lexicon.describe_respelling(), *lexicon.describe_missing(missing)])
        )

    def knows_words(self, entry: Entry) -> bool:
        words = self._words(entry)
        return bool(words) and all(map(self._graphs.slot, words))

    def count(
        self,
        model: AcousticModel,
        pairs: Pairs,
        usage: Usage,
        progress: Callable[[int, int], object],
    ) -> Counts:
        """What is used and lost is added to `usage`."""
        accumulator = Accumulator(model, FeatureExtractor(self._features), self._settings)
        counts = Counts(accumulator.statistics)

        def report(outcome: Outcome) -> None:
            name, frames = outcome.utterance.recording.name, outcome.utterance.frames
            if outcome.problem:
                usage.tally.lose(frames, outcome.problem)
                usage.skipped[name] = str(outcome.problem)
            elif outcome.summary:
                usage.tally.use(frames, outcome.summary.log_likelihood)
                counts.scores[name] = outcome.summary.log_likelihood, frames
            progress(accumulator.tally.seen, len(pairs))

        texts = ((recording._replace(given_id=e.id), self._words(e)) for e, recording in pairs)
        utterances = prepare_utterances(
            texts, self._graphs.triphone_graph, ANYWHERE, self._features
        )
        accumulator.add(utterances, self._threads, report)
        return counts

    def _words(self, entry: Entry) -> list[str]:
        words = entry.transcript.words
        if not self._verbatim_tokens:
            words = [base_word(word) if self._graphs.slot(word) else word for word in words]
        start, end = edges(words)
        # Without a word, a recording of speech would be taken for silence.
        return [*start, *words, *end] if set(words) - {SENTENCE_START, SENTENCE_END} else []
