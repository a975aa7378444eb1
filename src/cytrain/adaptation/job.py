"""A model folder adapted to a transcribed corpus, with a check on speech that was held out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

from cytrain.adaptation.folder import check_apart, read_companions, write_folder
from cytrain.adaptation.update import METHODS, WEIGHT_FLOOR, Priors, adapted_model
from cytrain.alignment.discovery import Corpus, Entry
from cytrain.alignment.job import ANYWHERE, corpus_cepstra
from cytrain.alignment.model_folder import FILLERS, ModelFolder
from cytrain.alignment.words import edges
from cytrain.decoding.settings import DecoderSettings
from cytrain.errors import InputError
from cytrain.features.extractor import FeatureExtractor
from cytrain.formats.dictionary import base_word
from cytrain.formats.file_list import Recording
from cytrain.formats.files import check_writable
from cytrain.formats.transcripts import SENTENCE_END, SENTENCE_START
from cytrain.graph.builder import GraphBuilder, GraphSettings
from cytrain.model.acoustic import AcousticModel
from cytrain.model.lexicon import Lexicon
from cytrain.model.statistics import Statistics
from cytrain.parallel import usable_cores
from cytrain.training.accumulate import Accumulator, Outcome, PassSettings
from cytrain.training.corpus import prepare_utterances
from cytrain.training.tally import Tally
from cytrain.trellis.search import Search

if TYPE_CHECKING:
    from cytrain.decoding.corpus import Pairs

_HELD_OUT_EVERY = 10
_MOST_HELD_OUT = 50
_SHOWN = 10
_GRAPHS = GraphSettings(multipron=True, optional_final_silence=True, optional_pauses=True)
# The floors and the four best Gaussians are PocketSphinx's.
_PASS = PassSettings(
    Search(forward_beam=1e-90, backward_beam=1e-10, retries=True),
    top_n=4,
    weight_floor=WEIGHT_FLOOR,
    variance_floor=1e-4,
)

# Gets a step's name, the utterances done and their total, from one thread at a time.
Progress = Callable[[str, int, int], object]


@dataclass(frozen=True)
class AdaptSettings:
    method: str = "both"  # One of METHODS.
    priors: Priors = field(default_factory=Priors)
    language_model: str | None = None  # If given, the held-out speech is decoded too.
    feat_params: str | None = None  # In place of the model's own.
    fillers: str | None = None  # In place of the model's own.
    verbatim_tokens: bool = False  # WORD(2) means that variant, not any of the word's.
    threads: int | None = None


class Change(NamedTuple):
    before: float
    after: float


class HeldOut(NamedTuple):
    """Speech scored by the given model, and by one adapted to all the rest."""

    utterances: int
    log_likelihood: Change  # Per frame.
    word_error: Change | None  # From 0 to 1, if there was a language model.


@dataclass
class Adaptation:
    folder: str
    tally: Tally = field(default_factory=Tally)  # What was used and lost.
    seconds: float = 0.0  # Of the speech that was used.
    skipped: dict[str, str] = field(default_factory=dict)  # Why, by utterance id.
    held_out: HeldOut | None = None  # None if there were too few utterances.
    notes: list[str] = field(default_factory=list)


def adapt(
    model: str,
    dictionary: str,
    corpus: Corpus,
    out: str,
    settings: AdaptSettings | None = None,
    progress: Progress = lambda step, done, total: None,
) -> Adaptation:
    """Adapt the model in one folder, and write it whole to another. On failure nothing is written."""
    return _Job(model, dictionary, out, settings or AdaptSettings(), progress).run(corpus)


class _Counts(NamedTuple):
    statistics: Statistics
    scores: dict[str, tuple[float, int]]  # Log likelihood and frames, by the id of what aligned.


class _Job:
    def __init__(
        self, source: str, dictionary: str, out: str, settings: AdaptSettings, progress: Progress
    ) -> None:
        if settings.method not in METHODS:
            raise InputError(f"the method is '{settings.method}'; give one of {', '.join(METHODS)}")
        self.source, self.dictionary, self.settings = source, dictionary, settings
        self.progress, self.threads = progress, settings.threads or usable_cores()
        self.result = Adaptation(out)
        self.folder = folder = ModelFolder.load(source, settings.feat_params, settings.fillers)
        if folder.model.variances.full:
            raise InputError(f"{source}: a model with full covariances cannot be adapted")
        check_apart(source, out)
        self.companions = read_companions(source, folder, settings.feat_params)
        lexicon = Lexicon(
            filter(None, [dictionary, folder.fillers]), folder.model.definition.phones
        )
        self.graphs = GraphBuilder(lexicon, _GRAPHS)
        for mark in self.graphs.missing_words([[SENTENCE_START, SENTENCE_END]]):
            raise InputError(
                f"the dictionaries have no {mark}; add it to {source}/{FILLERS}, or give --filler-dict"
            )

    def run(self, corpus: Corpus) -> Adaptation:
        result, lexicon = self.result, self.graphs.lexicon
        missing = self.graphs.missing_words(map(self._words, corpus.entries))
        result.notes += filter(
            None, [lexicon.describe_respelling(), *lexicon.describe_missing(missing)]
        )
        if self.settings.language_model:
            from cytrain.decoding.vocabulary import check_language_model

            check_language_model(self.settings.language_model, self.dictionary, self.folder.fillers)
        check_writable(result.folder)

        with corpus_cepstra(corpus, self.folder, self.threads) as cepstra:
            result.notes += cepstra.notes
            rest, held = self._hold_out(list(zip(corpus.entries, cepstra.recordings, strict=True)))
            counts = self._count("Counting", self.folder.model, rest, is_tallied=True)
            before = self._count("Scoring before", self.folder.model, held, is_tallied=True)
            if not result.tally.utterances:
                self._refuse_corpus()
            if counts.scores and before.scores:
                result.held_out = self._try_on(held, before, self._adapted(counts.statistics))
        counts.statistics.add(before.statistics)
        write_folder(result.folder, self._adapted(counts.statistics), self.companions)
        result.seconds = result.tally.frames / self.folder.front_end.frate
        return result

    def _words(self, entry: Entry) -> list[str]:
        words = entry.transcript.words
        if not self.settings.verbatim_tokens:
            words = [base_word(word) if self.graphs.slot(word) else word for word in words]
        start, end = edges(words)
        # Without a word, a recording of speech would be taken for silence.
        return [*start, *words, *end] if set(words) - {SENTENCE_START, SENTENCE_END} else []

    def _hold_out(self, pairs: Pairs) -> tuple[Pairs, Pairs]:
        """Set aside utterances from all along the corpus, among those whose words are known."""
        known = [
            entry.id
            for entry, _ in pairs
            if (words := self._words(entry)) and all(map(self.graphs.slot, words))
        ]
        step = min(len(known), max(_HELD_OUT_EVERY, -(-len(known) // _MOST_HELD_OUT)))
        held = set(known[step // 2 :: step]) if step > 1 else set()
        return [p for p in pairs if p[0].id not in held], [p for p in pairs if p[0].id in held]

    def _count(self, step: str, model: AcousticModel, pairs: Pairs, is_tallied: bool) -> _Counts:
        features, result = self.folder.features, self.result
        accumulator = Accumulator(model, FeatureExtractor(features), _PASS)
        counts = _Counts(accumulator.statistics, {})

        def texts() -> Iterator[tuple[Recording, list[str]]]:
            for entry, recording in pairs:
                yield recording._replace(given_id=entry.id), self._words(entry)

        def report(outcome: Outcome) -> None:
            name, frames = outcome.utterance.recording.name, outcome.utterance.frames
            if outcome.summary and not outcome.problem:
                counts.scores[name] = outcome.summary.log_likelihood, frames
                if is_tallied:
                    result.tally.use(frames, outcome.summary.log_likelihood)
            elif outcome.problem and is_tallied:
                result.tally.lose(frames, outcome.problem)
                result.skipped[name] = str(outcome.problem)
            self.progress(step, accumulator.tally.seen, len(pairs))

        utterances = prepare_utterances(texts(), self.graphs.triphone_graph, ANYWHERE, features)
        accumulator.add(utterances, self.threads, report)
        return counts

    def _adapted(self, statistics: Statistics) -> AcousticModel:
        return adapted_model(
            self.folder.model, statistics, self.settings.method, self.settings.priors
        )

    def _try_on(self, held: Pairs, before: _Counts, trial: AcousticModel) -> HeldOut | None:
        after = self._count("Scoring after", trial, held, is_tallied=False)
        names = [name for name in before.scores if name in after.scores]
        if not names:
            return None
        frames = sum(before.scores[name][1] for name in names)
        likelihood = Change(
            *(sum(each.scores[name][0] for name in names) / frames for each in (before, after))
        )
        held = [pair for pair in held if pair[0].id in names]
        return HeldOut(len(names), likelihood, self._word_errors(held, trial))

    def _word_errors(self, held: Pairs, trial: AcousticModel) -> Change | None:
        settings = self.settings
        if not settings.language_model:
            return None
        from cytrain.decoding.corpus import decode_entries  # It is slow to import.

        decoder = DecoderSettings(
            self.dictionary,
            settings.language_model,
            fillers=settings.fillers,
            features={"ldadim": self.folder.features.ldadim},
            feat_params=settings.feat_params,
        )
        with TemporaryDirectory(prefix="cytrain-adapt-") as scratch:
            write_folder(scratch, trial, self.companions)
            before, after = (
                decode_entries(held, model, decoder, self.threads, partial(self.progress, step))[1]
                for step, model in (("Decoding before", self.source), ("Decoding after", scratch))
            )
        self.result.notes += before.warnings
        return Change(before.totals.error_rate, after.totals.error_rate)

    def _refuse_corpus(self) -> None:
        result = self.result
        examples = [f"  {name}: {why}" for name, why in list(result.skipped.items())[:_SHOWN]]
        lines = [*result.notes, *result.tally.describe_losses(), *examples]
        raise InputError("\n".join(["no utterance could be used, so nothing was written", *lines]))
