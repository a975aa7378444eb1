"""How much likelihood, in bits, is gained by splitting a set of triphones in two.

Each triphone has a row of statistics, and the row of a set is the sum of its members' rows. A row
has a block for each state and stream: sums and sums of squares, or else the counts of the densities,
and last the block's total count.

Logarithms are most of SphinxTrain's time. So every split is first estimated with cheap ones, whose
error is bounded, and only those within that bound of the best are scored in its arithmetic.
"""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.float cimport FLT_EPSILON
from libc.math cimport INFINITY, fabs, log, log2
from libc.string cimport memcpy

from cytrain.buffers cimport floats, ints
from cytrain.formats.numbers cimport total
from cytrain.training.trees.loops cimport OVERRUN, STRIP
from cytrain.training.trees.mixtures cimport Mixtures, from_moments, raise_to, to_moments

from cytrain.cpu import import_kernels

# To SphinxTrain's number of digits.
cdef double BITS_PER_NAT = 1.442695041
cdef double UNIT_ENTROPY = 0.9189385332 + 0.5
cdef double NEGLIGIBLE = 1e-8

cdef double LOG_ERROR = 4e-5  # Twice the bound on the estimated logarithms.


def make_scorer(Mixtures mixtures, senones, weights, float weight_floor):
    """`senones` is triphone x state, and `weights` says how much each of those states matters."""
    if mixtures.continuous:
        return GaussianScorer(mixtures, senones, weights, mixtures.floor)
    return DiscreteScorer(mixtures, senones, weights, weight_floor)


cdef class Scorer:
    def __init__(self, Mixtures mixtures, const int[::1] senones, weights, float floor):
        kernels = import_kernels("cytrain.training.trees.loops_simd")
        self.loops = <const TreeLoops*>PyCapsule_GetPointer(kernels.LOOPS, NULL)
        self.states, self.streams, self.floor = len(weights), mixtures.streams, floor
        self.weights, self.main_state = weights, weights.index(max(weights))
        self.lengths, self.starts = ints(self.streams), ints(self.streams + 1)
        cdef int state, stream, length
        for stream, length in enumerate(mixtures.lengths):
            self.lengths[stream] = length
            self.starts[stream + 1] = self.starts[stream] + length * (1 + mixtures.continuous) + 1
        self.width = (self.states * self.starts[self.streams] + STRIP - 1) // STRIP * STRIP
        self.scratch = floats(self.width + OVERRUN)

        cdef Py_ssize_t member, senone, members = senones.shape[0] // self.states
        cdef float* block
        self.rows = floats(members * self.width)
        with nogil:
            for member in range(members):
                for state in range(self.states):
                    senone = senones[member * self.states + state]
                    for stream in range(self.streams):
                        block = self.block(&self.rows[member * self.width], state, stream)
                        length = self.lengths[stream]
                        if mixtures.continuous:
                            block[2 * length] = mixtures.merge(senone, stream, block, block + length)
                            to_moments(block[2 * length], block, length)
                        else:
                            memcpy(block, mixtures.counts(senone, stream), length * sizeof(float))
                            block[length] = total(block, length)

    cdef void pool(self, const int* members, Py_ssize_t count, float* row) noexcept nogil:
        self.loops.add_rows(&self.rows[0], self.width, members, count, row)

    @cython.final
    cdef inline float* block(self, const float* row, int state, int stream) noexcept nogil:
        return <float*>row + state * self.starts[self.streams] + self.starts[stream]

    @cython.final
    cdef inline float count(self, const float* row, int state, int stream) noexcept nogil:
        return row[state * self.starts[self.streams] + self.starts[stream + 1] - 1]

    cdef float occupancy(self, const float* row) noexcept nogil:
        """The count that a tree's file shows for a node."""
        return self.count(row, self.main_state, 0)

    cdef double likelihood(self, const float* row) noexcept nogil:
        """The score that a tree's file shows for a leaf."""
        cdef double of_state, weighted = 0
        cdef int state, stream
        for state in range(self.states):
            of_state = 0
            for stream in range(self.streams):
                of_state += self.stream_likelihood(row, state, stream)
            weighted += self.weights[state] * of_state
        return weighted

    cdef double estimate(self, const float* row, Stage stage) noexcept nogil:
        """Estimate one side's share of the gain, but for a constant. It must have every state."""
        cdef double weighted = 0
        cdef int state
        for state in range(self.states):
            if self.count(row, state, 0) == 0:
                return -INFINITY
            weighted += self.weights[state] * self.state_estimate(row, state, stage)
        return weighted

    cdef double stream_likelihood(self, const float* row, int state, int stream) noexcept nogil:
        pass

    cdef double state_estimate(self, const float* row, int state, Stage stage) noexcept nogil:
        pass

    cdef void settle(self, float* row) noexcept nogil:
        """Make a leaf's row ready to be regrouped."""

    cdef double begin(self, const float* whole, Py_ssize_t parts, Stage stage) noexcept nogil:
        """Prepare to split a sum of rows. Return how far estimates may put a winner behind."""

    cdef double baseline(self, const float* whole, Stage stage) noexcept nogil:
        """What to take from the result of `combine` to get the gain."""
        return 0

    cdef void score(self, const float* row, Stage stage, double* terms) noexcept nogil:
        """Score each state of one side exactly."""

    cdef double combine(self, const double* yes, const double* no, Stage stage) noexcept nogil:
        cdef double weighted = 0
        cdef int state
        for state in range(self.states):
            weighted += self.weights[state] * (yes[state] + no[state])
        return weighted


