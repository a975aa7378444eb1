"""Normalised cepstra to feature vectors: differences, a linear transform, then subvectors."""

from array import array

from cytrain.errors import InputError
from cytrain.features import layouts
from cytrain.formats.tables import read_transform, zeros
from cytrain.limits import MAX_FEATURE_LENGTH

cdef enum:
    ROOM = 4096  # MAX_FEATURE_LENGTH, as a constant for the stack.
    USUAL_RUN = 13

cdef int COPY = layouts.COPY, DELTA = layouts.DELTA

cdef extern from *:
    ctypedef float* Output "float* __restrict"  # Nothing that is read overlaps it.


cdef inline const float* row(
    const float* cepstra, Py_ssize_t frames, Py_ssize_t frame, int coefficients
) noexcept nogil:
    """The first and last frames stand in for those beyond the ends."""
    return cepstra + min(max(frame, 0), frames - 1) * coefficients


cdef inline void write_run(
    int kind, const float* ahead, const float* behind, const float* just_ahead,
    const float* just_behind, Py_ssize_t length, Output out,
) noexcept nogil:
    cdef Py_ssize_t i
    if kind == COPY:
        for i in range(length):
            out[i] = ahead[i]
    elif kind == DELTA:
        for i in range(length):
            out[i] = ahead[i] - behind[i]
    else:
        for i in range(length):
            out[i] = (ahead[i] - just_behind[i]) - (just_ahead[i] - behind[i])


cdef class FeatureExtractor:
    """Holds no state between utterances, so threads can share one."""

    def __init__(self, settings):
        self.coefficients = settings.ceplen
        streams = layouts.feature_streams(settings.feat, settings.ceplen)
        self.runs = array("i", [field for stream in streams for run in stream for field in run])
        lengths = [sum([run.length for run in stream]) for stream in streams]
        self.raw_dimensions = sum(lengths)
        for flag in ("lda", "svspec"):
            if getattr(settings, flag) and len(streams) > 1:
                raise InputError(f"-{flag} needs a feature type with one stream, not {settings.feat}")

        columns, picks = [], []
        if settings.lda:
            table = read_transform(settings.lda)
            _, outputs, inputs = table.shape
            if inputs != self.raw_dimensions:
                raise InputError(
                    f"{settings.lda} transforms {inputs} dimensions, but -feat {settings.feat} has "
                    f"{self.raw_dimensions}"
                )
            self.transformed_dimensions = min(settings.ldadim or outputs, outputs)
            lengths = [self.transformed_dimensions]
            # Stored input x output, so that the loop over outputs can be vectorised.
            columns = [table.values[o * inputs + i] for i in range(inputs) for o in range(lengths[0])]
        if settings.svspec:
            chosen = layouts.subvectors(settings.svspec, lengths[0])
            picks, lengths = sum(chosen, []), list(map(len, chosen))
        self.transform, self.picks = array("f", columns), array("i", picks)
        self.stream_lengths, self.dimensions = tuple(lengths), sum(lengths)
        longest = max(self.raw_dimensions, self.transformed_dimensions, self.dimensions)
        if longest > min(ROOM, MAX_FEATURE_LENGTH):
            raise InputError(f"the features have {longest} dimensions; the limit is {ROOM}")

    def extract(self, const float[::1] cepstra):
        """Turn frames x coefficients into frames x dimensions, with the streams side by side."""
        cdef Py_ssize_t frame, frames = cepstra.shape[0] // self.coefficients
        result = zeros(frames * self.dimensions)
        cdef float[::1] features = result
        with nogil:
            for frame in range(frames):
                self.extract_frame(&cepstra[0], frames, frame, &features[frame * self.dimensions])
        return result

    cdef int extract_frame(
        self, const float* cepstra, Py_ssize_t frames, Py_ssize_t frame, float* features
    ) except -1 nogil:
        cdef float[ROOM] raw, transformed
        cdef bint transforms = self.transform.shape[0] > 0, picks = self.picks.shape[0] > 0
        cdef float* vector = &raw[0] if transforms or picks else features
        cdef float* out = vector
        cdef const float* start
        cdef const float* ahead
        cdef const float* behind
        cdef const float* just_ahead
        cdef const float* just_behind
        cdef Py_ssize_t run, i, j, reach, length, outputs = self.transformed_dimensions
        for run in range(0, self.runs.shape[0], 4):
            reach, length = self.runs[run + 1], self.runs[run + 3]
            start = cepstra + self.runs[run + 2]
            ahead = row(start, frames, frame + reach, self.coefficients)
            behind = row(start, frames, frame - reach, self.coefficients)
            just_ahead = row(start, frames, frame + 1, self.coefficients)
            just_behind = row(start, frames, frame - 1, self.coefficients)
            if length == USUAL_RUN:  # Spelt out so that the loops are unrolled.
                write_run(self.runs[run], ahead, behind, just_ahead, just_behind, USUAL_RUN, out)
            else:
                write_run(self.runs[run], ahead, behind, just_ahead, just_behind, length, out)
            out += length

        if transforms:
            vector = &transformed[0] if picks else features
            for j in range(outputs):
                vector[j] = 0
            for i in range(self.raw_dimensions):
                start = &self.transform[i * outputs]
                for j in range(outputs):
                    vector[j] += raw[i] * start[j]
        for i in range(self.picks.shape[0]):
            features[i] = vector[self.picks[i]]
        return 0
