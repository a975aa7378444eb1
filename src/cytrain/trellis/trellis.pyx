"""Runs the sweeps over one utterance: forward, then backward or along the best path."""

cimport cython
from libc.math cimport log
from libc.string cimport memset

from cytrain.graph.states cimport SILENT
from cytrain.trellis.forward cimport DIED_OUT, END_NOT_REACHED, INCONSISTENT, NONE, UNLIKELY_START
from cytrain.trellis.roles cimport BEST_PATH, Way

from cytrain.trellis.search import Summary

cdef dict FAILURES = {
    NONE: "",
    UNLIKELY_START: "the first frame is too unlike the first phone",
    DIED_OUT: "every path died out",
    END_NOT_REACHED: "the final state of the search is not reached",
    INCONSISTENT: "the forward and backward sums disagree",
}


@cython.final
cdef class Trellis:
    """One thread's trellis, over whichever utterance its graph and scorer hold."""

    def __init__(self, StateGraph graph, Scorer scorer, Py_ssize_t most_cells):
        """Beyond `most_cells` live states, earlier frames are computed again rather than kept."""
        self.graph, self.scorer = graph, scorer
        self.forward = Forward(graph, scorer, most_cells)
        self.backward = Backward(self.forward)

    cdef int run(
        self, Beams beams, Collector collector, float* link_counts, const int* phones, Result* result
    ) except -1 nogil:
        """Give the utterance's posteriors to `collector`, and those of links to `link_counts`.

        `phones` is NULL, or gives each frame a phone to which it is confined, or -1.
        """
        cdef bint keeps_sources = beams.viterbi or beams.keeps_best_path
        result[0] = Result(NONE, self.scorer.frames, 0, -1, -1, -1, -1)
        memset(link_counts, 0, self.graph.link_count * sizeof(float))
        cdef int failure = self.forward.run(beams.forward_beam, keeps_sources, phones)
        if failure != UNLIKELY_START:
            result.alive_forward = self.forward.alive
        self.has_best_path = keeps_sources and not failure and self.best_path_is_whole()
        if not failure and not beams.viterbi:
            failure = self.backward.run(collector, link_counts, beams.backward_beam, beams.floor)
            if not failure:
                result.alive_backward, result.counted = self.backward.alive, self.backward.counted
                result.pruned = self.backward.pruned
        elif not failure and self.has_best_path:
            self.count_best_path(collector, link_counts)
        elif not failure:
            failure = END_NOT_REACHED
        if not failure:
            result.log_likelihood = self.forward.log_likelihood()
        result.failure = failure
        return 0

    cdef int find(self, int frame, int place, Cell* cell) except -1 nogil:
        """Fill `cell`, and return whether its state emits."""
        self.forward.recall(frame)
        cdef Py_ssize_t index = self.forward.columns[frame].first_cell + place
        cell.alpha, cell.best_source = self.forward.alphas[index], self.forward.best_sources[index]
        cell.state = self.forward.states[self.forward.columns[frame].first_state + place]
        return self.graph.states[cell.state].senone != SILENT

    cdef int best_path_is_whole(self) except -1 nogil:
        """A silent state can outlive its best source, since it adds up several."""
        cdef int frame = self.forward.frames - 1, place = self.forward.final_place
        cdef Cell cell
        while frame > 0 and place >= 0:
            frame -= self.find(frame, place, &cell)
            place = cell.best_source
        return place >= 0

    cdef int count_best_path(self, Collector collector, float* link_counts) except -1 nogil:
        cdef int link, frame = self.forward.frames - 1
        cdef Cell source, cell
        cdef bint emits = self.find(frame, self.forward.final_place, &cell)
        cdef double emission
        cdef Way way
        while True:
            if emits:
                self.scorer.select(&cell.state, 1)
                self.scorer.score(BEST_PATH, frame, &emission)
                way = Way(1 / emission, 1, 0)
                collector.collect(frame, &way, 1, &emission)
                if frame == 0:
                    return 0
                frame -= 1
            emits = self.find(frame, cell.best_source, &source)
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
            while not self.find(frame, place, &cell):
                place = cell.best_source
            path.append((cell.state, log(cell.alpha) + log(self.forward.columns[frame].scale)))
            place = cell.best_source
        path.reverse()
        return path


cdef object summary_of(Result result):
    cdef int frames = result.frames
    forward = result.alive_forward // frames if result.alive_forward >= 0 else None
    backward = None
    if result.alive_backward >= 0:
        backward = result.alive_backward // frames, result.counted // frames, result.pruned / frames
    return Summary(FAILURES[result.failure], result.log_likelihood, forward, backward)
