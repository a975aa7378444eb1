"""The Viterbi search of forced alignment, in integer scores. Arcs between phones cost nothing."""

from array import array

cimport cython
from libc.limits cimport LLONG_MIN as NO_OFFER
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
    SPARE_STEPS = 1 << 18

# One frame of a path. Steps are stored frame after frame, and by state within a frame.
cdef struct Step:
    int64_t score  # Of the whole path so far.
    int state
    int previous

# An offer to a state packs a path into one number, so that the best is simply the largest. Its high
# half is the score, measured from the frame's best. Its low half is the path's place among the live
# ones, with the bits flipped where a tie should go to the earliest.
cdef int64_t HIGH_UNIT = 1LL << 32, FLIPPED = 0xFFFFFFFFLL

# A way from one emitting state to another, through the phone's exit if need be.
cdef struct Move:
    int64_t score  # In the high half.
    int64_t flips
    int64_t target

cdef struct Moves:
    int first  # They run to the next state's first. Repeats make them at least two.
    int reach  # No move of this state, or of an earlier one, goes further.


cdef inline void offer(int64_t* offers, int64_t path, const Move* move) noexcept nogil:
    offers[move.target] = max(offers[move.target], (path ^ move.flips) + move.score)


@cython.final
cdef class BestPath:
    """One thread's search, over whichever utterance its graph holds."""

    cdef StateGraph graph
    cdef LogScorer scorer
    cdef Move[::1] moves
    cdef Moves[::1] moves_of
    cdef int64_t[::1] offers
    cdef int[::1] candidates, emissions
    cdef Step* steps
    cdef Py_ssize_t room, most_steps
    cdef Py_ssize_t first_alive, step_count  # The last frame's steps lie between these.
    cdef int64_t best  # The best of their scores.
    cdef int lowest, highest  # The states that have offers lie between these, inclusive.
    cdef int final_step

    def __init__(self, StateGraph graph, LogScorer scorer, Py_ssize_t most_steps=MAX_PATH_STEPS):
        self.graph, self.scorer, self.most_steps = graph, scorer, most_steps
        self.candidates, self.final_step = ints(0), NO_STEP
        self.moves = allocate(0, sizeof(Move), "qqq")

    def __dealloc__(self):
        free(self.steps)

    def search(self, const float[::1] cepstra, Py_ssize_t first, Py_ssize_t frames, double beam):
        """Tell whether a path reaches the end. A beam of 0 prunes only impossible paths."""
        cdef int width = min(self.scorer.model.score_of(beam), 0)
        cdef Py_ssize_t frame
        cdef bint fits = True
        if self.graph.state_count == 0:
            raise ValueError("the graph holds no utterance")
        self.scorer.bind(cepstra, first, frames)
        self.reserve()
        with nogil:
            self.list_moves()
            self.final_step, self.step_count = NO_STEP, 0
            for frame in range(frames):
                fits = self.make_room()
                if not fits:
                    break
                if frame == 0:
                    self.start_paths()
                else:
                    self.extend_paths()
                self.take_offers(frame, width)
            else:
                self.choose_final_step()
        if not fits:
            raise UnusableUtterance(TOO_MANY_PATHS, "narrow the beam, or split the recording")
        return self.final_step != NO_STEP

    cdef int reserve(self) except -1:
        cdef Py_ssize_t states = self.graph.state_count, length = self.graph.definition.states
        cdef Py_ssize_t moves = 2 * states + self.graph.link_count + self.graph.arc_count * length
        if states >= self.candidates.shape[0]:
            self.offers = allocate(2 * states, sizeof(int64_t), "q")
            self.moves_of = allocate(2 * states, sizeof(Moves), "ii")
            self.candidates, self.emissions = ints(2 * states), ints(2 * states)
        if moves > self.moves.shape[0]:
            self.moves = allocate(2 * moves, sizeof(Move), "qqq")
        return 0

    cdef int list_moves(self) except -1 nogil:
        """Ties fall as in sphinx3_align: to the earliest source on entering a phone, else the latest."""
        cdef const State* states = &self.graph.states[0]
        cdef int state, first, i, j, target, count = 0, reach = 0
        cdef int length = self.graph.definition.states + 1
        cdef int64_t score
        for state in range(self.graph.state_count):
            first = count
            if states[state].senone != SILENT:
                for i in range(states[state].first_out, states[state + 1].first_out):
                    target = self.graph.outgoing[i].state
                    score = self.scorer.model.transitions[self.graph.outgoing[i].reference] * HIGH_UNIT
                    if states[target].senone != SILENT:
                        self.moves[count] = Move(score, 0 if target % length else FLIPPED, target)
                        count += 1
                        continue
                    for j in range(states[target].first_out, states[target].first_silent_out):
                        self.moves[count] = Move(score, FLIPPED, self.graph.outgoing[j].state)
                        count += 1
                for i in range(first, count):
                    reach = max(reach, self.moves[i].target)
                while count < first + 2:  # A dead end gets moves to a place beyond the states.
                    self.moves[count] = (
                        self.moves[first] if count > first else Move(0, 0, self.graph.state_count)
                    )
                    count += 1
            self.moves_of[state] = Moves(first, reach)
            self.offers[state] = NO_OFFER
        self.moves_of[self.graph.state_count].first = count
        return 0

    cdef void start_paths(self) noexcept nogil:
        cdef int i, state
        self.lowest, self.highest = self.graph.state_count, -1
        self.first_alive, self.best = NO_STEP, 0
        for i in range(self.graph.start_count):
            state = self.graph.starts[i].state
            self.offers[state] = 0
            self.lowest, self.highest = min(self.lowest, state), max(self.highest, state)

    cdef void extend_paths(self) noexcept nogil:
        """Offer each live path to the states that can follow."""
        cdef const Step* alive = self.steps + self.first_alive
        cdef const Moves* moves_of = &self.moves_of[0]
        cdef const Move* moves = &self.moves[0]
        cdef int64_t* offers = &self.offers[0]
        cdef Py_ssize_t place, i, first, count = self.step_count - self.first_alive
        cdef int64_t path, best = self.best
        self.lowest, self.highest = 0, -1
        if count:
            self.lowest, self.highest = alive[0].state, moves_of[alive[count - 1].state].reach
        for place in range(count):
            path = (alive[place].score - best) * (1LL << 32) + place
            first = moves_of[alive[place].state].first
            offer(offers, path, &moves[first])
            offer(offers, path, &moves[first + 1])
            for i in range(first + 2, moves_of[alive[place].state + 1].first):
                offer(offers, path, &moves[i])

    cdef int take_offers(self, Py_ssize_t frame, int width) except -1 nogil:
        """Add the frame's emission scores, and make steps of the offers within the beam."""
        cdef int64_t* offers = &self.offers[0]
        cdef int* candidates = &self.candidates[0]
        cdef int* emissions = &self.emissions[0]
        cdef Step* steps = self.steps
        cdef Py_ssize_t i, count = 0, end = self.step_count
        cdef int64_t score, gain = NO_OFFER // 2, before = self.best
        cdef int state, place, first_alive = self.first_alive
        for state in range(self.lowest, self.highest + 1):
            candidates[count] = state
            count += offers[state] != NO_OFFER
        self.scorer.score(frame, &self.graph.states[0], candidates, count, emissions)
        for i in range(count):
            gain = max(gain, (offers[candidates[i]] >> 32) + emissions[i])
        for i in range(count):
            state = candidates[i]
            score, place = (offers[state] >> 32) + emissions[i], <int>offers[state]
            # A flipped place is negative. Each step is written, but kept only if within the beam.
            steps[end] = Step(before + score, state, first_alive + max(place, ~place))
            end += score >= gain + width
            offers[state] = NO_OFFER
        self.first_alive, self.step_count = self.step_count, end
        self.best = before + gain if count else 0
        return 0

    cdef bint make_room(self) except -1 nogil:
        """Memory follows the paths that are still alive, not the length of the recording."""
        if self.step_count + self.graph.state_count <= self.room:
            return True
        if self.step_count:
            self.drop_dead_steps()
        if self.step_count > self.most_steps:
            return False
        cdef Py_ssize_t spare = min(<Py_ssize_t>SPARE_STEPS, self.most_steps)
        cdef Py_ssize_t room = 2 * (self.step_count + self.graph.state_count) + spare
        if room > self.room:
            self.steps = <Step*>resized(self.steps, room * sizeof(Step))
            self.room = room
        return True

    cdef int drop_dead_steps(self) except -1 nogil:
        """Keep only the steps that lead to a live one."""
        # First whether each step is needed, then where it goes. NO_STEP has a place too.
        cdef int* places = <int*>resized(NULL, (self.step_count + 1) * sizeof(int)) + 1
        cdef Py_ssize_t i, kept = 0
        for i in range(self.step_count):
            places[i] = i >= self.first_alive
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
        self.first_alive -= self.step_count - kept
        self.step_count = kept
        free(places - 1)
        return 0

    cdef void choose_final_step(self) noexcept nogil:
        cdef const State* states = &self.graph.states[0]
        cdef int64_t score, best = NO_OFFER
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
                node = self.graph.nodes[state.node]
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
