"""Sums over frames that each belong wholly to a Gaussian, from which a first model is made."""

from array import array

from cytrain.buffers cimport doubles, floats
from cytrain.features.extractor cimport FeatureExtractor

from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.gaussians import GaussianShape
from cytrain.formats.tables import lifted

# A single-precision count stops growing here, at 46 hours, and the sums beside it stall too.
SINGLE_PRECISION_FRAMES = 2**24


cdef class FrameSums:
    """Sums the features or, given `means`, their squared distances from those.

    Each codebook has one density. SphinxTrain adds the whole corpus up in single precision; the
    same sums in double precision replace those once a corpus is too long for that.
    """

    cdef FeatureExtractor extractor
    cdef object shape
    cdef const int[::1] lengths
    cdef const float[::1] means
    cdef bint centred, full
    cdef Py_ssize_t cells  # Per codebook.
    cdef float[::1] single, features, distances, squares
    cdef double[::1] precise, frames

    def __init__(self, FeatureExtractor extractor, int codebooks, means=None, bint full=False):
        self.extractor = extractor
        self.shape = GaussianShape(codebooks, 1, extractor.stream_lengths)
        self.lengths = array("i", extractor.stream_lengths)
        self.centred, self.full = means is not None, full and means is not None
        if self.centred:
            if means.shape != self.shape:
                raise ValueError("the means are of another shape than the sums")
            self.means = means.values
        size = self.shape.size(self.full)
        self.cells = size // codebooks
        self.single, self.precise, self.frames = floats(size), doubles(size), doubles(codebooks)
        self.features, self.distances = floats(extractor.dimensions), floats(extractor.dimensions)
        self.squares = floats(self.cells)

    def add(self, const float[::1] cepstra, owners=None):
        """Add normalised cepstra to codebook 0, or each frame to the codebook that `owners` has.

        A frame whose owner is negative is left out.
        """
        cdef Py_ssize_t frame, frames = cepstra.shape[0] // self.extractor.coefficients
        cdef const int[::1] codebook_of = owners
        cdef int codebook = 0
        if owners is not None and (len(owners) != frames or max(owners) >= self.frames.shape[0]):
            raise ValueError("each frame needs one of the codebooks")
        with nogil:
            for frame in range(frames):
                if codebook_of is not None:
                    codebook = codebook_of[frame]
                if codebook >= 0:
                    self.extractor.extract_frame(&cepstra[0], frames, frame, &self.features[0])
                    self.add_frame(codebook)

    cdef int add_frame(self, Py_ssize_t codebook) except -1 nogil:
        cdef const float* terms = self.square(codebook) if self.centred else &self.features[0]
        cdef float* single = &self.single[codebook * self.cells]
        cdef double* precise = &self.precise[codebook * self.cells]
        cdef Py_ssize_t i
        for i in range(self.cells):
            single[i] += terms[i]
            precise[i] += terms[i]
        self.frames[codebook] += 1
        return 0

    cdef const float* square(self, Py_ssize_t codebook) except NULL nogil:
        """Square the frame's distance from a mean or, if `full`, take its outer product."""
        cdef Py_ssize_t stream, i, j, length, dimensions = self.extractor.dimensions
        cdef const float* mean = &self.means[codebook * dimensions]
        cdef const float* features = &self.features[0]
        cdef float* distances = &self.distances[0]
        cdef float* out = &self.squares[0]
        if not self.full:
            for i in range(dimensions):
                out[i] = (features[i] - mean[i]) * (features[i] - mean[i])
            return out
        for i in range(dimensions):
            distances[i] = features[i] - mean[i]
        for stream in range(self.lengths.shape[0]):
            length = self.lengths[stream]
            for i in range(length):
                for j in range(length):
                    out[j] = distances[i] * distances[j]
                out += length
            distances += length
        return &self.squares[0]

    def counts(self, bint parity):
        """Return the sums as a file of counts would give them back."""
        frames = list(self.frames)
        if parity or max(frames) <= SINGLE_PRECISION_FRAMES:
            frames = [min(count, SINGLE_PRECISION_FRAMES) for count in frames]
            sums = array("f", self.single)
        else:
            sums = array("f", self.precise)
        sums = sums if self.full else lifted(sums)
        occupancy = array("f", [count for count in frames for _ in self.shape.stream_lengths])
        moments = (None, sums) if self.centred else (sums, None)
        return GaussianCounts(self.shape, occupancy, *moments, True, self.full)
