"""See loops.pxd."""

from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport uint64_t
from libc.string cimport memset

from cytrain.training.trees.loops cimport OVERRUN, STRIP, TreeLoops

# Left to itself, GCC interleaves rows in `add_rows` and then fails to vectorise it.
cdef extern from * nogil:
    """
    #define LANES (__BIGGEST_ALIGNMENT__ / 4)
    typedef float Vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
    """
    ctypedef float Vector  # Declared as a scalar so that Cython lets arithmetic through.
    enum:
        LANES

cdef enum:
    MANTISSA_BITS = 23
    BIAS = 127
    # The estimates are summed in fixed point, because compilers may reorder sums of integers.
    LOG_UNITS = 1 << 18
    ENTROPY_UNITS = 1 << 24

cdef union Bits:
    float value
    int word


cdef void add_rows(
    const float* rows, Py_ssize_t width, const int* chosen, Py_ssize_t count, float* total
) noexcept nogil:
    cdef Vector[STRIP] sums
    cdef const Vector* row
    cdef Py_ssize_t i, k, start = 0
    if count == 0:
        memset(total, 0, width * sizeof(float))
        return
    while start < width:
        row = <const Vector*>(rows + chosen[0] * width + start)
        for k in range(STRIP // LANES):
            sums[k] = row[k]
        for i in range(1, count):
            row = <const Vector*>(rows + chosen[i] * width + start)
            for k in range(STRIP // LANES):
                sums[k] += row[k]
        for k in range(STRIP // LANES):
            (<Vector*>(total + start))[k] = sums[k]
        start += STRIP


cdef void add_pair(const float* a, const float* b, Py_ssize_t width, float* total) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(width):
        total[k] = a[k] + b[k]


cdef inline int whole_vectors(int length) noexcept nogil:
    return (length + OVERRUN - 1) & -OVERRUN


cdef void variances(
    const float* moments, int length, double scale, bint round_squares, float floor, float* result
) noexcept nogil:
    """Get variances from sums and then sums of squares. `scale` is one over their count."""
    cdef const float* squares = moments + length
    cdef float mean, variance
    cdef Py_ssize_t k
    for k in range(whole_vectors(length)):
        mean = moments[k] * scale
        if round_squares:
            variance = <float>(squares[k] * scale) - mean * mean
        else:
            variance = squares[k] * scale - mean * mean
        result[k] = floor if variance < floor else variance


cdef inline int exponent(float value) noexcept nogil:
    cdef Bits bits
    bits.value = value
    return (bits.word >> MANTISSA_BITS) - BIAS


cdef inline float log2_mantissa(float value) noexcept nogil:
    """A minimax polynomial, within 1.6e-5 of the truth."""
    cdef Bits bits
    bits.value = value
    bits.word = bits.word & ((1 << MANTISSA_BITS) - 1) | BIAS << MANTISSA_BITS
    cdef float x = bits.value - <float>1
    cdef float high = <float>0.41759159 + x * (<float>-0.19626464 + x * <float>0.0463833)
    return x * (<float>1.44196547 + x * (<float>-0.70966143 + x * high))


cdef double sum_log2(const float* values, int length) noexcept nogil:
    """Estimate, to within 2e-5 a term. The values must be positive and normal."""
    cdef int k, wanted, wholes = 0, fractions = 0
    for k in range(whole_vectors(length)):
        wanted = -<int>(k < length)
        wholes += exponent(values[k]) & wanted
        fractions += <int>(log2_mantissa(values[k]) * <float>LOG_UNITS) & wanted
    return wholes + <double>fractions / <double>LOG_UNITS


cdef double sum_p_log2_p(const float* counts, int length, float total) noexcept nogil:
    """Estimate, with p = count / total, to within 2e-5 and a further 1e-7 a term."""
    # The floor keeps subnormal numbers, which are slow, out of the products.
    cdef float p, scale = <float>1 / total, least = total * <float>1e-12
    cdef int k, units = 0
    for k in range(length):
        p = (least if counts[k] < least else counts[k]) * scale
        units += <int>(p * (<float>exponent(p) + log2_mantissa(p)) * <float>ENTROPY_UNITS)
    return <double>units / <double>ENTROPY_UNITS


cdef void answer_bits(
    const unsigned char* answers, Py_ssize_t questions, const int* members, int count, uint64_t* bits
) noexcept nogil:
    """For each question, set a bit for each member that answers unlike the first."""
    cdef const unsigned char* first = answers + members[0] * questions
    cdef const unsigned char* other
    cdef Py_ssize_t i, question
    for question in range(questions):
        bits[question] = 0
    for i in range(1, count):
        other = answers + members[i] * questions
        for question in range(questions):
            bits[question] = 2 * bits[question] + (first[question] ^ other[question])


cdef TreeLoops loops = TreeLoops(add_rows, add_pair, variances, sum_log2, sum_p_log2_p, answer_bits)
LOOPS = PyCapsule_New(&loops, NULL, NULL)
