"""The backward sweep: over the states that the forward sweep kept, it hands out posteriors."""

cimport cython
from libc.math cimport fabs

from cytrain.buffers cimport doubles, ints
from cytrain.graph.states cimport SILENT, Link
from cytrain.trellis.forward cimport INCONSISTENT, NONE
from cytrain.trellis.roles cimport BACKWARD

# How far a frame's posteriors may be from adding up to one.
cdef double TOLERANCE = 0.01
cdef double SMALLEST_POSTERIOR = <float>1.2e-38


@cython.final
cdef class Backward:
    def __init__(self, Forward forward):
        self.forward, self.graph, self.scorer = forward, forward.graph, forward.scorer
        self.places = ints(0)

    cdef int reset(
        self, Collector collector, float* link_counts, double beam, double posterior_floor
    ) except -1:
        """`link_counts` has a sum for each of the graph's outgoing links."""
        cdef Py_ssize_t room = 2 * self.graph.state_count
        self.collector, self.link_counts, self.beam = collector, link_counts, beam
        self.posterior_floor = max(posterior_floor, SMALLEST_POSTERIOR)
        if self.graph.state_count >= self.places.shape[0]:
            self.places, self.reached, self.later_states = ints(room), ints(room), ints(room)
            self.emitting, self.silent = ints(room), ints(room)
            self.betas, self.later_betas, self.emissions = doubles(room), doubles(room), doubles(room)
        return 0

    cdef int run(self) except -1 nogil:
        """Return a Failure."""
        cdef int frame = self.forward.frames - 1, final = self.forward.final_place
        self.alive = self.counted = 0
        self.pruned = 0
        self.open_frame(frame)
        self.final_alpha = self.forward.cells[self.first_cell + final].alpha
        self.per_final_alpha = 1 / self.final_alpha
        self.betas[final] = 1
        self.reach(final, self.graph.state_count - 1)
        self.close_frame(frame)
        while frame > 0:
            self.scorer.score(
                BACKWARD, frame, &self.later_states[0], self.later_count, &self.emissions[0]
            )
            self.alive += self.later_count
            self.open_frame(frame - 1)
            if self.leave_emitting() or self.prune():
                return INCONSISTENT
            self.close_frame(frame - 1)
            self.collector.end_frame(frame)
            frame -= 1
        return self.count_starts()

    cdef int open_frame(self, int frame) except -1 nogil:
        cdef int place
        self.first_cell = self.forward.first_cells[frame]
        self.cell_count = self.forward.first_cells[frame + 1] - self.first_cell
        self.emitting_count = self.silent_count = 0
        for place in range(self.cell_count):
            self.places[self.forward.cells[self.first_cell + place].state] = place
            self.betas[place] = 0
            self.reached[place] = False
        return 0

    cdef inline int place_of(self, int state) except -2 nogil:
        """Find a state in the frame in hand; -1 if the forward sweep dropped it."""
        cdef int place = self.places[state]
        if place < self.cell_count and self.forward.cells[self.first_cell + place].state == state:
            return place
        return -1

    cdef inline int reach(self, int place, int state) except -1 nogil:
        if not self.reached[place]:
            self.reached[place] = True
            if self.graph.states[state].senone == SILENT:
                self.silent[self.silent_count] = place
                self.silent_count += 1
            else:
                self.emitting[self.emitting_count] = place
                self.emitting_count += 1
        return 0

    cdef int leave_emitting(self) except -1 nogil:
        """Follow the links back from the later frame's states, counting each. Return a Failure."""
        cdef int i, link, state, place
        cdef double beta, emission, weight, posterior
        cdef Link source
        for i in range(self.later_count):
            state, beta, emission = self.later_states[i], self.later_betas[i], self.emissions[i]
            for link in range(
                self.graph.states[state].first_in, self.graph.states[state + 1].first_in
            ):
                source = self.graph.incoming[link]
                place = self.place_of(source.state)
                if place < 0:
                    continue
                weight = (
                    self.forward.cells[self.first_cell + place].alpha * source.probability
                    * beta * self.per_final_alpha
                )
                posterior = weight * emission
                if not posterior <= 1 + TOLERANCE:
                    return INCONSISTENT
                if posterior > self.posterior_floor:
                    self.counted += 1
                    self.link_counts[source.reference] += posterior
                    self.collector.add(state, weight, emission, posterior)
                self.betas[place] += source.probability * emission * beta
                self.reach(place, source.state)
        return NONE

    cdef int prune(self) except -1 nogil:
        """Drop the states of little posterior. Return a Failure."""
        cdef double threshold = self.beam * self.final_alpha, kept_mass = 0, lost_mass = 0, mass
        cdef int i, kind, kept, place
        cdef int* places
        cdef int* count
        for kind in range(2):
            places = &self.silent[0] if kind else &self.emitting[0]
            count = &self.silent_count if kind else &self.emitting_count
            kept = 0
            for i in range(count[0]):
                place = places[i]
                mass = self.forward.cells[self.first_cell + place].alpha * self.betas[place]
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

    cdef int close_frame(self, int frame) except -1 nogil:
        """Follow the links back from silent states, and make this frame the later one."""
        cdef int i = 0, link, state, place
        cdef double beta
        cdef Link source
        while i < self.silent_count:  # The list grows: one silent state may come from another.
            state = self.forward.cells[self.first_cell + self.silent[i]].state
            beta = self.betas[self.silent[i]]
            for link in range(
                self.graph.states[state].first_in, self.graph.states[state + 1].first_in
            ):
                source = self.graph.incoming[link]
                place = self.place_of(source.state)
                if place >= 0:
                    self.link_counts[source.reference] += (
                        self.forward.cells[self.first_cell + place].alpha * source.probability
                        * beta * self.per_final_alpha
                    )
                    self.betas[place] += source.probability * beta
                    self.reach(place, source.state)
            i += 1
        self.later_count = self.emitting_count
        for i in range(self.emitting_count):
            place = self.emitting[i]
            self.later_states[i] = self.forward.cells[self.first_cell + place].state
            self.later_betas[i] = self.betas[place] * self.forward.scales[frame]
        return 0

    cdef int count_starts(self) except -1 nogil:
        """Count the first frame, whose cells are the graph's starts in order. Return a Failure."""
        cdef int i
        cdef double total = 0
        self.scorer.score(BACKWARD, 0, &self.later_states[0], self.later_count, &self.emissions[0])
        for i in range(self.later_count):
            self.later_betas[i] *= self.graph.starts[self.emitting[i]].probability
            total += self.later_betas[i] * self.emissions[i]
        if not self.agrees(total):
            return INCONSISTENT
        for i in range(self.later_count):
            self.collector.add(
                self.later_states[i], self.later_betas[i] * self.per_final_alpha, self.emissions[i],
                self.later_betas[i] * self.emissions[i] / total,
            )
        self.collector.end_frame(0)
        return NONE
