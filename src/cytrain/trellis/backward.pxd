cimport cython

from cytrain.graph.states cimport StateGraph
from cytrain.trellis.forward cimport Cell, Forward
from cytrain.trellis.roles cimport Collector, Scorer


@cython.final
cdef class Backward:
    cdef Forward forward
    cdef StateGraph graph
    cdef Scorer scorer
    cdef Collector collector
    cdef float* link_counts
    cdef double beam, posterior_floor, final_alpha, per_final_alpha
    cdef long long alive, counted
    cdef double pruned

    # The frame in hand. Places index its cells.
    cdef Py_ssize_t first_cell
    cdef int cell_count, emitting_count, silent_count
    cdef int[::1] places, reached, emitting, silent
    cdef double[::1] betas

    # The emitting states of the frame after it.
    cdef int[::1] later_states
    cdef double[::1] later_betas, emissions
    cdef int later_count

    cdef int reset(
        self, Collector collector, float* link_counts, double beam, double posterior_floor
    ) except -1
    cdef int run(self) except -1 nogil
    cdef int open_frame(self, int frame) except -1 nogil
    cdef inline int place_of(self, int state) except -2 nogil
    cdef inline int reach(self, int place, int state) except -1 nogil
    cdef int leave_emitting(self) except -1 nogil
    cdef int prune(self) except -1 nogil
    cdef int close_frame(self, int frame) except -1 nogil
    cdef int count_starts(self) except -1 nogil
    cdef bint agrees(self, double total) noexcept nogil