cdef double bits_per_frame(const float* variances, Py_ssize_t length) noexcept nogil:
    """The mean log likelihood of the frames that a Gaussian was fitted to."""
    cdef double logs = 0
    cdef Py_ssize_t k
    for k in range(length):
        logs += log(variances[k])
    return -(logs * 0.5 + length * UNIT_ENTROPY) * BITS_PER_NAT


@cython.final
cdef class GaussianScorer(Scorer):
    cdef void fit(self, float* block, int length) noexcept nogil:
        if block[2 * length] != 0:
            from_moments(block[2 * length], block, length)
            raise_to(self.floor, block + length, length)

    cdef const float* variances(
        self, const float* row, int state, int stream, Stage stage
    ) noexcept nogil:
        """Of one side of a split, where the first stream's count serves for all streams."""
        self.loops.variances(
            self.block(row, state, stream), self.lengths[stream],
            1.0 / self.count(row, state, 0), stage == REGROUPING, self.floor, &self.scratch[0],
        )
        return &self.scratch[0]

    cdef double stream_likelihood(self, const float* row, int state, int stream) noexcept nogil:
        cdef int length = self.lengths[stream]
        memcpy(&self.scratch[0], self.block(row, state, stream), (2 * length + 1) * sizeof(float))
        self.fit(&self.scratch[0], length)
        return self.count(row, state, stream) * bits_per_frame(&self.scratch[length], length)

    cdef double state_estimate(self, const float* row, int state, Stage stage) noexcept nogil:
        cdef double bits = 0
        cdef int stream, length
        for stream in range(self.streams):
            length = self.lengths[stream]
            bits += 0.5 * self.loops.sum_log2(self.variances(row, state, stream, stage), length)
            bits += length * UNIT_ENTROPY * BITS_PER_NAT
        return -bits * self.count(row, state, 0)

    cdef void settle(self, float* row) noexcept nogil:
        cdef int state, stream
        cdef float* block
        for state in range(self.states):
            for stream in range(self.streams):
                block = self.block(row, state, stream)
                self.fit(block, self.lengths[stream])
                to_moments(self.count(row, state, stream), block, self.lengths[stream])

    cdef double begin(self, const float* whole, Py_ssize_t parts, Stage stage) noexcept nogil:
        cdef double frames = 0
        cdef int state, dimensions = (self.starts[self.streams] - self.streams) // 2
        for state in range(self.states):
            frames += <double>self.weights[state] * self.count(whole, state, 0)
        return frames * dimensions * LOG_ERROR

    cdef double baseline(self, const float* whole, Stage stage) noexcept nogil:
        if stage == ASKING:
            return self.likelihood(whole)
        cdef double frames, weighted = 0
        cdef int state, stream
        for state in range(self.states):
            frames = 1.0 / (1.0 / self.count(whole, state, 0))  # Not always the count itself.
            for stream in range(self.streams):
                weighted += frames * self.weights[state] * bits_per_frame(
                    self.variances(whole, state, stream, ASKING), self.lengths[stream]
                )
        return weighted

    cdef void score(self, const float* row, Stage stage, double* terms) noexcept nogil:
        cdef double bits, frames
        cdef int state, stream
        for state in range(self.states):
            frames = self.count(row, state, 0)
            terms[state] = 0
            for stream in range(self.streams):
                bits = bits_per_frame(self.variances(row, state, stream, stage), self.lengths[stream])
                terms[state] += frames * bits if stage == ASKING else bits
            if stage == REGROUPING:
                terms[state] *= frames

    cdef double combine(self, const double* yes, const double* no, Stage stage) noexcept nogil:
        if stage == ASKING:
            return Scorer.combine(self, yes, no, stage)
        cdef double weighted = 0
        cdef int state
        for state in range(self.states):
            weighted += self.weights[state] * yes[state]
            weighted += self.weights[state] * no[state]
        return weighted


