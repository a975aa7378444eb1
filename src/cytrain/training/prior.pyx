"""One pseudo-count of a senone's old parameters, added to its counts."""


def add_pseudo_count(int senone, weights, gaussians, old):
    """`weights` and `gaussians` are counts, or None. `old` has parameters of their shapes.

    The senone's Gaussians must be the codebook of its own number.
    """
    cdef const float[::1] old_weights = old.weights.values
    cdef float[::1] weight_counts = None, occupancy = None
    cdef Py_ssize_t streams = old.weights.shape[1], densities = old.weights.shape[2]
    cdef Py_ssize_t stream, first, gaussian
    cdef double total, mass
    cdef Moments moments = None
    if weights:
        weight_counts = weights.values
    if gaussians:
        occupancy, moments = gaussians.occupancy, Moments(gaussians, old, senone)
    for stream in range(streams):
        first = (senone * streams + stream) * densities
        total = sum(old.weights.values[first:first + densities])
        for gaussian in range(first, first + densities):
            mass = old_weights[gaussian] / total if total else 1.0 / densities
            if weight_counts is not None:
                weight_counts[gaussian] += mass
            if moments is not None:
                occupancy[gaussian] += mass
                moments.add_next(mass, gaussians.shape.stream_lengths[stream])


cdef class Moments:
    """Steps through the Gaussians of one codebook."""

    cdef float[::1] sums, squares
    cdef const float[::1] means, variances
    cdef Py_ssize_t mean_cell, cell
    cdef bint full, centred

    def __init__(self, counts, old, codebook):
        self.sums, self.squares = counts.sums, counts.squares
        self.means, self.variances = old.means.values, old.variances.values
        self.full, self.centred = counts.full, counts.centred
        self.mean_cell = codebook * counts.shape.size() // counts.shape.codebooks
        self.cell = codebook * counts.shape.size(counts.full) // counts.shape.codebooks

    cdef int add_next(self, double mass, Py_ssize_t length) except -1:
        cdef const float* mean = &self.means[self.mean_cell]
        cdef Py_ssize_t i, j
        cdef double moment
        for i in range(length):
            if self.sums is not None:
                self.sums[self.mean_cell + i] += mass * mean[i]
            for j in range(0 if self.full else i, length if self.full else i + 1):
                if self.squares is not None:
                    moment = self.variances[self.cell]
                    if not self.centred:
                        moment += <double>mean[i] * mean[j]
                    self.squares[self.cell] += mass * moment
                self.cell += 1
        self.mean_cell += length
        return 0
