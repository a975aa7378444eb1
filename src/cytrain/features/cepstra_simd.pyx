"""From samples to cepstra, with one frame in each lane of a vector.

A lane does SphinxTrain's operations in SphinxTrain's order, so the width never changes a byte.
"""

from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.math cimport log
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from cytrain.buffers cimport doubles
from cytrain.simd cimport VECTOR_LANES as LANES
from cytrain.simd cimport Doubles, Words, as_doubles, larger, narrow, repeated, where, widen

cdef extern from "Python.h" nogil:
    enum:
        PY_LITTLE_ENDIAN

cdef enum:
    WORD_SAMPLES = 4
    LEAF = 16  # The points of a transform that is done in registers.
    GAIN_REACH = 4  # A filter's gain is averaged with those of this many on each side.

cdef struct Twiddle:
    double cosine, sine

cdef struct NoiseTracks:  # Here alone the lanes are filters, since each frame needs the one before.
    Doubles power, noise, floor, peak

cdef struct Scratch:
    Doubles* points  # The frames, then their transforms, then their power spectra.
    Words* words
    Doubles* energies
    Doubles* gains
    Doubles* cepstra
    NoiseTracks* tracks


cdef inline Doubles to_single(Doubles values) noexcept nogil:
    return widen(narrow(values))


cdef inline Doubles sample_in(Words words, int place) noexcept nogil:
    """Convert one of each word's samples, by making it the low bits of 2^52 + 2^15."""
    cdef int shift = 16 * (place if PY_LITTLE_ENDIAN else WORD_SAMPLES - 1 - place)
    return as_doubles(((words >> shift) & 0xFFFFU) ^ 0x4330000000008000ULL) - 4503599627403264.0


cdef inline void join_halves(Doubles* x, Py_ssize_t half, const Twiddle* twiddles) noexcept nogil:
    """Make one real transform of two. Each has its real parts, then its imaginary ones reversed."""
    cdef Doubles* odd = x + half
    cdef Doubles real, imaginary, turned_real, turned_imaginary
    cdef Twiddle turn
    cdef Py_ssize_t k
    x[0], odd[0] = x[0] + odd[0], x[0] - odd[0]
    if half > 1:
        odd[half >> 1] = -odd[half >> 1]
    for k in range(1, half >> 1):
        turn, real, imaginary = twiddles[(half >> 1) + k], x[k], x[half - k]
        turned_real = odd[k] * turn.cosine + odd[half - k] * turn.sine
        turned_imaginary = odd[half - k] * turn.cosine - odd[k] * turn.sine
        x[k], x[half - k] = real + turned_real, real - turned_real
        odd[k], odd[half - k] = turned_imaginary - imaginary, turned_imaginary + imaginary


cdef void transform(
    Doubles* x, Py_ssize_t count, const double* window, Doubles mean, const Twiddle* twiddles
) noexcept nogil:
    """Window and transform points that are in bit-reversed order. Depth first stays in the cache."""
    cdef Doubles[LEAF] leaf
    cdef Py_ssize_t i, half = count >> 1
    if count > LEAF:
        transform(x, half, window, mean, twiddles)
        transform(x + half, half, window + half, mean, twiddles)
        join_halves(x, half, twiddles)
        return
    for i in range(LEAF):
        leaf[i] = (x[i] - mean) * window[i]
    # A loop for each constant size, so that the compiler unrolls them all.
    for i in range(8):
        join_halves(&leaf[2 * i], 1, twiddles)
    for i in range(4):
        join_halves(&leaf[4 * i], 2, twiddles)
    for i in range(2):
        join_halves(&leaf[8 * i], 4, twiddles)
    join_halves(leaf, 8, twiddles)
    for i in range(LEAF):
        x[i] = leaf[i]