@cython.final
cdef class DiscreteScorer(Scorer):
    """A side's score is its divergence from the whole, whose distributions `scratch` holds."""

    cdef double frames(self, const float* row, int state, int stream) noexcept nogil:
        return total(self.block(row, state, stream), self.lengths[stream])

    cdef float occupancy(self, const float* row) noexcept nogil:
        return self.frames(row, self.main_state, 0)

    cdef double stream_likelihood(self, const float* row, int state, int stream) noexcept nogil:
        cdef const float* counts = self.block(row, state, stream)
        cdef double entropy = 0, frames = self.frames(row, state, stream), scale = 1.0 / frames
        cdef float p
        cdef int k
        for k in range(self.lengths[stream]):
            p = counts[k] * scale
            p = self.floor if p < self.floor else p
            if p > NEGLIGIBLE:
                entropy -= p * log(p)
        return frames * (entropy * BITS_PER_NAT)

    cdef double state_estimate(self, const float* row, int state, Stage stage) noexcept nogil:
        # The terms in the whole's distribution are left out: both sides' add up to a constant.
        cdef double bits = 0
        cdef float frames
        cdef int stream
        for stream in range(self.streams):
            frames = self.count(row, state, stream)
            if frames > 1e-20:
                bits += frames * (
                    self.loops.sum_p_log2_p(self.block(row, state, stream), self.lengths[stream], frames)
                    + log2(<double>frames / self.count(row, state, 0))
                )
        return bits

    cdef double begin(self, const float* whole, Py_ssize_t parts, Stage stage) noexcept nogil:
        cdef double scale, frames = 0
        cdef float largest = 1
        cdef int state, stream, k, length = self.lengths[0]
        cdef const float* counts
        cdef float* shares
        for state in range(self.states):
            scale = 1.0 / self.frames(whole, state, 0)
            for stream in range(self.streams):
                counts = self.block(whole, state, stream)
                shares = self.block(&self.scratch[0], state, stream)
                for k in range(length):
                    shares[k] = counts[k] * scale
                raise_to(self.floor, shares, length)
                largest = max(largest, <float>(counts[length] * scale))
                frames += <double>self.weights[state] * counts[length]
        # That constant is so only up to the rounding of the sums, which the logarithms magnify.
        cdef double magnified = 2 + fabs(log2(self.floor)) + log2(largest * length)
        return 1e-15 + 2 * frames * (
            LOG_ERROR + FLT_EPSILON * (length + (parts + 4) * magnified)
        )

    cdef void score(self, const float* row, Stage stage, double* terms) noexcept nogil:
        cdef double frames, scale, nats, bits
        cdef const float* counts
        cdef const float* shares
        cdef float p
        cdef int state, stream, k
        for state in range(self.states):
            frames = self.frames(row, state, 0)
            scale, bits = 1.0 / frames, 0
            for stream in range(self.streams):
                counts = self.block(row, state, stream)
                shares = self.block(&self.scratch[0], state, stream)
                nats = 0
                for k in range(self.lengths[stream]):
                    p = counts[k] * scale
                    if p > 0:
                        nats += p * log(p / shares[k])
                bits += nats * BITS_PER_NAT
            terms[state] = <float>frames * bits
