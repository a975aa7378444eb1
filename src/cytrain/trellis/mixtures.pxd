cimport cython

from cytrain.graph.states cimport StateGraph
from cytrain.trellis.blocks cimport BlockCache
from cytrain.trellis.gaussians cimport MixtureModel
from cytrain.trellis.roles cimport Scorer
from cytrain.trellis.slots cimport Slots

# The slots of a state's senone and codebook, and of those of its CI phone, which it also trains.
cdef struct Tying:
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

    # The codebook slots of the frame in hand. By stream, their top N scores lie side by side.
    cdef int[::1] listed, places
    cdef int listed_count
    cdef Py_ssize_t stream_room
    cdef double[::1] logs, values, peaks

    # codebook slot x stream x rank. `chosen` has just one row if every Gaussian is used.
    cdef int[::1] chosen
    cdef Py_ssize_t chosen_stride
    cdef double[::1] remembered

    cdef inline int add_codebook(self, int slot, int frame, bint seeded) except -1 nogil
    cdef double search_from_seeds(
        self, const double* scores, Py_ssize_t stream, int frame, bint seeded, double* best
    ) noexcept nogil

    cdef inline const float* weights_of(self, Py_ssize_t senone, Py_ssize_t stream) noexcept nogil:
        return &self.model.weights[(senone * self.streams + stream) * self.model.densities]

    cdef inline int* chosen_of(self, Py_ssize_t slot, Py_ssize_t stream) noexcept nogil:
        return &self.chosen[(slot * self.streams + stream) * self.chosen_stride]

    cdef inline double* remembered_of(self, Py_ssize_t slot, Py_ssize_t stream) noexcept nogil:
        return &self.remembered[(slot * self.streams + stream) * self.top_n]

    cdef inline double mix(
        self, const float* weights, const int* chosen, const double* values
    ) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t rank
        for rank in range(self.top_n):
            total += weights[chosen[rank]] * values[rank]
        return total
