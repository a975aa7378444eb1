"""Scores codebooks a block of frames at a time, and keeps the scores for the way back.

A block starts at the frame that first needs it, since most codebooks are needed only briefly.
"""

cimport cython

from cytrain.buffers cimport allocate, doubles, floats, ints
from cytrain.trellis.score_loops cimport BLOCK, OVERREAD, Densities, Frames

cdef enum:
    STORE_BYTES = 32 << 20  # Beyond this the oldest scores go, and are computed again if needed.
    LINE = 16  # Floats in a cache line.

cdef Block NO_BLOCK = Block(-(1LL << 60), -BLOCK, 0)


@cython.final
cdef class BlockCache:
    def __init__(self, MixtureModel model, FeatureExtractor extractor):
        self.model, self.extractor = model, extractor
        self.features, self.store = floats(0), doubles(0)
        self.latest = self.earlier = allocate(0, sizeof(Block), "qqq")
        self.scratch = doubles((model.densities + 2 * model.top_n) * BLOCK)

    cdef int reset(self, Py_ssize_t frames, Py_ssize_t slots, Layout layout) except -1 nogil:
        self.frames, self.layout, self.computed = frames, layout, 0
        cdef Py_ssize_t rows = self.model.densities
        if layout == BEST_DENSITIES:
            rows = 2 * self.model.top_n
        else:
            rows += rows // BLOCK + 1 if layout == CANDIDATES else min(rows - 1, 1)
        self.stream_cells = rows * BLOCK
        self.block_cells = self.model.streams * self.stream_cells
        cdef Py_ssize_t slot, places = 2
        while places < 2 * slots or 2 * places * self.block_cells <= STORE_BYTES // 8:
            places *= 2
        self.place_mask = places - 1
        # An odd number of lines, or else all dimensions could fall into one set of the cache.
        self.stride = LINE * ((frames + BLOCK + LINE) // LINE | 1)

        cdef Py_ssize_t numbers = self.stride * self.model.dimensions + OVERREAD
        if numbers > self.features.shape[0]:
            with gil:
                self.features, self.columns = floats(2 * numbers), floats(2 * numbers)
        if places * self.block_cells > self.store.shape[0] or places > self.earlier.shape[0]:
            with gil:
                self.store = doubles(max(places * self.block_cells, self.store.shape[0]))
                self.earlier = allocate(max(places, self.earlier.shape[0]), sizeof(Block), "qqq")
        if slots >= self.latest.shape[0]:
            with gil:
                self.latest, self.misses = allocate(2 * slots, sizeof(Block), "qqq"), ints(2 * slots)
        for slot in range(slots):
            self.latest[slot] = NO_BLOCK
        return 0

    cdef int compute_features(self, const float* cepstra) except -1 nogil:
        """Fill `features`, frame x dimension, and `columns`, dimension x frame."""
        cdef Py_ssize_t frame, block, lane, i, dimensions = self.model.dimensions
        cdef const float* rows
        cdef float* column
        for frame in range(self.frames):
            self.extractor.extract_frame(cepstra, self.frames, frame, &self.features[frame * dimensions])
        for block in range((self.frames + BLOCK - 1) // BLOCK):
            rows = &self.features[block * BLOCK * dimensions]
            for i in range(dimensions):
                column = &self.columns[i * self.stride + block * BLOCK]
                for lane in range(BLOCK):
                    column[lane] = rows[lane * dimensions + i]
        return 0

    cdef int find(
        self, const int* slots, Py_ssize_t count, const int* codebooks, int frame, bint goes_back,
        long long* entries,
    ) except -1 nogil:
        """Write where in `store` each slot's first score for a frame is."""
        cdef Py_ssize_t i, missed = 0
        cdef const Block* latest = &self.latest[0]
        cdef int* misses = &self.misses[0]
        self.oldest = self.computed + count - (self.place_mask + 1)
        for i in range(count if self.oldest > 0 else 0):
            if latest[slots[i]].number < self.oldest:
                self.latest[slots[i]] = NO_BLOCK
        for i in range(count):  # With no branch, since it could not be predicted.
            entries[i], misses[missed] = latest[slots[i]].origin + frame, i
            missed += <unsigned int>(frame - latest[slots[i]].first_frame) >= BLOCK
        for i in misses[:missed]:
            self.seek(slots[i], codebooks[slots[i]], frame, goes_back)
            entries[i] = latest[slots[i]].origin + frame
        return 0

    cdef int seek(self, Py_ssize_t slot, int codebook, int frame, bint goes_back) except -1 nogil:
        cdef Block block = self.latest[slot]
        cdef long long first, place = self.computed & self.place_mask
        while block.first_frame > frame and block.number >= self.oldest:
            block = self.earlier[block.number & self.place_mask]
        if frame >= block.first_frame + BLOCK or block.number < self.oldest:
            self.earlier[place] = block
            first = max(frame + 1 - BLOCK, 0) if goes_back else frame
            block = Block(self.computed, first, place * self.block_cells - first)
            self.computed += 1
            self.compute(codebook, block)
        self.latest[slot] = block
        return 0

    cdef int compute(self, int codebook, Block block) except -1 nogil:
        cdef double* rows = &self.store[block.origin + block.first_frame]
        cdef Py_ssize_t stream
        cdef Frames frames
        cdef Densities densities
        for stream in range(self.model.streams):
            densities = self.model.stream_of(codebook, stream)
            frames = Frames(
                &self.columns[self.model.stream_starts[stream] * self.stride + block.first_frame],
                self.stride,
            )
            if self.layout == BEST_DENSITIES:
                self.model.loops.diagonal(densities, frames, True, &self.scratch[0])
                self.model.loops.keep_best(&self.scratch[0], densities.count, self.model.top_n, rows)
            elif self.model.full:
                self.model.loops.full(densities, frames, rows)
            else:
                self.model.loops.diagonal(densities, frames, self.layout == CANDIDATES, rows)
            if self.layout == CANDIDATES:
                self.model.loops.shortlist(rows, densities.count, self.model.top_n, &self.scratch[0])
            elif self.layout == EVERY_DENSITY and densities.count > 1:
                self.model.loops.largest(rows, densities.count, rows + densities.count * BLOCK)
            rows += self.stream_cells
        return 0
