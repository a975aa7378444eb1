"""Emission scores from Gaussian mixtures, whatever their tying."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from cytrain.buffers cimport allocate, doubles, ints
from cytrain.features.extractor cimport FeatureExtractor
from cytrain.graph.states cimport SILENT, State
from cytrain.trellis.blocks cimport BEST_DENSITIES, CANDIDATES, EVERY_DENSITY, Layout
from cytrain.trellis.roles cimport BACKWARD, BEST_PATH, FORWARD, Sweep
from cytrain.trellis.score_loops cimport BLOCK, EXPONENT_GAP, Densities

# A frame's best density is scaled to e to this power.
cdef double HEADROOM = 10
# On the way back SphinxTrain raises a lower scale, which nearly always loses the utterance.
cdef double LOWEST_SCALE = -708.407751281802


@cython.final
cdef class MixtureScorer(Scorer):
    """One thread's scorer. `bind` turns it to the utterance that its graph now holds."""

    def __init__(self, MixtureModel model, FeatureExtractor extractor, StateGraph graph):
        self.model, self.graph = model, graph
        self.blocks = BlockCache(model, extractor)
        self.senones, self.codebooks = Slots(), Slots()
        self.top_n, self.streams = model.top_n, model.streams
        self.scales_per_frame = self.streams
        self.tyings = allocate(0, sizeof(Tying), "qqiiii")
        self.log_scales, self.listed = doubles(0), ints(0)
        self.chosen_stride = self.top_n if self.top_n < model.densities else 0

    cdef int bind(self, const float* cepstra, Py_ssize_t length) except -1 nogil:
        """Take the utterance's normalised cepstra."""
        cdef Py_ssize_t i, count = self.graph.state_count, row = self.streams * self.model.densities
        cdef State state
        cdef Tying* tying
        if count > self.tyings.shape[0]:
            with gil:
                self.tyings = allocate(2 * count, sizeof(Tying), "qqiiii")
                self.selected, self.stream_totals = ints(2 * count), doubles(2 * count)
                self.mixtures = allocate(2 * count, sizeof(Mixture), "qq")
        self.senones.reset(count)
        self.codebooks.reset(count)
        self.remembers = False
        for i in range(count):
            state, tying = self.graph.states[i], &self.tyings[i]
            if state.senone != SILENT:
                tying.weights, tying.ci_weights = state.senone * row, state.ci_senone * row
                tying.senone = self.senones.assign(state.senone)
                tying.ci_senone = self.senones.assign(state.ci_senone)
                tying.codebook = self.codebooks.assign(self.model.codebook_of[state.senone])
                tying.ci_codebook = self.codebooks.assign(self.model.codebook_of[state.ci_senone])
                self.remembers |= tying.codebook != tying.ci_codebook

        cdef Py_ssize_t slots = self.codebooks.count, cells = self.streams * self.top_n
        cdef Layout layout = EVERY_DENSITY
        if self.chosen_stride:
            layout = CANDIDATES if slots == 1 else BEST_DENSITIES
        self.frames = length // self.blocks.extractor.coefficients
        self.blocks.reset(self.frames, slots, layout)
        if self.frames * self.streams > self.log_scales.shape[0]:
            with gil:
                self.log_scales = doubles(2 * self.frames * self.streams)
        if slots >= self.listed.shape[0]:
            with gil:
                self.make_room(2 * slots)
        memset(&self.remembered[0], 0, slots * cells * sizeof(double))
        return self.blocks.compute_features(cepstra)

    cdef int make_room(self, Py_ssize_t slots) except -1:
        cdef Py_ssize_t rank, cells = slots * self.streams * self.top_n
        self.listed, self.places = ints(slots), ints(slots)
        self.entries = allocate(slots, sizeof(long long), "q")
        self.stream_room = (slots * self.top_n + BLOCK) & -BLOCK
        self.logs, self.values = doubles(self.stream_room), doubles(self.streams * self.stream_room)
        self.chosen, self.remembered = ints(cells), doubles(cells)
        for rank in range(self.top_n):
            self.chosen[rank] = rank
        return 0

    cdef object bookmark(self):
        return (<char*>&self.chosen[0])[:self.chosen.shape[0] * sizeof(int)]

    cdef int return_to(self, bookmark) except -1:
        memcpy(&self.chosen[0], <char*>bookmark, len(bookmark))
        return 0

    cdef int select(self, const int* states, int count) except -1 nogil:
        memcpy(&self.selected[0], states, count * sizeof(int))
        self.selected_count, self.is_listed = count, False
        return 0

    cdef int list_codebooks(self, bint with_ci) except -1 nogil:
        cdef Py_ssize_t i, place, count = 0
        cdef const Tying* tying
        for i in range(self.selected_count):
            tying = &self.tyings[self.selected[i]]
            place = self.places[tying.codebook]  # Left over from an earlier list, unless it checks.
            if place >= count or self.listed[place] != tying.codebook:
                place = self.places[tying.codebook] = count
                self.listed[count] = tying.codebook
                count += 1
                if with_ci and not (
                    self.places[tying.ci_codebook] < count
                    and self.listed[self.places[tying.ci_codebook]] == tying.ci_codebook
                ):
                    self.places[tying.ci_codebook], self.listed[count] = count, tying.ci_codebook
                    count += 1
            self.mixtures[i] = Mixture(tying.weights, place * self.top_n)
        self.listed_count, self.is_listed, self.lists_ci = count, True, with_ci
        return 0

    cdef int score(self, Sweep sweep, int frame, double* emissions) except -1 nogil:
        # SphinxTrain scores a CI codebook only along with the first state that needs it, and not
        # in the first frame of the backward sweep. Others get what was last remembered.
        cdef bint with_ci = self.remembers and (sweep == BEST_PATH or (sweep == BACKWARD and frame > 0))
        cdef bint seeded = frame > 0 and (
            sweep == FORWARD or (sweep == BACKWARD and frame < self.frames - 1)
        )
        cdef Py_ssize_t i, stream, top_n = self.top_n
        cdef double* scale = &self.log_scales[frame * self.streams]
        cdef double* values
        cdef double* totals
        cdef double peak
        if not self.is_listed or with_ci != self.lists_ci:
            self.list_codebooks(with_ci)
        self.blocks.find(
            &self.listed[0], self.listed_count, &self.codebooks.ids[0], frame, sweep != FORWARD,
            &self.entries[0],
        )

        for stream in range(self.streams):
            if self.blocks.layout == CANDIDATES:
                peak = self.search_from_seeds(stream, frame, seeded)
            elif self.blocks.layout == BEST_DENSITIES:
                peak = self.gather_best(stream)
            else:
                peak = self.model.loops.gather(
                    &self.blocks.store[stream * self.blocks.stream_cells], &self.entries[0],
                    self.listed_count, top_n, &self.logs[0],
                )

            if sweep == FORWARD:
                scale[stream] = peak - HEADROOM
            elif scale[stream] <= LOWEST_SCALE:
                scale[stream] = LOWEST_SCALE + HEADROOM
            values = &self.values[stream * self.stream_room]
            self.model.loops.exponentiate(
                &self.logs[0], self.listed_count * top_n, scale[stream], values
            )
            for i in range(self.listed_count if self.remembers and sweep != FORWARD else 0):
                memcpy(
                    self.remembered_of(self.listed[i], stream), values + i * top_n,
                    top_n * sizeof(double),
                )

            totals = &self.stream_totals[0] if stream else emissions
            if self.chosen_stride:
                weigh_chosen(self, stream, totals)
            else:
                self.model.loops.weigh(
                    &self.mixtures[0], self.selected_count, top_n,
                    &self.model.weights[stream * top_n], values, totals,
                )
            for i in range(self.selected_count if stream else 0):
                emissions[i] *= totals[i]
        return 0

    cdef double gather_best(self, Py_ssize_t stream) except? -1 nogil:
        cdef Py_ssize_t place, rank, start = stream * self.blocks.stream_cells
        cdef const double* scores
        cdef int* chosen
        cdef double peak = -INFINITY
        for place in range(self.listed_count):
            scores = &self.blocks.store[self.entries[place] + start]
            chosen = self.chosen_of(self.listed[place], stream)
            for rank in range(self.top_n):
                self.logs[place * self.top_n + rank] = scores[2 * rank * BLOCK]
                chosen[rank] = <int>scores[(2 * rank + 1) * BLOCK]
            peak = max(peak, scores[0])
        return peak

    cdef double search_from_seeds(self, Py_ssize_t stream, int frame, bint seeded) except? -1 nogil:
        """Find the top N of an utterance's only codebook, and return the best score.

        SphinxTrain starts from the neighbouring frame's top N, whose scores it rounds the other way.
        """
        if self.listed_count == 0:
            return -INFINITY
        cdef Densities densities = self.model.stream_of(self.codebooks.ids[0], stream)
        cdef const double* scores = &self.blocks.store[
            self.entries[0] + stream * self.blocks.stream_cells
        ]
        cdef const float* features = &self.blocks.features[
            frame * self.model.dimensions + self.model.stream_starts[stream]
        ]
        cdef double* best = &self.logs[0]
        cdef int* chosen = self.chosen_of(0, stream)
        cdef Py_ssize_t i, rank, gaussian, cell, last = self.top_n - 1
        cdef double distance, total, unscale = 1 / EXPONENT_GAP if densities.is_scaled else 1
        for rank in range(self.top_n):
            if seeded:
                gaussian, total = chosen[rank], 0
                cell = gaussian * densities.length
                for i in range(densities.length):
                    distance = features[i] - densities.means[cell + i]
                    total += distance * distance * (densities.precisions[cell + i] * unscale)
                insert(best, chosen, rank, densities.log_norms[gaussian] - total, gaussian)
            else:
                best[rank], chosen[rank] = -INFINITY, 0

        cdef const double* listed = scores + densities.count * BLOCK - self.entries[0] % BLOCK
        while listed[0] >= 0:
            gaussian = <Py_ssize_t>listed[0]
            listed += 1
            if scores[gaussian * BLOCK] > best[last]:
                rank = 0
                while seeded and rank <= last and chosen[rank] != gaussian:
                    rank += 1
                if not seeded or rank > last:
                    insert(best, chosen, last, scores[gaussian * BLOCK], gaussian)
        return best[0]


cdef inline void insert(
    double* best, int* chosen, Py_ssize_t last, double score, int gaussian
) noexcept nogil:
    """Put a score in its place among ranks 0 to `last`, whose own is lost."""
    while last > 0 and score > best[last - 1]:
        best[last], chosen[last] = best[last - 1], chosen[last - 1]
        last -= 1
    best[last], chosen[last] = score, gaussian


cdef inline int weigh_chosen(MixtureScorer self, Py_ssize_t stream, double* totals) except -1 nogil:
    cdef const float* weights = &self.model.weights[stream * self.model.densities]
    cdef const double* values = &self.values[stream * self.stream_room]
    cdef Py_ssize_t i
    for i in range(self.selected_count):
        totals[i] = mix(
            weights + self.mixtures[i].weights,
            self.chosen_of(self.tyings[self.selected[i]].codebook, stream),
            values + self.mixtures[i].values, self.top_n,
        )
    return 0
