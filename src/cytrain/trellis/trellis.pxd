cimport cython

from cytrain.graph.states cimport StateGraph
from cytrain.trellis.backward cimport Backward
from cytrain.trellis.forward cimport Forward
from cytrain.trellis.roles cimport Collector, Scorer

# The fields of search.Search that one run needs.
cdef struct Beams:
    double forward_beam
    double backward_beam
    float floor
    bint viterbi
    bint keeps_best_path

# What `summary_of` makes a search.Summary from. Sums are over frames; -1 if that sweep did not run.
cdef struct Result:
    int failure
    int frames
    double log_likelihood
    long long alive_forward
    long long alive_backward
    long long counted
    double pruned

cdef struct Cell:
    double alpha
    int state
    int best_source


@cython.final
cdef class Trellis:
    cdef StateGraph graph
    cdef Scorer scorer
    cdef Forward forward
    cdef Backward backward
    cdef bint has_best_path

    cdef int run(
        self, Beams beams, Collector collector, float* link_counts, const int* phones, Result* result
    ) except -1 nogil
    cdef int find(self, int frame, int place, Cell* cell) except -1 nogil
    cdef int best_path_is_whole(self) except -1 nogil
    cdef int count_best_path(self, Collector collector, float* link_counts) except -1 nogil


cdef object summary_of(Result result)
