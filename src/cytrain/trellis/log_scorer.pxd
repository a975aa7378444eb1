cimport cython
from libc.stdint cimport int64_t

from cytrain.features.extractor cimport FeatureExtractor
from cytrain.graph.states cimport State
from cytrain.trellis.log_model cimport LogModel


@cython.final
cdef class LogScorer:
    cdef LogModel model
    cdef FeatureExtractor extractor
    cdef bint relative, approximates, scores_ci
    cdef int ci_beam
    cdef const float[::1] cepstra
    cdef Py_ssize_t first_frame, frames

    # Only the block of frames in hand is kept. Blocks are numbered on from utterance to utterance,
    # and a codebook or senone notes the block that its scores are for.
    cdef int64_t block
    cdef int64_t[::1] codebook_blocks, senone_blocks
    cdef float[::1] features, lanes, zero_norms
    cdef double[::1] rows, best_rows
    cdef int[::1] densities, chosen  # codebook x stream x rank x frame
    cdef int[::1] senones  # senone x frame
    cdef int[::1] best_ci  # frame

    # For the approximation, by senone: when it was last scored in full, and its best Gaussian then.
    cdef int64_t[::1] scored_at
    cdef int[::1] favourites

    cdef int bind(self, const float[::1] cepstra, Py_ssize_t first, Py_ssize_t frames) except -1
    cdef int score(
        self, Py_ssize_t frame, const State* graph, const int* states, Py_ssize_t count, int* scores
    ) except -1 nogil
    cdef int begin_block(self, Py_ssize_t frame) except -1 nogil
    cdef void score_codebook(self, Py_ssize_t codebook) noexcept nogil
    cdef void score_senone(self, Py_ssize_t senone) noexcept nogil
    cdef int approximate(self, const State* state, Py_ssize_t lane) noexcept nogil
