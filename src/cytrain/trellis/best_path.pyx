"""The Viterbi search of forced alignment, in integer scores. Arcs between phones cost nothing."""

from array import array

cimport cython
from libc.limits cimport LLONG_MIN
from libc.stdint cimport int64_t
from libc.stdlib cimport free, realloc

from cytrain.buffers cimport allocate, ints
from cytrain.graph.phones cimport Node
from cytrain.graph.states cimport SILENT, Link, State, StateGraph
from cytrain.model.definition cimport BEGIN, SINGLE
from cytrain.trellis.log_model cimport IMPOSSIBLE
from cytrain.trellis.log_scorer cimport LogScorer

from cytrain.errors import UnusableUtterance
from cytrain.limits import MAX_PATH_STEPS

TOO_MANY_PATHS = "too many paths stay alive"

cdef enum:
    NO_STEP = -1
    FIRST_ROOM = 1 << 18

# One frame of a path. Steps are stored frame after frame, and by state within a frame.
cdef struct Step:
    int64_t score  # Of the whole path so far.
    int state
    int previous

# The best way into a state, for the frame in hand.
cdef struct Offer:
    int64_t score
    int64_t step


cdef inline void offer(Offer* best, int64_t score, int64_t step, bint wins_ties) noexcept nogil:
    best.step = step if score + wins_ties > best.score else best.step
    best.score = max(score, best.score)


