"""Reads each senone of a StateModel as counts, or as one diagonal Gaussian per stream."""

from cytrain.buffers cimport ints


cdef class Mixtures:
    def __init__(self, model, float variance_floor):
        _, self.streams, self.densities = model.weights.shape
        self.weights = model.weights.values
        self.continuous = model.means is not None
        self.floor = variance_floor
        self.lengths = (self.densities,) * self.streams
        if not self.continuous:
            return
        self.lengths = model.means.shape.stream_lengths
        self.means, self.variances = model.means.values, model.variances.values
        self.full = model.variances.full
        self.dimensions = ints(self.streams)
        self.mean_starts, self.variance_starts = ints(self.streams + 1), ints(self.streams + 1)
        cdef int stream, length
        for stream, length in enumerate(self.lengths):
            self.dimensions[stream] = length
            self.mean_starts[stream + 1] = self.mean_starts[stream] + length
            self.variance_starts[stream + 1] = (
                self.variance_starts[stream] + (length * length if self.full else length)
            )

    cdef const float* counts(self, Py_ssize_t senone, int stream) noexcept nogil:
        return &self.weights[(senone * self.streams + stream) * self.densities]

    cdef float merge(self, Py_ssize_t senone, int stream, float* mean, float* variance) noexcept nogil:
        """Fit one Gaussian to a mixture, and return its count. An unseen one gets zeros."""
        cdef Py_ssize_t density, k, length = self.dimensions[stream]
        cdef Py_ssize_t size = length * length if self.full else length
        cdef Py_ssize_t step = length + 1 if self.full else 1
        cdef const float* counts = self.counts(senone, stream)
        cdef const float* means = &self.means[
            (senone * self.mean_starts[self.streams] + self.mean_starts[stream]) * self.densities
        ]
        cdef const float* variances = &self.variances[
            (senone * self.variance_starts[self.streams] + self.variance_starts[stream])
            * self.densities
        ]
        cdef double total = 0
        for k in range(length):
            mean[k] = variance[k] = 0
        for density in range(self.densities):
            total += counts[density]
            for k in range(length):
                mean[k] += counts[density] * means[k]
                variance[k] += counts[density] * (means[k] * means[k] + variances[k * step])
            means += length
            variances += size
        if total != 0:
            for k in range(length):
                mean[k] = mean[k] / total
                variance[k] = variance[k] / total - mean[k] * mean[k]
            raise_to(self.floor, variance, length)
        return total

    def least_count(self, Py_ssize_t senone):
        """Return a senone's count in the stream where it is smallest."""
        cdef float total, least = 0
        cdef int stream, density
        for stream in range(self.streams):
            total = 0
            for density in range(self.densities):
                total += self.counts(senone, stream)[density]
            least = min(least, total) if stream else total
        return least
