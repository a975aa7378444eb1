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

# A state that is alive in a frame.
cdef struct Cell:
    double alpha  # Scaled so that the frame's best is 1.
    int state
    int best_source  # Its place in the frame before; for a silent state, in this frame.

# A link being followed into the frame in hand.
cdef struct Step:
    double weight
    int source
    int target


@cython.final
cdef class Forward:
    cdef StateGraph graph
    cdef Scorer scorer
    cdef double beam
    cdef bint keeps_sources
    cdef const int[::1] phones
    cdef int frames

    cdef Cell[::1] cells
    cdef long long[::1] first_cells
    cdef double[::1] scales
    cdef long long alive
    cdef int final_place

    # The states that the frame in hand could keep, in the order they were reached.
    cdef int[::1] candidates, places, best_sources
    cdef double[::1] sums, emissions, best_weights
    cdef Step[::1] steps
    cdef int candidate_count

    cdef int reset(self, double beam, bint keeps_sources, const int[::1] phones) except -1
    cdef int run(self) except -1 nogil
    cdef double log_likelihood(self) noexcept nogil
    cdef int start(self) except -1 nogil
    cdef inline int place_of(self, int state) except -1 nogil
    cdef inline int note_source(self, int place, int source, double weight) except -1 nogil
    cdef int enter_emitting(self, int frame) except -1 nogil
    cdef int enter_silent(self) except -1 nogil
    cdef int prune(self, int frame) except -1 nogil
    cdef inline int phone_of(self, int state) except -1 nogil
    cdef int grow(self, Py_ssize_t used) except -1