@cython.final
cdef class BestPath:
    """One thread's search, over whichever utterance its graph holds."""

    cdef StateGraph graph
    cdef LogScorer scorer
    cdef Offer[::1] offers
    cdef int[::1] candidates, emissions
    cdef Step* steps
    cdef Py_ssize_t room, most_steps
    cdef Py_ssize_t first_alive, step_count  # The last frame's steps lie between these.
    cdef int lowest, highest  # The states that have offers lie between these, inclusive.
    cdef int final_step

    def __init__(self, StateGraph graph, LogScorer scorer, Py_ssize_t most_steps=MAX_PATH_STEPS):
        self.graph, self.scorer, self.most_steps = graph, scorer, most_steps
        self.candidates, self.final_step = ints(0), NO_STEP

    def __dealloc__(self):
        free(self.steps)

    def search(self, const float[::1] cepstra, Py_ssize_t first, Py_ssize_t frames, double beam):
        """Tell whether a path reaches the end. A beam of 0 prunes only impossible paths."""
        cdef Py_ssize_t i, frame, states = self.graph.state_count
        cdef int start, width = min(self.scorer.model.score_of(beam), 0)
        cdef bint fits = True
        if states == 0:
            raise ValueError("the graph holds no utterance")
        self.scorer.bind(cepstra, first, frames)
        if states >= self.candidates.shape[0]:
            self.offers = allocate(2 * states, sizeof(Offer), "qq")
            self.candidates, self.emissions = ints(2 * states), ints(2 * states)
        self.first_alive = self.step_count = 0
        self.final_step = NO_STEP
        with nogil:
            for i in range(states):
                self.offers[i].score = LLONG_MIN
            self.lowest, self.highest = states, -1
            for i in range(self.graph.start_count):
                start = self.graph.starts[i].state
                self.offers[start] = Offer(0, NO_STEP)
                self.lowest, self.highest = min(self.lowest, start), max(self.highest, start)
            for frame in range(frames):
                self.extend_paths()
                fits = self.make_room(max(self.highest - self.lowest + 1, 0))
                if not fits:
                    break
                self.take_offers(frame, width)
            else:
                self.choose_final_step()
        if not fits:
            raise UnusableUtterance(TOO_MANY_PATHS, "narrow the beam, or split the recording")
        return self.final_step != NO_STEP

    cdef void extend_paths(self) noexcept nogil:
        """Offer each live path to the states that can follow.

        Ties fall as in sphinx3_align: to the earliest source on entering a phone, and to the latest
        within one.
        """
        cdef const State* states = &self.graph.states[0]
        cdef const Link* links = &self.graph.outgoing[0]
        cdef const int* transitions = &self.scorer.model.transitions[0]
        cdef Offer* offers = &self.offers[0]
        cdef Py_ssize_t place, i, j
        cdef int target, highest = self.highest
        cdef const State* leaving
        cdef int64_t score
        cdef Step step
        cdef bint within_phone
        if self.first_alive < self.step_count:
            self.lowest = self.steps[self.first_alive].state
        for place in range(self.first_alive, self.step_count):
            step = self.steps[place]
            for i in range(states[step.state].first_out, states[step.state].first_silent_out):
                target = links[i].state
                within_phone = target > 0 and states[target - 1].senone != SILENT
                offer(&offers[target], step.score + transitions[links[i].reference], place, within_phone)
                highest = max(highest, target)
            for i in range(states[step.state].first_silent_out, states[step.state + 1].first_out):
                score = step.score + transitions[links[i].reference]
                leaving = &states[links[i].state]
                for j in range(leaving.first_out, leaving.first_silent_out):
                    offer(&offers[links[j].state], score, place, False)
                    highest = max(highest, links[j].state)
        self.highest = highest

    cdef int take_offers(self, Py_ssize_t frame, int width) except -1 nogil:
        """Add the frame's emission scores, and make steps of the offers within the beam."""
        cdef Offer* offers = &self.offers[0]
        cdef int* candidates = &self.candidates[0]
        cdef int* emissions = &self.emissions[0]
        cdef Step* steps = self.steps
        cdef Py_ssize_t i, count = 0, end = self.step_count
        cdef int64_t best = LLONG_MIN // 2
        cdef int state
        for state in range(self.lowest, self.highest + 1):
            candidates[count] = state
            count += offers[state].score != LLONG_MIN
        self.scorer.score(frame, &self.graph.states[0], candidates, count, emissions)
        for i in range(count):
            best = max(best, offers[candidates[i]].score + emissions[i])
        for i in range(count):
            state = candidates[i]
            steps[end] = Step(offers[state].score + emissions[i], state, offers[state].step)
            end += steps[end].score >= best + width
            offers[state].score = LLONG_MIN
        self.first_alive, self.step_count = self.step_count, end
        self.lowest, self.highest = self.graph.state_count, -1
        return 0

    cdef bint make_room(self, Py_ssize_t wanted) except -1 nogil:
        """Memory follows the paths that are still alive, not the length of the recording."""
        if self.step_count + wanted <= self.room:
            return True
        self.drop_dead_steps()
        cdef Py_ssize_t room = 2 * (self.step_count + wanted)
        if room > self.room and room > 2 * self.most_steps:
            return False
        room = max(room, self.room, min(<Py_ssize_t>FIRST_ROOM, self.most_steps))
        self.steps = <Step*>resized(self.steps, room * sizeof(Step))
        self.room = room
        return True

    cdef int drop_dead_steps(self) except -1 nogil:
        """Keep only the steps that lead to an offer."""
        cdef int* places = <int*>resized(NULL, (self.step_count + 1) * sizeof(int)) + 1
        cdef Py_ssize_t i, kept = 0
        for i in range(self.step_count):
            places[i] = False
        for i in range(self.lowest, self.highest + 1):
            if self.offers[i].score != LLONG_MIN:
                places[self.offers[i].step] = True
        for i in reversed(range(self.step_count)):
            if places[i]:
                places[self.steps[i].previous] = True
        places[<int>NO_STEP] = NO_STEP
        for i in range(self.step_count):
            if places[i]:
                self.steps[kept] = self.steps[i]
                self.steps[kept].previous = places[self.steps[kept].previous]
                places[i] = kept
                kept += 1
        for i in range(self.lowest, self.highest + 1):
            if self.offers[i].score != LLONG_MIN:
                self.offers[i].step = places[self.offers[i].step]
        self.step_count = kept
        free(places - 1)
        return 0

    cdef void choose_final_step(self) noexcept nogil:
        cdef const State* states = &self.graph.states[0]
        cdef int64_t score, best = LLONG_MIN
        cdef Py_ssize_t place, i
        cdef int state
        cdef Link link
        for place in range(self.first_alive, self.step_count):
            state = self.steps[place].state
            for i in range(states[state].first_silent_out, states[state + 1].first_out):
                link = self.graph.outgoing[i]
                score = self.steps[place].score + self.scorer.model.transitions[link.reference]
                # An exit ends the graph if it is the last state, or if it has a silent link to that.
                if score > best and (
                    link.state == self.graph.state_count - 1
                    or states[link.state].first_silent_out < states[link.state + 1].first_out
                ):
                    best, self.final_step = score, place

    def trace(self):
        """Describe the path that `search` found.

        Return, by frame, its senones, the states' places in their phones, and its scores. Then come
        its phones and its words, each as (first frame, last frame, score, unit or label number).
        """
        if self.final_step == NO_STEP:
            raise ValueError("no path was found")
        cdef Py_ssize_t frame, frames = self.scorer.frames, length = self.graph.definition.states + 1
        by_frame = array("i", [0]) * frames, array("i", [0]) * frames, array("i", [0]) * frames
        cdef int[::1] senones = by_frame[0], places = by_frame[1], scores = by_frame[2]
        cdef list phones = [], words = []
        cdef Step before, step = self.steps[self.final_step]
        cdef int64_t phone_score = step.score, word_score = step.score
        cdef Py_ssize_t phone_end = frames - 1, word_end = frames - 1
        cdef State state
        cdef Node node
        for frame in reversed(range(frames)):
            before = self.steps[step.previous] if frame else Step(0, 0, NO_STEP)
            state = self.graph.states[step.state]
            senones[frame], places[frame] = state.senone, step.state - state.node * length
            scores[frame] = max(step.score - before.score, <int64_t>2 * IMPOSSIBLE)
            if frame == 0 or self.graph.states[before.state].node != state.node:
                phones.append(
                    (frame, phone_end, phone_score - before.score, self.graph.units[state.node])
                )
                phone_end, phone_score = frame - 1, before.score
                node = self.graph.phones.nodes[state.node]
                if node.position == BEGIN or node.position == SINGLE:
                    words.append((frame, word_end, word_score - before.score, node.label))
                    word_end, word_score = frame - 1, before.score
            step = before
        phones.reverse()
        words.reverse()
        return *by_frame, phones, words


cdef void* resized(void* memory, size_t size) except NULL nogil:
    memory = realloc(memory, size)
    if memory == NULL:
        with gil:
            raise MemoryError()
    return memory
