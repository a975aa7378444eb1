"""Cholesky factors of covariances, in single precision.

The operations are those of the old reference LAPACK that SphinxTrain carries, which is unblocked up
to 64 dimensions. Built against a system's LAPACK, SphinxTrain rounds as that one does.
"""

from libc.math cimport sqrt


cdef double factorise(float* matrix, Py_ssize_t size) noexcept nogil:
    """Overwrite the upper triangle with U, where U'U is the matrix, and return the determinant.

    Return -1 if the matrix is not positive definite.
    """
    cdef Py_ssize_t row, above, column
    cdef float squares, pivot, reciprocal
    cdef double root_of_determinant = 1
    for row in range(size):
        squares = 0
        for above in range(row):
            squares += matrix[above * size + row] * matrix[above * size + row]
        pivot = matrix[row * size + row] - squares
        if not pivot > 0:
            return -1
        pivot = sqrt(pivot)
        matrix[row * size + row] = pivot
        root_of_determinant *= pivot
        reciprocal = <float>1 / pivot
        for above in range(row):
            for column in range(row + 1, size):
                matrix[row * size + column] -= (
                    matrix[above * size + row] * matrix[above * size + column]
                )
        for column in range(row + 1, size):
            matrix[row * size + column] *= reciprocal
    return root_of_determinant * root_of_determinant


cdef void invert(const float* factor, Py_ssize_t size, float* inverse) noexcept nogil:
    """Solve for each row of the identity, forwards through U' and then backwards through U."""
    cdef Py_ssize_t row, i, k
    cdef float* solution
    for row in range(size):
        solution = inverse + row * size
        for i in range(size):
            solution[i] = i == row
        for i in range(row, size):
            solution[i] /= factor[i * size + i]
            for k in range(i + 1, size):
                solution[k] -= solution[i] * factor[i * size + k]
        for i in reversed(range(size)):
            for k in range(i + 1, size):
                solution[i] -= factor[i * size + k] * solution[k]
            solution[i] /= factor[i * size + i]
