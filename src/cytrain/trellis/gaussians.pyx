"""A model's mixtures made ready for scoring: floored, normalised and inverted."""

from itertools import accumulate

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport M_PI, log
from libc.string cimport memcpy

from cytrain.buffers cimport doubles, floats, ints
from cytrain.model.cholesky cimport factorise, invert
from cytrain.trellis.score_loops cimport EXPONENT_GAP, OVERREAD

from cytrain.cpu import import_kernels
from cytrain.errors import InputError
from cytrain.model.parameters import probabilities


cdef inline float log_two_pi(Py_ssize_t length) noexcept nogil:
    return length * log(2 * M_PI)


cdef bint can_scale(
    const float* means, const float* variances, Py_ssize_t count, float floor
) noexcept nogil:
    """Tell whether every term of a distance is zero or at least 2^-126, whatever the features.

    Only then does scaling it down by EXPONENT_GAP leave its rounding alone. A float that differs
    from a mean does so by at least 2^-25 of that.
    """
    cdef Py_ssize_t i
    cdef int fails = 0
    cdef double square
    for i in range(count):
        square = <double>means[i] * means[i]
        fails |= (square > 1e30) | (square < 1e-22 * max(variances[i], floor))
    return not fails


def diagonals(variances):
    start = 0
    for length in variances.shape.lengths():
        size, step = (length * length, length + 1) if variances.full else (length, 1)
        yield from variances.values[start : start + size : step]
        start += size


@cython.final
cdef class MixtureModel:
    """Threads can share one. Diagonal codebooks are prepared when they are first scored."""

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

        self.given_means, self.variances = model.means.values, model.variances.values
        self.has_matrices, self.variance_floor = model.variances.full, variance_floor
        self.variance_cells = self.variances.shape[0] // shape.codebooks
        self.readiness = ints(shape.codebooks)
        self.means = floats(shape.size() + OVERREAD)
        self.log_norms = floats(shape.codebooks * self.streams * self.densities)
        self.precisions = doubles(shape.size(self.full))
        if self.full:
            self.prepare_full()
        elif not variance_floor > 0 and (least := min(diagonals(model.variances))) <= 0:
            raise InputError(f"a variance is {least:g}; set -varfloor above zero")

    cdef int prepare_diagonal(self, Py_ssize_t codebook) noexcept nogil:
        """Return its Readiness. Threads that meet here write the same values, and only final ones."""
        cdef Py_ssize_t size = self.dimensions * self.densities, stream, g, i, length, step
        cdef const float* means = &self.given_means[codebook * size]
        cdef const float* variances = &self.variances[codebook * self.variance_cells]
        cdef double* precisions = &self.precisions[codebook * size]
        cdef float* log_norms = &self.log_norms[codebook * self.streams * self.densities]
        cdef float variance, log_determinant, floor = self.variance_floor
        cdef bint scales = self.loops.likes_scaled and not self.has_matrices
        scales = scales and can_scale(means, variances, size, floor)
        cdef double scale = EXPONENT_GAP if scales else 1
        memcpy(&self.means[codebook * size], means, size * sizeof(float))
        for stream in range(self.streams):
            length = self.length_of(stream)
            step = length + 1 if self.has_matrices else 1
            for g in range(self.densities):
                log_determinant = 0
                for i in range(length):
                    variance = max(variances[i * step], floor)
                    log_determinant = log_determinant + log(variance)
                    precisions[i] = <float>(1.0 / (variance + variance)) * scale
                log_norms[stream * self.densities + g] = -0.5 * (log_determinant + log_two_pi(length))
                variances += length * length if self.has_matrices else length
                precisions += length
        publish(&self.readiness[codebook], SCALED if scales else PLAIN)
        return SCALED if scales else PLAIN

    cdef int prepare_full(self) except -1:
        cdef const float[::1] covariances = self.variances
        cdef float floor = self.variance_floor
        self.means[:self.given_means.shape[0]] = self.given_means
        self.readiness[:] = PLAIN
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
