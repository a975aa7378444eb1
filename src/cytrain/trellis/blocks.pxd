cimport cython

from cytrain.features.extractor cimport FeatureExtractor
from cytrain.trellis.gaussians cimport MixtureModel

# What a block holds for each stream.
cdef enum Layout:
    EVERY_DENSITY  # A row per Gaussian, then, if there are several, a row of their maxima.
    BEST_DENSITIES  # For each of the top N, a row of scores and a row of Gaussians.
    CANDIDATES  # A row per Gaussian, rounded as a search for the top N rounds them; a shortlist.

cdef struct Block:
    long long number  # Blocks are numbered as they are computed. Negative for none.
    long long first_frame
    long long origin  # Its place in the store, less its first frame.


@cython.final
cdef class BlockCache:
    cdef MixtureModel model
    cdef FeatureExtractor extractor
    cdef float[::1] features, columns
    cdef double[::1] store, scratch
    cdef Block[::1] latest  # By slot: the block that it used last.
    cdef Block[::1] earlier  # By place in the store: the same slot's block before this one.
    cdef int[::1] misses
    cdef Layout layout
    cdef Py_ssize_t frames, stride, stream_cells, block_cells, place_mask
    cdef long long computed
    cdef long long oldest  # The first block that stays even if every slot of this frame needs a new one.

    cdef int reset(self, Py_ssize_t frames, Py_ssize_t slots, Layout layout) except -1 nogil
    cdef int compute_features(self, const float* cepstra) except -1 nogil
    cdef int find(
        self, const int* slots, Py_ssize_t count, const int* codebooks, int frame, bint goes_back,
        long long* entries,
    ) except -1 nogil
    cdef int seek(self, Py_ssize_t slot, int codebook, int frame, bint goes_back) except -1 nogil
    cdef int compute(self, int codebook, Block block) except -1 nogil