cdef inline Doubles follow_minima(Doubles envelope, Doubles value) noexcept nogil:
    """Fall quickly and rise slowly, so as to stay near the value's troughs."""
    cdef Doubles falling = 0.5 * envelope + 0.5 * value
    cdef Doubles rising = 0.995 * envelope + (1 - 0.995) * value
    return where(envelope > value, falling, rising)


cdef inline Doubles next_gain(NoiseTracks* tracks, Doubles energy) noexcept nogil:
    """Advance by a frame, and return the share of its energy that is neither noise nor masked.

    A sound masks weaker ones that follow it, while its peak fades by 15% a frame. The gain stays
    between 1/20 and 20.
    """
    tracks.power = 0.7 * tracks.power + (1 - 0.7) * energy
    tracks.noise = follow_minima(tracks.noise, tracks.power)
    cdef Doubles signal = larger(tracks.power - tracks.noise, repeated(1))
    cdef Doubles faded = tracks.peak * 0.85
    tracks.floor = follow_minima(tracks.floor, signal)
    tracks.peak = larger(faded, signal)
    signal = larger(where(faded * 0.85 > signal, faded * 0.2, signal), tracks.floor)
    cdef Doubles gain = where(tracks.power * 20 > signal, signal / tracks.power, repeated(20))
    return larger(gain, repeated(0.05))


cdef inline void transpose(const Doubles* rows, Doubles* columns) noexcept nogil:
    cdef Py_ssize_t row, column
    for column in range(LANES):
        for row in range(LANES):
            (<double*>columns)[column * LANES + row] = (<const double*>rows)[row * LANES + column]


