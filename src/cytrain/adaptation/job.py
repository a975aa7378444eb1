"""A model folder adapted to a transcribed corpus, with a check on speech that was held out."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from cytrain.adaptation.counting import CorpusCounter, Counts
from cytrain.adaptation.folder import check_apart, unchanged_files, write_folder
from cytrain.adaptation.update import METHODS, WEIGHT_FLOOR, Priors, adapted_model
from cytrain.alignment.discovery import Corpus
from cytrain.alignment.job import Pairs, Usage, corpus_cepstra, corpus_of
from cytrain.alignment.model_folder import ModelFolder
from cytrain.arguments import Progress, StrPath, chosen_threads, no_progress
from cytrain.decoding.settings import DecoderSettings
from cytrain.errors import InputError
from cytrain.formats.files import check_writable
from cytrain.formats.scratch import scratch_folder
from cytrain.graph.builder import GraphSettings
from cytrain.model.acoustic import AcousticModel
from cytrain.model.statistics import Statistics
from cytrain.training.accumulate import PassSettings
from cytrain.trellis.search import Search

if TYPE_CHECKING:
    from cytrain.decoding.scoring import Score

_HELD_OUT_EVERY = 10
_MOST_HELD_OUT = 50
_GRAPHS = GraphSettings(multipron=True, optional_final_silence=True, optional_pauses=True)
# The floors and the four best Gaussians are PocketSphinx's.
_PASS = PassSettings(
    Search(forward_beam=1e-90, backward_beam=1e-10, retries=True),
    top_n=4,
    weight_floor=WEIGHT_FLOOR,
    variance_floor=1e-4,
)


@dataclass(frozen=True)
class AdaptSettings:
    method: str = "both"  # One of METHODS.
    priors: Priors = field(default_factory=Priors)
    language_model: StrPath | None = None  # If given, the held-out speech is decoded too.
    feat_params: StrPath | None = None  # In place of the model's own.
    fillers: StrPath | None = None  # In place of the model's own.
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


@dataclass(kw_only=True)
class Adaptation(Usage):
    folder: str
    seconds: float = 0.0  # Of the speech that was used.
    held_out: HeldOut | None = None  # None if there were too few utterances.


def adapt(
    model: AcousticModel | StrPath,
    dictionary: StrPath,
    corpus: Corpus | StrPath,
    out: StrPath,
    settings: AdaptSettings | None = None,
    progress: Progress = no_progress,
) -> Adaptation:
    """Adapt a model, and write it whole to another folder. On failure nothing is written."""
    job = _Job(model, os.fspath(dictionary), os.fspath(out), settings or AdaptSettings(), progress)
    return job.run(corpus_of(corpus))


class _Job:
    def __init__(
        self,
        model: AcousticModel | StrPath,
        dictionary: str,
        out: str,
        settings: AdaptSettings,
        progress: Progress,
    ) -> None:
        if settings.method not in METHODS:
            raise InputError(f"the method is '{settings.method}'; give one of {', '.join(METHODS)}")
        if not all(0 <= frames < float("inf") for frames in settings.priors):
            raise InputError(f"the priors are {settings.priors}; each must be a number of frames")
        self.dictionary, self.settings = dictionary, settings
        self.progress, self.threads = progress, chosen_threads(settings.threads)
        self.result = Adaptation(folder=out)
        self.folder = folder = ModelFolder.load(model, settings.feat_params, settings.fillers)
        source = folder.model.folder
        assert source is not None
        if folder.model.variances.full:
            raise InputError(f"{source}: a model with full covariances cannot be adapted")
        check_apart(source, out)
        # A model that is given in memory may differ from its folder's.
        self.stored_in = None if isinstance(model, AcousticModel) else source
        self.unchanged = unchanged_files(source, folder, settings.feat_params)
        self.counter = CorpusCounter(
            folder,
            dictionary,
            _PASS,
            _GRAPHS,
            verbatim_tokens=settings.verbatim_tokens,
            threads=self.threads,
        )

    def run(self, corpus: Corpus) -> Adaptation:
        result = self.result
        result.notes += self.counter.notes_on_words(corpus.entries)
        if language_model := self.settings.language_model:
            from cytrain.decoding.vocabulary import check_language_model

            check_language_model(os.fspath(language_model), self.dictionary, self.folder.fillers)
        check_writable(result.folder)

        with corpus_cepstra(corpus, self.folder, self.threads) as cepstra:
            result.notes += cepstra.notes
            rest, held = self._hold_out(list(zip(corpus.entries, cepstra.recordings, strict=True)))
            counts = self._count("Counting", self.folder.model, rest, result)
            before = self._count("Scoring before", self.folder.model, held, result)
            result.refuse_if_empty("no utterance could be used, so nothing was written")
            if counts.scores and before.scores:
                result.held_out = self._try_on(held, before, self._adapted(counts.statistics))
        counts.statistics.add(before.statistics)
        write_folder(result.folder, self._adapted(counts.statistics), self.unchanged)
        result.seconds = result.tally.frames / self.folder.front_end.frate
        return result

    def _hold_out(self, pairs: Pairs) -> tuple[Pairs, Pairs]:
        """Set aside utterances from all along the corpus, among those whose words are known."""
        known = [entry.id for entry, _ in pairs if self.counter.knows_words(entry)]
        step = min(len(known), max(_HELD_OUT_EVERY, -(-len(known) // _MOST_HELD_OUT)))
        held = set(known[step // 2 :: step]) if step > 1 else set()
        return [p for p in pairs if p[0].id not in held], [p for p in pairs if p[0].id in held]

    def _count(self, step: str, model: AcousticModel, pairs: Pairs, usage: Usage) -> Counts:
        return self.counter.count(model, pairs, usage, partial(self.progress, step))

    def _adapted(self, statistics: Statistics) -> AcousticModel:
        return adapted_model(
            self.folder.model, statistics, self.settings.method, self.settings.priors
        )

    def _try_on(self, held: Pairs, before: Counts, trial: AcousticModel) -> HeldOut | None:
        after = self._count("Scoring after", trial, held, Usage())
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
            os.fspath(settings.language_model),
            fillers=self.folder.fillers,
            features={"ldadim": self.folder.features.ldadim},
            feat_params=os.fspath(settings.feat_params) if settings.feat_params else None,
        )

        def decode(step: str, model: AcousticModel, folder: str | None) -> Score:
            with scratch_folder() as scratch:
                if folder is None:
                    write_folder(scratch, model, self.unchanged)
                progress = partial(self.progress, step)
                return decode_entries(held, folder or scratch, decoder, self.threads, progress)[1]

        before = decode("Decoding before", self.folder.model, self.stored_in)
        after = decode("Decoding after", trial, None)
        self.result.notes += before.warnings
        return Change(before.totals.error_rate, after.totals.error_rate)
