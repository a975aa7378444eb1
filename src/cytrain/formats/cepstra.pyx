"""Feature files (.mfc): a count of floats and then the floats, in either byte order.

Python's own files give up the interpreter's lock at each system call. With a file per utterance,
the threads of a pass would spend longer handing it over than reading, so these calls keep it.
"""

import os
import sys
from array import array

from cpython cimport array as c_array
from libc.errno cimport EIO, errno
from posix.fcntl cimport O_RDONLY
from posix.fcntl cimport open as c_open
from posix.stat cimport fstat, struct_stat
from posix.unistd cimport close, read

from cytrain.errors import InputError
from cytrain.formats.files import unreadable

cdef enum:
    WORD = 4

cdef c_array.array NO_FLOATS = array("f")


cdef class FeatureFile:
    """An open file whose header has been checked against its size."""

    cdef int descriptor
    cdef object path
    cdef Py_ssize_t frames
    cdef bint is_swapped

    def __cinit__(self, path, Py_ssize_t coefficients):
        cdef struct_stat status
        cdef unsigned int count = 0
        self.path, self.descriptor = path, -1
        cdef bytes name = os.fsencode(path)
        self.descriptor = c_open(name, O_RDONLY)
        if self.descriptor < 0 or fstat(self.descriptor, &status) < 0:
            raise self.failure(errno)
        self.fill(<char*>&count, min(status.st_size, WORD))
        self.frames = frames_in((<char*>&count)[:WORD], status.st_size, coefficients, path)
        self.is_swapped = count != self.frames * coefficients

    def __dealloc__(self):
        if self.descriptor >= 0:
            close(self.descriptor)

    cdef object failure(self, int code):
        return unreadable(self.path, OSError(code, os.strerror(code)))

    cdef int fill(self, char* data, Py_ssize_t length) except -1:
        cdef Py_ssize_t got
        while length:
            got = read(self.descriptor, data, length)
            if got <= 0:
                raise self.failure(errno if got else EIO)
            data += got
            length -= got
        return 0


def count_frames(path, coefficients):
    """Tell a feature file's length from its size and header, without reading the rest."""
    return FeatureFile(path, coefficients).frames


def read_cepstra(path, Py_ssize_t coefficients):
    """Return frames x coefficients, flat."""
    cdef FeatureFile file = FeatureFile(path, coefficients)
    cdef c_array.array values = c_array.clone(NO_FLOATS, file.frames * coefficients, False)
    file.fill(values.data.as_chars, file.frames * coefficients * WORD)
    if file.is_swapped:
        values.byteswap()
    return values


def encode_cepstra(values):
    """Encode any contiguous buffer of 32-bit floats, in the machine's byte order."""
    data = bytes(values)
    return (len(data) // WORD).to_bytes(WORD, sys.byteorder) + data


cdef Py_ssize_t frames_in(bytes header, Py_ssize_t size, Py_ssize_t coefficients, path) except -1:
    frames, rest = divmod(size - WORD, WORD * coefficients)
    if rest or frames < 0:
        raise InputError(
            f"{path}: its {size} bytes are not whole frames of {coefficients} coefficients; "
            "it is truncated, or -ceplen is wrong"
        )
    if frames * coefficients not in (
        int.from_bytes(header, "little"),
        int.from_bytes(header, "big"),
    ):
        raise InputError(
            f"{path}: its header does not match its size, so it is truncated or is not a "
            "feature file; compute the features again"
        )
    return frames
