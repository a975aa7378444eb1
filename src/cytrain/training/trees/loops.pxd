# The vectorised loops of tree building. Lanes are the columns of a row of statistics, so each sum
# keeps SphinxTrain's order. The logarithms are estimates, which only rule out hopeless splits.

from libc.stdint cimport uint64_t

cdef enum:
    STRIP = 80  # Columns summed at once, in registers. A row's width is a multiple of this.
    OVERRUN = 8  # Loops over one stream may read and write this many floats past its end.

cdef struct TreeLoops:
    void (*add_rows)(
        const float* rows, Py_ssize_t width, const int* chosen, Py_ssize_t count, float* total
    ) noexcept nogil
    void (*add_pair)(const float*, const float*, Py_ssize_t width, float* total) noexcept nogil
    void (*variances)(
        const float* moments, int length, double scale, bint round_squares, float floor, float*
    ) noexcept nogil
    double (*sum_log2)(const float* values, int length) noexcept nogil
    double (*sum_p_log2_p)(const float* counts, int length, float total) noexcept nogil
    void (*answer_bits)(
        const unsigned char* answers, Py_ssize_t questions, const int* members, int count, uint64_t*
    ) noexcept nogil
