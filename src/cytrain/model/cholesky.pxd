cdef double factorise(float* matrix, Py_ssize_t size) noexcept nogil
cdef void invert(const float* factor, Py_ssize_t size, float* inverse) noexcept nogil
