"""Arithmetic on whole tables of parameters, at SphinxTrain's precision."""


def first_impossible_variance(const float[::1] variances, const float[::1] means):
    """Find a variance more negative than rounding in E[x*x] - mean*mean explains; -1 if none."""
    cdef Py_ssize_t i
    for i in range(variances.shape[0]):
        if variances[i] < -0.01 * (1 + means[i] * means[i]):
            return i
    return -1


cdef inline void normalise(float* row, Py_ssize_t length) noexcept:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(length):
        total += row[i]
    if total != 0:
        for i in range(length):
            row[i] = row[i] / total


def probabilities(table, float floor, bint keep_zeros):
    """Turn each row of counts into probabilities that are at least about `floor`.

    As in SphinxTrain, a floor of zero leaves the table as it is, not even normalised.
    """
    values = table.values[:]
    cdef float[::1] cells = values
    cdef Py_ssize_t row, i, length = table.shape[2]
    if floor != 0:
        for row in range(cells.shape[0] // length):
            normalise(&cells[row * length], length)
            for i in range(row * length, (row + 1) * length):
                if cells[i] < floor and not (keep_zeros and cells[i] == 0):
                    cells[i] = floor
            normalise(&cells[row * length], length)
    return values


def transform_means(means, transforms, classes):
    """Apply MLLR. `transforms` is by class, then stream; a negative class leaves a codebook be."""
    values = means.values[:]
    cdef float[::1] new = values
    cdef const float[::1] old = means.values, matrix, bias
    cdef Py_ssize_t start = 0, length, row, column, densities = means.shape.densities
    cdef float total
    for chosen in classes:
        for stream, length in enumerate(means.shape.stream_lengths):
            if chosen < 0:
                start += densities * length
                continue
            matrix, bias = transforms[chosen][stream]
            for _ in range(densities):
                for row in range(length):
                    total = 0
                    for column in range(length):
                        total += matrix[row * length + column] * old[start + column]
                    new[start + row] = total + bias[row]
                start += length
    return means._replace(values=values)
