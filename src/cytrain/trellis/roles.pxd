cdef enum Sweep:
    FORWARD
    BACKWARD
    BEST_PATH


cdef class Scorer:
    cdef readonly int frames
    cdef int scales_per_frame
    cdef double[::1] log_scales

    cdef int prepare(self) except -1 nogil
    cdef int score(
        self, Sweep sweep, int frame, const int* states, int count, double* emissions
    ) except -1 nogil


cdef class Collector:
    cdef int add(self, int state, double weight, double emission, double posterior) except -1 nogil
    cdef int end_frame(self, int frame) except -1 nogil
