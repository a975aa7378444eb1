from libc.stdint cimport uint64_t

from cytrain.training.trees.scorers cimport Scorer

cdef enum:
    NO_SPLIT = -1

cdef struct Split:
    int choice  # A question, or a set of leaves as bits, or NO_SPLIT.
    double gain


cdef class QuestionSearch:
    cdef Scorer scorer
    cdef Py_ssize_t questions
    cdef const unsigned char[::1] answers
    cdef uint64_t[::1] patterns, seen
    cdef int[::1] candidates, yes, no
    cdef double[::1] estimates, terms
    cdef float[::1] rows
    cdef int[::1] slots, remembered
    cdef double[::1] remembered_gains
    cdef Py_ssize_t used

    cdef Split best(self, const int* members, int count) noexcept nogil
    cdef Split search(self, const int* members, int count) noexcept nogil
    cdef int list_candidates(self, const int* members, int count) noexcept nogil
    cdef int divide(self, const int* members, int count, int question) noexcept nogil
    cdef bint pool_sides(self, const int* members, int count, int question) noexcept nogil


cdef class GroupSearch:
    cdef Scorer scorer
    cdef int leaves
    cdef float[::1] rows, sums
    cdef double[::1] estimates, terms

    cdef void add_leaf(self, const int* members, int count) noexcept nogil
    cdef Split best(self) noexcept nogil
    cdef void estimate_supersets(self, int group, int first, float* row) noexcept nogil
    cdef const float* pool(self, int group) noexcept nogil
