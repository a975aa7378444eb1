"""The forward sweep, with a beam.

States are listed in the order in which they are first reached, and their sums are added up in that
order, because SphinxTrain's are.
"""

cimport cython
from libc.math cimport log, log10
from libc.string cimport memcpy

from cytrain.buffers cimport allocate, doubles, ints
from cytrain.graph.states cimport SILENT, Link
from cytrain.trellis.roles cimport FORWARD

cdef double SMALLEST_ALPHA = 1e-300
cdef double SMALLEST_START = <float>1.2e-38


@cython.final
cdef class Forward:
    def __init__(self, StateGraph graph, Scorer scorer):
        self.graph, self.scorer = graph, scorer
        self.cells = allocate(1 << 16, sizeof(Cell), "dii")
        self.steps = allocate(0, sizeof(Step), "dii")
        self.scales, self.places = doubles(0), ints(0)

    cdef int reset(self, double beam, bint keeps_sources, const int[::1] phones) except -1:
        """`phones` is empty, or gives each frame a phone that replaces the beam, or -1."""
        cdef Py_ssize_t states = self.graph.state_count
        self.beam, self.keeps_sources, self.phones = beam, keeps_sources, phones
        self.frames = self.scorer.frames
        if self.frames >= self.scales.shape[0]:
            self.scales = doubles(2 * self.frames)
            self.first_cells = allocate(2 * self.frames + 1, sizeof(long long), "q")
        if states >= self.places.shape[0]:
            self.candidates, self.places = ints(2 * states), ints(2 * states)
            self.sums, self.emissions = doubles(2 * states), doubles(2 * states)
            self.best_sources, self.best_weights = ints(2 * states), doubles(2 * states)
        if self.graph.link_count > self.steps.shape[0]:
            self.steps = allocate(2 * self.graph.link_count, sizeof(Step), "dii")
        return 0

    cdef int grow(self, Py_ssize_t used) except -1:
        cdef Cell[::1] cells = allocate(2 * (used + self.graph.state_count), sizeof(Cell), "dii")
        memcpy(&cells[0], &self.cells[0], used * sizeof(Cell))
        self.cells = cells
        return 0

    cdef int run(self) except -1 nogil:
        """Fill the trellis, and return a Failure."""
        cdef int frame, failure
        cdef Py_ssize_t first, i
        self.alive = 0
        for frame in range(self.frames):
            if self.first_cells[frame] + self.graph.state_count > self.cells.shape[0]:
                with gil:
                    self.grow(self.first_cells[frame])
            if frame == 0:
                failure = self.start()
            else:
                self.enter_emitting(frame)
                self.enter_silent()
                failure = self.prune(frame)
            if failure:
                return failure
        first = self.first_cells[self.frames - 1]
        for i in range(first, self.first_cells[self.frames]):
            if self.cells[i].state == self.graph.state_count - 1:
                self.final_place = i - first
                return NONE
        return END_NOT_REACHED

    cdef double log_likelihood(self) noexcept nogil:
        cdef Py_ssize_t frame, i, scales = self.scorer.scales_per_frame
        cdef double total = log(self.cells[self.first_cells[self.frames - 1] + self.final_place].alpha)
        for frame in range(self.frames):
            total -= log(self.scales[frame])
            for i in range(scales):
                total += self.scorer.log_scales[frame * scales + i]
        return total

    cdef int start(self) except -1 nogil:
        cdef int i, count = self.graph.start_count
        cdef double best = 0
        for i in range(count):
            self.candidates[i] = self.graph.starts[i].state
        self.scorer.score(FORWARD, 0, &self.candidates[0], count, &self.emissions[0])
        for i in range(count):
            self.sums[i] = self.graph.starts[i].probability * self.emissions[i]
            best = max(best, self.sums[i])
        if not best > SMALLEST_START:
            return UNLIKELY_START
        self.scales[0] = 1 / best
        for i in range(count):
            self.cells[i] = Cell(self.sums[i] / best, self.candidates[i], 0)
        self.first_cells[1] = count
        return NONE

    cdef inline int place_of(self, int state) except -1 nogil:
        """Find a state among the candidates, adding it if it is new. Old places need no clearing."""
        cdef int place = self.places[state]
        if place >= self.candidate_count or self.candidates[place] != state:
            place = self.places[state] = self.candidate_count
            self.candidates[place] = state
            self.sums[place] = 0
            self.best_weights[place] = -1
            self.candidate_count += 1
        return place

    cdef inline int note_source(self, int place, int source, double weight) except -1 nogil:
        if weight > self.best_weights[place]:
            self.best_weights[place], self.best_sources[place] = weight, source
        return 0

    cdef int enter_emitting(self, int frame) except -1 nogil:
        cdef Py_ssize_t i, link, steps = 0, first = self.first_cells[frame - 1]
        cdef Cell cell
        cdef Link out
        cdef Step step
        self.candidate_count = 0
        for i in range(first, self.first_cells[frame]):
            cell = self.cells[i]
            for link in range(
                self.graph.states[cell.state].first_out,
                self.graph.states[cell.state].first_silent_out,
            ):
                out = self.graph.outgoing[link]
                self.steps[steps] = Step(
                    cell.alpha * out.probability, i - first, self.place_of(out.state)
                )
                steps += 1
        self.scorer.score(
            FORWARD, frame, &self.candidates[0], self.candidate_count, &self.emissions[0]
        )
        for i in range(steps):
            step = self.steps[i]
            self.sums[step.target] += step.weight * self.emissions[step.target]
        if self.keeps_sources:
            for i in range(steps):
                self.note_source(self.steps[i].target, self.steps[i].source, self.steps[i].weight)
        return 0

    cdef int enter_silent(self) except -1 nogil:
        cdef int link, state, target, source = 0
        cdef double weight
        while source < self.candidate_count:  # The list grows: a silent state may lead to another.
            state = self.candidates[source]
            for link in range(
                self.graph.states[state].first_silent_out, self.graph.states[state + 1].first_out
            ):
                weight = self.sums[source] * self.graph.outgoing[link].probability
                target = self.place_of(self.graph.outgoing[link].state)
                self.sums[target] += weight
                if self.keeps_sources:
                    self.note_source(target, source, weight)
            source += 1
        return 0

    cdef inline int phone_of(self, int state) except -1 nogil:
        return self.graph.phones.nodes[self.graph.states[state].node].phone

    cdef int prune(self, int frame) except -1 nogil:
        cdef int i, source, kept = 0, count = self.candidate_count
        cdef Py_ssize_t first = self.first_cells[frame]
        cdef double best = 0
        for i in range(count):
            best = max(best, self.sums[i])
        if not best >= SMALLEST_ALPHA:
            return DIED_OUT
        cdef double scale = 1 / best, threshold = best * self.beam
        if threshold < 1e-290 and not log10(best) + log10(self.beam) > -300:
            threshold = SMALLEST_ALPHA
        self.scales[frame] = scale

        # A given phone applies only if some candidate belongs to it.
        cdef bint by_phone = False, keeps
        if self.phones.shape[0]:
            for i in range(count):
                by_phone |= self.phone_of(self.candidates[i]) == self.phones[frame]
        for i in range(count):
            if by_phone:
                keeps = self.phone_of(self.candidates[i]) == self.phones[frame]
            else:
                keeps = self.sums[i] > threshold
            self.cells[first + kept] = Cell(self.sums[i] * scale, self.candidates[i], 0)
            if self.keeps_sources:
                # A silent state's source came earlier in this list, and has its new place by now.
                source = self.best_sources[i]
                if self.graph.states[self.candidates[i]].senone == SILENT:
                    source = self.best_sources[source]
                self.cells[first + kept].best_source = source
                self.best_sources[i] = kept if keeps else -1
            kept += keeps
        self.first_cells[frame + 1] = first + kept
        self.alive += kept
        return NONE
