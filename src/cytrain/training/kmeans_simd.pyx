"""The steps of k-means on one stream of features.

Single-precision dot products, with a frame in each lane, find the nearest two centres. Their error
is bounded, and only a frame whose two are within that bound is searched in SphinxTrain's arithmetic.
"""

from array import array

cimport cython
from libc.float cimport FLT_EPSILON
from libc.math cimport INFINITY

from cytrain.buffers cimport doubles, floats, ints
from cytrain.simd cimport VECTOR_LANES, WideFloats

from cytrain.formats.tables import zeros

cdef extern from * nogil:
    """
    #include "cytrain/simd.h"
    typedef int Mask __attribute__((vector_size(sizeof(WideFloats))));
    #define spread(x) ((float)(x) - (WideFloats){0})
    #define if_less(a, b, x, y) (WideFloats)((((a) < (b)) & (Mask)(x)) | (~((a) < (b)) & (Mask)(y)))
    #if defined(__AVX512F__)
    #define NATIVE(name, otherwise, ...) _mm512_##name##_ps(__VA_ARGS__)
    #elif defined(__AVX2__)
    #define NATIVE(name, otherwise, ...) _mm256_##name##_ps(__VA_ARGS__)
    #else
    #define NATIVE(name, otherwise, ...) (otherwise)
    #endif
    #define lesser(a, b) NATIVE(min, if_less(a, b, a, b), a, b)
    #define greater(a, b) NATIVE(max, if_less(a, b, b, a), a, b)
    #define less_product(a, b, from) NATIVE(fnmadd, (from) - (a) * (b), a, b, from)
    """
    WideFloats spread(float)
    WideFloats if_less(WideFloats a, WideFloats b, WideFloats yes, WideFloats no)
    WideFloats lesser(WideFloats, WideFloats)
    WideFloats greater(WideFloats, WideFloats)
    WideFloats less_product(WideFloats a, WideFloats b, WideFloats minuend)

cdef enum:
    PARTS = 2  # Vectors in a block of frames.
    BLOCK = PARTS * 2 * VECTOR_LANES
    MAX_BLOCK = 32
    TILE = 4  # Centres at once: enough separate sums to keep the multipliers busy.

cdef struct Ranking:
    # By frame of a block. A score is half the squared distance, less what all centres share.
    float[MAX_BLOCK] best
    float[MAX_BLOCK] second
    float[MAX_BLOCK] centre


cdef inline double distance(
    const float* centre, const float* other, Py_ssize_t step, Py_ssize_t length
) noexcept nogil:
    cdef double difference, total = 0
    cdef Py_ssize_t i
    for i in range(length):
        difference = centre[i] - other[i * step]
        total += difference * difference
    return total


