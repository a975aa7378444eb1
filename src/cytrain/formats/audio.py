"""Audio files, of any encoding that libsndfile reads, as 16-bit samples."""

from __future__ import annotations

import io
import os
import struct
import sys
from array import array
from collections.abc import Iterator

from cytrain.errors import InputError
from cytrain.formats.files import read_bytes, unreadable
from cytrain.limits import MAX_SAMPLES
from cytrain.records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

    import numpy as np
    from numpy.typing import NDArray

_SIGNATURES = (
    *(b"RIFF", b"RIFX", b"RF64", b"riff", b"NIST_1A", b"fLaC", b"OggS", b"FORM", b".snd"),
    *(b"caff", b"ID3"),
)
_PLAIN_WAV = struct.Struct("<4s4x14sHI6xH4sI")
_PLAIN_WAV_MARKS = (b"RIFF", b"WAVEfmt \x10\0\0\0\x01\0", 16, b"data")
_UNKNOWN_LENGTH = 0x7FFF0000  # Programs that write to a pipe put a length near 2^31 or 2^32.
_HEAD_BYTES = 1024
_BLOCK_SAMPLES = 1 << 20
_FULL_SCALE = 32768
_LOUDEST_FLOAT = 16  # Floats may overshoot 1, but not by this much.


class RawFormat(NamedTuple):
    """What a file of 16-bit samples with no header cannot say itself."""

    rate: float
    channels: int = 1
    byte_order: str = "little"


class Audio(NamedTuple):
    """Read as it is used, so that a long file is never held at its own rate and channels."""

    blocks: Iterator[memoryview]  # 16-bit, with the channels interleaved.
    rate: float
    channels: int
    has_header: bool = True

    def read(self) -> memoryview:
        """Take all the samples. Damage past the header is refused here."""
        samples = bytearray()
        for block in self.blocks:
            samples += block
        return memoryview(samples).cast("h")


def open_audio(path: str, raw: RawFormat | None = None) -> Audio:
    """Open a file by its header. If it has none, it is refused unless `raw` describes it."""
    source = _open(path)
    head, size = source.read(_HEAD_BYTES), source.seek(0, os.SEEK_END)
    # The commonest form is read here, since soundfile takes longer than the features do.
    if size >= _PLAIN_WAV.size:
        riff, encoding, channels, rate, bits, chunk, length = _PLAIN_WAV.unpack_from(head)
        # Some recorders count the header in the length, and some never fill it in.
        is_whole = size - _PLAIN_WAV.size <= length <= size or not 0 < length < _UNKNOWN_LENGTH
        if (riff, encoding, bits, chunk) == _PLAIN_WAV_MARKS and is_whole and channels and rate:
            source.seek(_PLAIN_WAV.size)
            return Audio(_unpack(source, channels, "little", path), rate, channels)
    source.seek(0)
    if raw and not head.startswith(_SIGNATURES) and not path.lower().endswith(".mp3"):
        blocks = _unpack(source, raw.channels, raw.byte_order, path)
        return Audio(blocks, raw.rate, raw.channels, has_header=False)
    return _decode(source, head, path)


def one_channel(audio: Audio, channel: int = 0) -> Audio:
    """Keep one channel, counted from 1; or for 0 their mean, rounded towards zero."""
    import numpy as np

    def reduce(block: memoryview) -> memoryview:
        frames = np.asarray(block).reshape(-1, audio.channels)
        kept = frames[:, channel - 1] if channel else frames.mean(axis=1)
        return kept.astype(np.int16).data

    return audio._replace(blocks=map(reduce, audio.blocks), channels=1)


def resample(audio: Audio, rate: float) -> Audio:
    """Change the rate of a single channel."""
    import numpy as np
    import soxr

    def resampled() -> Iterator[memoryview]:
        # Given integers, soxr would add random dither.
        stream = soxr.ResampleStream(audio.rate, rate, 1, "float32")
        for block in audio.blocks:
            yield _quantise(stream.resample_chunk(np.asarray(block, np.float32)))
        yield _quantise(stream.resample_chunk(np.empty(0, np.float32), last=True))

    return audio._replace(blocks=resampled(), rate=rate)


