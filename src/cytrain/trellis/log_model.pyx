"""A model made ready for the best-path search, whose scores are integer logarithms.

The base is just above 1. Every rounding is sphinx3_align's, which has one way for continuous models
and another for tied mixtures, neither of them bw's.
"""

cimport cython
from libc.math cimport INFINITY, M_PI, log
from libc.string cimport memcpy

from cytrain.buffers cimport floats, ints
from cytrain.formats.numbers cimport scale_to_one
from cytrain.model.cholesky cimport factorise

from cytrain.errors import InputError

cdef double LEAST_DETERMINANT = 1e-100


cdef float tied_log_norm(const float* variances, Py_ssize_t length, float floor) noexcept:
    cdef float total = 0
    cdef Py_ssize_t i
    for i in range(length):
        total += <float>log(max(variances[i], floor))
    total += <float>(length * log(2 * M_PI))
    return -0.5 * total


cdef float continuous_log_norm(const float* variances, Py_ssize_t length, float floor) noexcept:
    """A Gaussian that saw no data has no variance at all, and is left out."""
    cdef double total = 0
    cdef bint trained = False
    cdef Py_ssize_t i
    for i in range(length):
        total += log(max(variances[i], floor))
        trained |= variances[i] != 0
    return -0.5 * (total + length * log(2 * M_PI)) if trained else -INFINITY


cdef float full_log_norm(const float* covariance, Py_ssize_t length, float* scratch) noexcept:
    """A Gaussian with a singular covariance is left out."""
    memcpy(scratch, covariance, length * length * sizeof(float))
    cdef double determinant = factorise(scratch, length)
    if determinant <= LEAST_DETERMINANT:
        return -INFINITY
    return -0.5 * (log(determinant) + length * log(2 * M_PI))


@cython.final
cdef class LogModel:
    """Read-only once made, so threads can share one."""

    def __init__(
        self, model, double base, int top_n, float weight_floor, float variance_floor,
        float transition_floor,
    ):
        """`top_n` is for tied mixtures, and 0 means all. A continuous model always uses all."""
        if not 1.00001 <= base <= 1.1 or top_n < 0:
            raise ValueError("the base must be from 1.00001 to 1.1, and top_n at least 0")
        mdef, shape = model.definition.mdef, model.means.shape
        self.continuous = shape.codebooks == mdef.senone_count and len(shape.stream_lengths) == 1
        if self.continuous or top_n == 0:
            top_n = shape.densities
        self.gaussians = MixtureModel(model, top_n, 0, variance_floor)
        self.top_n = self.gaussians.top_n
        self.senone_count = mdef.senone_count
        self.ci_senone_count = max(mdef.senones[:len(mdef.phones) * mdef.states]) + 1
        self.nats_per_unit = log(base)
        self.units_per_nat = 1 / self.nats_per_unit
        self.tabulate_corrections(base)
        self.compute_log_norms(model.variances, variance_floor)
        self.weights = self.score_rows(
            model.weights, weight_floor, not self.continuous, self.continuous
        )
        self.transitions = self.score_rows(model.transitions, transition_floor, True, True)

        cdef Py_ssize_t cell, states = mdef.states
        for cell, count in enumerate(model.transitions.values):
            if count > 0 and cell % (states + 1) < cell // (states + 1) % states:
                raise InputError(
                    f"transition matrix {cell // (states * (states + 1))} leads back to an earlier "
                    "state; alignment needs left-to-right models"
                )

    cpdef int score_of(self, double probability) noexcept:
        return <int>(log(probability) * self.units_per_nat) if probability > 0 else IMPOSSIBLE

    cdef int tabulate_corrections(self, double base) except -1:
        """The table ends with the first correction that rounds to zero."""
        cdef int[::1] table = ints(<Py_ssize_t>(log(2 * self.units_per_nat) * self.units_per_nat) + 8)
        cdef Py_ssize_t difference = 0
        cdef double ratio = 1
        for difference in range(table.shape[0]):
            table[difference] = <int>(log(1 + ratio) * self.units_per_nat + 0.5)
            if table[difference] == 0:
                break
            ratio /= base
        self.corrections = table[:difference + 1]
        return 0

    cdef object score_rows(self, table, float floor, bint normalises_first, bint keeps_zeros):
        """Turn each row of counts into the scores of floored probabilities."""
        cdef float[::1] cells = table.values[:]
        cdef int[::1] scores = ints(cells.shape[0])
        cdef Py_ssize_t row, i, length = table.shape[2]
        for row in range(cells.shape[0] // length):
            if normalises_first:
                scale_to_one(&cells[row * length], length)
            for i in range(row * length, (row + 1) * length):
                if cells[i] < floor and not (keeps_zeros and cells[i] == 0):
                    cells[i] = floor
            scale_to_one(&cells[row * length], length)
            for i in range(row * length, (row + 1) * length):
                scores[i] = self.score_of(cells[i])
        return scores

    cdef int compute_log_norms(self, variances, float floor) except -1:
        cdef const float[::1] cells = variances.values
        cdef bint full = variances.full
        cdef float[::1] scratch = floats(max(variances.shape.stream_lengths) ** 2 if full else 0)
        cdef Py_ssize_t gaussian, length, cell = 0
        self.log_norms = floats(
            variances.shape.codebooks * self.gaussians.streams * self.gaussians.densities
        )
        for gaussian, length in enumerate(variances.shape.lengths()):
            if full:
                self.log_norms[gaussian] = full_log_norm(&cells[cell], length, &scratch[0])
            elif self.continuous:
                self.log_norms[gaussian] = continuous_log_norm(&cells[cell], length, floor)
            else:
                self.log_norms[gaussian] = tied_log_norm(&cells[cell], length, floor)
            cell += length * length if full else length
        return 0
