"""Zeroed, cache-aligned memory for typed memoryviews, with no need of numpy."""

from cython.view cimport array as view_array
from libc.stdlib cimport calloc, free

cdef enum:
    ALIGNMENT = 64


cdef void release(void* data) noexcept nogil:
    free((<void**>data - 1)[0])


cdef object allocate(Py_ssize_t count, Py_ssize_t item_size, str layout):
    """Allocate `count` items, at least one, whose fields `layout` gives in `struct` codes."""
    count = max(count, 1)
    # calloc leaves large blocks untouched, so room that is never used costs nothing.
    cdef char* block = <char*>calloc(count + ALIGNMENT, item_size)
    if block == NULL:
        raise MemoryError()
    cdef view_array items = view_array((count,), item_size, layout, allocate_buffer=False)
    items.data = block + ALIGNMENT - <size_t>block % ALIGNMENT
    (<void**>items.data - 1)[0] = block
    items.callback_free_data = release
    return items


cdef object ints(Py_ssize_t count):
    return allocate(count, sizeof(int), "i")


cdef object floats(Py_ssize_t count):
    return allocate(count, sizeof(float), "f")


cdef object doubles(Py_ssize_t count):
    return allocate(count, sizeof(double), "d")
