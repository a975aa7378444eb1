"""Gaussian log densities for a block of frames, and their exponentials. See score_loops.pxd."""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport INFINITY, exp, fabs, fma
from libc.stdint cimport uint64_t

from cytrain.trellis.score_loops cimport BLOCK, Densities, ScoreLoops
from cytrain.simd cimport (
    EXP_IS_PREDICTABLE,
    VECTOR_LANES,
    Doubles,
    Floats,
    if_above,
    lowest_bit,
    repeated,
    sign_bits,
    subtract,
    widen,
)

cdef enum:
    TILE = 4  # Gaussians at once: enough separate sums to hide the latency of an addition.

cdef union Bits:
    double value
    uint64_t word


cdef inline void diagonal_tile(
    Densities densities, Py_ssize_t first, Py_ssize_t count, const float* block, bint from_norm,
    double* rows,
) noexcept nogil:
    cdef Doubles[TILE * BLOCK] sums
    cdef Doubles distance
    cdef Py_ssize_t g, i, part, parts = BLOCK // VECTOR_LANES, length = densities.length
    cdef const float* means = densities.means + first * length
    cdef const double* precisions = densities.precisions + first * length
    cdef double norm
    for g in range(count):
        norm = densities.log_norms[first + g] if from_norm else 0
        for part in range(parts):
            sums[g * parts + part] = repeated(norm)
    for i in range(length):
        for g in range(count):
            for part in range(parts):
                distance = widen((<const Floats*>block)[i * parts + part] - means[g * length + i])
                sums[g * parts + part] = subtract(
                    sums[g * parts + part], distance * distance * precisions[g * length + i]
                )
    for g in range(count):
        norm = 0 if from_norm else densities.log_norms[first + g]
        for part in range(parts):
            (<Doubles*>rows)[(first + g) * parts + part] = sums[g * parts + part] + norm


cdef void diagonal(
    Densities densities, const float* block, bint from_norm, double* rows
) noexcept nogil:
    """Write a row per Gaussian.

    SphinxTrain subtracts each term from the norm when it seeks the top N, and otherwise subtracts
    their sum. The two round differently.
    """
    cdef Py_ssize_t first = 0, tile = TILE if VECTOR_LANES > 2 else TILE // 2
    while first + tile <= densities.count:
        diagonal_tile(densities, first, tile, block, from_norm, rows)
        first += tile
    while first < densities.count:
        diagonal_tile(densities, first, 1, block, from_norm, rows)
        first += 1


cdef inline void full_columns(
    const float* block, const float* mean, const double* inverse, Py_ssize_t length,
    Py_ssize_t first, Py_ssize_t count, Doubles* total,
) noexcept nogil:
    """Subtract the terms that some columns of the inverse add to the quadratic form."""
    cdef Doubles[TILE * BLOCK] products
    cdef Doubles distance
    cdef Py_ssize_t i, j, part, parts = BLOCK // VECTOR_LANES
    for j in range(count * parts):
        products[j] = repeated(0)
    for i in range(length):
        for part in range(parts):
            distance = widen((<const Floats*>block)[i * parts + part] - mean[i])
            for j in range(count):
                products[j * parts + part] += distance * inverse[i * length + first + j]
    for j in range(count):
        for part in range(parts):
            distance = widen((<const Floats*>block)[(first + j) * parts + part] - mean[first + j])
            total[part] -= distance * 0.5 * products[j * parts + part]


cdef void full(Densities densities, const float* block, double* rows) noexcept nogil:
    cdef Py_ssize_t g, lane, first, length = densities.length
    cdef const float* mean
    cdef const double* inverse
    for g in range(densities.count):
        mean, inverse = densities.means + g * length, densities.precisions + g * length * length
        for lane in range(BLOCK):
            rows[lane] = densities.log_norms[g]
        first = 0
        while first + TILE <= length:
            full_columns(block, mean, inverse, length, first, TILE, <Doubles*>rows)
            first += TILE
        while first < length:
            full_columns(block, mean, inverse, length, first, 1, <Doubles*>rows)
            first += 1
        rows += BLOCK


cdef void largest(const double* rows, Py_ssize_t count, double* best) noexcept nogil:
    cdef Py_ssize_t g, part, parts = BLOCK // VECTOR_LANES
    cdef Doubles found, score
    for part in range(parts):
        found = (<const Doubles*>rows)[part]
        for g in range(1, count):
            score = (<const Doubles*>rows)[g * parts + part]
            found = if_above(score, found, score, found)
        (<Doubles*>best)[part] = found


cdef inline double gather_rows(
    const double* lane, const long long* entries, Py_ssize_t count, Py_ssize_t rows, double* logs
) noexcept nogil:
    cdef Py_ssize_t place, row
    cdef const double* scores
    cdef double peak = -INFINITY
    for place in range(count):
        scores = lane + entries[place]
        for row in range(rows):
            logs[place * rows + row] = scores[row * BLOCK]
        peak = max(peak, scores[rows * BLOCK if rows > 1 else 0])
    return peak


cdef double gather(
    const double* lane, const long long* entries, Py_ssize_t count, Py_ssize_t rows, double* logs
) noexcept nogil:
    """Copy one frame's scores out of several blocks, and return the best. See `largest`."""
    if rows == 1:  # The usual sizes are spelt out so that their loops are unrolled.
        return gather_rows(lane, entries, count, 1, logs)
    if rows == 2:
        return gather_rows(lane, entries, count, 2, logs)
    if rows == 4:
        return gather_rows(lane, entries, count, 4, logs)
    if rows == 8:
        return gather_rows(lane, entries, count, 8, logs)
    return gather_rows(lane, entries, count, rows, logs)