def _open(path: str) -> BinaryIO:
    """A pipe cannot seek, so only a large regular file is left on disk."""
    if not os.path.isfile(path) or os.path.getsize(path) <= _BLOCK_SAMPLES:
        return io.BytesIO(read_bytes(path))
    try:
        return open(path, "rb")
    except OSError as error:
        raise unreadable(path, error) from None


def _unpack(source: BinaryIO, channels: int, byte_order: str, path: str) -> Iterator[memoryview]:
    frame_bytes = 2 * channels
    with source:
        while data := source.read(frame_bytes * max(1, _BLOCK_SAMPLES // channels)):
            if len(data) % frame_bytes:
                raise InputError(
                    f"{path}: it ends within a sample, so it is truncated or is not 16-bit"
                )
            if byte_order == sys.byteorder:
                yield memoryview(data).cast("h")
            else:
                samples = array("h", data)
                samples.byteswap()
                yield memoryview(samples)


def _quantise(values: NDArray[np.float32]) -> memoryview:
    values.round(out=values).clip(-_FULL_SCALE, _FULL_SCALE - 1, out=values)
    return values.astype("int16").ravel().data


def _decode(source: BinaryIO, head: bytes, path: str) -> Audio:
    import soundfile

    class Forward(soundfile.SoundFile):  # type: ignore[misc]
        def seekable(self) -> bool:
            return False  # Else soundfile seeks after each block, which an MP3 cannot do exactly.

    def undecodable(error: soundfile.LibsndfileError) -> InputError:
        return InputError(
            f"{path}: cannot be read as audio: {error.error_string.rstrip('.')}; it is damaged, "
            "of an unknown format, or has no header and must be declared raw"
        )

    def blocks() -> Iterator[memoryview]:
        done, most = 0, _BLOCK_SAMPLES // file.channels
        with source, file:
            try:
                while len(values := file.read(min(most, file.frames - done), "float32")):
                    done += len(values)
                    yield _from_floats(values, path)
            except soundfile.LibsndfileError as error:
                raise undecodable(error) from None
            # The length of an MP3 is an estimate.
            is_short = done < file.frames and file.format != "MP3"
            if is_short or _promises_more(head, file.extra_info, done):
                raise InputError(f"{path}: it is truncated: its header promises more audio")

    if head.startswith(b"NIST_1A") and b"embedded-shorten" in head:
        raise InputError(f"{path}: it is compressed with shorten; convert it with sph2pipe -f wav")
    try:
        file = Forward(source)
    except soundfile.LibsndfileError as error:
        raise undecodable(error) from None
    if file.frames * file.channels > MAX_SAMPLES:
        raise InputError(f"{path}: its length is not stated or is over {MAX_SAMPLES} samples")
    return Audio(blocks(), file.samplerate, file.channels)


def _from_floats(values: NDArray[np.float32], path: str) -> memoryview:
    if not abs(values).max() <= _LOUDEST_FLOAT:
        raise InputError(f"{path}: its samples are NaN or far outside -1..1; save it as 16-bit")
    values *= _FULL_SCALE
    return _quantise(values)


def _promises_more(head: bytes, log: str, frames: int) -> bool:
    """libsndfile reads a truncated file as far as it goes, and at most mentions it in its log."""
    import re

    if head.startswith(b"NIST_1A"):
        count = re.search(rb"\nsample_count -i (\d{1,18})", head)
        return count is not None and int(count[1]) > frames
    sizes = re.findall(r"(?:data|SSND|Data Size) *: (\d+) \(should be (\d+)\)", log)
    return any(int(found) < int(promised) < _UNKNOWN_LENGTH for promised, found in sizes)
