"""Gaussian log densities for a block of frames, and their exponentials. See score_loops.pxd."""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport INFINITY

from cytrain.simd cimport (
    VECTOR_LANES, Doubles, Floats, WideFloats, Words, as_doubles, as_words, fused, in_lane, larger,
    repeated, where, widen,
)
from cytrain.trellis.score_loops cimport BLOCK, EXPONENT_GAP, Densities, Frames, Mixture, ScoreLoops

include "exponentials.pxi"

cdef enum:
    TILE = 4  # Gaussians at once: enough separate sums to hide the latency of an addition.


cdef inline const float* column(Frames block, Py_ssize_t dimension) noexcept nogil:
    return block.values + dimension * block.stride


cdef inline Doubles term(
    const float* frames, Py_ssize_t part, float mean, double precision, bint is_scaled
) noexcept nogil:
    """Return precision * distance^2 for a part of the frames, the distance rounded to a float.

    Moving a float's bits into a double is quicker than converting it, but leaves it EXPONENT_GAP
    times too small. A scaled precision cancels that once, so the term is that much too small and
    otherwise the same. The parts are then the even frames and the odd ones.
    """
    cdef Doubles distance
    cdef Words pairs
    if not is_scaled:
        distance = widen((<const Floats*>frames)[part] - mean)
        return distance * distance * precision
    pairs = as_words((<const WideFloats*>frames)[0] - mean)
    if part == 0:
        distance = as_doubles((pairs & 0x7FFFFFFFULL) << 29)
    else:
        distance = as_doubles((pairs & 0x7FFFFFFF00000000ULL) >> 3)
    return distance * precision * distance


cdef inline void diagonal_tile(
    Densities densities, Py_ssize_t first, Py_ssize_t count, Frames block, bint from_norm,
    bint is_scaled, double* rows,
) noexcept nogil:
    cdef Doubles[TILE * BLOCK] sums
    cdef Doubles found
    cdef Py_ssize_t g, i, frame, part, parts = BLOCK // VECTOR_LANES, length = densities.length
    cdef const float* means = densities.means + first * length
    cdef const double* precisions = densities.precisions + first * length
    cdef double norm, scale = EXPONENT_GAP if is_scaled else 1
    for g in range(count):
        norm = densities.log_norms[first + g] if from_norm else 0
        for part in range(parts):
            sums[g * parts + part] = repeated(norm / scale)
    for i in range(length):
        for g in range(count):
            for part in range(parts):
                found = term(
                    column(block, i), part, means[g * length + i], precisions[g * length + i], is_scaled
                )
                if is_scaled:
                    sums[g * parts + part] -= found
                else:  # The same, but done by the multipliers, since the adders also convert.
                    sums[g * parts + part] = fused(found, repeated(-1), sums[g * parts + part])
    rows += first * BLOCK
    for g in range(count):
        norm = 0 if from_norm else densities.log_norms[first + g]
        for part in range(parts):
            found = sums[g * parts + part] * scale + norm
            for i in range(VECTOR_LANES):
                frame = parts * i + part if is_scaled else VECTOR_LANES * part + i
                rows[g * BLOCK + frame] = in_lane(found, i)


cdef inline void diagonal_tiles(
    Densities densities, Frames block, bint from_norm, bint is_scaled, double* rows
) noexcept nogil:
    cdef Py_ssize_t first = 0, tile = TILE if VECTOR_LANES > 2 else TILE // 2
    while first + tile <= densities.count:
        diagonal_tile(densities, first, tile, block, from_norm, is_scaled, rows)
        first += tile
    while first < densities.count:
        diagonal_tile(densities, first, 1, block, from_norm, is_scaled, rows)
        first += 1


cdef void diagonal(Densities densities, Frames block, bint from_norm, double* rows) noexcept nogil:
    """Write a row per Gaussian.

    SphinxTrain subtracts each term from the norm when it seeks the top N, and otherwise subtracts
    their sum. The two round differently.
    """
    if 2 * VECTOR_LANES == BLOCK and densities.is_scaled:
        diagonal_tiles(densities, block, from_norm, True, rows)
    else:
        diagonal_tiles(densities, block, from_norm, False, rows)


