# The vectorised loops of scoring. Lanes are frames, so each keeps SphinxTrain's order of operations.
# A "row" is one double per frame of a block.

cdef enum:
    BLOCK = 8  # Frames scored at once. More would be wasted on states that live only briefly.
    OVERREAD = 16  # Floats that vector loops may read past the last feature or mean.

cdef extern from *:
    const double EXPONENT_GAP "0x1p896"  # Between the biases of a float's exponent and a double's.

# The Gaussians of one stream of one codebook.
cdef struct Densities:
    Py_ssize_t count
    Py_ssize_t length
    const float* means
    const double* precisions  # 1 / (2 * variance), or whole inverse covariances
    const float* log_norms
    bint is_scaled  # Whether the precisions are multiplied by EXPONENT_GAP.

# A block of features: for each dimension, a value for each frame.
cdef struct Frames:
    const float* values
    Py_ssize_t stride  # From one dimension to the next.

# Where a state's mixture weights, and the densities that they weigh, start.
cdef struct Mixture:
    long long weights
    long long values

cdef struct ScoreLoops:
    bint likes_scaled
    void (*diagonal)(Densities, Frames, bint from_norm, double* rows) noexcept nogil
    void (*full)(Densities, Frames, double* rows) noexcept nogil
    void (*largest)(const double* rows, Py_ssize_t count, double* best) noexcept nogil
    double (*gather)(
        const double* store, const long long* entries, Py_ssize_t count, Py_ssize_t rows, double* logs
    ) noexcept nogil
    void (*keep_best)(const double* rows, Py_ssize_t count, Py_ssize_t, double* best) noexcept nogil
    void (*shortlist)(double* rows, Py_ssize_t count, Py_ssize_t kept, double* scratch) noexcept nogil
    void (*exponentiate)(const double* logs, Py_ssize_t count, double shift, double*) noexcept nogil
    void (*weigh)(
        const Mixture*, Py_ssize_t count, Py_ssize_t size, const float* weights, const double* values,
        double* totals,
    ) noexcept nogil
