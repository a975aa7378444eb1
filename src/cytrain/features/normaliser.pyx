"""Cepstral mean and variance normalisation (CMN), then gain control (AGC) on c0.

Every sum is in single precision and in frame order, as SphinxTrain's is.
"""

from array import array

from libc.math cimport sqrt

from cytrain.buffers cimport floats

from cytrain.errors import InputError, UnusableUtterance
from cytrain.features.settings import CMN_KINDS
from cytrain.formats.numbers import all_finite

cdef enum:
    # The live mean forgets the past by shrinking its frame count from the one to the other.
    LIVE_FRAMES_LIMIT = 800
    LIVE_FRAMES_KEPT = 500
    # The estimate of the peak gain halves its history at this many utterances.
    PEAKS_LIMIT = 16

SILENT = "digital silence"
NOT_FINITE = "NaN or infinite features"


cdef class Normaliser:
    """Live CMN and `emax` AGC learn as they go, so give one Normaliser its utterances in order."""

    cdef str cmn, agc
    cdef bint unit_variance
    cdef Py_ssize_t width
    cdef float[::1] mean, total
    cdef int counted_frames
    cdef float noise_margin, expected_peak, peak_total, peak_floor
    cdef int peaks

    def __init__(self, settings):
        self.cmn, self.agc = CMN_KINDS[settings.cmn], settings.agc
        self.unit_variance = settings.varnorm
        if settings.varnorm and self.cmn == "live":
            raise InputError("-varnorm yes needs -cmn batch; live CMN cannot normalise variances")
        self.width = settings.ceplen
        self.total = floats(self.width)
        try:
            initial = array("f", [float(value) for value in settings.cmninit.split(",") if value])
        except ValueError:
            initial = None
        if initial is None or not all_finite(initial):
            raise InputError(f"-cmninit {settings.cmninit} is not a list of numbers")
        self.mean = (initial + array("f", [0]) * self.width)[:self.width]
        self.noise_margin = settings.agcthresh
        self.expected_peak = 10 if self.cmn == "none" else 5

    def normalise(self, values):
        """Normalise frames x coefficients in place."""
        cdef float[::1] cepstra = values
        cdef Py_ssize_t frames = cepstra.shape[0] // self.width
        if frames == 0:
            return
        if not all_finite(values):
            raise UnusableUtterance(NOT_FINITE)
        if frames > 1 and self.is_constant(&cepstra[0], frames):
            raise UnusableUtterance(SILENT, "every frame is the same")
        if self.cmn == "batch":
            self.subtract_own_mean(&cepstra[0], frames)
        elif self.cmn == "live":
            self.subtract_live_mean(&cepstra[0], frames)
        if self.agc != "none":
            self.control_gain(&cepstra[0], frames)
        if self.unit_variance and not all_finite(values):
            raise UnusableUtterance(NOT_FINITE, "a coefficient has no variance to normalise")

    cdef bint is_constant(self, const float* cepstra, Py_ssize_t frames) noexcept:
        cdef Py_ssize_t i
        for i in range((frames - 1) * self.width):
            if cepstra[i] != cepstra[i + self.width]:
                return False
        return True

    cdef int add_audible_frames(self, const float* cepstra, Py_ssize_t frames) noexcept:
        """Frames of negative energy are near silence, and would drag the mean."""
        cdef float* total = &self.total[0]
        cdef Py_ssize_t frame, i
        cdef int count = 0
        for frame in range(frames):
            if cepstra[frame * self.width] >= 0:
                count += 1
                for i in range(self.width):
                    total[i] += cepstra[frame * self.width + i]
        return count

    cdef void set_mean(self, int count) noexcept:
        cdef Py_ssize_t i
        for i in range(self.width):
            self.mean[i] = self.total[i] / count

    cdef void subtract_mean(self, float* frame) noexcept:
        cdef const float* mean = &self.mean[0]
        cdef Py_ssize_t i
        for i in range(self.width):
            frame[i] -= mean[i]

    cdef int subtract_own_mean(self, float* cepstra, Py_ssize_t frames) except -1:
        cdef Py_ssize_t frame, i
        cdef float squares, scale
        self.total[:] = 0
        cdef int count = self.add_audible_frames(cepstra, frames)
        if count == 0:
            raise UnusableUtterance(SILENT, "no frame has any energy")
        self.set_mean(count)
        for frame in range(frames):
            self.subtract_mean(cepstra + frame * self.width)
        if self.unit_variance:
            for i in range(self.width):
                squares = 0
                for frame in range(frames):
                    squares += cepstra[frame * self.width + i] * cepstra[frame * self.width + i]
                scale = sqrt(<double>frames / squares)
                for frame in range(frames):
                    cepstra[frame * self.width + i] *= scale
        return 0

    cdef void subtract_live_mean(self, float* cepstra, Py_ssize_t frames) noexcept:
        cdef Py_ssize_t frame, i
        cdef float shrink
        self.counted_frames += self.add_audible_frames(cepstra, frames)
        for frame in range(frames):
            if cepstra[frame * self.width] >= 0:
                self.subtract_mean(cepstra + frame * self.width)
        if self.counted_frames > LIVE_FRAMES_LIMIT:
            shrink = 1.0 / self.counted_frames
            shrink *= <float>LIVE_FRAMES_KEPT
            for i in range(self.width):
                self.total[i] *= shrink
            self.counted_frames = LIVE_FRAMES_KEPT
        if self.counted_frames > 0:
            self.set_mean(self.counted_frames)

    cdef void control_gain(self, float* cepstra, Py_ssize_t frames) noexcept:
        cdef float peak = cepstra[0], trough = cepstra[0], level = 0
        cdef Py_ssize_t frame
        cdef int quiet_frames = 0
        for frame in range(frames):
            peak = max(peak, cepstra[frame * self.width])
            trough = min(trough, cepstra[frame * self.width])
        if self.agc == "max":
            level = peak
        elif self.agc == "emax":
            level = self.expected_peak
            self.learn_peak(peak)
        else:
            trough += self.noise_margin
            for frame in range(frames):
                if cepstra[frame * self.width] < trough:
                    level += cepstra[frame * self.width]
                    quiet_frames += 1
            level /= max(quiet_frames, 1)
        for frame in range(frames):
            cepstra[frame * self.width] -= level

    cdef void learn_peak(self, float peak) noexcept:
        if peak > self.peak_floor:
            self.peak_total += peak
            self.peaks += 1
            self.expected_peak = self.peak_total / self.peaks
            if self.peaks == PEAKS_LIMIT:
                self.peak_total /= 2
                self.peaks //= 2
        self.peak_floor = -1000  # Only the first utterance must peak above zero to count.
