cdef class Slots:
    cdef int[::1] table, ids
    cdef unsigned int size
    cdef int count

    cdef int reset(self, int states) except -1 nogil
    cdef int assign(self, int identity) except -1 nogil
