"""More Gaussians from fewer: the most used of each mixture become two, a little apart."""

from libc.math cimport sqrt
from libc.string cimport memcpy

from cytrain.buffers cimport floats

from cytrain.errors import InputError
from cytrain.formats.gaussians import Gaussians
from cytrain.formats.tables import Table, lifted, zeros
from cytrain.model.sizes import check_size

cdef float STEP = 0.2  # How far each half moves, in standard deviations.
cdef float LEAST_COUNT = 1.2e-38  # Below it, a Gaussian was never seen.


cdef inline void copy(float* target, const float* source, Py_ssize_t count) noexcept:
    memcpy(target, source, count * sizeof(float))


cdef inline Py_ssize_t largest(const float* values, Py_ssize_t count) noexcept:
    cdef Py_ssize_t i, best = 0
    for i in range(1, count):
        if values[i] > values[best]:
            best = i
    return best


def split_model(model, Py_ssize_t added, bint parity=False):
    """Split a continuous model by its own weights, as the recipe does."""
    means, variances, weights = split_gaussians(
        model.means, model.variances, model.weights, model.weights, added, parity
    )
    return model._replace(means=means, variances=variances, weights=weights)


def split_gaussians(means, variances, weights, occupancy, Py_ssize_t added, bint parity=False):
    """Return means, variances and weights with `added` more densities, at most twice as many.

    Where no seen Gaussian is left to split, the new one is a copy of the first with no weight.
    A variance that rounding left below zero moves no mean; in SphinxTrain it makes two NaNs.
    """
    shape = means.shape
    if weights.shape[0] > shape.codebooks:
        raise InputError(
            f"{weights.shape[0]} senones share {shape.codebooks} codebooks, but only the Gaussians "
            "of a continuous model can be split"
        )
    if means.full or variances.shape != shape or not weights.shape == occupancy.shape == shape.table:
        raise InputError(
            f"means of {shape.describe()}{' as full matrices' * means.full}, variances of "
            f"{variances.shape.describe()}, weights of {weights.describe()} and counts of "
            f"{occupancy.describe()} are not of one model"
        )
    cdef Py_ssize_t densities = shape.densities, total = densities + min(max(added, 0), densities)
    cdef bint full = variances.full
    grown = shape._replace(densities=total)
    new_variances = Gaussians(grown, zeros(check_size(grown.size(full))), full)
    new_means, new_weights = Gaussians(grown, zeros(grown.size())), Table.zeros(grown.table)

    cdef const float[::1] old_means = means.values, old_variances = variances.values
    cdef const float[::1] old_weights = weights.values, counts = occupancy.values
    cdef float[::1] all_means = new_means.values, all_variances = new_variances.values
    cdef float[::1] all_weights = new_weights.values, unsplit = floats(densities)
    # These advance a mixture at a time.
    cdef const float* old_mean = &old_means[0]
    cdef const float* old_variance = &old_variances[0]
    cdef float* mean = &all_means[0]
    cdef float* variance = &all_variances[0]
    cdef float* weight
    cdef Py_ssize_t mixture, length, cells, parent, child, i
    cdef float spread, offset
    cdef bint seen
    for mixture, length in enumerate(shape.stream_lengths * shape.codebooks):
        cells = length * length if full else length
        weight = &all_weights[mixture * total]
        copy(weight, &old_weights[mixture * densities], densities)
        copy(&unsplit[0], &counts[mixture * densities], densities)
        copy(mean, old_mean, densities * length)
        copy(variance, old_variance, densities * cells)
        for child in range(densities, total):
            parent = largest(&unsplit[0], densities)
            seen = unsplit[parent] >= LEAST_COUNT
            parent = parent if seen else 0
            copy(mean + child * length, old_mean + parent * length, length)
            copy(variance + child * cells, old_variance + parent * cells, cells)
            if seen:
                unsplit[parent] = 0
                weight[parent] /= 2
                weight[child] = weight[parent]
                for i in range(length):
                    spread = old_variance[parent * cells + (i * length + i if full else i)]
                    offset = STEP * <float>sqrt(spread) if spread >= 0 or parity else 0
                    mean[parent * length + i] += offset
                    mean[child * length + i] -= offset
        old_mean += densities * length
        old_variance += densities * cells
        mean += total * length
        variance += total * cells
    return new_means, new_variances, Table(grown.table, lifted(new_weights.values))
