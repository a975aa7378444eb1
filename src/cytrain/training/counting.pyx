"""Counts one utterance after another, with no need of the interpreter."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject
from posix.time cimport CLOCK_MONOTONIC, CLOCK_THREAD_CPUTIME_ID, clock_gettime, timespec
from posix.types cimport clockid_t

from cytrain.crew cimport DESKS, Job, Worker
from cytrain.graph.phones cimport PhoneGraph
from cytrain.graph.states cimport StateGraph
from cytrain.model.definition cimport ModelDefinition
from cytrain.trellis.mixtures cimport MixtureScorer
from cytrain.trellis.trellis cimport Beams, Result, Trellis, summary_of

from cytrain.cpu import import_kernels
from cytrain.errors import UnusableUtterance
from cytrain.model import statistics
from cytrain.training.best_segments import best_segments
from cytrain.training.tally import NO_ALIGNMENT, TOO_MANY_PHONES

cdef double COUNTS_PER_PHONE = statistics.COUNTS_PER_PHONE
cdef enum:
    MOST_SEARCHES = 3
    POSTERIOR_SIZE = 32  # What a frame's posteriors take in memory, as a multiple of its cepstra.

# What became of one phone of the graph.
cdef struct Visit:
    long long passes  # Whole numbers add up the same in any order.
    bint fell_back


cdef class UtteranceSums(Collector):
    """sums_simd.pyx has the one kind, which is built for each width of vector."""

    cdef int begin(self) except -1 nogil:
        """Get ready for the utterance that the scorer is bound to."""
        raise NotImplementedError

    cdef bint is_finite(self) noexcept nogil:
        return True

    cdef int settle(self, bint keep) except -1 nogil:
        """Add the sums to the totals, or else drop them. One thread at a time may keep."""
        raise NotImplementedError


@cython.final
cdef class Outcome(Job):
    """An utterance to count and, once it is concluded, what came of that."""

    cdef readonly object utterance, problem, summary, rescued_by, segments, posteriors
    cdef readonly int states
    cdef readonly double cpu_seconds, wall_seconds

    cdef object search
    cdef PhoneGraph graph
    cdef const float[::1] cepstra
    cdef const int[::1] phones
    cdef Visit* visits
    cdef Result result
    cdef int retries
    cdef bint has_graph, is_confined, is_too_short, is_usable

    def __init__(self, utterance, settings):
        self.utterance, self.problem, self.search = utterance, utterance.problem, settings.search
        if utterance.graph is None or utterance.cepstra is None:
            return
        self.graph, self.cepstra, self.has_graph = utterance.graph, utterance.cepstra, True
        self.size = utterance.frames * (POSTERIOR_SIZE if settings.keeps_posteriors else 1)
        if utterance.phones is not None:
            self.phones, self.is_confined = utterance.phones, True
        if not self.size or (self.is_confined and self.phones.shape[0] != utterance.frames):
            raise ValueError("the arrays do not fit the utterance")
        self.visits = <Visit*>PyMem_Malloc(self.graph.node_count * sizeof(Visit))
        if self.visits == NULL:
            raise MemoryError()

    def __dealloc__(self):
        PyMem_Free(self.visits)

    def conclude(self, totals, ModelDefinition definition):
        """Put the result into words, and add the counts that go by name to the totals."""
        if not self.has_graph:
            return
        self.summary = summary_of(self.result)
        if self.is_too_short:
            self.problem = UnusableUtterance(TOO_MANY_PHONES, f"it has {self.result.frames} frames")
        elif not self.is_usable:
            self.problem = UnusableUtterance(
                NO_ALIGNMENT, self.summary.failure or "its scores overflow"
            )
        else:
            self.add_named_counts(totals.pronunciations, totals.fallbacks, definition)
            if self.retries:
                self.rescued_by = self.search.wider()[self.retries - 1]

    cdef int add_named_counts(self, dict said, dict fallbacks, ModelDefinition definition) except -1:
        cdef int node, first, state
        for node in range(self.graph.node_count):
            if said is not None and self.visits[node].passes > 0:
                label = self.graph.labels[self.graph.nodes[node].label]
                said[label] = said.get(label, 0) + self.visits[node].passes
            if fallbacks is not None and self.visits[node].fell_back:
                first = self.graph.nodes[node].phone * definition.states
                for state in range(first, first + definition.states):
                    name = str(definition.senones[state])
                    fallbacks[name] = fallbacks.get(name, 0) + 1
        return 0


@cython.final
cdef class Counter(Worker):
    """One thread's graph, scorer, trellis and sums, whose memory serves for every utterance."""

    cdef StateGraph graph
    cdef MixtureScorer scorer
    cdef Trellis trellis
    cdef list sums
    cdef PyObject* desks[DESKS]  # The same sums.
    cdef Beams[MOST_SEARCHES] searches
    cdef int search_count
    cdef bint is_timed, keeps_posteriors

    def __init__(self, definition, transitions, mixtures, extractor, settings, totals):
        self.graph = StateGraph(definition, transitions)
        self.scorer = MixtureScorer(mixtures, extractor, self.graph)
        self.trellis = Trellis(self.graph, self.scorer, settings.trellis_cells)
        self.is_timed, self.keeps_posteriors = settings.timed, settings.keeps_posteriors
        kernels = import_kernels("cytrain.training.sums_simd")
        self.sums = [kernels.Sums(self.scorer, totals, self.keeps_posteriors) for _ in range(DESKS)]
        for desk, sums in enumerate(self.sums):
            self.desks[desk] = <PyObject*>sums
        searches = [settings.search, *(settings.search.wider() if settings.search.retries else ())]
        self.search_count = len(searches)
        for place, search in enumerate(searches):
            self.searches[place] = search._asdict()

    cdef int work(self, Job job, int desk) except -1 nogil:
        if (<Outcome>job).has_graph:
            self.count(<Outcome>job, <UtteranceSums>self.desks[desk])
        return 0

    cdef int commit(self, Job job, int desk) except -1 nogil:
        if (<Outcome>job).has_graph:
            (<UtteranceSums>self.desks[desk]).settle((<Outcome>job).is_usable)
        return 0

    cdef int count(self, Outcome outcome, UtteranceSums sums) except -1 nogil:
        cdef double cpu = self.seconds(CLOCK_THREAD_CPUTIME_ID), wall = self.seconds(CLOCK_MONOTONIC)
        cdef int node
        self.graph.expand(outcome.graph)
        outcome.states = self.graph.state_count
        self.search(outcome, sums)
        outcome.is_too_short = (
            outcome.result.failure and self.graph.fewest_frames() > outcome.result.frames
        )
        while (
            outcome.result.failure and not outcome.is_too_short
            and outcome.retries + 1 < self.search_count
        ):
            sums.settle(False)
            outcome.retries += 1
            self.search(outcome, sums)
        outcome.is_usable = not outcome.result.failure and sums.is_finite()
        for node in range(outcome.graph.node_count if outcome.is_usable else 0):
            outcome.visits[node] = Visit(
                <long long>(self.graph.passes(node, &sums.link_counts[0]) * COUNTS_PER_PHONE + 0.5),
                self.graph.fell_back(node),
            )
        if self.keeps_posteriors or self.searches[0].keeps_best_path:
            with gil:
                outcome.posteriors = sums.posteriors
                if self.searches[0].keeps_best_path:
                    path = self.trellis.best_path()
                    outcome.segments = path and best_segments(path, self.graph, self.graph.definition)
        outcome.cpu_seconds = self.seconds(CLOCK_THREAD_CPUTIME_ID) - cpu
        outcome.wall_seconds = self.seconds(CLOCK_MONOTONIC) - wall
        return 0

    cdef int search(self, Outcome outcome, UtteranceSums sums) except -1 nogil:
        self.scorer.bind(&outcome.cepstra[0], outcome.cepstra.shape[0])
        sums.begin()
        return self.trellis.run(
            self.searches[outcome.retries], sums, &sums.link_counts[0],
            &outcome.phones[0] if outcome.is_confined else NULL, &outcome.result,
        )

    cdef double seconds(self, clockid_t clock) noexcept nogil:
        cdef timespec now = timespec(0, 0)
        if self.is_timed:
            clock_gettime(clock, &now)
        return now.tv_sec + now.tv_nsec * 1e-9
