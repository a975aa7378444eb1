cdef object allocate(Py_ssize_t count, Py_ssize_t item_size, str layout)
cdef object ints(Py_ssize_t count)
cdef object floats(Py_ssize_t count)
cdef object doubles(Py_ssize_t count)
