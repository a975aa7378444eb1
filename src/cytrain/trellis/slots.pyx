"""Numbers the senones, or the codebooks, that one utterance uses."""

from libc.math cimport ceil, sqrt
from libc.string cimport memset

from cytrain.buffers cimport ints


cdef unsigned int table_size(unsigned int least) noexcept nogil:
    """The next prime, or square of a prime."""
    cdef unsigned int size = least, factor = 2
    while factor < ceil(sqrt(size)):
        if size % factor == 0:
            size += 1
            factor = 2
        else:
            factor += 1
    return size


cdef class Slots:
    """A hash table that recognises an id only in its home bucket, as SphinxTrain's does.

    An id that collides gets a new slot, and so sums of its own, each time it is seen. That changes
    which numbers are rounded together, so the collisions here must be the same as there.
    """

    def __init__(self):
        self.table, self.ids = ints(0), ints(0)

    cdef int reset(self, int states) except -1 nogil:
        self.size = table_size(12 * states)
        self.count = 0
        if self.size > self.table.shape[0]:
            with gil:
                self.table, self.ids = ints(2 * self.size), ints(self.size)
        memset(&self.table[0], 0, self.size * sizeof(int))
        return 0

    cdef int assign(self, int identity) except -1 nogil:
        cdef unsigned int bucket = identity % self.size  # A bucket holds 1 + slot, or 0.
        if self.table[bucket] and self.ids[self.table[bucket] - 1] == identity:
            return self.table[bucket] - 1
        while self.table[bucket]:
            bucket = (bucket + 1) % self.size
        self.ids[self.count] = identity
        self.count += 1
        self.table[bucket] = self.count
        return self.count - 1
