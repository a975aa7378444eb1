cdef class FeatureExtractor:
    cdef readonly tuple stream_lengths
    cdef readonly int dimensions, coefficients
    cdef int raw_dimensions, transformed_dimensions
    cdef const int[::1] runs, picks
    cdef const float[::1] transform

    cdef int extract_frame(
        self, const float* cepstra, Py_ssize_t frames, Py_ssize_t frame, float* features
    ) except -1 nogil
