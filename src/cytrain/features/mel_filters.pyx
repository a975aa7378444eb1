"""Triangular filters, evenly spaced on the mel scale of a warped frequency.

Every variable is single precision because SphinxTrain's are, and each rounding reaches the output.
"""

from libc.math cimport isfinite, log10, pow, trunc

from cytrain.errors import InputError
from cytrain.features.front_end_settings import WARPS


cdef class MelScale:
    """The warp multiplies by `slope` below `knee`, and is another straight line above it."""

    cdef bint inverse
    cdef float slope, knee, upper_slope, upper_offset

    def __init__(self, settings):
        values = settings.warp_values
        kind = WARPS[settings.warp_type] if values else "inverse_linear"
        cdef float rate = settings.samprate, nyquist = rate / 2
        cdef float second = values[1] if len(values) > 1 else 0
        cdef float usual_knee = 0.85, excess
        self.inverse = kind == "inverse_linear"
        self.slope = values[0] if values else 1
        if kind == "affine":
            self.knee, self.upper_slope, self.upper_offset = float("-inf"), self.slope, second
        elif kind == "piecewise_linear":
            # The upper line leaves the Nyquist frequency where it is.
            self.knee = second if second else rate * usual_knee
            excess = self.slope - 1
            self.upper_slope = (nyquist - self.slope * self.knee) / (nyquist - self.knee)
            self.upper_offset = nyquist * self.knee * excess / (nyquist - self.knee)

    cdef float to_mel(self, float hertz) noexcept:
        cdef float warped
        if self.inverse:
            warped = hertz / self.slope
        elif hertz < self.knee:
            warped = hertz * self.slope
        else:
            warped = hertz * self.upper_slope + self.upper_offset
        return 2595 * log10(1 + <double>warped / 700)

    cdef float to_hertz(self, float mel) noexcept:
        cdef float warped = 700 * (pow(10, <double>mel / 2595) - 1)
        if self.inverse:
            return warped * self.slope
        if warped < self.slope * self.knee:
            return warped / self.slope
        return (warped - self.upper_offset) / self.upper_slope


def mel_filters(settings):
    """Return each filter's first bin of the spectrum, and its weights from that bin on."""
    cdef float spacing = <float>settings.samprate / <float>settings.fft_size
    corners = filter_corners(settings, spacing)
    reach = 2 if settings.doublebw else 1
    filters = [
        triangle(
            corners[index], corners[index + reach], corners[index + 2 * reach], spacing,
            settings.fft_size // 2, settings.unit_area,
        )
        for index in range(settings.nfilt)
    ]
    if None in filters:
        raise InputError(
            f"-nfilt {settings.nfilt} makes filters too narrow for -nfft {settings.fft_size}; "
            "lower -nfilt, or raise -nfft or -lowerf"
        )
    return filters


cdef list filter_corners(settings, float spacing):
    cdef MelScale scale = MelScale(settings)
    cdef float lowest = scale.to_mel(settings.lowerf), highest = scale.to_mel(settings.upperf)
    cdef float step = (highest - lowest) / <float>(settings.nfilt + 1), hertz, nearest_bin
    cdef int index, count = settings.nfilt + 2
    if not (isfinite(step) and step > 0):
        raise InputError(f"-warp_params '{settings.warp_params}' leaves no band for the filters")
    if settings.doublebw:
        lowest, highest, count = lowest - step, highest + step, count + 2
        if scale.to_hertz(lowest) < 0 or scale.to_hertz(highest) > settings.samprate / 2:
            raise InputError(
                f"-doublebw widens the filters to {scale.to_hertz(lowest):.0f}.."
                f"{scale.to_hertz(highest):.0f} Hz, beyond the audio's band; raise -lowerf or "
                "lower -upperf"
            )
    corners = []
    for index in range(count):
        hertz = scale.to_hertz(<float>index * step + lowest)
        nearest_bin = trunc(<double>(hertz / spacing) + 0.5)
        corners.append(nearest_bin * spacing if settings.round_filters else hertz)
    return corners


cdef tuple triangle(float left, float peak, float right, float spacing, int bins, bint unit_area):
    """Return None if the spectrum is too coarse to give this filter weights."""
    cdef float hertz, rising, falling, weight, height = 2 / (right - left) if unit_area else 1
    cdef int point, first = 0
    weights = []
    for point in range(bins):
        hertz = <float>point * spacing
        if hertz < left:
            first = point + 1
        elif hertz <= right:
            rising = (hertz - left) / (peak - left) * height
            falling = (right - hertz) / (right - peak) * height
            weight = rising if rising < falling else falling
            if not isfinite(weight):
                return None
            weights.append(weight)
    return (first, weights) if weights else None
