"""Forced alignment: the best path through each utterance's words."""

from __future__ import annotations

import threading
from array import array
from collections.abc import Callable, Iterable

from cytrain.alignment.corpus import Speech
from cytrain.alignment.result import Alignment, Word
from cytrain.alignment.words import WordGraphs, pause_words
from cytrain.errors import UnusableUtterance
from cytrain.features.extractor import FeatureExtractor
from cytrain.graph.builder import NO_WORDS
from cytrain.graph.states import StateGraph
from cytrain.model.acoustic import AcousticModel
from cytrain.model.lexicon import Lexicon
from cytrain.model.parameters import probabilities
from cytrain.parallel import run_in_order
from cytrain.records import NamedTuple
from cytrain.training.tally import NO_ALIGNMENT, TOO_MANY_PHONES, Tally
from cytrain.trellis.best_path import BestPath
from cytrain.trellis.log_model import LogModel
from cytrain.trellis.log_scorer import LogScorer

Outcome = Alignment | UnusableUtterance


class AlignSettings(NamedTuple):
    """The defaults are sphinx3_align's, but for `relative_scores`."""

    beam: float = 1e-64
    wider_beams: tuple[float, ...] = ()  # To try in turn if no path reaches the end.
    inserts_pauses: bool = True
    verbatim_tokens: bool = False  # WORD(2) stands for itself, not for every variant of WORD.
    # Scores are log likelihoods or, as in sphinx3_align's files, relative to each frame's best
    # senone. That never changes the path, but a continuous model must then score every CI senone.
    relative_scores: bool = False
    all_ci: bool = False  # A tied model scores them too, so that a wrong path stands out.
    log_base: float = 1.0003
    top_n: int = 4  # For tied mixtures; 0 for all.
    weight_floor: float = 1e-7
    variance_floor: float = 1e-4
    transition_floor: float = 1e-4
    parity: bool = False
    ci_beam: float = 1e-80  # Under parity, triphones whose CI phone is outside it are approximated.


class Aligner:
    """Threads can share one. `tally` counts what `align_all` has been given."""

    def __init__(
        self,
        model: AcousticModel,
        extractor: FeatureExtractor,
        lexicon: Lexicon,
        fillers: Iterable[str],
        settings: AlignSettings,
    ) -> None:
        """`fillers` are the words of the filler dictionary, which `lexicon` must include."""
        model.check_streams(extractor.stream_lengths)
        self.model = model
        self.settings = settings
        self.tally = Tally()
        pauses = pause_words(fillers) if settings.inserts_pauses else []
        self.graphs = WordGraphs(lexicon, pauses, settings.verbatim_tokens, settings.parity)
        self.log_model = LogModel(
            model,
            settings.log_base,
            settings.top_n,
            settings.weight_floor,
            settings.variance_floor,
            settings.transition_floor,
        )
        self._extractor = extractor
        self._transitions = probabilities(model.transitions, settings.transition_floor, True)
        self._per_thread = threading.local()

    def align(
        self, cepstra: array[float], words: list[str], frames: range | None = None
    ) -> Alignment:
        """Align normalised cepstra, or a range of their frames, or raise UnusableUtterance."""
        if frames is None:
            frames = range(len(cepstra) // self._extractor.coefficients)
        graph, search = self._tools()
        phones, places = self.graphs.with_pauses(words)
        graph.expand(phones)
        for beam in (self.settings.beam, *self.settings.wider_beams):
            if frames and search.search(cepstra, frames.start, len(frames), beam):
                senones, state_places, scores, phone_rows, word_rows = search.trace()
                labels = phones.labels
                chosen = [
                    Word(first, last, score, labels[label], places[label])
                    for first, last, score, label in word_rows
                ]
                return Alignment(chosen, phone_rows, senones, state_places, scores)
            if graph.fewest_frames() > len(frames):
                raise UnusableUtterance(TOO_MANY_PHONES, f"it has {len(frames)} frames")
        raise UnusableUtterance(
            NO_ALIGNMENT, "the final state is not reached; check the transcript, or widen the beam"
        )

    def align_all(
        self,
        utterances: Iterable[Speech],
        threads: int,
        report: Callable[[Speech, Outcome], object],
    ) -> None:
        """`report` is called for each utterance in order, once the tally includes it."""

        def commit(result: tuple[Speech, Outcome]) -> None:
            speech, outcome = result
            if isinstance(outcome, UnusableUtterance):
                self.tally.lose(speech.frames, outcome)
            else:
                self.tally.use(speech.frames, outcome.score * self.log_model.nats_per_unit)
            report(speech, outcome)

        run_in_order(utterances, self._attempt, commit, threads)

    def _attempt(self, speech: Speech) -> tuple[Speech, Outcome]:
        if speech.problem is not None:
            return speech, speech.problem
        if not speech.transcript.words:  # Aligned, it would go on to be trained as silence.
            return speech, UnusableUtterance(NO_WORDS)
        assert speech.cepstra is not None
        frames = range(speech.first_frame, speech.first_frame + speech.frames)
        try:
            return speech, self.align(speech.cepstra, speech.transcript.words, frames)
        except UnusableUtterance as problem:
            return speech, problem.with_traceback(None)

    def _tools(self) -> tuple[StateGraph, BestPath]:
        tools: tuple[StateGraph, BestPath] | None = getattr(self._per_thread, "tools", None)
        if tools is None:
            settings = self.settings
            graph = StateGraph(self.model.definition, self._transitions, internal_first=True)
            ci_beam = settings.ci_beam if settings.parity else 0
            scorer = LogScorer(
                self.log_model, self._extractor, settings.relative_scores, ci_beam, settings.all_ci
            )
            tools = self._per_thread.tools = graph, BestPath(graph, scorer)
        return tools
