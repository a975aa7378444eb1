"""The constants of the front end, laid out for cepstra_simd.pyx."""

from __future__ import annotations

from array import array
from math import cos, pi, sin, sqrt

from cytrain.features.front_end_settings import FrontEndSettings
from cytrain.features.mel_filters import mel_filters
from cytrain.formats.numbers import single
from cytrain.records import NamedTuple


class FourierTables(NamedTuple):
    places: array[int]  # Of each sample: its index with the bits reversed.
    window: array[float]  # By place.
    twiddles: array[float]  # Cosine and sine. Those for joining into n points start at pair n / 4.


class FilterTables(NamedTuple):
    first_bins: array[int]
    bin_counts: array[int]
    weights: array[float]  # Of one filter after another.


class CosineTables(NamedTuple):
    """A coefficient is the log energies' sum weighted by `basis`, times a scale, over a divisor."""

    basis: array[float]  # Filters x coefficients.
    scales: array[float]
    divisors: array[float]
    cosines: array[float]  # The basis of the inverse, which is the same for every transform.
    inverse_scale: float


class Tables(NamedTuple):
    fourier: FourierTables
    filters: FilterTables
    cosine: CosineTables
    lifter: array[float]  # A factor for each value of the output.


def make_tables(settings: FrontEndSettings) -> Tables:
    return Tables(_fourier(settings), _filters(settings), _cosine(settings), _lifter(settings))


def _fourier(settings: FrontEndSettings) -> FourierTables:
    size, points = settings.frame_size, settings.fft_size
    places = [0]
    while len(places) < points:
        places = [2 * place + odd for odd in (0, 1) for place in places]
    rising = [0.54 - 0.46 * cos(2 * pi * i / (size - 1)) for i in range(size // 2)]
    hamming = rising + [1.0] * (size % 2) + rising[::-1] + [0.0] * (points - size)
    twiddles = array("d", [0, 0])
    for order in range(2, points.bit_length()):
        for k in range(2**order // 4):
            angle = 2 * pi * k / 2**order
            twiddles.extend((cos(angle), sin(angle)))
    return FourierTables(array("i", places), array("d", [hamming[i] for i in places]), twiddles)


def _filters(settings: FrontEndSettings) -> FilterTables:
    tables = FilterTables(array("i"), array("i"), array("d"))
    for first, weights in mel_filters(settings):
        tables.first_bins.append(first)
        tables.bin_counts.append(len(weights))
        tables.weights.extend(weights)
    return tables


def _cosine(settings: FrontEndSettings) -> CosineTables:
    filters, count = settings.nfilt, settings.ncep
    transform = "dct" if settings.smoothspec else settings.transform
    angles = (pi / filters * i * (band + 0.5) for band in range(filters) for i in range(count))
    cosines = array("d", array("f", map(cos, angles)))
    scale = single(sqrt(2 / filters))
    basis, scales, divisors = cosines[:], [scale] * count, [1] * count
    if transform == "dct":
        scales[0] = single(sqrt(1 / filters))
    elif transform == "legacy":
        basis[:count] = array("d", [cosine / 2 for cosine in cosines[:count]])
        scales, divisors = [1] * count, [filters] * count
    return CosineTables(basis, array("d", scales), array("d", divisors), cosines, scale)


def _lifter(settings: FrontEndSettings) -> array[float]:
    """As in SphinxTrain and PocketSphinx, it also scales the first -ncep values of a log spectrum."""
    period, factors = settings.lifter, array("d", [1] * settings.width)
    for i in range(min(settings.ncep, settings.width) if period else 0):
        factors[i] = single(1 + period // 2 * sin(i * pi / period))
    return factors
