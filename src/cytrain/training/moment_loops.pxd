# The vectorised loops of counting. Each dimension has a sum of its own, so lanes can be dimensions.

cdef enum:
    ROW_MULTIPLE = 8  # Local sums are padded to this, and the loops read as far into their inputs.

cdef enum Squares:
    NO_SQUARES
    RAW_SQUARES
    CENTRED_SQUARES
    RAW_PRODUCTS
    CENTRED_PRODUCTS

cdef struct MomentLoops:
    void (*add_frame)(
        float count, const float* frame, const float* mean, Py_ssize_t length, Squares kind,
        float* sums, float* squares,
    ) noexcept nogil
    void (*drain)(
        float* local, Py_ssize_t rows, Py_ssize_t length, Py_ssize_t stride, float* totals
    ) noexcept nogil


cdef inline Py_ssize_t padded(Py_ssize_t length) noexcept nogil:
    return (length + ROW_MULTIPLE - 1) & -ROW_MULTIPLE
