from cytrain.trellis.score_loops cimport Densities, ScoreLoops


cdef class MixtureModel:
    cdef readonly object shape
    cdef readonly int top_n
    cdef Py_ssize_t streams, densities, dimensions, precision_cells
    cdef int[::1] stream_starts, precision_starts
    cdef bint full
    cdef float[::1] means, log_norms
    cdef double[::1] precisions
    cdef const float[::1] weights
    cdef const int[::1] codebook_of
    cdef const ScoreLoops* loops

    cdef Densities stream_of(self, Py_ssize_t codebook, Py_ssize_t stream) noexcept nogil
    cdef int prepare_diagonal(self, const float[::1] variances, bint full, float floor) except -1
    cdef int prepare_full(self, const float[::1] covariances, float floor) except -1

    cdef inline Py_ssize_t length_of(self, Py_ssize_t stream) noexcept nogil:
        return self.stream_starts[stream + 1] - self.stream_starts[stream]
