cimport cython

from cytrain.trellis.score_loops cimport Densities, ScoreLoops

cdef extern from *:
    """
    #define published(flag) __atomic_load_n(flag, __ATOMIC_ACQUIRE)
    #define publish(flag, value) __atomic_store_n(flag, value, __ATOMIC_RELEASE)
    """
    int published(int* flag) nogil
    void publish(int* flag, int value) nogil

cdef enum Readiness:
    UNPREPARED
    PLAIN
    SCALED


@cython.final
cdef class MixtureModel:
    cdef readonly object shape
    cdef readonly int top_n
    cdef Py_ssize_t streams, densities, dimensions, precision_cells, variance_cells
    cdef int[::1] stream_starts, precision_starts, readiness
    cdef bint full, has_matrices
    cdef float variance_floor
    cdef float[::1] means, log_norms
    cdef double[::1] precisions
    cdef const float[::1] weights, given_means, variances
    cdef const int[::1] codebook_of
    cdef const ScoreLoops* loops

    cdef int prepare_diagonal(self, Py_ssize_t codebook) noexcept nogil
    cdef int prepare_full(self) except -1

    cdef inline Py_ssize_t length_of(self, Py_ssize_t stream) noexcept nogil:
        return self.stream_starts[stream + 1] - self.stream_starts[stream]

    cdef inline Densities stream_of(self, Py_ssize_t codebook, Py_ssize_t stream) noexcept nogil:
        cdef int readiness = published(&self.readiness[codebook]) or self.prepare_diagonal(codebook)
        return Densities(
            self.densities,
            self.length_of(stream),
            &self.means[(codebook * self.dimensions + self.stream_starts[stream]) * self.densities],
            &self.precisions[
                (codebook * self.precision_cells + self.precision_starts[stream]) * self.densities
            ],
            &self.log_norms[(codebook * self.streams + stream) * self.densities],
            readiness == SCALED,
        )
