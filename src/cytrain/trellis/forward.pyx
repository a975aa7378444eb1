"""The forward sweep, with a beam.

States are listed in the order in which they are first reached, and their sums are added up in that
order, because SphinxTrain's are.
"""

from bisect import bisect_right
from operator import itemgetter

cimport cython
from libc.math cimport log, log10
from libc.string cimport memcmp, memcpy, memset

from cytrain.buffers cimport allocate, doubles, ints
from cytrain.graph.states cimport SILENT, Link, State
from cytrain.trellis.roles cimport FORWARD

cdef double SMALLEST_ALPHA = 1e-300
cdef double SMALLEST_START = <float>1.2e-38
cdef enum:
    FIRST_ROOM = 1 << 18
    NO_PHONE_OF_ITS_OWN = -2  # Unlike -1, which a frame has if it is not confined.

cdef struct Plan:
    Step* steps  # The next one to write.
    int* candidates
    long long* marks
    long long first_mark
    Py_ssize_t count


@cython.final
cdef class Forward:
    def __init__(self, StateGraph graph, Scorer scorer, Py_ssize_t most_cells):
        self.graph, self.scorer, self.most_cells = graph, scorer, most_cells
        self.alphas = doubles(FIRST_ROOM)
        self.states, self.best_sources = ints(FIRST_ROOM), ints(FIRST_ROOM)
        self.steps = allocate(0, sizeof(Step), "dii")
        self.columns = allocate(0, sizeof(Column), "qqdi")
        self.sources, self.next_mark = ints(0), 1

    cdef int reserve(self) except -1:
        cdef Py_ssize_t room = 2 * self.graph.state_count
        if self.frames > self.columns.shape[0]:
            self.columns = allocate(2 * self.frames, sizeof(Column), "qqdi")
        if self.graph.state_count >= self.sources.shape[0]:
            self.candidates, self.sources = ints(room), ints(room)
            self.marks = allocate(room, sizeof(long long), "q")
            self.sums, self.emissions, self.best_weights = doubles(room), doubles(room), doubles(room)
        if self.graph.link_count > self.steps.shape[0]:
            self.steps = allocate(2 * self.graph.link_count, sizeof(Step), "dii")
        return 0

    cdef int grow(self, Py_ssize_t used) except -1:
        cdef Py_ssize_t room = 2 * (used + self.graph.state_count)
        cdef double[::1] alphas = doubles(room)
        cdef int[::1] states = ints(room), best_sources = ints(room)
        memcpy(&alphas[0], &self.alphas[0], used * sizeof(double))
        memcpy(&states[0], &self.states[0], used * sizeof(int))
        if self.keeps_sources:
            memcpy(&best_sources[0], &self.best_sources[0], used * sizeof(int))
        self.alphas, self.states, self.best_sources = alphas, states, best_sources
        return 0

    cdef int run(self, double beam, bint keeps_sources, const int* phones) except -1 nogil:
        """Return a Failure. `phones` may give each frame a phone that replaces the beam, or -1."""
        self.beam, self.keeps_sources, self.phones = beam, keeps_sources, phones
        self.frames = self.scorer.frames
        if (
            self.frames > self.columns.shape[0] or self.graph.state_count >= self.sources.shape[0]
            or self.graph.link_count > self.steps.shape[0]
        ):
            with gil:
                self.reserve()
        self.alive = self.first_frame = 0
        cdef Column last = Column(0, 0, 0, 0)
        cdef int place, failure = self.sweep(last)
        while not failure and self.end_frame < self.frames:
            with gil:
                if self.first_frame == 0:
                    self.checkpoints = [(0, b"", b"", self.scorer.bookmark())]
                checkpoint = self.checkpoint()
                self.checkpoints.append(checkpoint)
                last = self.open_stretch(checkpoint)
            failure = self.sweep(last)
        if failure:
            return failure
        last = self.columns[self.frames - 1]
        for place in range(last.count):
            if self.states[last.first_state + place] == self.graph.state_count - 1:
                self.final_place, self.final_alpha = place, self.alphas[last.first_cell + place]
                return NONE
        return END_NOT_REACHED

    cdef int sweep(self, Column last) except -1 nogil:
        """Fill a stretch from `first_frame` on, until its cells are used up. Return a Failure."""
        cdef int frame, failure
        cdef Py_ssize_t planned_for = -1
        for frame in range(self.first_frame, self.frames):
            if last.first_cell + last.count + self.graph.state_count > self.alphas.shape[0]:
                with gil:
                    self.grow(last.first_cell + last.count)
            if frame == 0:
                failure = self.start()
            else:
                if last.first_state != planned_for:
                    self.plan(last)
                    planned_for = last.first_state
                self.scorer.score(FORWARD, frame, &self.emissions[0])
                self.add_up(last)
                if self.keeps_sources:
                    self.find_sources(last)
                failure = self.prune(frame, last)
            if failure:
                return failure
            last, self.end_frame = self.columns[frame], frame + 1
            if last.first_cell >= self.most_cells:
                break
        return NONE

    cdef object checkpoint(self):
        cdef Column last = self.columns[self.end_frame - 1]
        alphas = (<char*>&self.alphas[last.first_cell])[:last.count * sizeof(double)]
        states = (<char*>&self.states[last.first_state])[:last.count * sizeof(int)]
        return self.end_frame, alphas, states, self.scorer.bookmark()

    cdef Column open_stretch(self, tuple checkpoint) except *:
        """Return the column before the stretch, which is put first among its cells."""
        cdef bytes alphas, states
        self.first_frame, alphas, states, bookmark = checkpoint
        memcpy(&self.alphas[0], <char*>alphas, len(alphas))
        memcpy(&self.states[0], <char*>states, len(states))
        self.scorer.return_to(bookmark)
        return Column(0, 0, 0, len(states) // sizeof(int))

    cdef int sweep_again(self, int frame) except -1:
        """The same operations give the same cells, and end the stretch at the same frame."""
        bookmark = self.scorer.bookmark()
        stretch = bisect_right(self.checkpoints, frame, key=itemgetter(0)) - 1
        cdef Column last = self.open_stretch(self.checkpoints[stretch])
        with nogil:
            self.sweep(last)
        return self.scorer.return_to(bookmark)

    cdef double log_likelihood(self) noexcept nogil:
        cdef Py_ssize_t frame, i, scales = self.scorer.scales_per_frame
        cdef double total = log(self.final_alpha)
        for frame in range(self.frames):
            total -= log(self.columns[frame].scale)
            for i in range(scales):
                total += self.scorer.log_scales[frame * scales + i]
        return total

    cdef int start(self) except -1 nogil:
        cdef int i, count = self.graph.start_count
        cdef double best = 0
        for i in range(count):
            self.states[i] = self.graph.starts[i].state
        self.scorer.select(&self.states[0], count)
        self.scorer.score(FORWARD, 0, &self.emissions[0])
        for i in range(count):
            self.sums[i] = self.graph.starts[i].probability * self.emissions[i]
            best = max(best, self.sums[i])
        if not best > SMALLEST_START:
            return UNLIKELY_START
        for i in range(count):
            self.alphas[i] = self.sums[i] / best
        self.columns[0] = Column(0, 0, 1 / best, count)
        return NONE

    cdef int plan(self, Column last) except -1 nogil:
        """Follow links from the last frame to emitting states, and from those to silent ones."""
        cdef Plan plan = Plan(&self.steps[0], &self.candidates[0], &self.marks[0], self.next_mark, 0)
        cdef const int* alive = &self.states[last.first_state]
        cdef const Link* links = &self.graph.outgoing[0]
        cdef const State* state
        cdef Py_ssize_t source
        for source in range(last.count):
            state = &self.graph.states[alive[source]]
            add_steps(&plan, source, links + state.first_out, links + state.first_silent_out)
        self.scorer.select(plan.candidates, plan.count)
        self.emitting_steps, source = plan.steps - &self.steps[0], 0
        while source < plan.count:  # The list grows: a silent state may lead to another.
            state = &self.graph.states[plan.candidates[source]]
            add_steps(&plan, source, links + state.first_silent_out, links + state[1].first_out)
            source += 1
        self.step_count, self.candidate_count = plan.steps - &self.steps[0], plan.count
        self.next_mark += plan.count
        return 0

    cdef int add_up(self, Column last) except -1 nogil:
        cdef Py_ssize_t i
        cdef const Step* step
        memset(&self.sums[0], 0, self.candidate_count * sizeof(double))
        for i in range(self.emitting_steps):
            step = &self.steps[i]
            self.sums[step.target] += (
                self.alphas[last.first_cell + step.source] * step.probability
                * self.emissions[step.target]
            )
        for i in range(self.emitting_steps, self.step_count):
            step = &self.steps[i]
            self.sums[step.target] += self.sums[step.source] * step.probability
        return 0

    cdef int find_sources(self, Column last) except -1 nogil:
        cdef Py_ssize_t i
        cdef Step step
        cdef double weight
        for i in range(self.candidate_count):
            self.best_weights[i] = -1
        for i in range(self.step_count):
            step = self.steps[i]
            if i < self.emitting_steps:
                weight = self.alphas[last.first_cell + step.source] * step.probability
            else:
                weight = self.sums[step.source] * step.probability
            if weight > self.best_weights[step.target]:
                self.best_weights[step.target], self.sources[step.target] = weight, step.source
        return 0

    cdef double confine(self, int phone, double threshold) except? -2 nogil:
        """If any candidate is of this phone, return a threshold that keeps just those that are."""
        cdef Py_ssize_t i
        cdef bint found = False
        for i in range(self.candidate_count):
            found |= phone_of(self.graph, self.candidates[i]) == phone
        for i in range(self.candidate_count if found else 0):
            if phone_of(self.graph, self.candidates[i]) != phone:
                self.sums[i] = -1
        return -1 if found else threshold

    cdef int join_survivors(self, double threshold) except -1 nogil:
        """Sum the state that joins the ends anew, since the way back finds only surviving exits."""
        cdef Py_ssize_t i, place = self.candidate_count - 1
        cdef double weight, total = 0, best = -1
        cdef Step step
        for i in range(self.emitting_steps, self.step_count):
            step = self.steps[i]
            if step.target == place and self.sums[step.source] > threshold:
                weight = self.sums[step.source] * step.probability
                total += weight
                if weight > best:
                    best, self.sources[place] = weight, step.source
        self.sums[place] = total if best >= 0 else -1
        return 0

    cdef int prune(self, int frame, Column last) except -1 nogil:
        cdef Py_ssize_t i, kept = 0, count = self.candidate_count
        cdef Py_ssize_t first_cell = last.first_cell + last.count
        cdef Py_ssize_t first_state = last.first_state + last.count
        cdef double best = 0
        for i in range(count):
            best = max(best, self.sums[i])
        if not best >= SMALLEST_ALPHA:
            return DIED_OUT
        cdef double scale = 1 / best, threshold = best * self.beam
        if threshold < 1e-290 and not log10(best) + log10(self.beam) > -300:
            threshold = SMALLEST_ALPHA
        if self.phones != NULL:
            threshold = self.confine(self.phones[frame], threshold)
        if self.candidates[count - 1] == self.graph.joining_state:  # It is always reached last.
            self.join_survivors(threshold)

        for i in range(count):
            self.alphas[first_cell + kept] = self.sums[i] * scale
            self.states[first_state + kept] = self.candidates[i]
            kept += self.sums[i] > threshold
        if self.keeps_sources:
            self.keep_sources(first_cell, threshold)
        if kept == last.count and not memcmp(
            &self.states[first_state], &self.states[last.first_state], kept * sizeof(int)
        ):
            first_state = last.first_state
        self.columns[frame] = Column(first_cell, first_state, scale, kept)
        self.alive += kept
        return NONE

    cdef int keep_sources(self, Py_ssize_t first_cell, double threshold) except -1 nogil:
        cdef int i, source, kept = 0
        for i in range(self.candidate_count):
            source = self.sources[i]
            if self.graph.states[self.candidates[i]].senone == SILENT:
                source = self.sources[source]  # It came earlier, and has its new place by now.
            self.sources[i] = -1
            if self.sums[i] > threshold:
                self.best_sources[first_cell + kept] = source
                self.sources[i] = kept
                kept += 1
        return 0


cdef inline void add_steps(Plan* plan, int source, const Link* link, const Link* end) noexcept nogil:
    """Write a step along each link, and make its far end a candidate."""
    cdef long long place
    cdef bint is_new
    while link != end:
        place = plan.marks[link.state] - plan.first_mark
        is_new = place < 0
        place = plan.count if is_new else place
        plan.marks[link.state], plan.candidates[plan.count] = plan.first_mark + place, link.state
        plan.count += is_new
        plan.steps[0] = Step(link.probability, source, place)
        plan.steps += 1
        link += 1


cdef inline int phone_of(StateGraph graph, int state) except -1 nogil:
    if state == graph.joining_state:
        return NO_PHONE_OF_ITS_OWN
    return graph.nodes[graph.states[state].node].phone
