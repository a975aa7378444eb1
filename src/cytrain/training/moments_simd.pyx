"""Weighted sums of feature vectors and of their squares. See moment_loops.pxd."""

from cpython.pycapsule cimport PyCapsule_New

from cytrain.training.moment_loops cimport (
    CENTRED_PRODUCTS,
    CENTRED_SQUARES,
    RAW_PRODUCTS,
    RAW_SQUARES,
    MomentLoops,
    Squares,
    padded,
)


cdef void add_frame(
    float count, const float* frame, const float* mean, Py_ssize_t length, Squares kind,
    float* sums, float* squares,
) noexcept nogil:
    cdef Py_ssize_t i, row, width = padded(length)
    cdef float distance
    for i in range(width):
        sums[i] += count * frame[i]
    if kind == RAW_SQUARES:
        for i in range(width):
            squares[i] += count * frame[i] * frame[i]
    elif kind == CENTRED_SQUARES:
        for i in range(width):
            distance = frame[i] - mean[i]
            squares[i] += count * (distance * distance)
    elif kind == RAW_PRODUCTS:
        for row in range(length):
            distance = frame[row]
            for i in range(width):
                squares[row * width + i] += count * (distance * frame[i])
    elif kind == CENTRED_PRODUCTS:
        for row in range(length):
            distance = frame[row] - mean[row]
            for i in range(width):
                squares[row * width + i] += count * (distance * (frame[i] - mean[i]))


cdef void drain(
    float* local, Py_ssize_t rows, Py_ssize_t length, Py_ssize_t stride, float* totals
) noexcept nogil:
    """Add padded rows to unpadded totals, unless those are NULL, and zero the rows."""
    cdef Py_ssize_t row, i
    if totals != NULL:
        for row in range(rows):
            for i in range(length):
                totals[row * length + i] += local[row * stride + i]
    for i in range(rows * stride):
        local[i] = 0


cdef MomentLoops loops = MomentLoops(add_frame, drain)
LOOPS = PyCapsule_New(&loops, NULL, NULL)
