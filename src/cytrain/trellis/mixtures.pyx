"""Emission scores from Gaussian mixtures, whatever their tying."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from cytrain.buffers cimport allocate, doubles, ints
from cytrain.features.extractor cimport FeatureExtractor
from cytrain.graph.states cimport SILENT, State
from cytrain.trellis.blocks cimport BEST_DENSITIES, CANDIDATES, EVERY_DENSITY, Layout
from cytrain.trellis.roles cimport BACKWARD, BEST_PATH, FORWARD, Sweep
from cytrain.trellis.score_loops cimport BLOCK, Densities

# A frame's best density is scaled to e to this power.
cdef double HEADROOM = 10
# On the way back SphinxTrain raises a lower scale, which nearly always loses the utterance.
cdef double LOWEST_SCALE = -708.407751281802


cdef inline void insert(
    double* best, int* chosen, Py_ssize_t last, double score, int gaussian
) noexcept nogil:
    """Put a score in its place among ranks 0 to `last`, whose own is lost."""
    while last > 0 and score > best[last - 1]:
        best[last], chosen[last] = best[last - 1], chosen[last - 1]
        last -= 1
    best[last], chosen[last] = score, gaussian


@cython.final
cdef class MixtureScorer(Scorer):
    """One thread's scorer. `bind` turns it to the utterance that its graph now holds."""

    def __init__(self, MixtureModel model, FeatureExtractor extractor, StateGraph graph):
        self.model, self.graph = model, graph
        self.blocks = BlockCache(model, extractor)
        self.senones, self.codebooks = Slots(), Slots()
        self.top_n, self.streams = model.top_n, model.streams
        self.scales_per_frame = self.streams
        self.tyings = allocate(0, sizeof(Tying), "iiii")
        self.log_scales, self.peaks, self.listed = doubles(0), doubles(self.streams), ints(0)
        self.chosen_stride = self.top_n if self.top_n < model.densities else 0

    def bind(self, const float[::1] cepstra):
        """Take the utterance's normalised cepstra."""
        cdef int i, count = self.graph.state_count
        cdef State state
        if count > self.tyings.shape[0]:
            self.tyings = allocate(2 * count, sizeof(Tying), "iiii")
        self.senones.reset(count)
        self.codebooks.reset(count)
        for i in range(count):
            state = self.graph.states[i]
            if state.senone != SILENT:
                self.tyings[i].senone = self.senones.assign(state.senone)
                self.tyings[i].ci_senone = self.senones.assign(state.ci_senone)
                self.tyings[i].codebook = self.codebooks.assign(self.model.codebook_of[state.senone])
                self.tyings[i].ci_codebook = self.codebooks.assign(
                    self.model.codebook_of[state.ci_senone]
                )

        cdef Py_ssize_t slots = self.codebooks.count, cells = self.streams * self.top_n
        cdef Layout layout = EVERY_DENSITY
        if self.chosen_stride:
            layout = CANDIDATES if slots == 1 else BEST_DENSITIES
        self.blocks.reset(cepstra, slots, layout)
        self.frames = self.blocks.frames
        if self.frames * self.streams > self.log_scales.shape[0]:
            self.log_scales = doubles(2 * self.frames * self.streams)
        if slots >= self.listed.shape[0]:
            self.listed, self.places = ints(2 * slots), ints(2 * slots)
            self.stream_room = (2 * slots * self.top_n + BLOCK) & -BLOCK
            self.logs = doubles(self.streams * self.stream_room)
            self.values = doubles(self.streams * self.stream_room)
            self.chosen, self.remembered = ints(2 * slots * cells), doubles(2 * slots * cells)
            for i in range(self.top_n):
                self.chosen[i] = i
        memset(&self.remembered[0], 0, slots * cells * sizeof(double))

    cdef int prepare(self) except -1 nogil:
        return self.blocks.compute_features()

    cdef int score(
        self, Sweep sweep, int frame, const int* states, int count, double* emissions
    ) except -1 nogil:
        # SphinxTrain scores a CI codebook only along with the first state that needs it, and not
        # in the first frame of the backward sweep. Others get what was last remembered.
        cdef bint with_ci = sweep == BEST_PATH or (sweep == BACKWARD and frame > 0)
        cdef bint seeded = frame > 0 and (
            sweep == FORWARD or (sweep == BACKWARD and frame < self.frames - 1)
        )
        cdef Py_ssize_t i, stream, slot, start
        cdef double* scale = &self.log_scales[frame * self.streams]
        cdef double emission
        self.listed_count = 0
        for stream in range(self.streams):
            self.peaks[stream] = -INFINITY
        for i in range(count):
            if self.add_codebook(self.tyings[states[i]].codebook, frame, seeded) and with_ci:
                self.add_codebook(self.tyings[states[i]].ci_codebook, frame, seeded)

        for stream in range(self.streams):
            if sweep == FORWARD:
                scale[stream] = self.peaks[stream] - HEADROOM
            elif scale[stream] <= LOWEST_SCALE:
                scale[stream] = LOWEST_SCALE + HEADROOM
            start = stream * self.stream_room
            self.model.loops.exponentiate(
                &self.logs[start], self.listed_count * self.top_n, scale[stream], &self.values[start]
            )
            if sweep != FORWARD:
                for i in range(self.listed_count):
                    memcpy(
                        self.remembered_of(self.listed[i], stream),
                        &self.values[start + i * self.top_n],
                        self.top_n * sizeof(double),
                    )

        for i in range(count):
            slot = self.tyings[states[i]].codebook
            emission = 1
            for stream in range(self.streams):
                emission *= self.mix(
                    self.weights_of(self.graph.states[states[i]].senone, stream),
                    self.chosen_of(slot, stream),
                    &self.values[stream * self.stream_room + self.places[slot] * self.top_n],
                )
            emissions[i] = emission
        return 0

    cdef inline int add_codebook(self, int slot, int frame, bint seeded) except -1 nogil:
        """List a codebook and its top log densities. Return 0 if it was listed already."""
        cdef Py_ssize_t stream, rank, place = self.places[slot]
        if place < self.listed_count and self.listed[place] == slot:
            return 0
        place = self.places[slot] = self.listed_count
        self.listed[place] = slot
        self.listed_count += 1

        cdef const double* scores = self.blocks.find(slot, self.codebooks.ids[slot], frame // BLOCK)
        cdef double* logs = &self.logs[place * self.top_n]
        cdef int* chosen
        cdef double peak
        scores += frame % BLOCK
        for stream in range(self.streams):
            if self.blocks.layout == EVERY_DENSITY:
                for rank in range(self.top_n):
                    logs[rank] = scores[rank * BLOCK]
                peak = scores[self.top_n * BLOCK]
            elif self.blocks.layout == BEST_DENSITIES:
                chosen = self.chosen_of(slot, stream)
                for rank in range(self.top_n):
                    logs[rank] = scores[2 * rank * BLOCK]
                    chosen[rank] = <int>scores[(2 * rank + 1) * BLOCK]
                peak = logs[0]
            else:
                peak = self.search_from_seeds(scores, stream, frame, seeded, logs)
            self.peaks[stream] = max(self.peaks[stream], peak)
            scores += self.blocks.stream_cells
            logs += self.stream_room
        return 1

    cdef double search_from_seeds(
        self, const double* scores, Py_ssize_t stream, int frame, bint seeded, double* best
    ) noexcept nogil:
        """Find the top N of an utterance's only codebook, and return the best score.

        SphinxTrain starts from the neighbouring frame's top N, whose scores it rounds the other way.
        """
        cdef Densities densities = self.model.stream_of(self.codebooks.ids[0], stream)
        cdef const float* features = &self.blocks.features[
            frame * self.model.dimensions + self.model.stream_starts[stream]
        ]
        cdef int* chosen = self.chosen_of(0, stream)
        cdef Py_ssize_t i, rank, gaussian, last = self.top_n - 1
        cdef double distance, total
        for rank in range(self.top_n):
            if seeded:
                gaussian, total = chosen[rank], 0
                for i in range(densities.length):
                    distance = features[i] - densities.means[gaussian * densities.length + i]
                    total += distance * distance * densities.precisions[gaussian * densities.length + i]
                insert(best, chosen, rank, densities.log_norms[gaussian] - total, gaussian)
            else:
                best[rank], chosen[rank] = -INFINITY, 0

        for gaussian in range(densities.count):
            if scores[gaussian * BLOCK] > best[last]:
                rank = 0
                while seeded and rank <= last and chosen[rank] != gaussian:
                    rank += 1
                if not seeded or rank > last:
                    insert(best, chosen, last, scores[gaussian * BLOCK], gaussian)
        return best[0]