cdef void remove_noise(Scratch work, Py_ssize_t filters, bint is_start) noexcept nogil:
    cdef Doubles[LANES] frames
    cdef Doubles total, faint
    cdef NoiseTracks tracks
    cdef Py_ssize_t group, frame, band, low, high, other
    for group in range((filters + LANES - 1) // LANES):
        transpose(work.energies + group * LANES, frames)
        tracks = work.tracks[group]
        if is_start:
            faint = frames[0] / repeated(20)
            tracks = NoiseTracks(frames[0], faint, faint, repeated(0))
        for frame in range(LANES):
            frames[frame] = next_gain(&tracks, frames[frame])
        work.tracks[group] = tracks
        transpose(frames, work.gains + group * LANES)
    for band in range(filters):
        low, high = max(band - GAIN_REACH, 0), min(band + GAIN_REACH + 1, filters)
        total = work.gains[low]
        for other in range(low + 1, high):
            total += work.gains[other]
        work.energies[band] *= total / repeated(high - low)


cdef class Analyser:
    """Holds the tables of front_end_tables.py. Any number of threads may use one at once."""

    cdef Py_ssize_t size, points, filters, coefficients, width
    cdef double alpha, inverse_scale
    cdef bint remove_dc, denoise, logspec, smoothspec
    cdef const int[::1] places, first_bins, bin_counts
    cdef const double[::1] window, twiddles, weights, basis, scales, divisors, cosines, lifter

    def __init__(self, settings, tables):
        self.size, self.points = settings.frame_size, settings.fft_size
        self.filters, self.coefficients, self.width = settings.nfilt, settings.ncep, settings.width
        self.alpha = <float>settings.alpha
        self.remove_dc, self.denoise = settings.remove_dc, settings.remove_noise
        self.logspec, self.smoothspec = settings.logspec, settings.smoothspec
        self.places, self.window, self.twiddles = tables.fourier
        self.first_bins, self.bin_counts, self.weights = tables.filters
        self.basis, self.scales, self.divisors, self.cosines, self.inverse_scale = tables.cosine
        self.lifter = tables.lifter

    def analyse(
        self, const short[::1] samples, Py_ssize_t first, Py_ssize_t stride, Py_ssize_t frames
    ):
        """Return frames x width floats. Frame k starts at sample `first + k * stride`."""
        if min(first, stride, frames - 1) < 0 or first + (frames - 1) * stride >= samples.shape[0]:
            raise ValueError("each frame must start within the samples")
        cdef Scratch work
        _memory = self.lay_out(&work)
        result = PyByteArray_FromStringAndSize(NULL, frames * self.width * sizeof(float))
        cdef float* output = <float*><char*>result
        cdef Doubles* values
        cdef Py_ssize_t[LANES] starts
        cdef Py_ssize_t block, lane, i
        with nogil:
            for block in range((frames + LANES - 1) // LANES):
                for lane in range(LANES):
                    starts[lane] = first + min(block * LANES + lane, frames - 1) * stride
                self.emphasise(work, &samples[0], samples.shape[0], starts)
                self.filter_spectra(work)
                if self.denoise:
                    remove_noise(work, self.filters, block == 0)
                values = self.finish(work)
                for i in range(self.width):
                    values[i] = to_single(values[i]) * self.lifter[i]
                store(values, self.width, output, block * LANES, frames)
        return memoryview(result).cast("f")

    def convert(self, const float[::1] values, bint to_cepstra):
        """Turn whole frames of log spectra into cepstra, or the reverse."""
        cdef Scratch work
        _memory = self.lay_out(&work)
        cdef Py_ssize_t given = self.filters if to_cepstra else self.coefficients
        cdef Py_ssize_t width = self.coefficients if to_cepstra else self.filters
        cdef Py_ssize_t frames = values.shape[0] // given, block, lane, i
        cdef double* source = <double*>(work.energies if to_cepstra else work.cepstra)
        result = PyByteArray_FromStringAndSize(NULL, frames * width * sizeof(float))
        cdef float* output = <float*><char*>result
        with nogil:
            for block in range((frames + LANES - 1) // LANES):
                for lane in range(min(<Py_ssize_t>LANES, frames - block * LANES)):
                    for i in range(given):
                        source[i * LANES + lane] = values[(block * LANES + lane) * given + i]
                store(
                    self.cosine_transform(work) if to_cepstra else self.inverse_transform(work),
                    width, output, block * LANES, frames,
                )
        return memoryview(result).cast("f")

    cdef object lay_out(self, Scratch* work):
        """Point `work` into new zeroed memory, which lasts as long as the result does."""
        cdef Py_ssize_t groups = (self.filters + LANES - 1) // LANES, bands = groups * LANES
        cdef Py_ssize_t words = self.points // WORD_SAMPLES
        cdef Py_ssize_t tracks = groups * sizeof(NoiseTracks) // sizeof(Doubles)
        cdef double[::1] memory = doubles(
            (self.points + words + 2 * bands + self.coefficients + tracks) * LANES
        )
        work.points = <Doubles*>&memory[0]
        work.words = <Words*>(work.points + self.points)
        work.energies = work.points + self.points + words
        work.gains = work.energies + bands
        work.cepstra = work.gains + bands
        work.tracks = <NoiseTracks*>(work.cepstra + self.coefficients)
        return memory

    cdef void emphasise(
        self, Scratch work, const short* samples, Py_ssize_t count, const Py_ssize_t* starts
    ) noexcept nogil:
        """Put the frames' pre-emphasised samples in their bit-reversed places."""
        cdef Py_ssize_t[LANES] lengths
        cdef double[LANES] before
        cdef const int* places = &self.places[0]
        cdef const short* frame
        cdef uint64_t* column
        cdef Py_ssize_t lane, word, whole, i
        cdef double alpha = self.alpha
        # Samples are dealt to the lanes four at a time, since dealing costs more than unpacking.
        for lane in range(LANES):
            frame, column = samples + starts[lane], <uint64_t*>work.words + lane
            before[lane] = samples[starts[lane] - 1] if starts[lane] else 0
            lengths[lane] = min(self.size, count - starts[lane])
            whole = lengths[lane] // WORD_SAMPLES
            for word in range(whole):
                memcpy(column + word * LANES, frame + word * WORD_SAMPLES, sizeof(uint64_t))
            for i in range(whole * WORD_SAMPLES, lengths[lane]):
                memcpy(<short*>(column + whole * LANES) + i % WORD_SAMPLES, frame + i, sizeof(short))
        cdef Doubles sample, previous = (<Doubles*>before)[0]
        cdef Words packed
        for word in range((self.size + WORD_SAMPLES - 1) // WORD_SAMPLES):
            packed = work.words[word]
            for i in range(WORD_SAMPLES):
                sample = sample_in(packed, i)
                work.points[places[word * WORD_SAMPLES + i]] = sample - previous * alpha
                previous = sample
        for lane in range(LANES):
            for i in range(lengths[lane], self.size):
                (<double*>work.points)[places[i] * LANES + lane] = 0

    cdef void filter_spectra(self, Scratch work) noexcept nogil:
        cdef Doubles* x = work.points
        cdef Doubles total = repeated(0)
        cdef const double* weights = &self.weights[0]
        cdef Py_ssize_t i, band, first, points = self.points
        if self.remove_dc:
            for i in range(self.size):
                total += x[self.places[i]]
        cdef Doubles mean = total / repeated(self.size)
        # Past the frame's end the window is 0, which also clears what the last block left there.
        transform(x, points, &self.window[0], mean, <const Twiddle*>&self.twiddles[0])
        x[0] *= x[0]
        for i in range(1, points >> 1):
            x[i] = x[i] * x[i] + x[points - i] * x[points - i]
        for band in range(self.filters):
            total, first = repeated(0), self.first_bins[band]
            for i in range(self.bin_counts[band]):
                total += x[first + i] * weights[i]
            work.energies[band] = total
            weights += self.bin_counts[band]

    cdef Doubles* finish(self, Scratch work) noexcept nogil:
        """Turn the filters' energies into the kind of output that was asked for."""
        cdef double* energies = <double*>work.energies
        cdef Py_ssize_t i
        for i in range(self.filters * LANES):
            energies[i] = log(energies[i] + 1e-4)
        if self.smoothspec:
            self.cosine_transform(work)
            return self.inverse_transform(work)
        return work.energies if self.logspec else self.cosine_transform(work)

    cdef Doubles* cosine_transform(self, Scratch work) noexcept nogil:
        cdef Py_ssize_t band, i, count = self.coefficients
        cdef const double* basis = &self.basis[0]
        cdef Doubles energy, scaled
        for i in range(count):
            work.cepstra[i] = repeated(0)
        # Each sum is rounded after every term, which is slow unless the sums advance side by side.
        for band in range(self.filters):
            energy = work.energies[band]
            for i in range(count):
                work.cepstra[i] = to_single(work.cepstra[i] + energy * basis[band * count + i])
        for i in range(count):
            scaled = work.cepstra[i] * self.scales[i]
            work.cepstra[i] = to_single(scaled / repeated(self.divisors[i]))
        return work.cepstra

    cdef Doubles* inverse_transform(self, Scratch work) noexcept nogil:
        cdef Py_ssize_t band, i, count = self.coefficients
        cdef Doubles total
        for band in range(self.filters):
            total = work.cepstra[0] * 0.707106781186548  # The root of 1/2, to SphinxTrain's digits.
            for i in range(1, count):
                total += to_single(work.cepstra[i] * self.cosines[band * count + i])
            work.energies[band] = total * self.inverse_scale
        return work.energies


cdef void store(
    const Doubles* values, Py_ssize_t width, float* output, Py_ssize_t first, Py_ssize_t frames
) noexcept nogil:
    cdef Py_ssize_t lane, i
    for lane in range(min(<Py_ssize_t>LANES, frames - first)):
        for i in range(width):
            output[(first + lane) * width + i] = (<const double*>values)[i * LANES + lane]
