"""Integer emission scores for a search that only goes forward, a block of frames at a time."""

cimport cython
from libc.math cimport fabs

from cytrain.buffers cimport allocate, doubles, floats, ints
from cytrain.trellis.log_model cimport IMPOSSIBLE
from cytrain.trellis.score_loops cimport BLOCK, Densities, Frames

cdef enum:
    NEGLIGIBLE = -(1 << 29)  # A score this low adds nothing to a sum.
    HIGHEST = 1 << 28  # No real density comes near, and sums of such scores cannot overflow.


cdef inline int add_logs(int x, int y, const int* corrections, int last) noexcept nogil:
    if x <= NEGLIGIBLE:
        return y
    if y <= NEGLIGIBLE:
        return x
    cdef int high = max(x, y)
    return high + corrections[min(high - min(x, y), last)]


cdef inline void quantise(
    const double* logs, Py_ssize_t count, LogModel model, int* scores
) noexcept nogil:
    cdef double lowest = <double>IMPOSSIBLE * model.nats_per_unit, scale = model.units_per_nat
    cdef double highest = <double>HIGHEST * model.nats_per_unit, value
    cdef Py_ssize_t i
    for i in range(count):
        value = logs[i] if logs[i] > lowest else lowest
        scores[i] = <int>((value if value < highest else highest) * scale)


