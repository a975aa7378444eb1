"""One pass over a corpus: the expectation step of training."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable
from itertools import groupby

from cytrain.cpu import import_kernels
from cytrain.errors import InputError, UnusableUtterance
from cytrain.features.extractor import FeatureExtractor
from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.named_counts import NamedCounts, add_counts
from cytrain.formats.phone_segments import PhoneSegment
from cytrain.formats.posteriors import FramePosteriors
from cytrain.formats.tables import Table, zeros
from cytrain.graph.states import StateGraph
from cytrain.model.acoustic import AcousticModel
from cytrain.model.parameters import probabilities
from cytrain.model.statistics import COUNTS_PER_PHONE, Statistics
from cytrain.parallel import run_in_order
from cytrain.records import NamedTuple
from cytrain.training.corpus import Utterance
from cytrain.training.tally import Tally
from cytrain.trellis.gaussians import MixtureModel
from cytrain.trellis.mixtures import MixtureScorer
from cytrain.trellis.search import Search, Summary
from cytrain.trellis.trellis import Trellis

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cytrain.training.counter_simd import Counter

NO_ALIGNMENT = "no alignment"
TOO_MANY_PHONES = "more phones than its frames can hold"

# Natural logarithms to the base 1.00001 of SphinxTrain's segment scores.
_SEGMENT_SCORE_SCALE = 100000.5


class PassSettings(NamedTuple):
    search: Search = Search()
    top_n: int = 4
    weight_floor: float = 1e-5
    transition_floor: float = 1e-4
    variance_floor: float = 1e-5
    # What to count for.
    weights: bool = True
    transitions: bool = True
    means: bool = True
    variances: bool = True
    centred: bool = False
    full_covariances: bool = False
    diagonal_scores: bool = False  # Score full covariances by their diagonals alone.
    keeps_posteriors: bool = False
    timed: bool = False
    pronunciations: bool = False  # Count the variants that are said.
    fallbacks: bool = False  # Record the senones that the fallback prior is for.


class Outcome(NamedTuple):
    utterance: Utterance
    problem: UnusableUtterance | None
    states: int | None = None
    summary: Summary | None = None
    segments: list[PhoneSegment] | None = None
    posteriors: list[FramePosteriors] | None = None
    cpu_seconds: float = 0.0
    wall_seconds: float = 0.0
    rescued_by: Search | None = None  # The wider search that aligned it, if it needed one.
    named_counts: list[NamedCounts] | None = None  # Its part of those of the statistics.


def empty_statistics(model: AcousticModel, settings: PassSettings) -> Statistics:
    shape = model.means.shape
    gaussians = None
    if settings.means or settings.variances:
        gaussians = GaussianCounts(
            shape,
            Table.zeros(shape.table).values,
            zeros(shape.size()) if settings.means else None,
            zeros(shape.size(settings.full_covariances)) if settings.variances else None,
            settings.centred,
            settings.full_covariances and settings.variances,
        )
    return Statistics(
        Table.zeros(model.weights.shape) if settings.weights else None,
        Table.zeros(model.transitions.shape) if settings.transitions else None,
        gaussians,
        {} if settings.pronunciations else None,
        {} if settings.fallbacks else None,
    )


class Accumulator:
    """Adds utterances to `statistics` and `tally`."""

    def __init__(
        self, model: AcousticModel, extractor: FeatureExtractor, settings: PassSettings
    ) -> None:
        if extractor.stream_lengths != model.means.shape.stream_lengths:
            raise InputError(
                f"the features have streams of length {extractor.stream_lengths}, but the model's "
                f"are {model.means.shape.stream_lengths}; check -feat, -ceplen, -svspec and -lda"
            )
        if settings.fallbacks and model.means.shape.codebooks == len(model.codebook_of):
            _require_own_codebooks(model)
        self.model = model
        self.settings = settings
        self.statistics = empty_statistics(model, settings)
        self.tally = Tally()
        self._extractor = extractor
        self._mixtures = MixtureModel(
            model,
            settings.top_n,
            settings.weight_floor,
            settings.variance_floor,
            settings.diagonal_scores,
        )
        self._transitions = probabilities(model.transitions, settings.transition_floor, True)
        self._new_counter: type[Counter] = import_kernels("cytrain.training.counter_simd").Counter
        self._per_thread = threading.local()
        self._idle_counters: list[Counter] = []

    def add(
        self, utterances: Iterable[Utterance], threads: int, report: Callable[[Outcome], object]
    ) -> None:
        """`report` is called for each utterance in order, once the totals include it."""

        def commit(result: tuple[Outcome, Counter | None]) -> None:
            outcome, counter = result
            if counter is not None:
                counter.settle(outcome.problem is None)
                self._idle_counters.append(counter)
            if outcome.problem is not None:
                self.tally.lose(outcome.utterance.frames, outcome.problem)
            elif outcome.summary is not None:
                self.tally.use(outcome.utterance.frames, outcome.summary.log_likelihood)
                if outcome.rescued_by:
                    self.tally.rescued += 1
                if outcome.named_counts:
                    pairs = zip(self.statistics.named_counts(), outcome.named_counts, strict=True)
                    for totals, counts in pairs:
                        add_counts(totals, counts)
            report(outcome)

        run_in_order(utterances, self._count, commit, threads)

    def _tools(self) -> tuple[StateGraph, MixtureScorer, Trellis]:
        tools: tuple[StateGraph, MixtureScorer, Trellis] | None
        tools = getattr(self._per_thread, "tools", None)
        if tools is None:
            graph = StateGraph(self.model.definition, self._transitions)
            scorer = MixtureScorer(self._mixtures, self._extractor, graph)
            tools = self._per_thread.tools = graph, scorer, Trellis(graph, scorer)
        return tools

    def _count(self, utterance: Utterance) -> tuple[Outcome, Counter | None]:
        if utterance.graph is None or utterance.cepstra is None:
            return Outcome(utterance, utterance.problem), None
        settings = self.settings
        cpu, wall = (time.thread_time(), time.perf_counter()) if settings.timed else (0.0, 0.0)
        graph, scorer, trellis = self._tools()
        try:
            counter = self._idle_counters.pop()
        except IndexError:
            counter = self._new_counter(self._mixtures, self.statistics)
        graph.expand(utterance.graph)
        scorer.bind(utterance.cepstra)
        counter.begin(scorer, settings.keeps_posteriors)
        summary = trellis.run(settings.search, counter, counter.link_counts, utterance.phones)

        problem = rescued_by = named_counts = None
        too_short = summary.failure and graph.fewest_frames() > utterance.frames
        if summary.failure and settings.search.retries and not too_short:
            for search in settings.search.wider():
                counter.settle(False)
                scorer.bind(utterance.cepstra)
                counter.begin(scorer, settings.keeps_posteriors)
                summary = trellis.run(search, counter, counter.link_counts, utterance.phones)
                if not summary.failure:
                    rescued_by = search
                    break
        if too_short:
            problem = UnusableUtterance(TOO_MANY_PHONES, f"it has {utterance.frames} frames")
        elif summary.failure or not counter.is_finite:
            problem = UnusableUtterance(NO_ALIGNMENT, summary.failure or "its scores overflow")
        elif settings.pronunciations or settings.fallbacks:
            named_counts = self._named_counts(graph, counter)
        segments = self._segments(graph, trellis) if settings.search.keeps_best_path else None
        if settings.timed:
            cpu, wall = time.thread_time() - cpu, time.perf_counter() - wall
        outcome = Outcome(
            utterance,
            problem,
            graph.state_count,
            summary,
            segments,
            counter.posteriors,
            cpu,
            wall,
            rescued_by,
            named_counts,
        )
        return outcome, counter

    def _named_counts(self, graph: StateGraph, counter: Counter) -> list[NamedCounts]:
        counts = []
        if self.settings.pronunciations:
            counts.append(graph.phones_passed(counter.link_counts, COUNTS_PER_PHONE))
        if self.settings.fallbacks:
            counts.append(graph.fallback_senones())
        return counts

    def _segments(self, graph: StateGraph, trellis: Trellis) -> list[PhoneSegment] | None:
        path = trellis.best_path()
        if path is None:
            return None
        definition = self.model.definition
        segments: list[PhoneSegment] = []
        first = 0
        for node, steps in groupby(path, lambda step: graph.node_of(step[0])):
            scores = [score for _, score in steps]
            total = 0.0
            for score in reversed(scores if segments else []):  # SphinxTrain scores no first phone.
                total += score
            name = definition.unit_name(definition.first_unit_like(graph.unit_of(node)))
            last = first + len(scores) - 1
            segments.append(
                PhoneSegment(first, last, _as_int32(total * _SEGMENT_SCORE_SCALE), name)
            )
            first = last + 1
        return segments


def _require_own_codebooks(model: AcousticModel) -> None:
    """The update sees only shapes, and takes a codebook per senone to mean a continuous model."""
    if model.codebook_of.tolist() != list(range(len(model.codebook_of))):
        raise InputError("the fallback prior cannot follow a map that reorders the codebooks")


def _as_int32(score: float) -> int:
    return int(score) if abs(score) < 2**31 else -(2**31)
