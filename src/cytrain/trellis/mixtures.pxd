cimport cython

from cytrain.graph.states cimport StateGraph
from cytrain.trellis.blocks cimport BlockCache
from cytrain.trellis.gaussians cimport MixtureModel
from cytrain.trellis.roles cimport Scorer
from cytrain.trellis.score_loops cimport Mixture
from cytrain.trellis.slots cimport Slots

# The slots of a state's senone and codebook, and of those of its CI phone, which it also trains.
cdef struct Tying:
    long long weights  # Where the senone's weights start in the model.
    long long ci_weights
    int senone
    int ci_senone
    int codebook
    int ci_codebook


@cython.final
cdef class MixtureScorer(Scorer):
    cdef MixtureModel model
    cdef StateGraph graph
    cdef BlockCache blocks
    cdef Slots senones, codebooks
    cdef Tying[::1] tyings
    cdef Py_ssize_t top_n, streams

    # The selected states.
    cdef int[::1] selected
    cdef Mixture[::1] mixtures
    cdef double[::1] stream_totals
    cdef Py_ssize_t selected_count

    # The codebook slots that they need, and where their scores for the frame in hand are.
    cdef int[::1] listed, places
    cdef long long[::1] entries
    cdef Py_ssize_t listed_count
    cdef bint is_listed, lists_ci

    # stream x place x rank: the top N log densities of the frame in hand, and their exponentials.
    cdef double[::1] logs, values
    cdef Py_ssize_t stream_room

    # codebook slot x stream x rank: which Gaussians those are (one row, if all are used), and the
    # values that each codebook last had on the way back.
    cdef int[::1] chosen
    cdef Py_ssize_t chosen_stride
    cdef double[::1] remembered
    cdef bint remembers

    cdef int bind(self, const float* cepstra, Py_ssize_t length) except -1 nogil
    cdef int make_room(self, Py_ssize_t slots) except -1
    cdef int list_codebooks(self, bint with_ci) except -1 nogil
    cdef double gather_best(self, Py_ssize_t stream) except? -1 nogil
    cdef double search_from_seeds(self, Py_ssize_t stream, int frame, bint seeded) except? -1 nogil

    cdef inline int* chosen_of(self, Py_ssize_t slot, Py_ssize_t stream) noexcept nogil:
        return &self.chosen[(slot * self.streams + stream) * self.chosen_stride]

    cdef inline double* remembered_of(self, Py_ssize_t slot, Py_ssize_t stream) noexcept nogil:
        return &self.remembered[(slot * self.streams + stream) * self.top_n]


cdef inline double mix(
    const float* weights, const int* chosen, const double* values, Py_ssize_t top_n
) noexcept nogil:
    """Weigh and add densities in order. `chosen` is NULL if they are all of the Gaussians."""
    cdef double total = weights[chosen[0] if chosen else 0] * values[0]
    cdef Py_ssize_t rank
    for rank in range(1, top_n):
        total += weights[chosen[rank] if chosen else rank] * values[rank]
    return total
