cimport cython

from cytrain.training.trees.loops cimport TreeLoops

# SphinxTrain rounds differently when it scores a question and when it regroups leaves.
cdef enum Stage:
    ASKING
    REGROUPING


cdef class Scorer:
    cdef const TreeLoops* loops
    cdef int states, streams, main_state
    cdef Py_ssize_t width
    cdef float floor
    cdef float[::1] weights, rows, scratch
    cdef int[::1] lengths, starts

    cdef void pool(self, const int* members, Py_ssize_t count, float* row) noexcept nogil

    @cython.final
    cdef inline float* block(self, const float* row, int state, int stream) noexcept nogil

    @cython.final
    cdef inline float count(self, const float* row, int state, int stream) noexcept nogil

    cdef float occupancy(self, const float* row) noexcept nogil
    cdef double likelihood(self, const float* row) noexcept nogil
    cdef double stream_likelihood(self, const float* row, int state, int stream) noexcept nogil
    cdef void settle(self, float* row) noexcept nogil
    cdef double estimate(self, const float* row, Stage stage) noexcept nogil
    cdef double state_estimate(self, const float* row, int state, Stage stage) noexcept nogil
    cdef double begin(self, const float* whole, Py_ssize_t parts, Stage stage) noexcept nogil
    cdef double baseline(self, const float* whole, Stage stage) noexcept nogil
    cdef void score(self, const float* row, Stage stage, double* terms) noexcept nogil
    cdef double combine(self, const double* yes, const double* no, Stage stage) noexcept nogil
