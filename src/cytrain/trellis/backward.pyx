"""The backward sweep: over the states that the forward sweep kept, it hands out posteriors."""

cimport cython
from libc.math cimport fabs
from libc.string cimport memset

from cytrain.buffers cimport allocate, doubles, ints
from cytrain.graph.states cimport SILENT, Link, State
from cytrain.trellis.forward cimport INCONSISTENT, NONE
from cytrain.trellis.roles cimport BACKWARD

# How far a frame's posteriors may be from adding up to one.
cdef double TOLERANCE = 0.01
cdef double SMALLEST_POSTERIOR = <float>1.2e-38


@cython.final
cdef class Backward:
    def __init__(self, Forward forward):
        self.forward, self.graph, self.scorer = forward, forward.graph, forward.scorer
        self.places, self.ways = ints(0), allocate(0, sizeof(Way), "ddi")

    cdef int reserve(self) except -1 nogil:
        cdef Py_ssize_t room = 2 * self.graph.state_count
        if self.graph.state_count >= self.places.shape[0]:
            with gil:
                self.places, self.reached, self.later_states = ints(room), ints(room), ints(room)
                self.emitting, self.silent, self.betas = ints(room), ints(room), doubles(room)
                self.later_betas, self.emissions = doubles(room), doubles(room)
        if self.graph.link_count + self.graph.start_count >= self.ways.shape[0]:
            with gil:
                self.ways = allocate(2 * self.graph.link_count + room, sizeof(Way), "ddi")
        return 0

    cdef int run(
        self, Collector collector, float* link_counts, double beam, double posterior_floor
    ) except -1 nogil:
        """`link_counts` has a sum for each of the graph's outgoing links. Return a Failure."""
        cdef int frame = self.forward.frames - 1, final = self.forward.final_place
        self.reserve()
        self.link_counts, self.beam = link_counts, beam
        self.posterior_floor = max(posterior_floor, SMALLEST_POSTERIOR)
        self.alive = self.counted = self.later_count = 0
        self.pruned = 0
        self.forward.recall(frame)
        self.forget_places()
        self.open_frame(frame)
        self.final_alpha = self.forward.final_alpha
        self.per_final_alpha = 1 / self.final_alpha
        self.betas[final], self.silent[0] = 1, final
        self.emitting_count, self.silent_count = 0, 1
        self.leave_silent()
        self.close_frame()
        while frame > 0:
            if self.forward.recall(frame - 1):
                self.forget_places()
                self.scorer.select(&self.later_states[0], self.later_count)
            self.scorer.score(BACKWARD, frame, &self.emissions[0])
            self.alive += self.later_count
            self.open_frame(frame - 1)
            if self.leave_emitting() or self.prune():
                return INCONSISTENT
            collector.collect(frame, &self.ways[0], self.way_count, &self.emissions[0])
            self.counted += self.way_count
            self.leave_silent()
            self.close_frame()
            frame -= 1
        return self.count_starts(collector)

    cdef int forget_places(self) except -1 nogil:
        self.column = Column(0, -1, 0, 0)
        memset(&self.places[0], -1, self.graph.state_count * sizeof(int))
        return 0

    cdef int open_frame(self, int frame) except -1 nogil:
        cdef Column old = self.column, new = self.forward.columns[frame]
        cdef Py_ssize_t place
        if new.first_state != old.first_state:
            for place in range(old.count):
                self.places[self.forward.states[old.first_state + place]] = -1
            for place in range(new.count):
                self.places[self.forward.states[new.first_state + place]] = place
        memset(&self.betas[0], 0, new.count * sizeof(double))
        memset(&self.reached[0], 0, new.count * sizeof(int))
        self.column = new
        return 0

    cdef int leave_emitting(self) except -1 nogil:
        """Follow the links back from the later frame's states, noting each. Return a Failure."""
        cdef Py_ssize_t i, place, ways = 0, emitting = 0, silent = 0
        cdef const double* alphas = &self.forward.alphas[self.column.first_cell]
        cdef double per_final_alpha = self.per_final_alpha, floor = self.posterior_floor
        cdef double beta, emission, probability, weight, posterior, largest = 0
        cdef const State* state
        cdef const Link* link
        cdef const Link* end
        for i in range(self.later_count):
            state = &self.graph.states[self.later_states[i]]
            beta, emission = self.later_betas[i], self.emissions[i]
            link, end = &self.graph.incoming[state.first_in], &self.graph.incoming[state[1].first_in]
            while link != end:
                place = self.places[link.state]
                if place >= 0:
                    probability = link.probability
                    weight = alphas[place] * probability * beta * per_final_alpha
                    posterior = weight * emission
                    largest = max(largest, posterior)
                    if posterior > floor:
                        self.link_counts[link.reference] += posterior
                        self.ways[ways] = Way(weight, posterior, i)
                        ways += 1
                    self.betas[place] += probability * emission * beta
                    if not self.reached[place]:
                        self.reached[place] = True
                        if self.graph.states[link.state].senone == SILENT:
                            self.silent[silent] = place
                            silent += 1
                        else:
                            self.emitting[emitting] = place
                            emitting += 1
                link += 1
        self.way_count, self.emitting_count, self.silent_count = ways, emitting, silent
        return NONE if largest <= 1 + TOLERANCE else INCONSISTENT

    cdef int prune(self) except -1 nogil:
        """Drop the states of little posterior. Return a Failure."""
        cdef double threshold = self.beam * self.final_alpha, kept_mass = 0, lost_mass = 0, mass
        cdef const double* alphas = &self.forward.alphas[self.column.first_cell]
        cdef Py_ssize_t i, kind, kept, place
        cdef Py_ssize_t* count
        cdef int* places
        for kind in range(2):
            places = &self.silent[0] if kind else &self.emitting[0]
            count = &self.silent_count if kind else &self.emitting_count
            kept = 0
            for i in range(count[0]):
                place = places[i]
                mass = alphas[place] * self.betas[place]
                if mass > threshold:
                    kept_mass += mass
                    places[kept] = place
                    kept += 1
                else:
                    # Its beta stays, in case a silent state of this frame reaches it again.
                    lost_mass += mass
                    self.reached[place] = False
            count[0] = kept
        self.pruned += lost_mass * self.per_final_alpha
        return NONE if self.agrees(kept_mass) else INCONSISTENT

    cdef bint agrees(self, double total) noexcept nogil:
        return fabs(total - self.final_alpha) <= TOLERANCE * self.final_alpha

    cdef int leave_silent(self) except -1 nogil:
        """Follow the links back from the frame's silent states, within the frame."""
        cdef Py_ssize_t i = 0, index, place
        cdef const double* alphas = &self.forward.alphas[self.column.first_cell]
        cdef const State* state
        cdef Link link
        cdef double beta
        while i < self.silent_count:  # The list grows: one silent state may come from another.
            state = &self.graph.states[self.forward.states[self.column.first_state + self.silent[i]]]
            beta = self.betas[self.silent[i]]
            for index in range(state.first_in, state[1].first_in):
                link = self.graph.incoming[index]
                place = self.places[link.state]
                if place < 0:
                    continue
                self.link_counts[link.reference] += (
                    alphas[place] * link.probability * beta * self.per_final_alpha
                )
                self.betas[place] += link.probability * beta
                if not self.reached[place]:
                    self.reached[place] = True
                    if self.graph.states[link.state].senone == SILENT:
                        self.silent[self.silent_count] = place
                        self.silent_count += 1
                    else:
                        self.emitting[self.emitting_count] = place
                        self.emitting_count += 1
            i += 1
        return 0

    cdef int close_frame(self) except -1 nogil:
        """Make the frame in hand the later one."""
        cdef Py_ssize_t i, place
        cdef const int* states = &self.forward.states[self.column.first_state]
        cdef double scale = self.column.scale
        cdef int changes = self.emitting_count != self.later_count
        for i in range(self.emitting_count):
            place = self.emitting[i]
            changes |= self.later_states[i] ^ states[place]
            self.later_states[i] = states[place]
            self.later_betas[i] = self.betas[place] * scale
        self.later_count = self.emitting_count
        if changes or self.later_count == 0:
            self.scorer.select(&self.later_states[0], self.later_count)
        return 0

    cdef int count_starts(self, Collector collector) except -1 nogil:
        """Count the first frame, whose places are the graph's starts in order. Return a Failure."""
        cdef Py_ssize_t i
        cdef double total = 0, beta
        self.scorer.score(BACKWARD, 0, &self.emissions[0])
        for i in range(self.later_count):
            self.later_betas[i] *= self.graph.starts[self.emitting[i]].probability
            total += self.later_betas[i] * self.emissions[i]
        if not self.agrees(total):
            return INCONSISTENT
        for i in range(self.later_count):
            beta = self.later_betas[i]
            self.ways[i] = Way(beta * self.per_final_alpha, beta * self.emissions[i] / total, i)
        collector.collect(0, &self.ways[0], self.later_count, &self.emissions[0])
        return NONE
