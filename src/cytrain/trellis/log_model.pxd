cimport cython

from cytrain.trellis.gaussians cimport MixtureModel

cdef enum:
    IMPOSSIBLE = -939524096  # The score that stands for a probability of zero.


@cython.final
cdef class LogModel:
    cdef MixtureModel gaussians
    cdef readonly bint continuous
    cdef readonly double nats_per_unit
    cdef double units_per_nat
    cdef Py_ssize_t top_n, senone_count, ci_senone_count
    cdef float[::1] log_norms
    cdef int[::1] weights, transitions
    cdef int[::1] corrections  # difference of two scores: what their sum has over the larger

    cpdef int score_of(self, double probability) noexcept
    cdef int tabulate_corrections(self, double base) except -1
    cdef object score_rows(self, table, float floor, bint normalises_first, bint keeps_zeros)
    cdef int compute_log_norms(self, variances, float floor) except -1
