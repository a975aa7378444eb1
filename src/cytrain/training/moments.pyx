"""From weighted sums to means and variances, in single precision as SphinxTrain has them."""

from array import array


cdef class Walk:
    """Steps through the Gaussians of a shape, in file order."""

    cdef const int[::1] lengths
    cdef Py_ssize_t densities, count, gaussian, stream, length, cells, mean_cell, cell
    cdef bint full

    def __init__(self, shape, bint full):
        self.lengths, self.densities, self.full = array("i", shape.stream_lengths), shape.densities, full
        self.count = shape.codebooks * self.lengths.shape[0] * self.densities
        self.gaussian = -1

    cdef bint step(self) noexcept:
        self.mean_cell += self.length
        self.cell += self.cells
        self.gaussian += 1
        self.stream = self.gaussian // self.densities % self.lengths.shape[0]
        self.length = self.lengths[self.stream]
        self.cells = self.length * self.length if self.full else self.length
        return self.gaussian < self.count


def averages(shape, sums, const float[::1] occupancy, bint full):
    """Divide each Gaussian's sums by its occupancy. Those of an unseen Gaussian stay as they are."""
    result = sums[:]
    cdef float[::1] values = result
    cdef Walk at = Walk(shape, full)
    cdef Py_ssize_t i
    while at.step():
        if occupancy[at.gaussian] != 0:
            for i in range(at.cell, at.cell + at.cells):
                values[i] /= occupancy[at.gaussian]
    return result


def centre(shape, float[::1] squares, const float[::1] means, const float[::1] occupancy, bint full):
    """Subtract the square of each seen Gaussian's mean, or its outer product, in place."""
    cdef Walk at = Walk(shape, full)
    cdef Py_ssize_t i, j
    cdef const float* mean
    while at.step():
        mean = &means[at.mean_cell]
        if occupancy[at.gaussian] != 0:
            for i in range(at.length):
                if full:
                    for j in range(at.length):
                        squares[at.cell + i * at.length + j] -= mean[i] * mean[j]
                else:
                    squares[at.cell + i] -= mean[i] * mean[i]


def weighted(shape, values, const float[::1] occupancy, bint full):
    """Multiply each Gaussian's values by its occupancy."""
    result = values[:]
    cdef float[::1] products = result
    cdef Walk at = Walk(shape, full)
    cdef Py_ssize_t i
    while at.step():
        for i in range(at.cell, at.cell + at.cells):
            products[i] *= occupancy[at.gaussian]
    return result


def pooled(shape, sums, bint full):
    """Give every Gaussian the total of the sums of all those in its stream."""
    result = sums[:]
    cdef float[::1] values = result
    cdef Walk at = Walk(shape, full)
    cdef Py_ssize_t i, first
    cdef list firsts = []  # Where the first Gaussian of each stream is; it collects the total.
    while at.step():
        if at.stream == len(firsts):
            firsts.append(at.cell)
        else:
            first = firsts[at.stream]
            for i in range(at.cells):
                values[first + i] += values[at.cell + i]
    at = Walk(shape, full)
    while at.step():
        first = firsts[at.stream]
        for i in range(at.cells):
            values[at.cell + i] = values[first + i]
    return result


def fill_unseen(shape, float[::1] values, const float[::1] old, const float[::1] occupancy, bint full):
    """Give the Gaussians that were never seen their old values, in place."""
    cdef Walk at = Walk(shape, full)
    cdef Py_ssize_t i
    while at.step():
        if occupancy[at.gaussian] == 0:
            for i in range(at.cell, at.cell + at.cells):
                values[i] = old[i]


def count_negative(const float[::1] values):
    cdef Py_ssize_t i, count = 0
    for i in range(values.shape[0]):
        count += values[i] < 0
    return count
