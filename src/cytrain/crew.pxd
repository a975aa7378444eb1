cdef enum:
    DESKS = 4  # A worker's finished jobs that may wait behind one slow job.


cdef class Job:
    cdef Py_ssize_t size


cdef class Worker:
    cdef unsigned int busy_desks  # A bit for each.

    cdef int work(self, Job job, int desk) except -1 nogil
    cdef int commit(self, Job job, int desk) except -1 nogil
