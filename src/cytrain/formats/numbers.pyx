"""Loops over the flat arrays that Sphinx's binary files hold."""

from libc.math cimport fabsf
from libc.stdint cimport uint32_t

# SphinxTrain's smallest count, just above the smallest normal float.
cdef float TINY = 1.2e-38


def single(float value):
    """Round to single precision, in which SphinxTrain holds its settings and most tables."""
    return value


def single_sum(values):
    """Add up in order, rounding each term and each step to single precision."""
    cdef float value, result = 0
    for value in values:
        result += value
    return result


def checksum(const uint32_t[::1] words, uint32_t total=0):
    """`total` is the checksum of the words before these."""
    cdef Py_ssize_t i
    for i in range(words.shape[0]):
        total = (total << 20 | total >> 12) + words[i]
    return total


def all_finite(const float[::1] values):
    cdef float largest = 3.4028234e38
    cdef int bad = 0
    cdef Py_ssize_t i
    for i in range(values.shape[0]):
        bad |= not fabsf(values[i]) <= largest
    return not bad


def any_negative(const float[::1] values):
    cdef int found = 0
    cdef Py_ssize_t i
    for i in range(values.shape[0]):
        found |= values[i] < 0
    return bool(found)


def lift_tiny(float[::1] values):
    """Move counts that are almost zero out to TINY, keeping their sign, as count files have it."""
    cdef Py_ssize_t i
    for i in range(values.shape[0]):
        if values[i] != 0 and fabsf(values[i]) < TINY:
            values[i] = TINY if values[i] > 0 else -TINY


def add_to(float[::1] totals, const float[::1] values):
    if totals.shape[0] != values.shape[0]:
        raise ValueError("the arrays differ in length")
    cdef Py_ssize_t i
    for i in range(totals.shape[0]):
        totals[i] += values[i]
