"""agg_seg's dump of feature vectors: a container with no attributes, a count, and the frames."""

from __future__ import annotations

from array import array

from cytrain.errors import InputError
from cytrain.formats.container import Reader, opening
from cytrain.formats.numbers import all_finite


def encode_frame_dump(frames: array[float], dimensions: int) -> bytes:
    return b"".join([opening({}), array("I", [len(frames) // dimensions]), frames])


def read_frame_dump(path: str, dimensions: int) -> array[float]:
    """The file does not record the length of a frame."""
    reader = Reader(path, "frame dump", None)
    count, frames = reader.size(), array("f")
    try:
        frames.frombytes(memoryview(reader.integers(count * dimensions)).cast("B"))
        reader.finish()
    except InputError as error:
        raise InputError(
            f"{error}; it should hold {count} frames of {dimensions} dimensions, if -feat, "
            "-ceplen, -svspec and -lda are those that agg_seg had"
        ) from None
    if not all_finite(frames):
        raise reader.error("it holds NaN or infinite numbers")
    return frames
