cimport cython

from cytrain.graph.states cimport StateGraph
from cytrain.trellis.forward cimport Column, Forward
from cytrain.trellis.roles cimport Collector, Scorer, Way


@cython.final
cdef class Backward:
    cdef Forward forward
    cdef StateGraph graph
    cdef Scorer scorer
    cdef float* link_counts
    cdef double beam, posterior_floor, final_alpha, per_final_alpha
    cdef long long alive, counted
    cdef double pruned

    # The frame in hand. `places` is by state, and -1 for those that the forward sweep dropped.
    cdef Column column
    cdef int[::1] places, emitting, silent
    cdef Py_ssize_t emitting_count, silent_count
    cdef double[::1] betas
    cdef int[::1] reached

    # The emitting states of the frame after it, and the ways into them.
    cdef int[::1] later_states
    cdef double[::1] later_betas, emissions
    cdef Way[::1] ways
    cdef Py_ssize_t later_count, way_count

    cdef int reserve(self) except -1 nogil
    cdef int run(
        self, Collector collector, float* link_counts, double beam, double posterior_floor
    ) except -1 nogil
    cdef int forget_places(self) except -1 nogil
    cdef int open_frame(self, int frame) except -1 nogil
    cdef int leave_emitting(self) except -1 nogil
    cdef int prune(self) except -1 nogil
    cdef int leave_silent(self) except -1 nogil
    cdef int close_frame(self) except -1 nogil
    cdef int count_starts(self, Collector collector) except -1 nogil
    cdef bint agrees(self, double total) noexcept nogil
