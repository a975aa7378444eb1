"""One utterance's own sums.

SphinxTrain sums each utterance apart in single precision, and then adds it to the totals. Doing the
same, and adding in list order, is why threads change no byte.
"""

cimport cython
from libc.math cimport isfinite
from libc.string cimport memcpy

from cytrain.buffers cimport floats, ints
from cytrain.graph.states cimport NO_CELL
from cytrain.simd cimport VECTOR_LANES, WideFloats
from cytrain.training.counting cimport UtteranceSums
from cytrain.training.moment_loops cimport (
    CENTRED_PRODUCTS,
    CENTRED_SQUARES,
    NO_SQUARES,
    RAW_PRODUCTS,
    RAW_SQUARES,
    Squares,
    add_moments,
    add_shares,
    drain,
    drain_padded,
    padded,
    rows_of_squares,
)
from cytrain.trellis.gaussians cimport MixtureModel
from cytrain.trellis.mixtures cimport MixtureScorer, Tying, mix
from cytrain.trellis.roles cimport Way
from cytrain.trellis.score_loops cimport OVERREAD

cdef extern from *:
    const float SMALLEST_COUNT "1.2e-38f"

cdef enum:
    USUAL_LENGTH = 39


cdef float* address(values) except? NULL:
    if values is None:
        return NULL
    cdef float[::1] view = values
    return &view[0]


cdef inline float* offset(float* totals, Py_ssize_t cell, bint keep) noexcept nogil:
    return totals + cell if keep and totals != NULL else NULL


