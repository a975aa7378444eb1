"""One utterance's own sums.

SphinxTrain sums each utterance apart in single precision, and then adds it to the totals. Doing the
same, and adding in list order, is why threads change no byte.
"""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport isfinite
from libc.string cimport memcpy

from cytrain.buffers cimport floats, ints
from cytrain.graph.states cimport NO_CELL, State
from cytrain.training.moment_loops cimport (
    CENTRED_PRODUCTS,
    CENTRED_SQUARES,
    NO_SQUARES,
    RAW_PRODUCTS,
    RAW_SQUARES,
    MomentLoops,
    Squares,
    padded,
)
from cytrain.trellis.gaussians cimport MixtureModel
from cytrain.trellis.mixtures cimport MixtureScorer, Tying
from cytrain.trellis.roles cimport Collector
from cytrain.trellis.score_loops cimport Densities

from cytrain.cpu import import_kernels
from cytrain.formats.tables import zeros

cdef float SMALLEST_COUNT = 1.2e-38


cdef float* address(values) except? NULL:
    if values is None:
        return NULL
    cdef float[::1] view = values
    return &view[0]


@cython.final
cdef class Counter(Collector):
    """Collects for `totals`, a Statistics of the model's shape. Reusable once it has been settled."""

    cdef MixtureModel model
    cdef MixtureScorer scorer
    cdef const MomentLoops* loops
    cdef object totals
    cdef float* total_weights
    cdef float* total_transitions
    cdef float* total_occupancy
    cdef float* total_sums
    cdef float* total_squares
    cdef Squares squares_kind
    cdef bint shares_codebooks, full
    cdef Py_ssize_t streams, densities, top_n

    # Which senone, codebook or transition each local sum is for.
    cdef int[::1] senones, codebooks, cells
    cdef int senone_count, codebook_count, link_count
    cdef readonly object link_counts
    cdef float[::1] links, weights, occupancy
    # codebook slot x stream x density x (padded sums, padded squares)
    cdef float[::1] moments
    cdef int[::1] moment_starts
    cdef double mass

    # The frame in hand: codebook slot x stream x rank, and the slots that it has touched.
    cdef float[::1] frame_counts
    cdef int[::1] touched, is_touched
    cdef int touched_count
    cdef readonly list posteriors

    def __init__(self, MixtureModel model, totals):
        self.model, self.totals = model, totals
        self.streams, self.densities, self.top_n = model.streams, model.densities, model.top_n
        kernels = import_kernels("cytrain.training.moments_simd")
        self.loops = <const MomentLoops*>PyCapsule_GetPointer(kernels.LOOPS, NULL)
        self.shares_codebooks = model.shape.codebooks < model.codebook_of.shape[0]
        self.total_weights = address(totals.weights and totals.weights.values)
        self.total_transitions = address(totals.transitions and totals.transitions.values)
        gaussians = totals.gaussians
        if gaussians:
            self.total_occupancy = address(gaussians.occupancy)
            self.total_sums, self.total_squares = address(gaussians.sums), address(gaussians.squares)
        if self.total_squares != NULL:
            self.full = gaussians.full
            if self.full:
                self.squares_kind = CENTRED_PRODUCTS if gaussians.centred else RAW_PRODUCTS
            else:
                self.squares_kind = CENTRED_SQUARES if gaussians.centred else RAW_SQUARES
        cdef Py_ssize_t stream
        self.moment_starts = ints(self.streams + 1)
        for stream, length in enumerate(model.shape.stream_lengths):
            self.moment_starts[stream + 1] = self.moment_starts[stream] + self.moment_size(length)
        self.senones, self.codebooks, self.cells = ints(0), ints(0), ints(0)

    def begin(self, MixtureScorer scorer, bint keeps_posteriors=False):
        """Get ready for the utterance that `scorer` is bound to."""
        cdef Py_ssize_t i, room, gaussians = self.streams * self.densities
        self.scorer, self.mass = scorer, 0
        self.posteriors = [] if keeps_posteriors else None
        self.senone_count, self.codebook_count = scorer.senones.count, scorer.codebooks.count
        self.link_count = scorer.graph.link_count
        if self.senone_count >= self.senones.shape[0]:
            room = 2 * self.senone_count
            self.senones, self.weights = ints(room), floats(room * gaussians)
        if self.codebook_count >= self.codebooks.shape[0]:
            room = 2 * self.codebook_count
            self.codebooks, self.touched, self.is_touched = ints(room), ints(room), ints(room)
            self.occupancy, self.frame_counts = floats(room * gaussians), floats(room * gaussians)
            self.moments = floats(room * self.densities * self.moment_starts[self.streams])
        if self.link_count >= self.cells.shape[0]:
            self.cells = ints(2 * self.link_count)
            self.links = self.link_counts = zeros(2 * self.link_count + 1)
        memcpy(&self.senones[0], &scorer.senones.ids[0], self.senone_count * sizeof(int))
        memcpy(&self.codebooks[0], &scorer.codebooks.ids[0], self.codebook_count * sizeof(int))
        for i in range(self.link_count):
            self.cells[i] = scorer.graph.outgoing[i].reference

    @property
    def is_finite(self):
        return isfinite(<float>self.mass)

    cdef inline Py_ssize_t square_rows(self, Py_ssize_t length) noexcept nogil:
        return length if self.full else 0 if self.squares_kind == NO_SQUARES else 1

    cdef inline Py_ssize_t moment_size(self, Py_ssize_t length) noexcept nogil:
        return padded(length) * (1 + self.square_rows(length))

    cdef inline float* moments_of(
        self, Py_ssize_t slot, Py_ssize_t stream, Py_ssize_t density, Py_ssize_t length
    ) noexcept nogil:
        cdef Py_ssize_t start = slot * self.moment_starts[self.streams] + self.moment_starts[stream]
        return &self.moments[start * self.densities + density * self.moment_size(length)]

    cdef inline float* weight_counts(self, Py_ssize_t slot, Py_ssize_t stream) noexcept nogil:
        return &self.weights[(slot * self.streams + stream) * self.densities]

    cdef inline float* touch(self, int slot, Py_ssize_t stream) noexcept nogil:
        """Return a codebook's counts for this frame, by rank."""
        if not self.is_touched[slot]:
            self.is_touched[slot] = True
            self.touched[self.touched_count] = slot
            self.touched_count += 1
        return &self.frame_counts[(slot * self.streams + stream) * self.top_n]

    cdef inline void share_out(
        self, const float* weights, int slot, Py_ssize_t stream, double first_factor,
        double second_factor, float* own_counts, float* other_counts,
    ) noexcept nogil:
        """Divide a posterior among a codebook's Gaussians. Either row of counts may be NULL."""
        cdef const int* chosen = self.scorer.chosen_of(slot, stream)
        cdef const double* values = self.scorer.remembered_of(slot, stream)
        cdef float* by_rank = self.touch(slot, stream)
        cdef Py_ssize_t rank
        cdef double share, mass = 0
        for rank in range(self.top_n):
            share = weights[chosen[rank]] * values[rank] * first_factor * second_factor
            mass += share
            by_rank[rank] += share
            if own_counts != NULL:
                own_counts[chosen[rank]] += share
            if other_counts != NULL:
                other_counts[chosen[rank]] += share
        self.mass += mass

    cdef inline double mix(self, const float* weights, int slot, Py_ssize_t stream) noexcept nogil:
        return self.scorer.mix(
            weights, self.scorer.chosen_of(slot, stream), self.scorer.remembered_of(slot, stream)
        )

    cdef int add(self, int state, double weight, double emission, double posterior) except -1 nogil:
        """Count for the state's own senone and codebook, and for those of its CI phone."""
        cdef Tying slots = self.scorer.tyings[state]
        cdef State ids = self.scorer.graph.states[state]
        cdef bint has_ci_codebook = slots.codebook != slots.ci_codebook
        # Where senones share codebooks, the CI senone copies the state's own shares.
        cdef bint copies_shares = self.shares_codebooks or not has_ci_codebook
        cdef const float* weights
        cdef float* ci_counts
        cdef double other_streams = 1, total
        cdef Py_ssize_t stream
        for stream in range(self.streams):
            weights = self.scorer.weights_of(ids.senone, stream)
            ci_counts = NULL
            if ids.senone != ids.ci_senone:
                ci_counts = self.weight_counts(slots.ci_senone, stream)
            if self.streams > 1:
                other_streams = emission / self.mix(weights, slots.codebook, stream)
            self.share_out(
                weights, slots.codebook, stream, other_streams, weight,
                self.weight_counts(slots.senone, stream), ci_counts if copies_shares else NULL,
            )
            if has_ci_codebook:
                weights = self.scorer.weights_of(ids.ci_senone, stream)
                total = self.mix(weights, slots.ci_codebook, stream)
                if total != 0:
                    self.share_out(
                        weights, slots.ci_codebook, stream, 1 / total, posterior,
                        NULL if copies_shares else ci_counts, NULL,
                    )
        return 0

    cdef int end_frame(self, int frame) except -1 nogil:
        cdef Py_ssize_t i, slot, stream, rank
        cdef const int* chosen
        cdef const float* features
        cdef float* counts
        cdef float* sums
        cdef Densities densities
        if self.posteriors is not None and self.total_occupancy != NULL:
            with gil:
                self.record_posteriors(frame)
        for i in range(self.touched_count if self.total_occupancy != NULL else 0):
            slot = self.touched[i]
            for stream in range(self.streams):
                densities = self.model.stream_of(self.codebooks[slot], stream)
                features = &self.scorer.blocks.features[
                    frame * self.model.dimensions + self.model.stream_starts[stream]
                ]
                counts, chosen = self.touch(slot, stream), self.scorer.chosen_of(slot, stream)
                for rank in range(self.top_n):
                    if counts[rank] > SMALLEST_COUNT:
                        sums = self.moments_of(slot, stream, chosen[rank], densities.length)
                        self.loops.add_frame(
                            counts[rank], features, densities.means + chosen[rank] * densities.length,
                            densities.length, self.squares_kind, sums, sums + padded(densities.length),
                        )
                        self.occupancy[
                            (slot * self.streams + stream) * self.densities + chosen[rank]
                        ] += counts[rank]
        return self.forget_frame()

    cdef int forget_frame(self) except -1 nogil:
        cdef Py_ssize_t i, cell, cells = self.streams * self.top_n
        for i in range(self.touched_count):
            self.is_touched[self.touched[i]] = False
            for cell in range(self.touched[i] * cells, (self.touched[i] + 1) * cells):
                self.frame_counts[cell] = 0
        self.touched_count = 0
        return 0

    cdef int record_posteriors(self, int frame) except -1:
        cdef Py_ssize_t i, slot, stream, rank
        rows = []
        for slot in sorted([self.touched[i] for i in range(self.touched_count)]):
            for stream in range(self.streams):
                for rank in range(self.top_n):
                    count = self.touch(slot, stream)[rank]
                    if count > SMALLEST_COUNT:
                        density = self.scorer.chosen_of(slot, stream)[rank]
                        rows.append((self.codebooks[slot], stream, density, count))
        self.posteriors.append((frame, rows))
        return 0

    def settle(self, bint keep):
        """Add the sums to the totals, or else drop them. One thread at a time may keep."""
        cdef Py_ssize_t i, gaussians = self.streams * self.densities
        with nogil:
            self.forget_frame()
            for i in range(self.senone_count):
                self.loops.drain(
                    self.weight_counts(i, 0), 1, gaussians, gaussians,
                    offset(self.total_weights, self.senones[i] * gaussians, keep),
                )
            for i in range(self.codebook_count if self.total_occupancy != NULL else 0):
                self.settle_codebook(i, keep)
            for i in range(self.link_count if keep and self.total_transitions != NULL else 0):
                if self.cells[i] != NO_CELL:
                    self.total_transitions[self.cells[i]] += self.links[i]

    cdef int settle_codebook(self, Py_ssize_t slot, bint keep) except -1 nogil:
        cdef Py_ssize_t stream, density, length, rows, width, gaussians = self.streams * self.densities
        cdef Py_ssize_t codebook = self.codebooks[slot], square_cells = 0
        for stream in range(self.streams):
            length = self.model.stream_starts[stream + 1] - self.model.stream_starts[stream]
            square_cells += length * length if self.full else length
        cdef Py_ssize_t sum_cell = codebook * self.densities * self.model.dimensions
        cdef Py_ssize_t square_cell = codebook * self.densities * square_cells
        cdef float* sums
        for stream in range(self.streams):
            length = self.model.stream_starts[stream + 1] - self.model.stream_starts[stream]
            width, rows = padded(length), self.square_rows(length)
            for density in range(self.densities):
                if self.occupancy[slot * gaussians + stream * self.densities + density] != 0:
                    sums = self.moments_of(slot, stream, density, length)
                    self.loops.drain(sums, 1, length, width, offset(self.total_sums, sum_cell, keep))
                    self.loops.drain(
                        sums + width, rows, length, width,
                        offset(self.total_squares, square_cell, keep),
                    )
                sum_cell += length
                square_cell += rows * length
        self.loops.drain(
            &self.occupancy[slot * gaussians], 1, gaussians, gaussians,
            offset(self.total_occupancy, codebook * gaussians, keep),
        )
        return 0


cdef inline float* offset(float* totals, Py_ssize_t cell, bint keep) noexcept nogil:
    return totals + cell if keep and totals != NULL else NULL
