"""A model's mixtures made ready for scoring: floored, normalised and inverted."""

from itertools import accumulate

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport M_PI, log
from libc.string cimport memcpy

from cytrain.buffers cimport doubles, floats, ints
from cytrain.model.cholesky cimport factorise, invert
from cytrain.trellis.score_loops cimport OVERREAD

from cytrain.cpu import import_kernels
from cytrain.errors import InputError
from cytrain.model.parameters import probabilities


cdef inline float log_two_pi(Py_ssize_t length) noexcept:
    return length * log(2 * M_PI)


cdef class MixtureModel:
    """Read-only once made, so threads can share one."""

    def __init__(
        self, model, int top_n, float weight_floor, float variance_floor, bint diagonal_only=False
    ):
        """`diagonal_only` scores a model of full covariances by their diagonals."""
        self.shape = shape = model.means.shape
        self.streams, self.densities = len(shape.stream_lengths), shape.densities
        self.top_n = shape.densities if model.variances.full else min(top_n, shape.densities)
        self.full = model.variances.full and not diagonal_only
        self.weights = probabilities(model.weights, weight_floor, False)
        self.codebook_of = model.codebook_of
        kernels = import_kernels("cytrain.trellis.scores_simd")
        self.loops = <const ScoreLoops*>PyCapsule_GetPointer(kernels.LOOPS, NULL)

        cdef Py_ssize_t stream
        self.stream_starts, self.precision_starts = ints(self.streams + 1), ints(self.streams + 1)
        for stream, end in enumerate(accumulate(shape.stream_lengths), 1):
            length = shape.stream_lengths[stream - 1]
            self.stream_starts[stream] = self.dimensions = end
            self.precision_cells += length * length if self.full else length
            self.precision_starts[stream] = self.precision_cells

        cdef const float[::1] means = model.means.values
        self.means = floats(means.shape[0] + OVERREAD)
        memcpy(&self.means[0], &means[0], means.shape[0] * sizeof(float))
        self.log_norms = floats(shape.codebooks * self.streams * self.densities)
        self.precisions = doubles(shape.size(self.full))
        if self.full:
            self.prepare_full(model.variances.values, variance_floor)
        else:
            self.prepare_diagonal(model.variances.values, model.variances.full, variance_floor)

    cdef Densities stream_of(self, Py_ssize_t codebook, Py_ssize_t stream) noexcept nogil:
        cdef Py_ssize_t start = self.stream_starts[stream]
        return Densities(
            self.densities,
            self.length_of(stream),
            &self.means[(codebook * self.dimensions + start) * self.densities],
            &self.precisions[
                (codebook * self.precision_cells + self.precision_starts[stream]) * self.densities
            ],
            &self.log_norms[(codebook * self.streams + stream) * self.densities],
        )

    cdef int prepare_diagonal(self, const float[::1] variances, bint full, float floor) except -1:
        cdef Py_ssize_t gaussian, i, length, source = 0, cell = 0
        cdef float variance, log_determinant
        for gaussian, length in enumerate(self.shape.lengths()):
            log_determinant = 0
            for i in range(length):
                variance = max(variances[source + i * (length + 1 if full else 1)], floor)
                if not variance > 0:
                    raise InputError(f"a variance is {variance:g}; set -varfloor above zero")
                log_determinant = log_determinant + log(variance)
                self.precisions[cell + i] = <float>(1.0 / (variance + variance))
            self.log_norms[gaussian] = -0.5 * (log_determinant + log_two_pi(length))
            source += length * length if full else length
            cell += length
        return 0

    cdef int prepare_full(self, const float[::1] covariances, float floor) except -1:
        cdef Py_ssize_t gaussian, i, length, cell = 0, room = max(self.shape.stream_lengths) ** 2
        cdef float[::1] factor = floats(room), inverse = floats(room)
        cdef double determinant
        for gaussian, length in enumerate(self.shape.lengths()):
            memcpy(&factor[0], &covariances[cell], length * length * sizeof(float))
            determinant = factorise(&factor[0], length)
            if determinant <= 0:  # Too little data for a full matrix: keep its floored diagonal.
                for i in range(length * length):
                    factor[i] = 0 if i % (length + 1) else max(covariances[cell + i], floor)
                determinant = factorise(&factor[0], length)
            if determinant <= 0:
                raise InputError("a covariance is singular even when floored; raise -varfloor")
            invert(&factor[0], length, &inverse[0])
            for i in range(length * length):
                self.precisions[cell + i] = inverse[i]
            self.log_norms[gaussian] = -0.5 * (log(determinant) + log_two_pi(length))
            cell += length * length
        return 0
