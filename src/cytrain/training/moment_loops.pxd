# The vectorised loops of counting. Each dimension has a sum of its own, so lanes can be dimensions.

from libc.string cimport memset

from cytrain.trellis.score_loops cimport OVERREAD
from cytrain.simd cimport VECTOR_LANES, Doubles, Floats, WideFloats, narrow, widen

cdef enum Squares:
    NO_SQUARES
    RAW_SQUARES
    CENTRED_SQUARES
    RAW_PRODUCTS
    CENTRED_PRODUCTS


cdef inline Py_ssize_t padded(Py_ssize_t length) noexcept nogil:
    """Local sums are whole vectors, and the loops read as far past the ends of their inputs."""
    return (length + 2 * VECTOR_LANES - 1) & -(2 * VECTOR_LANES)


cdef inline Py_ssize_t rows_of_squares(Squares kind, Py_ssize_t length) noexcept nogil:
    return length if kind >= RAW_PRODUCTS else kind != NO_SQUARES


cdef inline void add_moments(
    float count, const float* frame, const float* mean, Py_ssize_t length, Py_ssize_t padded_length,
    Squares kind, float* sums,
) noexcept nogil:
    """`sums` is a padded row, followed by the padded row or rows of squares."""
    cdef Py_ssize_t i, row, width = padded_length // (2 * VECTOR_LANES)
    cdef const WideFloats* features = <const WideFloats*>frame
    cdef const WideFloats* centres = <const WideFloats*>mean
    cdef WideFloats* firsts = <WideFloats*>sums
    cdef WideFloats* seconds = firsts + width
    cdef WideFloats feature, distance
    cdef float across
    for i in range(width):
        feature = features[i]
        firsts[i] += feature * count
        if kind == RAW_SQUARES:
            seconds[i] += feature * count * feature
        elif kind == CENTRED_SQUARES:
            distance = feature - centres[i]
            seconds[i] += distance * distance * count
    for row in range(length if kind >= RAW_PRODUCTS else 0):
        across = frame[row] - mean[row] if kind == CENTRED_PRODUCTS else frame[row]
        for i in range(width):
            distance = features[i] - centres[i] if kind == CENTRED_PRODUCTS else features[i]
            seconds[row * width + i] += distance * across * count


cdef inline void add_shares(
    const float* weights, const int* chosen, const double* values, Py_ssize_t top_n,
    double first_factor, double second_factor, float* by_rank, float* own, float* other,
) noexcept nogil:
    """Divide a posterior among Gaussians, adding each share to up to three rows of counts.

    `chosen` is NULL if the ranks are all of the Gaussians. `own` and `other` may be NULL.
    """
    cdef Py_ssize_t rank = 0, gaussian
    cdef Doubles shares
    cdef double share
    while chosen == NULL and rank + VECTOR_LANES <= top_n:
        shares = widen((<const Floats*>(weights + rank))[0]) * (<const Doubles*>(values + rank))[0]
        shares = shares * first_factor * second_factor
        add_doubles(by_rank + rank, shares)
        if own != NULL:
            add_doubles(own + rank, shares)
        if other != NULL:
            add_doubles(other + rank, shares)
        rank += VECTOR_LANES
    while rank < top_n:
        gaussian = chosen[rank] if chosen else rank
        share = weights[gaussian] * values[rank] * first_factor * second_factor
        by_rank[rank] += share
        if own != NULL:
            own[gaussian] += share
        if other != NULL:
            other[gaussian] += share
        rank += 1


cdef inline void add_doubles(float* counts, Doubles shares) noexcept nogil:
    (<Floats*>counts)[0] = narrow(widen((<Floats*>counts)[0]) + shares)


cdef inline void drain(float* local, Py_ssize_t length, float* totals) noexcept nogil:
    """Add to the totals, unless those are NULL, and start again from zero."""
    cdef Py_ssize_t i
    for i in range(length):
        if totals != NULL:
            totals[i] += local[i]
        local[i] = 0


cdef inline void drain_padded(float* local, Py_ssize_t length, float* totals) noexcept nogil:
    """The same for a padded row, whose padding is zeroed but not added."""
    cdef Py_ssize_t i, width = 2 * VECTOR_LANES
    cdef WideFloats last
    cdef float[OVERREAD] zeros
    memset(zeros, 0, sizeof(zeros))
    if totals != NULL and length >= width:
        # The last vector overlaps the one before it, and gives the same sums there.
        last = (<WideFloats*>(totals + length - width))[0] + (<WideFloats*>(local + length - width))[0]
        for i in range((length - 1) // width):
            (<WideFloats*>totals)[i] += (<WideFloats*>local)[i]
        (<WideFloats*>(totals + length - width))[0] = last
    elif totals != NULL:
        for i in range(length):
            totals[i] += local[i]
    for i in range(padded(length) // width):
        (<WideFloats*>local)[i] = (<WideFloats*>zeros)[0]