cdef void rank(
    const WideFloats* block, const float* centres, const float* halved_norms, Py_ssize_t count,
    Py_ssize_t length, Ranking* ranking,
) noexcept nogil:
    cdef WideFloats[TILE * PARTS] scores
    cdef WideFloats[PARTS] best, second, centre
    cdef WideFloats score, number = spread(0)
    cdef Py_ssize_t first, k, i, part
    for part in range(PARTS):
        best[part], second[part], centre[part] = spread(INFINITY), spread(INFINITY), spread(0)
    for first in range((count + TILE - 1) // TILE):
        for k in range(TILE):
            for part in range(PARTS):
                scores[k * PARTS + part] = spread(halved_norms[first * TILE + k])
        for i in range(length):
            for k in range(TILE):
                for part in range(PARTS):
                    scores[k * PARTS + part] = less_product(
                        block[i * PARTS + part],
                        spread(centres[(first * TILE + k) * length + i]),
                        scores[k * PARTS + part],
                    )
        for k in range(TILE):
            for part in range(PARTS):
                score = scores[k * PARTS + part]
                centre[part] = if_less(score, best[part], number, centre[part])
                second[part] = lesser(second[part], greater(best[part], score))
                best[part] = lesser(best[part], score)
            number = number + spread(1)
    for part in range(PARTS):
        (<WideFloats*>ranking.best)[part] = best[part]
        (<WideFloats*>ranking.second)[part] = second[part]
        (<WideFloats*>ranking.centre)[part] = centre[part]


@cython.final
cdef class Clusters:
    """`assign` may run on several threads. `add` must be given the frames in order."""

    cdef readonly Py_ssize_t frames, count
    cdef readonly double error  # The squared distances of the frames that were added.
    cdef Py_ssize_t length
    cdef float[::1] blocks  # block x dimension x frame
    cdef float[::1] norms  # Squared, by frame.
    cdef int[::1] labels, sizes
    cdef double[::1] distances
    cdef float[::1] centres, sums
    cdef float[::1] halved_norms  # Infinite for the centres that fill the last tile.
    cdef double largest_norm
    cdef bint has_moved

    def __init__(
        self, const float[::1] features, Py_ssize_t step, Py_ssize_t offset, Py_ssize_t length,
        Py_ssize_t count,
    ):
        """Take `length` numbers at `offset` from every `step` features."""
        self.frames, self.length, self.count = features.shape[0] // step, length, count
        self.blocks, self.norms = floats((self.frames + BLOCK) * length), floats(self.frames)
        self.labels, self.distances = ints(self.frames), doubles(self.frames)
        self.centres, self.halved_norms = floats((count + TILE) * length), floats(count + TILE)
        self.sums, self.sizes = floats(count * length), ints(count)
        self.halved_norms[:] = INFINITY
        cdef Py_ssize_t frame, i
        cdef float value, norm
        with nogil:
            for frame in range(self.frames):
                norm = 0
                for i in range(length):
                    value = features[frame * step + offset + i]
                    self.frame(frame)[i * BLOCK] = value
                    norm += value * value
                self.norms[frame] = norm

    cdef inline float* frame(self, size_t frame) noexcept nogil:
        """Its dimensions are BLOCK apart."""
        return &self.blocks[frame // BLOCK * BLOCK * self.length + frame % BLOCK]

    cdef inline float* centre(self, Py_ssize_t k) noexcept nogil:
        return &self.centres[k * self.length]

    def start_at(self, frames):
        """Put each centre on a frame."""
        cdef Py_ssize_t k, i
        for k in range(self.count):
            for i in range(self.length):
                self.centre(k)[i] = self.frame(frames[k])[i * BLOCK]
        self.labels[:] = 0
        self.has_moved = False
        self.begin_round()

    def move(self, bint refills):
        """Move each centre to the mean of its frames. Return False if one is left without any."""
        cdef Py_ssize_t k, i
        for k in range(self.count):
            if self.sizes[k]:
                for i in range(self.length):
                    self.centre(k)[i] = self.sums[k * self.length + i] / <float>self.sizes[k]
            elif not (refills and self.refill(k)):
                return False
        self.has_moved = True
        self.begin_round()
        return True

    cdef bint refill(self, Py_ssize_t k) noexcept:
        """Put a centre on the frame that is farthest from any, if there is one."""
        cdef Py_ssize_t frame, i, farthest = 0
        for frame in range(self.frames):
            if self.distances[frame] > self.distances[farthest]:
                farthest = frame
        if self.distances[farthest] == 0:
            return False
        for i in range(self.length):
            self.centre(k)[i] = self.frame(farthest)[i * BLOCK]
        for frame in range(self.frames):
            self.distances[frame] = min(
                self.distances[frame], distance(self.centre(k), self.frame(frame), BLOCK, self.length)
            )
        return True

    cdef int begin_round(self) except -1:
        cdef Py_ssize_t k
        cdef float origin = 0
        cdef double norm
        self.sums[:] = 0
        self.sizes[:] = 0
        self.error = self.largest_norm = 0
        for k in range(self.count):
            norm = distance(self.centre(k), &origin, 0, self.length)
            self.halved_norms[k], self.largest_norm = norm / 2, max(self.largest_norm, norm)
        return 0

    def assign(self, span):
        """Give a range of frames to their nearest centres, and return it. It starts at a block."""
        cdef Py_ssize_t frame, lane, start = span.start, stop = span.stop
        cdef double doubt, rounding = 2 * (self.length + 4) * FLT_EPSILON
        cdef Ranking ranking
        with nogil:
            for frame in range(start, stop):
                lane = <size_t>frame % BLOCK
                if lane == 0:
                    rank(
                        <WideFloats*>self.frame(frame), self.centre(0), &self.halved_norms[0],
                        self.count, self.length, &ranking,
                    )
                # The bound holds only where the products neither underflow nor overflow.
                doubt = rounding * (self.norms[frame] + self.largest_norm) + 1e-30
                if ranking.second[lane] - ranking.best[lane] > doubt and doubt < 1e30:
                    self.labels[frame] = <int>ranking.centre[lane]
                else:
                    self.labels[frame] = self.nearest(frame)
                self.distances[frame] = distance(
                    self.centre(self.labels[frame]), self.frame(frame), BLOCK, self.length
                )
        return span

    cdef int nearest(self, Py_ssize_t frame) noexcept nogil:
        """Ties go to the frame's last centre, then to the one nearest to that, then to the first.

        Before the centres have moved, they simply go to the first.
        """
        cdef const float* vector = self.frame(frame)
        cdef int k, winner = self.labels[frame]
        cdef const float* last = self.centre(winner)
        cdef double least = distance(last, vector, BLOCK, self.length), reach = 4 * least
        cdef double own, apart, winner_apart = 0
        for k in range(self.count):
            own = distance(self.centre(k), vector, BLOCK, self.length)
            if own <= least:
                apart = distance(last, self.centre(k), 1, self.length) if self.has_moved else 0
                if apart <= reach and (own < least or apart < winner_apart):
                    winner, least, winner_apart = k, own, apart
        return winner

    def add(self, span):
        """Add a range of assigned frames to their centres' sums."""
        cdef Py_ssize_t frame, i, start = span.start, stop = span.stop
        cdef const float* vector
        cdef float* sums
        cdef double error = self.error
        with nogil:
            for frame in range(start, stop):
                vector, sums = self.frame(frame), &self.sums[self.labels[frame] * self.length]
                for i in range(self.length):
                    sums[i] += vector[i * BLOCK]
                self.sizes[self.labels[frame]] += 1
                error += self.distances[frame]
        self.error = error

    def result(self):
        """Copy the centres, each frame's label, and each centre's number of frames."""
        return (
            array("f", bytes(self.centres[:self.count * self.length])),
            array("i", bytes(self.labels)),
            list(self.sizes),
        )

    def spreads(self, const float[::1] centres, const int[::1] labels, sizes, bint full):
        """Return the variances, or covariances, of frames so labelled around such centres."""
        cdef Py_ssize_t frame, k, i, j, length = self.length, width = length * (length if full else 1)
        values = zeros(self.count * width)
        cdef float[::1] squares = values, offset = floats(length)
        cdef double scale
        with nogil:
            for frame in range(self.frames):
                k = labels[frame]
                for i in range(length):
                    offset[i] = self.frame(frame)[i * BLOCK] - centres[k * length + i]
                for i in range(length):
                    if full:
                        for j in range(length):
                            squares[k * width + i * length + j] += offset[i] * offset[j]
                    else:
                        squares[k * width + i] += <double>offset[i] * offset[i]
        for k in range(self.count):
            scale = 1.0 / <double>max(1, sizes[k])
            for i in range(k * width, (k + 1) * width):
                squares[i] *= scale
        return values