cdef inline void full_columns(
    Frames block, const float* mean, const double* inverse, Py_ssize_t length,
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
            distance = widen((<const Floats*>column(block, i))[part] - mean[i])
            for j in range(count):
                products[j * parts + part] += distance * inverse[i * length + first + j]
    for j in range(count):
        for part in range(parts):
            distance = widen((<const Floats*>column(block, first + j))[part] - mean[first + j])
            total[part] -= distance * 0.5 * products[j * parts + part]


cdef void full(Densities densities, Frames block, double* rows) noexcept nogil:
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
    cdef Doubles[BLOCK] found
    for part in range(parts):
        found[part] = (<const Doubles*>rows)[part]
    for g in range(1, count):
        for part in range(parts):
            found[part] = larger((<const Doubles*>rows)[g * parts + part], found[part])
    for part in range(parts):
        (<Doubles*>best)[part] = found[part]


cdef inline double gather_rows(
    const double* store, const long long* entries, Py_ssize_t count, Py_ssize_t rows, double* logs
) noexcept nogil:
    cdef Py_ssize_t place, row
    cdef const double* scores
    cdef double peak = -INFINITY
    for place in range(count):
        scores = store + entries[place]
        for row in range(rows):
            logs[place * rows + row] = scores[row * BLOCK]
        peak = max(peak, scores[rows * BLOCK if rows > 1 else 0])
    return peak


cdef double gather(
    const double* store, const long long* entries, Py_ssize_t count, Py_ssize_t rows, double* logs
) noexcept nogil:
    """Copy one frame's scores out of several blocks, and return the best. See `largest`."""
    if rows == 1:  # The usual sizes are spelt out so that their loops are unrolled.
        return gather_rows(store, entries, count, 1, logs)
    if rows == 2:
        return gather_rows(store, entries, count, 2, logs)
    if rows == 4:
        return gather_rows(store, entries, count, 4, logs)
    if rows == 8:
        return gather_rows(store, entries, count, 8, logs)
    return gather_rows(store, entries, count, rows, logs)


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
            best[2 * rank * row] = where(entering > held_score, score, held_score)
            best[(2 * rank + 1) * row] = where(entering > held_score, gaussian, held_gaussian)
            score = where(entering > held_score, held_score, score)
            gaussian = where(entering > held_score, held_gaussian, gaussian)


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


cdef void shortlist(double* rows, Py_ssize_t count, Py_ssize_t kept, double* scratch) noexcept nogil:
    """After the rows, list the Gaussians that may be among the best `kept` of a frame, and then -1.

    At least `kept` reach the maximum of the group that ranks so. The margin is far wider than the
    gap between the two ways of rounding a score. `scratch` has count + 2 * kept rows.
    """
    cdef Py_ssize_t groups = min(4 * kept, count), size = count // groups, g, part
    cdef Py_ssize_t parts = BLOCK // VECTOR_LANES
    for g in range(groups):
        largest(rows + g * size * BLOCK, size, scratch + g * BLOCK)
    keep_best(scratch, groups, kept, scratch + groups * BLOCK)
    cdef Doubles* least = <Doubles*>(scratch + (groups + 2 * (kept - 1)) * BLOCK)
    for part in range(parts):
        least[part] -= (larger(least[part], -least[part]) + 1000) * 1e-9
    cdef double* listed = rows + count * BLOCK
    cdef unsigned int reaches
    cdef Doubles score
    for g in range(count):
        reaches = 0
        for part in range(parts):
            score = (<Doubles*>rows)[g * parts + part]
            reaches |= sign_bits(or_negative(score < least[part], repeated(0)))
        listed[0] = g
        listed += reaches != 0
    listed[0] = -1


cdef inline void weigh_sized(
    const Mixture* mixtures, Py_ssize_t count, Py_ssize_t size, const float* all_weights,
    const double* all_values, double* totals,
) noexcept nogil:
    cdef Py_ssize_t i, vector, rank, whole = size // VECTOR_LANES
    cdef const float* weights
    cdef const double* values
    cdef Doubles terms
    cdef double total
    for i in range(count):
        weights, values = all_weights + mixtures[i].weights, all_values + mixtures[i].values
        total = -0.0  # Adding to this changes nothing, so the compiler leaves that out.
        for vector in range(whole):
            terms = widen((<const Floats*>weights)[vector]) * (<const Doubles*>values)[vector]
            for rank in range(VECTOR_LANES):
                total += in_lane(terms, rank)
        for rank in range(whole * VECTOR_LANES, size):
            total += weights[rank] * values[rank]
        totals[i] = total


cdef void weigh(
    const Mixture* mixtures, Py_ssize_t count, Py_ssize_t size, const float* weights,
    const double* values, double* totals,
) noexcept nogil:
    """Weigh and add all the densities of each mixture, in order."""
    if size == 1:  # The usual sizes are spelt out so that their loops are unrolled.
        weigh_sized(mixtures, count, 1, weights, values, totals)
    elif size == 2:
        weigh_sized(mixtures, count, 2, weights, values, totals)
    elif size == 4:
        weigh_sized(mixtures, count, 4, weights, values, totals)
    elif size == 8:
        weigh_sized(mixtures, count, 8, weights, values, totals)
    else:
        weigh_sized(mixtures, count, size, weights, values, totals)


cdef ScoreLoops loops = ScoreLoops(
    2 * VECTOR_LANES == BLOCK, diagonal, full, largest, gather, keep_best, shortlist, exponentiate, weigh
)
LOOPS = PyCapsule_New(&loops, NULL, NULL)
