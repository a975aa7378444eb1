cimport cython

from cytrain.graph.states cimport StateGraph
from cytrain.trellis.roles cimport Scorer

# Why a sweep gave up. cytrain.trellis.trellis has the words for each.
cdef enum Failure:
    NONE
    UNLIKELY_START
    DIED_OUT
    END_NOT_REACHED
    INCONSISTENT

# The states that are alive in a frame. A state's place is its index among them.
cdef struct Column:
    long long first_cell  # In `alphas` and `best_sources`.
    long long first_state  # In `states`. Frames with the same list share it.
    double scale  # What made the best alpha 1.
    int count

# A link into the frame in hand, between places.
cdef struct Step:
    double probability
    int source
    int target


@cython.final
cdef class Forward:
    cdef StateGraph graph
    cdef Scorer scorer
    cdef double beam
    cdef bint keeps_sources
    cdef const int* phones
    cdef int frames

    cdef Column[::1] columns
    cdef double[::1] alphas
    cdef int[::1] states
    cdef int[::1] best_sources  # A place in the frame before; for a silent state, in its own.
    cdef long long alive
    cdef int final_place
    cdef double final_alpha

    # The cells are of one stretch of frames. A checkpoint is all that is needed to sweep one again.
    cdef Py_ssize_t most_cells
    cdef int first_frame, end_frame
    cdef list checkpoints

    # The plan: the states that a frame can reach from the last, and the steps that lead there.
    cdef int[::1] candidates
    cdef long long[::1] marks  # By state: its place, counting on from the candidates of earlier plans.
    cdef long long next_mark
    cdef Step[::1] steps
    cdef Py_ssize_t candidate_count, emitting_steps, step_count
    cdef double[::1] sums, emissions, best_weights
    cdef int[::1] sources

    cdef int reserve(self) except -1
    cdef int grow(self, Py_ssize_t used) except -1
    cdef int run(self, double beam, bint keeps_sources, const int* phones) except -1 nogil
    cdef int sweep(self, Column last) except -1 nogil
    cdef object checkpoint(self)
    cdef Column open_stretch(self, tuple checkpoint) except *
    cdef int sweep_again(self, int frame) except -1
    cdef double log_likelihood(self) noexcept nogil
    cdef int start(self) except -1 nogil
    cdef int plan(self, Column last) except -1 nogil
    cdef int add_up(self, Column last) except -1 nogil
    cdef int find_sources(self, Column last) except -1 nogil
    cdef double confine(self, int phone, double threshold) except? -2 nogil
    cdef int join_survivors(self, double threshold) except -1 nogil
    cdef int prune(self, int frame, Column last) except -1 nogil
    cdef int keep_sources(self, Py_ssize_t first_cell, double threshold) except -1 nogil

    cdef inline bint recall(self, int frame) except -1 nogil:
        """Bring a frame's cells back. Return whether that took a sweep, which selects other states."""
        if self.first_frame <= frame < self.end_frame:
            return False
        with gil:
            self.sweep_again(frame)
        return True
