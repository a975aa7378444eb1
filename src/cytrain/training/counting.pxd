from cytrain.trellis.roles cimport Collector


cdef class UtteranceSums(Collector):
    cdef float[::1] link_counts
    cdef list posteriors

    cdef int begin(self) except -1 nogil
    cdef bint is_finite(self) noexcept nogil
    cdef int settle(self, bint keep) except -1 nogil
