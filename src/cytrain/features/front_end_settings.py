"""How audio becomes cepstra. The fields carry the names and defaults of sphinx_fe's flags."""

from __future__ import annotations

import math
from collections.abc import Mapping

from cytrain.errors import InputError
from cytrain.formats.numbers import single
from cytrain.formats.switches import TRUTHS
from cytrain.records import NamedTuple

TRANSFORMS = ("legacy", "dct", "htk")
# Each name of a frequency warp, long or short, with its long name.
WARPS = {
    "inverse_linear": "inverse_linear",
    "affine": "affine",
    "piecewise_linear": "piecewise_linear",
    "inverse": "inverse_linear",
    "linear": "affine",
    "piecewise": "piecewise_linear",
}
_USUAL_FFT = 512
_SMALLEST_FFT, _LARGEST_FFT = 16, 16_384
_RANGES = {
    "samprate": (100, 1_000_000),
    "frate": (1, 32_767),
    "wlen": (0, 10),
    "alpha": (-2, 2),
    "nfft": (0, _LARGEST_FFT),
    "nfilt": (1, 1_024),
    "lowerf": (0, 500_000),
    "upperf": (0, 500_000),
    "ncep": (1, 255),
    "lifter": (0, 32_767),
    "seed": (-(2**31), 2**31 - 1),
}


class FrontEndSettings(NamedTuple):
    samprate: float = 16000.0
    frate: int = 100
    wlen: float = 0.025625
    alpha: float = 0.97
    remove_dc: bool = False
    dither: bool = False
    seed: int = -1
    nfft: int | None = None  # See fft_size.
    nfilt: int = 40
    lowerf: float = 133.33334
    upperf: float = 6855.4976
    unit_area: bool = True
    round_filters: bool = True
    doublebw: bool = False
    warp_type: str = "inverse_linear"
    warp_params: str | None = None
    remove_noise: bool = True
    transform: str = "legacy"
    ncep: int = 13
    lifter: int = 0
    logspec: bool = False
    smoothspec: bool = False

    @classmethod
    def from_feat_params(cls, params: Mapping[str, object]) -> FrontEndSettings:
        """Take the front end's settings, by name without the dash, from among any others.

        What is absent or None has sphinx_fe's default, since that is what training used.
        """
        given = {
            name: parse_setting(name, str(params[name]), cls._field_defaults[name])
            for name in cls._fields
            if params.get(name) is not None
        }
        settings = cls(**given)  # type: ignore[arg-type]
        settings.check()
        return settings

    def as_feat_params(self) -> dict[str, str]:
        """Spell out every setting: the decoder's defaults for -remove_noise and -nfft differ."""
        values = self._replace(nfft=self.fft_size)._asdict()
        return {name: _spell(value) for name, value in values.items() if value is not None}

    @property
    def frame_size(self) -> int:
        return int(single(single(self.wlen) * single(self.samprate)) + 0.5)

    @property
    def frame_shift(self) -> int:
        return int(single(single(self.samprate) / self.frate) + 0.5)

    @property
    def fft_size(self) -> int:
        """Unset, 512 or as much more as a frame needs; 0, as in PocketSphinx, just what it needs."""
        needed = max(_SMALLEST_FFT, 1 << (self.frame_size - 1).bit_length())
        return max(_USUAL_FFT, needed) if self.nfft is None else self.nfft or needed

    @property
    def width(self) -> int:
        """The number of values in a frame of the output."""
        return self.nfilt if self.logspec or self.smoothspec else self.ncep

    @property
    def warp_values(self) -> list[float]:
        most = 1 if WARPS[self.warp_type] == "inverse_linear" else 2
        try:
            values = [float(word) for word in (self.warp_params or "").split()]
        except ValueError:
            values = [math.nan]
        if values and not (len(values) <= most and values[0] > 0 and math.isfinite(sum(values))):
            raise InputError(
                f"-warp_params is '{self.warp_params}', but -warp_type {self.warp_type} takes a "
                f"factor above 0{' and at most one more number' if most > 1 else ''}"
            )
        return values

    def check(self) -> None:
        for name, (least, most) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and not least <= value <= most:
                raise InputError(f"-{name} is {_spell(value)}, but must be from {least} to {most}")
        for name, known in (("transform", TRANSFORMS), ("warp_type", WARPS)):
            if (value := getattr(self, name)) not in known:
                raise InputError(f"-{name} is '{value}', but must be one of {', '.join(known)}")
        size, shift, points = self.frame_size, self.frame_shift, self.fft_size
        if not 2 <= shift <= size <= _LARGEST_FFT:
            raise InputError(
                f"-wlen and -frate give frames of {size} samples, {shift} apart; they must be at "
                f"least 2 apart, leave no gaps and have at most {_LARGEST_FFT} samples"
            )
        if points & (points - 1) or points < max(size, _SMALLEST_FFT):
            raise InputError(
                f"-nfft is {points}, but must be a power of two, at least {max(size, _SMALLEST_FFT)}"
            )
        if self.lowerf >= self.upperf:
            raise InputError(f"-lowerf {self.lowerf:g} must be below -upperf {self.upperf:g}")
        if not self.fits_rate(self.samprate):
            raise InputError(
                f"-upperf {self.upperf:g} is above half of -samprate {self.samprate:g}; lower it "
                "(for 8000 Hz, -lowerf 200 -upperf 3500 -nfilt 15 is usual)"
            )

    def fits_rate(self, rate: float) -> bool:
        """Tell whether audio of this sampling rate has all the frequencies of the filters."""
        return self.upperf <= rate / 2 + 1


def parse_setting(name: str, text: str, default: object) -> object:
    """Read a value of feat.params as the kind of thing that its default is."""
    try:
        if isinstance(default, bool):
            return TRUTHS[text.lower()]
        if isinstance(default, float):
            return float(text)
        return int(text) if name in _RANGES or isinstance(default, int) else text
    except (KeyError, ValueError):
        kinds: dict[type, str] = {bool: "yes or no", float: "a number"}
        expected = kinds.get(type(default), "a whole number")
        raise InputError(f"-{name} is '{text}', but must be {expected}") from None


def _spell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
