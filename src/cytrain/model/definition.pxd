cimport cython

cdef enum:
    NO_PHONE = -1

# In the order of cytrain.formats.mdef.POSITIONS.
cdef enum Position:
    BEGIN
    LAST
    SINGLE
    INTERNAL
    UNDEFINED


cdef class PhoneSet:
    cdef readonly list names
    cdef readonly dict ids
    cdef const unsigned char[::1] fillers
    cdef readonly int silence


@cython.final
cdef class ModelDefinition:
    cdef readonly object mdef
    cdef readonly PhoneSet phones
    cdef readonly int states
    cdef const int[::1] contexts, matrices, senones
    cdef int[::1] buckets
    cdef dict units_by_senones

    cdef Py_ssize_t bucket(self, int phone, int left, int right, int position) except -1 nogil
    cpdef int find(self, int phone, int left, int right, int position) except -2 nogil
