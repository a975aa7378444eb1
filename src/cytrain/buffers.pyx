"""Zeroed, cache-aligned memory for typed memoryviews, with no need of numpy."""

from array import array

from cpython cimport array as c_array
from cython.view cimport array as view_array
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

cdef extern from "<sys/mman.h>" nogil:
    """
    #ifndef MADV_HUGEPAGE
    #define MADV_HUGEPAGE MADV_NORMAL
    #endif
    """
    int madvise(void* start, size_t length, int advice)
    enum:
        MADV_HUGEPAGE

cdef enum:
    ALIGNMENT = 64
    HUGE_PAGE = 2 << 20

cdef c_array.array NO_FLOATS = array("f")


cdef void prefer_huge_pages(char* data, size_t size) noexcept nogil:
    """Touching a large model's memory for the first time takes several times longer in small pages."""
    cdef size_t skipped = -<size_t>data % HUGE_PAGE
    if size >= skipped + HUGE_PAGE:
        madvise(data + skipped, (size - skipped) // HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE)


cdef void release(void* data) noexcept nogil:
    free((<void**>data - 1)[0])


cdef object allocate(Py_ssize_t count, Py_ssize_t item_size, str layout):
    """Allocate `count` items, at least one, whose fields `layout` gives in `struct` codes."""
    count = max(count, 1)
    # calloc leaves large blocks untouched, so room that is never used costs nothing.
    cdef char* block = <char*>calloc(count + ALIGNMENT, item_size)
    if block == NULL:
        raise MemoryError()
    prefer_huge_pages(block, count * item_size)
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


def float_array(const unsigned char[::1] data):
    """Copy bytes into an `array` of floats."""
    cdef c_array.array values = c_array.clone(NO_FLOATS, data.shape[0] // sizeof(float), False)
    if len(values):
        prefer_huge_pages(values.data.as_chars, len(values) * sizeof(float))
        memcpy(values.data.as_chars, &data[0], len(values) * sizeof(float))
    return values


def zeros(Py_ssize_t count):
    cdef c_array.array values = c_array.clone(NO_FLOATS, count, False)
    if count:
        prefer_huge_pages(values.data.as_chars, count * sizeof(float))
        c_array.zero(values)
    return values