cdef inline void rank_lanes(
    const Doubles* rows, Py_ssize_t count, Py_ssize_t kept, Doubles* best
) noexcept nogil:
    cdef Py_ssize_t g, rank, row = BLOCK // VECTOR_LANES
    cdef Doubles entering, score, gaussian, held_score, held_gaussian
    for rank in range(kept):
        best[2 * rank * row], best[(2 * rank + 1) * row] = repeated(-INFINITY), repeated(0)
    for g in range(count):
        score = entering = rows[g * row]
        gaussian = repeated(g)
        # From where the entering score belongs, each rank swaps with what is being carried down.
        for rank in range(kept):
            held_score, held_gaussian = best[2 * rank * row], best[(2 * rank + 1) * row]
            best[2 * rank * row] = if_above(entering, held_score, score, held_score)
            best[(2 * rank + 1) * row] = if_above(entering, held_score, gaussian, held_gaussian)
            score = if_above(entering, held_score, held_score, score)
            gaussian = if_above(entering, held_score, held_gaussian, gaussian)


cdef void keep_best(
    const double* rows, Py_ssize_t count, Py_ssize_t kept, double* best
) noexcept nogil:
    """Write `kept` pairs of rows, a score and its Gaussian: best first, the earlier in a tie."""
    cdef Py_ssize_t part
    for part in range(BLOCK // VECTOR_LANES):
        if kept == 4:  # The usual number is spelt out so that the ranks stay in registers.
            rank_lanes(<const Doubles*>rows + part, count, 4, <Doubles*>best + part)
        else:
            rank_lanes(<const Doubles*>rows + part, count, kept, <Doubles*>best + part)


cdef inline double predicted_exp(double x) noexcept nogil:
    """Return what the C library's exp(x) must return, or -1 if that is not certain.

    glibc's exp errs by under 0.511 units in the last place. So if the true value is more than 0.011
    units from halfway between two doubles, it returns the nearer. This works the true value out to
    about 60 bits, with no table or branch, so that it vectorises. One value in twenty is too close.
    """
    cdef double rounder = 6755399441055744.0  # 1.5 * 2^52: adding it leaves an integer.
    cdef Bits shifted, power
    shifted.value = fma(x, 1.4426950408889634, rounder)
    cdef double k = shifted.value - rounder
    # x = k log 2 + r + r_low, where r is exact.
    cdef double r = fma(k, -0.6931471805599453, x), r_low = k * -2.3190468138462996e-17

    # exp(r) = 1 + r + r^2/2 + cubic, with the rounding errors of the first three terms kept.
    cdef double half_square = 0.5 * r * r
    cdef double linear = 1 + r, head = linear + half_square
    cdef double errors = (
        fma(0.5 * r, r, -half_square) + ((1 - linear) + r) + ((linear - head) + half_square)
    )
    cdef double series = 2 / 87178291200.0
    series = fma(series, r, 2 / 6227020800.0)
    series = fma(series, r, 2 / 479001600.0)
    series = fma(series, r, 2 / 39916800.0)
    series = fma(series, r, 2 / 3628800.0)
    series = fma(series, r, 2 / 362880.0)
    series = fma(series, r, 2 / 40320.0)
    series = fma(series, r, 2 / 5040.0)
    series = fma(series, r, 2 / 720.0)
    series = fma(series, r, 2 / 120.0)
    series = fma(series, r, 2 / 24.0)
    series = fma(series, r, 2 / 6.0)
    cdef double cubic = half_square * r * series
    cdef double tail = cubic + fma(r_low, head + cubic, errors)

    # Our own error, 2^-50 of the cubic term, and the library's, 0.012 * 2^-52 of the whole.
    cdef double doubt = fma(fabs(cubic), 8.9e-16, head * 2.7e-18)
    cdef double low = head + (tail - doubt), high = head + (tail + doubt)
    power.word = (shifted.word + 1023) << 52
    cdef double result = low * power.value if (low == high) & (fabs(x) < 708) else -1
    return 0 if x < -746 else result


cdef void exponentiate(
    const double* logs, Py_ssize_t count, double shift, double* values
) noexcept nogil:
    """Write exp(log - shift). Both arrays must have room up to a multiple of BLOCK."""
    cdef Py_ssize_t i, first, vector
    cdef uint64_t unsure
    if not EXP_IS_PREDICTABLE:
        for i in range(count):
            values[i] = exp(logs[i] - shift)
        return
    for i in range((count + BLOCK - 1) & -BLOCK):
        values[i] = predicted_exp(logs[i] - shift)
    # The unsure ones are found 64 at a time, since a branch for each would often be mispredicted.
    for first in range(0, count, 64):
        unsure = 0
        for vector in range((min(count - first, 64) + VECTOR_LANES - 1) // VECTOR_LANES):
            unsure |= <uint64_t>sign_bits((<Doubles*>(values + first))[vector]) << vector * VECTOR_LANES
        unsure &= ~<uint64_t>0 >> max(64 - (count - first), 0)
        while unsure:
            i = first + lowest_bit(unsure)
            values[i] = exp(logs[i] - shift)
            unsure &= unsure - 1


def exponentials(const double[::1] logs, double[::1] values):
    """Expose `exponentiate`, so that it can be compared with the C library."""
    if logs.shape[0] != values.shape[0] or logs.shape[0] % BLOCK:
        raise ValueError(f"both lengths must be the same multiple of {BLOCK}")
    exponentiate(&logs[0], logs.shape[0], 0, &values[0])


cdef ScoreLoops loops = ScoreLoops(diagonal, full, largest, gather, keep_best, exponentiate)
LOOPS = PyCapsule_New(&loops, NULL, NULL)
