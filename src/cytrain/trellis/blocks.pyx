"""Scores codebooks a block of frames at a time, and keeps the scores for the way back."""

cimport cython

from cytrain.buffers cimport allocate, doubles, floats, ints
from cytrain.trellis.score_loops cimport BLOCK, OVERREAD, Densities

cdef enum:
    STORE_BYTES = 32 << 20  # Beyond this the oldest scores go, and are computed again if needed.
    DIRECTORY_BLOCKS = 1024


@cython.final
cdef class BlockCache:
    def __init__(self, MixtureModel model, FeatureExtractor extractor):
        self.model, self.extractor = model, extractor
        self.features, self.store, self.directory = floats(0), doubles(0), ints(0)
        self.keys = allocate(0, sizeof(long long), "q")
        self.scratch = doubles(model.densities * BLOCK)

    cdef int reset(self, Py_ssize_t frames, Py_ssize_t slots, Layout layout) except -1 nogil:
        self.frames, self.slots, self.layout = frames, slots, layout
        self.filled = self.next_entry = 0
        self.stream_cells = BLOCK * (
            2 * self.model.top_n if layout == BEST_DENSITIES
            else self.model.densities + (self.model.densities > 1)
        )
        cdef Py_ssize_t blocks = (self.frames + BLOCK - 1) // BLOCK
        cdef Py_ssize_t cells = self.model.streams * self.stream_cells
        self.capacity = max(2 * slots, <Py_ssize_t>(STORE_BYTES // (cells * sizeof(double))))
        self.block_mask = 0
        while self.block_mask + 1 < min(blocks, DIRECTORY_BLOCKS):
            self.block_mask = 2 * self.block_mask + 1

        cdef Py_ssize_t numbers = blocks * self.model.dimensions * BLOCK + OVERREAD
        if numbers > self.features.shape[0]:
            with gil:
                self.features, self.lanes = floats(2 * numbers), floats(2 * numbers)
        if self.capacity * cells > self.store.shape[0]:
            with gil:
                self.store = doubles(self.capacity * cells)
        if self.capacity > self.keys.shape[0]:
            with gil:
                self.keys = allocate(self.capacity, sizeof(long long), "q")
        if (self.block_mask + 1) * slots > self.directory.shape[0]:
            with gil:
                self.directory = ints(2 * (self.block_mask + 1) * slots)
        return 0

    cdef int compute_features(self, const float* cepstra) except -1 nogil:
        """Fill `features`, frame x dimension, and `lanes`, block x dimension x frame."""
        cdef Py_ssize_t frame, block, lane, i, dimensions = self.model.dimensions
        cdef const float* rows
        cdef float* columns
        for frame in range(self.frames):
            self.extractor.extract_frame(cepstra, self.frames, frame, &self.features[frame * dimensions])
        for block in range((self.frames + BLOCK - 1) // BLOCK):
            rows = &self.features[block * BLOCK * dimensions]
            columns = &self.lanes[block * BLOCK * dimensions]
            for i in range(dimensions):
                for lane in range(BLOCK):
                    columns[i * BLOCK + lane] = rows[lane * dimensions + i]
        return 0

    cdef Py_ssize_t compute(self, Py_ssize_t slot, int codebook, Py_ssize_t block) except -1 nogil:
        cdef Py_ssize_t stream, entry = self.next_entry
        self.next_entry = entry + 1 if entry + 1 < self.capacity else 0
        self.evictions += entry < self.filled
        self.filled = max(self.filled, entry + 1)
        self.keys[entry] = block * self.slots + slot
        self.directory[(block & self.block_mask) * self.slots + slot] = entry

        cdef double* scores = &self.store[entry * self.model.streams * self.stream_cells]
        cdef double* rows
        cdef const float* frames
        cdef Densities densities
        for stream in range(self.model.streams):
            densities = self.model.stream_of(codebook, stream)
            frames = &self.lanes[
                (block * self.model.dimensions + self.model.stream_starts[stream]) * BLOCK
            ]
            rows = scores + stream * self.stream_cells
            if self.layout == BEST_DENSITIES:
                self.model.loops.diagonal(densities, frames, True, &self.scratch[0])
                self.model.loops.keep_best(&self.scratch[0], densities.count, self.model.top_n, rows)
            elif self.model.full:
                self.model.loops.full(densities, frames, rows)
            else:
                self.model.loops.diagonal(densities, frames, self.layout == CANDIDATES, rows)
            if self.layout == EVERY_DENSITY and densities.count > 1:
                self.model.loops.largest(rows, densities.count, rows + densities.count * BLOCK)
        return entry