@cython.final
cdef class Sums(UtteranceSums):
    """Collects for `totals`, a Statistics of the model's shape. Reusable once it is settled."""

    cdef MixtureModel model
    cdef MixtureScorer scorer
    cdef object totals
    cdef float* total_weights
    cdef float* total_transitions
    cdef float* total_occupancy
    cdef float* total_sums
    cdef float* total_squares
    cdef Squares squares_kind
    cdef bint shares_codebooks, is_usual
    cdef Py_ssize_t streams, densities, top_n, square_cells

    # Which senone, codebook or transition each local sum is for.
    cdef int[::1] senones, codebooks, cells
    cdef Py_ssize_t senone_count, codebook_count, link_count
    cdef float[::1] weights, occupancy
    # codebook slot x stream x density x (padded sums, padded squares)
    cdef float[::1] moments
    cdef int[::1] moment_starts

    cdef float[::1] frame_counts  # For the frame in hand: codebook slot x stream x rank.
    cdef int[::1] stale, is_stale  # Slots that it counts for although they were not scored.
    cdef Py_ssize_t stale_count
    cdef bint keeps_posteriors

    def __init__(self, MixtureScorer scorer, totals, bint keeps_posteriors):
        cdef MixtureModel model = scorer.model
        self.scorer, self.model, self.totals = scorer, model, totals
        self.keeps_posteriors = keeps_posteriors
        self.streams, self.densities, self.top_n = model.streams, model.densities, model.top_n
        self.shares_codebooks = model.shape.codebooks < model.codebook_of.shape[0]
        self.total_weights = address(totals.weights and totals.weights.values)
        self.total_transitions = address(totals.transitions and totals.transitions.values)
        gaussians = totals.gaussians
        if gaussians:
            self.total_occupancy = address(gaussians.occupancy)
            self.total_sums, self.total_squares = address(gaussians.sums), address(gaussians.squares)
        if self.total_squares != NULL and gaussians.full:
            self.squares_kind = CENTRED_PRODUCTS if gaussians.centred else RAW_PRODUCTS
        elif self.total_squares != NULL:
            self.squares_kind = CENTRED_SQUARES if gaussians.centred else RAW_SQUARES
        cdef Py_ssize_t stream
        self.moment_starts = ints(self.streams + 1)
        for stream, length in enumerate(model.shape.stream_lengths):
            rows = rows_of_squares(self.squares_kind, length)
            self.moment_starts[stream + 1] = self.moment_starts[stream] + padded(length) * (1 + rows)
            self.square_cells += rows * length
        self.is_usual = (
            model.shape.stream_lengths == (USUAL_LENGTH,) and self.top_n == self.densities
            and self.squares_kind in (RAW_SQUARES, CENTRED_SQUARES)
        )
        self.senones, self.codebooks, self.cells = ints(0), ints(0), ints(0)

    cdef int begin(self) except -1 nogil:
        cdef Py_ssize_t i, room, gaussians = self.streams * self.densities
        if self.keeps_posteriors:
            with gil:
                self.posteriors = []
        self.senone_count, self.codebook_count = self.scorer.senones.count, self.scorer.codebooks.count
        self.link_count = self.scorer.graph.link_count
        if self.senone_count >= self.senones.shape[0]:
            with gil:
                room = 2 * self.senone_count
                self.senones, self.weights = ints(room), floats(room * gaussians)
        if self.codebook_count >= self.codebooks.shape[0]:
            with gil:
                room = 2 * self.codebook_count
                self.codebooks, self.stale, self.is_stale = ints(room), ints(room), ints(room)
                self.occupancy, self.frame_counts = floats(room * gaussians), floats(room * gaussians)
                self.moments = floats(room * self.densities * self.moment_starts[self.streams])
        if self.link_count >= self.cells.shape[0]:
            with gil:
                self.cells, self.link_counts = ints(2 * self.link_count), floats(2 * self.link_count)
        memcpy(&self.senones[0], &self.scorer.senones.ids[0], self.senone_count * sizeof(int))
        memcpy(&self.codebooks[0], &self.scorer.codebooks.ids[0], self.codebook_count * sizeof(int))
        for i in range(self.link_count):
            self.cells[i] = self.scorer.graph.outgoing[i].reference
        return 0

    cdef bint is_finite(self) noexcept nogil:
        cdef Py_ssize_t i
        cdef bint finite = True
        for i in range(self.codebook_count * self.streams * self.densities):
            finite &= isfinite(self.occupancy[i])
        return finite

    cdef int collect(
        self, int frame, const Way* ways, int count, const double* emissions
    ) except -1 nogil:
        cdef Py_ssize_t stream, size = self.densities if self.streams == 1 else 0
        size *= self.top_n == self.densities
        for stream in range(self.streams):
            # The usual sizes are spelt out so that their loops are unrolled.
            if size == 1:
                self.share_out(ways, count, emissions, 0, 1, 1, 1)
            elif size == 2:
                self.share_out(ways, count, emissions, 0, 1, 2, 2)
            elif size == 4:
                self.share_out(ways, count, emissions, 0, 1, 4, 4)
            elif size == 8:
                self.share_out(ways, count, emissions, 0, 1, 8, 8)
            else:
                self.share_out(ways, count, emissions, stream, self.streams, self.densities, self.top_n)
        if self.keeps_posteriors:
            with gil:
                self.record_posteriors(frame)
        for stream in range(self.streams):
            self.add_frame(frame, stream, &self.scorer.listed[0], self.scorer.listed_count)
            if self.stale_count:
                self.add_frame(frame, stream, &self.stale[0], self.stale_count)
        while self.stale_count:
            self.stale_count -= 1
            self.is_stale[self.stale[self.stale_count]] = False
        return 0

    cdef inline int share_out(
        self, const Way* ways, Py_ssize_t count, const double* emissions, Py_ssize_t stream,
        Py_ssize_t streams, Py_ssize_t densities, Py_ssize_t top_n,
    ) except -1 nogil:
        """Count each way for its state's senone and codebook, and for those of the CI phone."""
        cdef const float* all_weights = &self.model.weights[stream * densities]
        cdef const double* all_values = &self.scorer.values[stream * self.scorer.stream_room]
        cdef const Way* way
        cdef const Tying* tying
        cdef const float* weights
        cdef const double* values
        cdef const int* chosen = NULL
        cdef float* ci_counts
        cdef double other_streams = 1, total
        cdef bint copies_shares
        cdef Py_ssize_t i
        for i in range(count):
            way = ways + i
            tying = &self.scorer.tyings[self.scorer.selected[way.scored]]
            weights = all_weights + tying.weights
            values = all_values + self.scorer.mixtures[way.scored].values
            if top_n < densities:
                chosen = self.scorer.chosen_of(tying.codebook, stream)
            if streams > 1:
                other_streams = emissions[way.scored] / mix(weights, chosen, values, top_n)
            ci_counts = NULL
            if tying.weights != tying.ci_weights:
                ci_counts = &self.weights[(tying.ci_senone * streams + stream) * densities]
            # Where senones share codebooks, the CI senone copies the state's own shares.
            copies_shares = tying.codebook == tying.ci_codebook or self.shares_codebooks
            add_shares(
                weights, chosen, values, top_n, other_streams, way.weight,
                &self.frame_counts[(tying.codebook * streams + stream) * top_n],
                &self.weights[(tying.senone * streams + stream) * densities],
                ci_counts if copies_shares else NULL,
            )
            if tying.codebook == tying.ci_codebook:
                continue
            weights = all_weights + tying.ci_weights
            values = self.scorer.remembered_of(tying.ci_codebook, stream)
            if top_n < densities:
                chosen = self.scorer.chosen_of(tying.ci_codebook, stream)
            total = mix(weights, chosen, values, top_n)
            if total != 0:
                self.note_if_stale(tying.ci_codebook)
                add_shares(
                    weights, chosen, values, top_n, 1 / total, way.posterior,
                    &self.frame_counts[(tying.ci_codebook * streams + stream) * top_n],
                    NULL if copies_shares else ci_counts, NULL,
                )
        return 0

    cdef inline int note_if_stale(self, int slot) except -1 nogil:
        cdef Py_ssize_t place = self.scorer.places[slot]
        if place >= self.scorer.listed_count or self.scorer.listed[place] != slot:
            if not self.is_stale[slot]:
                self.is_stale[slot], self.stale[self.stale_count] = True, slot
                self.stale_count += 1
        return 0

    cdef int add_frame(
        self, int frame, Py_ssize_t stream, const int* slots, Py_ssize_t count
    ) except -1 nogil:
        """Move the frame's counts for some codebooks into their moments."""
        cdef Py_ssize_t length = self.model.length_of(stream)
        # The usual features are spelt out so that their loops are unrolled.
        if self.is_usual and self.squares_kind == CENTRED_SQUARES:
            return self.add_counts(frame, 0, 1, slots, count, USUAL_LENGTH, CENTRED_SQUARES, False)
        if self.is_usual:
            return self.add_counts(frame, 0, 1, slots, count, USUAL_LENGTH, RAW_SQUARES, False)
        return self.add_counts(
            frame, stream, self.streams, slots, count, length, self.squares_kind,
            self.top_n < self.densities,
        )

    cdef inline int add_counts(
        self, int frame, Py_ssize_t stream, Py_ssize_t streams, const int* slots, Py_ssize_t count,
        Py_ssize_t length, Squares kind, bint chooses,
    ) except -1 nogil:
        cdef Py_ssize_t start = self.model.stream_starts[stream], dimensions = self.model.dimensions
        cdef Py_ssize_t size = padded(length) * (1 + rows_of_squares(kind, length))
        cdef Py_ssize_t densities = self.densities, top_n = self.top_n, i, slot, row, rank, gaussian
        cdef const float* features = &self.scorer.blocks.features[frame * dimensions + start]
        cdef bint has_moments = kind != NO_SQUARES or self.total_sums != NULL
        cdef const int* chosen = NULL
        cdef const float* means
        cdef float* moments
        cdef float* counts
        cdef float* occupancy
        cdef float weight
        cdef float[USUAL_LENGTH + OVERREAD] copy
        if length == USUAL_LENGTH:  # No sum can overlap a copy, so that can stay in registers.
            for i in range(padded(USUAL_LENGTH) // (2 * VECTOR_LANES)):
                (<WideFloats*>copy)[i] = (<const WideFloats*>features)[i]
            features = copy
        for i in range(count):
            slot = slots[i]
            row = slot * streams + stream
            counts, occupancy = &self.frame_counts[row * top_n], &self.occupancy[row * densities]
            means = &self.model.means[(self.codebooks[slot] * dimensions + start) * densities]
            moments = &self.moments[
                (slot * self.moment_starts[streams] + self.moment_starts[stream]) * densities
            ]
            if chooses:
                chosen = &self.scorer.chosen[row * top_n]
            for rank in range(top_n):
                weight, counts[rank] = counts[rank], 0
                if weight <= SMALLEST_COUNT:  # NaN goes on, for `is_finite` to find.
                    continue
                gaussian = chosen[rank] if chooses else rank
                occupancy[gaussian] += weight
                if has_moments:
                    add_moments(
                        weight, features, means + gaussian * length, length, padded(length), kind,
                        moments + gaussian * size,
                    )
        return 0

    cdef int record_posteriors(self, int frame) except -1:
        cdef Py_ssize_t slot, stream, rank
        cdef float weight
        rows = []
        for slot in range(self.codebook_count):
            for stream in range(self.streams):
                for rank in range(self.top_n):
                    weight = self.frame_counts[(slot * self.streams + stream) * self.top_n + rank]
                    if weight > SMALLEST_COUNT:
                        density = self.scorer.chosen_of(slot, stream)[rank]
                        rows.append((self.codebooks[slot], stream, density, weight))
        self.posteriors.append((frame, rows))
        return 0

    cdef int settle(self, bint keep) except -1 nogil:
        cdef Py_ssize_t i, gaussians = self.streams * self.densities
        for i in range(self.senone_count):
            drain(
                &self.weights[i * gaussians], gaussians,
                offset(self.total_weights, self.senones[i] * gaussians, keep),
            )
        for i in range(self.codebook_count):
            if self.is_usual:
                self.settle_moments(i, keep, USUAL_LENGTH, 1)
            elif self.total_occupancy != NULL:
                self.settle_moments(i, keep, 0, 0)
            drain(
                &self.occupancy[i * gaussians], gaussians,
                offset(self.total_occupancy, self.codebooks[i] * gaussians, keep),
            )
        for i in range(self.link_count if keep and self.total_transitions != NULL else 0):
            if self.cells[i] != NO_CELL:
                self.total_transitions[self.cells[i]] += self.link_counts[i]
        return 0

    cdef inline int settle_moments(
        self, Py_ssize_t slot, bint keep, Py_ssize_t known_length, Py_ssize_t known_rows
    ) except -1 nogil:
        """The last two are zero, or constants that let the loops be unrolled."""
        cdef Py_ssize_t stream, density, row, rows, length, densities = self.densities
        cdef float* local = &self.moments[slot * densities * self.moment_starts[self.streams]]
        cdef const float* occupancy = &self.occupancy[slot * self.streams * densities]
        cdef Py_ssize_t sum_cell = self.codebooks[slot] * densities * self.model.dimensions
        cdef Py_ssize_t square_cell = self.codebooks[slot] * densities * self.square_cells
        cdef float* sums = offset(self.total_sums, 0, keep)
        cdef float* squares = offset(self.total_squares, 0, keep)
        for stream in range(self.streams):
            length = known_length or self.model.length_of(stream)
            rows = known_rows or rows_of_squares(self.squares_kind, length)
            for density in range(densities):
                if occupancy[stream * densities + density] != 0:
                    drain_padded(local, length, offset(sums, sum_cell, True))
                    for row in range(rows):
                        drain_padded(
                            local + (1 + row) * padded(length), length,
                            offset(squares, square_cell + row * length, True),
                        )
                local += (1 + rows) * padded(length)
                sum_cell += length
                square_cell += rows * length
        return 0
