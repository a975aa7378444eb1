# The C library's exp, several lanes at a time. Part of scores_simd.pyx.

from libc.math cimport exp, exp2l
from libc.stdint cimport uint64_t

from cytrain.simd cimport (
    EXP_IS_PREDICTABLE, Words, as_doubles, fused, look_up, lowest_bit, or_negative, sign_bits,
)

cdef enum:
    STEPS = 256  # Between two powers of two.
    STEP_SHIFT = 44  # Moves a count of steps to where its whole powers add to a double's exponent.

cdef extern from *:
    const double ROUNDER "0x1.8p52"  # Adding it leaves an integer in the lowest bits.
    const double DOUBT "3.1e-18"  # The library's 0.011 * 2^-52, and our own 6e-19.

cdef union Bits:
    double value
    uint64_t word

# The doubles nearest to 2^(step / STEPS), less the step's own bits; and what each is too low by.
cdef unsigned long long[STEPS] POWERS, REMAINDERS


cdef void fill_tables() noexcept:
    cdef int step
    cdef long double exact
    cdef Bits power, remainder
    for step in range(STEPS):
        exact = exp2l(step / <long double>STEPS)
        power.value = exact
        remainder.value = (exact - power.value) / power.value
        POWERS[step], REMAINDERS[step] = power.word - (<uint64_t>step << STEP_SHIFT), remainder.word


fill_tables()


cdef inline Doubles predicted_exp(Doubles x, const double* rounded) noexcept nogil:
    """Return what the C library's exp(x) must return, or a set sign bit where that is not certain.

    glibc's exp errs by under 0.511 units in the last place. So if the true value is more than 0.011
    units from halfway between two doubles, it returns the nearer. This works the true value out to
    about 62 bits, with no branch. One value in twenty-five is too close.
    """
    # x = k log(2) / STEPS + r. The first subtraction is exact.
    cdef Doubles k = (<const Doubles*>rounded)[0] - ROUNDER
    cdef Doubles r = fused(k, repeated(-0.6931471805599453 / STEPS), x)
    r = fused(k, repeated(-2.3190468138462996e-17 / STEPS), r)
    cdef Doubles square = r * r
    cdef Doubles series = fused(
        fused(r, repeated(1 / 120.0), repeated(1 / 24.0)), square,
        fused(r, repeated(1 / 6.0), repeated(0.5)),
    )
    # exp(x) = power * (1 + rest). The lowest byte of `rounded` is k's.
    cdef const unsigned char* steps = <const unsigned char*>rounded
    cdef Doubles power = as_doubles(look_up(POWERS, steps) + ((<const Words*>rounded)[0] << STEP_SHIFT))
    cdef Doubles rest = fused(series, square, as_doubles(look_up(REMAINDERS, steps))) + r
    cdef Doubles low = fused(power, rest - DOUBT, power), high = fused(power, rest + DOUBT, power)
    return or_negative((low == high) & (x * x < 708 * 708), low)


cdef void exponentiate(
    const double* logs, Py_ssize_t count, double shift, double* values
) noexcept nogil:
    """Write exp(log - shift). Both arrays must have room up to a multiple of BLOCK."""
    cdef Py_ssize_t i, first, end
    cdef uint64_t unsure
    cdef Doubles found
    if not EXP_IS_PREDICTABLE:
        for i in range(count):
            values[i] = exp(logs[i] - shift)
        return
    for i from 0 <= i < count by VECTOR_LANES:
        (<Doubles*>(values + i))[0] = fused(
            (<const Doubles*>(logs + i))[0] - shift, repeated(STEPS / 0.6931471805599453),
            repeated(ROUNDER),
        )
    # The unsure ones are found 64 at a time, since a branch for each would often be mispredicted.
    for first in range(0, count, 64):
        unsure, end = 0, min(count - first, 64)
        for i from 0 <= i < end by VECTOR_LANES:
            found = predicted_exp((<const Doubles*>(logs + first + i))[0] - shift, values + first + i)
            (<Doubles*>(values + first + i))[0] = found
            unsure |= <uint64_t>sign_bits(found) << i
        unsure &= ~<uint64_t>0 >> (64 - end)
        while unsure:
            i = first + lowest_bit(unsure)
            values[i] = 0 if logs[i] - shift < -746 else exp(logs[i] - shift)
            unsure &= unsure - 1


def exponentials(const double[::1] logs, double[::1] values):
    """Expose `exponentiate`, so that it can be compared with the C library."""
    if logs.shape[0] != values.shape[0] or logs.shape[0] % BLOCK:
        raise ValueError(f"both lengths must be the same multiple of {BLOCK}")
    exponentiate(&logs[0], logs.shape[0], 0, &values[0])
