# Loops over a row of floats. Sums are in double precision and in order, as SphinxTrain's are.


cdef inline double total(const float* values, Py_ssize_t length) noexcept nogil:
    cdef double result = 0
    cdef Py_ssize_t i
    for i in range(length):
        result += values[i]
    return result


cdef inline void scale_to_one(float* values, Py_ssize_t length) noexcept nogil:
    """Multiply by the reciprocal of the sum. bw divides instead, which rounds differently."""
    cdef double reciprocal, whole = total(values, length)
    cdef Py_ssize_t i
    if whole != 0:
        reciprocal = 1 / whole
        for i in range(length):
            values[i] = values[i] * reciprocal
