"""Audio files, of any encoding that libsndfile reads, as 16-bit samples."""

from __future__ import annotations

import io
import struct
import sys
from array import array

from cytrain.errors import InputError
from cytrain.formats.files import read_bytes
from cytrain.limits import MAX_SAMPLES
from cytrain.records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_SIGNATURES = (
    *(b"RIFF", b"RIFX", b"RF64", b"riff", b"NIST_1A", b"fLaC", b"OggS", b"FORM", b".snd"),
    *(b"caff", b"ID3"),
)
_PLAIN_WAV = struct.Struct("<4s4x14sHI6xH4sI")
_PLAIN_WAV_MARKS = (b"RIFF", b"WAVEfmt \x10\0\0\0\x01\0", 16, b"data")
_UNKNOWN_LENGTH = 0x7FFF0000  # Programs that write to a pipe put a length near 2^31 or 2^32.
_FULL_SCALE = 32768
_LOUDEST_FLOAT = 16  # Floats may overshoot 1, but not by this much.


class RawFormat(NamedTuple):
    """What a file of 16-bit samples with no header cannot say itself."""

    rate: float
    channels: int = 1
    byte_order: str = "little"


class Audio(NamedTuple):
    samples: memoryview  # 16-bit, with the channels interleaved.
    rate: float
    channels: int
    has_header: bool = True


def read_audio(path: str, raw: RawFormat | None = None) -> Audio:
    """Read a file by its header. If it has none, it is refused unless `raw` describes it."""
    data = read_bytes(path)
    # The commonest form is read here, since soundfile takes longer than the features do.
    if len(data) >= _PLAIN_WAV.size:
        riff, encoding, channels, rate, bits, chunk, length = _PLAIN_WAV.unpack_from(data)
        body = memoryview(data)[_PLAIN_WAV.size :]
        # Some recorders count the header in the length, and some never fill it in.
        is_whole = len(body) <= length <= len(data) or not 0 < length < _UNKNOWN_LENGTH
        if (riff, encoding, bits, chunk) == _PLAIN_WAV_MARKS and is_whole and channels and rate:
            return Audio(_unpack(body, channels, "little", path), rate, channels)
    if raw and not data.startswith(_SIGNATURES) and not path.lower().endswith(".mp3"):
        samples = _unpack(memoryview(data), raw.channels, raw.byte_order, path)
        return Audio(samples, raw.rate, raw.channels, has_header=False)
    return _decode(data, path)


def one_channel(audio: Audio, channel: int = 0) -> Audio:
    """Keep one channel, counted from 1; or for 0 their mean, rounded towards zero."""
    import numpy as np

    frames = np.asarray(audio.samples).reshape(-1, audio.channels)
    kept = frames[:, channel - 1] if channel else frames.mean(axis=1)
    return audio._replace(samples=kept.astype(np.int16).data, channels=1)


def resample(audio: Audio, rate: float) -> Audio:
    """Change the rate of a single channel."""
    import numpy as np
    import soxr

    # Given integers, soxr would add random dither.
    resampled = soxr.resample(np.asarray(audio.samples, np.float32), audio.rate, rate)
    return audio._replace(samples=_quantise(resampled), rate=rate)


def _unpack(body: memoryview, channels: int, byte_order: str, path: str) -> memoryview:
    if len(body) % (2 * channels):
        raise InputError(f"{path}: it ends within a sample, so it is truncated or is not 16-bit")
    if byte_order == sys.byteorder:
        return body.cast("h")
    samples = array("h")
    samples.frombytes(body)
    samples.byteswap()
    return memoryview(samples)


def _quantise(values: NDArray[np.float32]) -> memoryview:
    values.round(out=values).clip(-_FULL_SCALE, _FULL_SCALE - 1, out=values)
    return values.astype("int16").ravel().data


def _decode(data: bytes, path: str) -> Audio:
    import soundfile

    if data.startswith(b"NIST_1A") and b"embedded-shorten" in data[:1024]:
        raise InputError(f"{path}: it is compressed with shorten; convert it with sph2pipe -f wav")
    try:
        with soundfile.SoundFile(io.BytesIO(data)) as file:
            if file.frames * file.channels > MAX_SAMPLES:
                raise InputError(
                    f"{path}: its length is not stated or is over {MAX_SAMPLES} samples"
                )
            values = file.read(file.frames, "float32")
            # The length of an MP3 is an estimate.
            is_short = len(values) < file.frames and file.format != "MP3"
            if is_short or _promises_more(data, file.extra_info, len(values)):
                raise InputError(f"{path}: it is truncated: its header promises more audio")
            rate, channels = file.samplerate, file.channels
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"{path}: cannot be read as audio: {error.error_string.rstrip('.')}; it is damaged, "
            "of an unknown format, or has no header and must be declared raw"
        ) from None
    if not abs(values).max(initial=0) <= _LOUDEST_FLOAT:
        raise InputError(f"{path}: its samples are NaN or far outside -1..1; save it as 16-bit")
    values *= _FULL_SCALE
    return Audio(_quantise(values), rate, channels)


def _promises_more(data: bytes, log: str, frames: int) -> bool:
    """libsndfile reads a truncated file as far as it goes, and at most mentions it in its log."""
    import re

    if data.startswith(b"NIST_1A"):
        count = re.search(rb"\nsample_count -i (\d{1,18})", data[:1024])
        return count is not None and int(count[1]) > frames
    sizes = re.findall(r"(?:data|SSND|Data Size) *: (\d+) \(should be (\d+)\)", log)
    return any(int(found) < int(promised) < _UNKNOWN_LENGTH for promised, found in sizes)