@cython.final
cdef class LogScorer:
    """One thread's scorer."""

    def __init__(
        self, LogModel model, FeatureExtractor extractor, bint relative, double ci_beam,
        bint all_ci=False,
    ):
        """`relative` measures each frame's scores from its best senone, as sphinx3_align does.

        The candidates are the senones in the search and, in a continuous model or with `all_ci`,
        all CI senones.
        `ci_beam`, unless 0, turns on its approximation of triphones: see `approximate`.
        """
        cdef Py_ssize_t codebooks = model.gaussians.shape.codebooks, senones = model.senone_count
        cdef Py_ssize_t cells = codebooks * model.gaussians.streams * model.top_n * BLOCK
        if extractor.stream_lengths != model.gaussians.shape.stream_lengths:
            raise ValueError("the features do not fit the model")
        self.model, self.extractor, self.relative = model, extractor, relative
        self.approximates = ci_beam > 0 and model.continuous and senones > model.ci_senone_count
        self.scores_ci = self.approximates or (relative and (all_ci or model.continuous))
        self.ci_beam = model.score_of(ci_beam)
        self.codebook_blocks = allocate(codebooks, sizeof(int64_t), "q")
        self.senone_blocks = allocate(senones, sizeof(int64_t), "q")
        self.scored_at, self.favourites = allocate(senones, sizeof(int64_t), "q"), ints(senones)
        self.features = floats(extractor.dimensions + BLOCK)
        self.lanes = floats((extractor.dimensions + 1) * BLOCK)
        self.zero_norms = floats(model.gaussians.densities + BLOCK)
        self.rows = doubles((model.gaussians.densities + 1) * BLOCK)
        self.best_rows = doubles(2 * model.top_n * BLOCK)
        self.densities, self.chosen = ints(cells), ints(cells)
        self.senones, self.best_ci = ints(senones * BLOCK), ints(BLOCK)

    cdef int bind(self, const float[::1] cepstra, Py_ssize_t first, Py_ssize_t frames) except -1:
        """Turn to some frames of normalised cepstra. Any others only give context to the deltas."""
        if not 0 <= first < first + frames <= cepstra.shape[0] // self.extractor.coefficients:
            raise ValueError("the cepstra do not hold those frames")
        self.cepstra, self.first_frame, self.frames = cepstra, first, frames
        self.block += 1  # A gap, so that no frame of this utterance follows one of the last.
        return 0

    cdef int score(
        self, Py_ssize_t frame, const State* graph, const int* states, Py_ssize_t count, int* scores
    ) except -1 nogil:
        """Score some of a graph's states. Frames must come in order, from 0."""
        cdef Py_ssize_t i, senone, lane = frame % BLOCK
        if lane == 0:
            self.begin_block(frame)
        cdef int best = self.best_ci[lane]
        cdef const int64_t* blocks = &self.senone_blocks[0]
        cdef const int* known = &self.senones[lane]
        for i in range(count):
            senone = graph[states[i]].senone
            if blocks[senone] != self.block:
                self.score_senone(senone)
            scores[i] = known[senone * BLOCK]
        if self.approximates:
            for i in range(count):
                if graph[states[i]].senone >= self.model.ci_senone_count:
                    scores[i] = self.approximate(&graph[states[i]], lane)
        if self.relative:
            for i in range(count):
                best = max(best, scores[i])
            for i in range(count):
                scores[i] -= best
        return 0

    cdef int begin_block(self, Py_ssize_t frame) except -1 nogil:
        cdef Py_ssize_t lane, i, senone
        self.block += 1
        for lane in range(BLOCK):
            self.best_ci[lane] = IMPOSSIBLE
            self.extractor.extract_frame(
                &self.cepstra[0], self.cepstra.shape[0] // self.extractor.coefficients,
                self.first_frame + min(frame + lane, self.frames - 1), &self.features[0],
            )
            for i in range(self.extractor.dimensions):
                self.lanes[i * BLOCK + lane] = self.features[i]
        if self.scores_ci:
            for senone in range(self.model.ci_senone_count):
                if self.model.gaussians.codebook_of[senone] >= 0:
                    self.score_senone(senone)
                    for lane in range(BLOCK):
                        self.best_ci[lane] = max(self.best_ci[lane], self.senones[senone * BLOCK + lane])
        return 0

    cdef void score_codebook(self, Py_ssize_t codebook) noexcept nogil:
        cdef Py_ssize_t stream, rank, i, cell, top_n = self.model.top_n
        cdef Py_ssize_t streams = self.model.gaussians.streams
        cdef double* rows = &self.rows[0]
        cdef double* best = &self.best_rows[0]
        cdef Frames frames
        cdef const float* norms
        cdef Densities gaussians
        self.codebook_blocks[codebook] = self.block
        for stream in range(streams):
            gaussians = self.model.gaussians.stream_of(codebook, stream)
            frames = Frames(&self.lanes[self.model.gaussians.stream_starts[stream] * BLOCK], BLOCK)
            norms = &self.model.log_norms[(codebook * streams + stream) * gaussians.count]
            if self.model.gaussians.full:  # The norm is added to the finished quadratic form.
                gaussians.log_norms = &self.zero_norms[0]
                self.model.gaussians.loops.full(gaussians, frames, rows)
                for i in range(gaussians.count * BLOCK):
                    rows[i] = norms[i // BLOCK] - fabs(rows[i])
            else:
                gaussians.log_norms = norms
                self.model.gaussians.loops.diagonal(gaussians, frames, True, rows)

            cell = (codebook * streams + stream) * top_n * BLOCK
            if top_n == gaussians.count:
                quantise(rows, top_n * BLOCK, self.model, &self.densities[cell])
                continue
            self.model.gaussians.loops.keep_best(rows, gaussians.count, top_n, best)
            for rank in range(top_n):
                quantise(best + 2 * rank * BLOCK, BLOCK, self.model, &self.densities[cell])
                for i in range(BLOCK):
                    self.chosen[cell + i] = <int>best[(2 * rank + 1) * BLOCK + i]
                cell += BLOCK

    cdef void score_senone(self, Py_ssize_t senone) noexcept nogil:
        cdef Py_ssize_t codebook = self.model.gaussians.codebook_of[senone]
        if self.codebook_blocks[codebook] != self.block:
            self.score_codebook(codebook)
        self.senone_blocks[senone] = self.block

        cdef Py_ssize_t _, rank, lane, top_n = self.model.top_n
        cdef Py_ssize_t streams = self.model.gaussians.streams, count = self.model.gaussians.densities
        cdef const int* densities = &self.densities[codebook * streams * top_n * BLOCK]
        cdef const int* chosen = &self.chosen[codebook * streams * top_n * BLOCK]
        cdef const int* weights = &self.model.weights[senone * streams * count]
        cdef const int* corrections = &self.model.corrections[0]
        cdef int term, last = self.model.corrections.shape[0] - 1
        cdef int[BLOCK] sums
        cdef int* scores = &self.senones[senone * BLOCK]
        for lane in range(BLOCK):
            scores[lane] = 0
        for _ in range(streams):
            for lane in range(BLOCK):
                sums[lane] = IMPOSSIBLE
            for rank in range(top_n):
                for lane in range(BLOCK):
                    term = densities[lane] + weights[rank if top_n == count else chosen[lane]]
                    sums[lane] = add_logs(sums[lane], term, corrections, last)
                densities += BLOCK
                chosen += BLOCK
            weights += count
            for lane in range(BLOCK):
                term = scores[lane] + max(sums[lane], <int>IMPOSSIBLE)
                scores[lane] = min(max(term, <int>IMPOSSIBLE), <int>HIGHEST)

    cdef int approximate(self, const State* state, Py_ssize_t lane) noexcept nogil:
        """Score a triphone's senone as sphinx3_align does to save time. Here it saves none.

        Where its CI senone is outside `ci_beam`, it gets the score of one Gaussian, the previous
        frame's best, and after that the score of the CI senone.
        """
        cdef Py_ssize_t gaussian, senone = state.senone, count = self.model.top_n
        cdef Py_ssize_t codebook = self.model.gaussians.codebook_of[senone]
        cdef const int* densities = &self.densities[codebook * count * BLOCK + lane]
        cdef const int* weights = &self.model.weights[senone * count]
        cdef int64_t now = self.block * BLOCK + lane
        cdef int best = IMPOSSIBLE, ci_score = self.senones[state.ci_senone * BLOCK + lane]
        if ci_score < self.best_ci[lane] + self.ci_beam:
            if self.scored_at[senone] != now - 1:
                return ci_score
            gaussian = self.favourites[senone]
            return max(densities[gaussian * BLOCK] + weights[gaussian], best)
        if self.scored_at[senone] != now:
            for gaussian in range(count):
                if densities[gaussian * BLOCK] + weights[gaussian] > best:
                    best = densities[gaussian * BLOCK] + weights[gaussian]
                    self.favourites[senone], self.scored_at[senone] = gaussian, now
        return self.senones[senone * BLOCK + lane]
