"""Runs the sweeps over one utterance: forward, then backward or along the best path."""

from array import array

from libc.math cimport log
from libc.string cimport memset

from cytrain.graph.states cimport SILENT, StateGraph
from cytrain.trellis.backward cimport Backward
from cytrain.trellis.forward cimport (
    DIED_OUT, END_NOT_REACHED, INCONSISTENT, NONE, TOO_MANY_CELLS, UNLIKELY_START, Forward,
)
from cytrain.trellis.roles cimport BEST_PATH, Collector, Scorer, Way

from cytrain.limits import MAX_TRELLIS_CELLS
from cytrain.trellis.search import Summary

FAILURES = {
    NONE: "",
    UNLIKELY_START: "the first frame is too unlike the first phone",
    DIED_OUT: "every path died out",
    END_NOT_REACHED: "the final state of the search is not reached",
    INCONSISTENT: "the forward and backward sums disagree",
    TOO_MANY_CELLS: f"too many paths stay alive (over {MAX_TRELLIS_CELLS} states); split the recording",
}
cdef const int[::1] NO_PHONES = array("i")

cdef struct Cell:
    double alpha
    int state
    int best_source


cdef class Trellis:
    """One thread's trellis, over whichever utterance its graph and scorer hold."""

    cdef StateGraph graph
    cdef Scorer scorer
    cdef Forward forward
    cdef Backward backward
    cdef bint has_best_path

    def __init__(self, StateGraph graph, Scorer scorer):
        self.graph, self.scorer = graph, scorer
        self.forward = Forward(graph, scorer)
        self.backward = Backward(self.forward)

    def run(self, search, Collector collector, float[::1] link_counts, phones=None):
        """Give the utterance's posteriors to `collector`, and those of links to `link_counts`.

        `phones` may give a phone for each frame, or -1, to which that frame is then confined.
        """
        cdef bint viterbi = search.viterbi, keeps_sources = viterbi or search.keeps_best_path
        cdef int failure, forward_failure, frames = self.scorer.frames
        cdef double log_likelihood = 0
        if frames == 0 or link_counts.shape[0] < self.graph.link_count or (
            phones is not None and len(phones) != frames
        ):
            raise ValueError("the arrays do not fit the utterance")
        self.forward.reset(search.forward_beam, keeps_sources, NO_PHONES if phones is None else phones)
        self.backward.reset(collector, link_counts, search.backward_beam, <float>search.floor)
        with nogil:
            memset(&link_counts[0], 0, self.graph.link_count * sizeof(float))
            self.scorer.prepare()
            failure = forward_failure = self.forward.run()
            self.has_best_path = keeps_sources and not failure and self.best_path_is_whole()
            if not failure and not viterbi:
                failure = self.backward.run()
            elif not failure and self.has_best_path:
                self.count_best_path(collector, &link_counts[0])
            elif not failure:
                failure = END_NOT_REACHED
            if not failure:
                log_likelihood = self.forward.log_likelihood()

        forward = None if forward_failure == UNLIKELY_START else self.forward.alive // frames
        backward = None if failure or viterbi else (
            self.backward.alive // frames, self.backward.counted // frames,
            self.backward.pruned / frames,
        )
        return Summary(FAILURES[failure], log_likelihood, forward, backward)

    cdef inline Cell cell(self, int frame, int place) noexcept nogil:
        cdef Py_ssize_t cell = self.forward.columns[frame].first_cell + place
        return Cell(
            self.forward.alphas[cell],
            self.forward.states[self.forward.columns[frame].first_state + place],
            self.forward.best_sources[cell],
        )

    cdef inline bint is_silent(self, Cell cell) noexcept nogil:
        return self.graph.states[cell.state].senone == SILENT

    cdef bint best_path_is_whole(self) noexcept nogil:
        """A silent state can outlive its best source, since it adds up several."""
        cdef int frame = self.forward.frames - 1, place = self.forward.final_place
        cdef Cell cell
        while frame > 0 and place >= 0:
            cell = self.cell(frame, place)
            place = cell.best_source
            frame -= not self.is_silent(cell)
        return place >= 0

    cdef int count_best_path(self, Collector collector, float* link_counts) except -1 nogil:
        cdef int link, frame = self.forward.frames - 1
        cdef Cell source, cell = self.cell(frame, self.forward.final_place)
        cdef double emission
        cdef Way way
        while True:
            if not self.is_silent(cell):
                self.scorer.select(&cell.state, 1)
                self.scorer.score(BEST_PATH, frame, &emission)
                way = Way(1 / emission, 1, 0)
                collector.collect(frame, &way, 1, &emission)
                if frame == 0:
                    return 0
                frame -= 1
            source = self.cell(frame, cell.best_source)
            link = self.graph.states[cell.state].first_in
            while self.graph.incoming[link].state != source.state:
                link += 1
            link_counts[self.graph.incoming[link].reference] += 1
            cell = source

    def best_path(self):
        """Return each frame's state and log score on the last utterance's best path, or None.

        As in SphinxTrain, each step is the likeliest by forward sums, not by best scores.
        """
        if not self.has_best_path:
            return None
        cdef int frame, place = self.forward.final_place
        cdef Cell cell
        path = []
        for frame in reversed(range(self.forward.frames)):
            cell = self.cell(frame, place)
            while self.is_silent(cell):
                cell = self.cell(frame, cell.best_source)
            path.append((cell.state, log(cell.alpha) + log(self.forward.columns[frame].scale)))
            place = cell.best_source
        path.reverse()
        return path
