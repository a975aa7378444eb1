cdef enum Sweep:
    FORWARD
    BACKWARD
    BEST_PATH

# One link's part in a state's posterior.
cdef struct Way:
    double weight  # The posterior, less the state's emission.
    double posterior
    int scored  # The state's place among those that were just scored.


cdef class Scorer:
    cdef readonly int frames
    cdef int scales_per_frame
    cdef double[::1] log_scales

    cdef int select(self, const int* states, int count) except -1 nogil
    cdef int score(self, Sweep sweep, int frame, double* emissions) except -1 nogil
    cdef object bookmark(self)
    cdef int return_to(self, bookmark) except -1


cdef class Collector:
    cdef int collect(
        self, int frame, const Way* ways, int count, const double* emissions
    ) except -1 nogil
