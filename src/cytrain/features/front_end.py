"""From samples to cepstra or log spectra."""

from __future__ import annotations

from array import array

from cytrain.cpu import import_kernels
from cytrain.errors import InputError
from cytrain.features.framing import dither_frames, plan_frames
from cytrain.features.front_end_settings import FrontEndSettings
from cytrain.features.front_end_tables import make_tables
from cytrain.limits import MAX_FRAMES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cytrain.features.cepstra_simd import Analyser

BLOCK_SIZE = 2048


class Dither:
    """SphinxTrain's noise: one sample in four, chosen by a Mersenne Twister, is raised by one."""

    def __init__(self, seed: int) -> None:
        from random import Random

        # Python has the same generator, but seeds it in another way than MT19937's original one.
        state = [seed % 2**32]
        for index in range(1, 624):
            state.append((1812433253 * (state[-1] ^ state[-1] >> 30) + index) % 2**32)
        self._generator = Random()
        self._generator.setstate((Random.VERSION, (*state, len(state)), None))
        self._noise_by_low_byte = bytes(byte & 0b110 == 0 for byte in range(256))

    def draw(self, count: int) -> bytes:
        return self._generator.randbytes(4 * count)[::4].translate(self._noise_by_low_byte)


class FrontEnd:
    """Threads may share one, unless it dithers: the noise runs on from one utterance to the next.

    `block_size` is SphinxTrain's -blocksize; framing.pyx says what it changes.
    """

    def __init__(
        self, settings: FrontEndSettings, parity: bool = False, block_size: int = BLOCK_SIZE
    ) -> None:
        settings.check()
        self.settings = settings
        self._parity, self._block_size = parity, block_size
        self._size, self._shift = settings.frame_size, settings.frame_shift
        self._dither = Dither(settings.seed) if settings.dither else None
        kernels = import_kernels("cytrain.features.cepstra_simd")
        self._analyser: Analyser = kernels.Analyser(settings, make_tables(settings))

    def __reduce__(self) -> tuple[object, ...]:
        return FrontEnd, (self.settings, self._parity, self._block_size)

    def compute(self, samples: memoryview) -> memoryview:
        """Return frames x `settings.width` floats, flat, for one channel of 16-bit samples."""
        size, shift = self._size, self._shift
        if len(samples) // shift > MAX_FRAMES:
            raise InputError(f"it has more than {MAX_FRAMES} frames; cut it into shorter files")
        plan = plan_frames(len(samples), size, shift, self._block_size)
        if not plan:
            return memoryview(array("f"))
        if self._dither:
            rows = dither_frames(samples, plan, size, shift, self._dither.draw, self._parity)
            return self._analyser.analyse(rows, 1, size + 1, len(plan))
        return self._analyser.analyse(samples, 0, shift, len(plan))

    def to_cepstra(self, log_spectra: array[float]) -> memoryview:
        """Apply the cosine transform, without the lifter."""
        return self._analyser.convert(log_spectra, True)

    def to_log_spectra(self, cepstra: array[float]) -> memoryview:
        """Invert the transform `dct`, without the lifter."""
        return self._analyser.convert(cepstra, False)
