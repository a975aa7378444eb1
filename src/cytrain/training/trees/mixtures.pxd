cdef class Mixtures:
    cdef readonly bint continuous
    cdef readonly int streams, densities
    cdef readonly tuple lengths  # Per stream: dimensions if continuous, or else densities.
    cdef const float[::1] weights, means, variances
    cdef bint full
    cdef float floor
    cdef int[::1] dimensions
    cdef int[::1] mean_starts, variance_starts  # Per stream, for one density; then the whole size.

    cdef const float* counts(self, Py_ssize_t senone, int stream) noexcept nogil
    cdef float merge(self, Py_ssize_t senone, int stream, float* mean, float* variance) noexcept nogil


cdef inline void to_moments(float count, float* moments, Py_ssize_t length) noexcept nogil:
    """Turn means and then variances into sums and then sums of squares."""
    cdef Py_ssize_t k
    for k in range(length):
        moments[length + k] = count * (moments[length + k] + moments[k] * moments[k])
        moments[k] = count * moments[k]


cdef inline void from_moments(float count, float* moments, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(length):
        moments[k] = moments[k] / count
        moments[length + k] = moments[length + k] / count - moments[k] * moments[k]


cdef inline void raise_to(float floor, float* values, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(length):
        values[k] = floor if values[k] < floor else values[k]
