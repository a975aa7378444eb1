cimport cython

from cytrain.features.extractor cimport FeatureExtractor
from cytrain.trellis.gaussians cimport MixtureModel

# What a block holds for each stream.
cdef enum Layout:
    EVERY_DENSITY  # A row per Gaussian, then, if there are several, a row of their maxima.
    BEST_DENSITIES  # For each of the top N, a row of scores and a row of Gaussians.
    CANDIDATES  # A row per Gaussian, rounded as a search for the top N rounds them.


@cython.final
cdef class BlockCache:
    cdef MixtureModel model
    cdef FeatureExtractor extractor
    cdef float[::1] features, lanes
    cdef double[::1] store, scratch
    cdef int[::1] directory
    cdef long long[::1] keys
    cdef Layout layout
    cdef Py_ssize_t frames, slots, stream_cells, capacity, filled, next_entry, block_mask
    cdef Py_ssize_t evictions

    cdef int reset(self, Py_ssize_t frames, Py_ssize_t slots, Layout layout) except -1 nogil
    cdef int compute_features(self, const float* cepstra) except -1 nogil
    cdef Py_ssize_t compute(self, Py_ssize_t slot, int codebook, Py_ssize_t block) except -1 nogil

    cdef inline Py_ssize_t find(
        self, Py_ssize_t slot, const int* codebooks, Py_ssize_t block
    ) except -1 nogil:
        """Return where in `store` the scores of a slot's codebook are, until `evictions` rises."""
        cdef Py_ssize_t entry = self.directory[(block & self.block_mask) * self.slots + slot]
        if entry >= self.filled or self.keys[entry] != block * self.slots + slot:
            entry = self.compute(slot, codebooks[slot], block)
        return entry * self.model.streams * self.stream_cells
