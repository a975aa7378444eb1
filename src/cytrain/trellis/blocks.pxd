cimport cython

from cytrain.features.extractor cimport FeatureExtractor
from cytrain.trellis.gaussians cimport MixtureModel

# What a block holds for each stream.
cdef enum Layout:
    EVERY_DENSITY  # A row per Gaussian, then a row of their maxima.
    BEST_DENSITIES  # For each of the top N, a row of scores and a row of Gaussians.
    CANDIDATES  # A row per Gaussian, rounded as a search for the top N rounds them.


@cython.final
cdef class BlockCache:
    cdef MixtureModel model
    cdef FeatureExtractor extractor
    cdef const float[::1] cepstra
    cdef float[::1] features, lanes
    cdef double[::1] store, scratch
    cdef int[::1] directory
    cdef long long[::1] keys
    cdef Layout layout
    cdef Py_ssize_t frames, slots, stream_cells, capacity, filled, next_entry, block_mask

    cdef int reset(self, const float[::1] cepstra, Py_ssize_t slots, Layout layout) except -1
    cdef int compute_features(self) except -1 nogil
    cdef const double* compute(self, Py_ssize_t slot, int codebook, Py_ssize_t block) except NULL nogil

    cdef inline const double* find(
        self, Py_ssize_t slot, int codebook, Py_ssize_t block
    ) except NULL nogil:
        """Return a codebook's scores for a block of frames. They last until the next call."""
        cdef Py_ssize_t entry = self.directory[(block & self.block_mask) * self.slots + slot]
        if entry < self.filled and self.keys[entry] == block * self.slots + slot:
            return &self.store[entry * self.model.streams * self.stream_cells]
        return self.compute(slot, codebook, block)
