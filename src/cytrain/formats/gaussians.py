"""Means, variances and full covariances, ordered by codebook, stream, density and dimension."""

from __future__ import annotations

import os
from array import array
from collections.abc import Iterator

from cytrain.errors import InputError
from cytrain.formats.container import Reader, Writer
from cytrain.formats.files import write_file
from cytrain.formats.tables import check_values, packed
from cytrain.limits import MAX_FEATURE_LENGTH
from cytrain.records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

    from cytrain.arguments import StrPath

_VERSION = "1.0"


class GaussianShape(NamedTuple):
    codebooks: int
    densities: int
    stream_lengths: tuple[int, ...]

    @property
    def table(self) -> tuple[int, int, int]:
        """The shape of a table with one number per Gaussian."""
        return self.codebooks, len(self.stream_lengths), self.densities

    def size(self, full: bool = False) -> int:
        """Count the numbers in one vector, or one full matrix, per Gaussian."""
        per_density = sum(length * length if full else length for length in self.stream_lengths)
        return self.codebooks * self.densities * per_density

    def lengths(self) -> Iterator[int]:
        """Yield the length of each Gaussian's vector, in file order."""
        for length in self.stream_lengths * self.codebooks:
            yield from [length] * self.densities

    def describe(self) -> str:
        lengths = "+".join(map(str, self.stream_lengths))
        return f"{self.codebooks} codebooks x {self.densities} densities x {lengths} dimensions"


class Gaussians(NamedTuple):
    """One vector per Gaussian or, if `full`, one square matrix."""

    shape: GaussianShape
    values: array[float]
    full: bool = False

    @staticmethod
    def from_numpy(*streams: ArrayLike) -> Gaussians:
        """Copy an array for each stream, shaped as `numpy` gives them."""
        import numpy as np

        shapes = [np.shape(stream) for stream in streams]
        full = all(len(shape) == 4 and shape[2] == shape[3] for shape in shapes)
        if (
            len({shape[:2] for shape in shapes}) != 1
            or not (full or all(len(shape) == 3 for shape in shapes))
            or not all(map(all, shapes))
        ):
            raise InputError(
                f"the arrays have the shapes {shapes}; each must be codebook x density x dimension "
                "(x dimension, for covariances), with the same codebooks and densities"
            )
        codebooks, densities = shapes[0][:2]
        rows = np.hstack([np.reshape(stream, (codebooks, -1)) for stream in streams])
        lengths = tuple(shape[2] for shape in shapes)
        return Gaussians(GaussianShape(codebooks, densities, lengths), packed(rows), full)

    @staticmethod
    def load(path: StrPath) -> Gaussians:
        return read_gaussians(os.fspath(path))

    def save(self, path: StrPath) -> None:
        self.check(os.fspath(path))
        write_file(os.fspath(path), encode_gaussians(self))

    def check(self, name: str) -> None:
        check_values(self.values, self.shape.size(self.full), name)

    def streams(self) -> list[NDArray[np.float32]]:
        """Give a view of each stream, as codebook x density x dimension (x dimension, if full)."""
        import numpy as np

        codebooks, densities, lengths = self.shape
        rows = np.frombuffer(self.values, np.float32).reshape(codebooks, -1)
        ends = densities * np.cumsum([length ** (1 + self.full) for length in lengths])
        return [
            part.reshape(codebooks, densities, *[length] * (1 + self.full))
            for part, length in zip(np.split(rows, ends[:-1], axis=1), lengths, strict=True)
        ]

    def diagonals(self) -> list[NDArray[np.float32]]:
        """Give `streams`, but of full matrices only the diagonals."""
        return [each.diagonal(0, 2, 3) if self.full else each for each in self.streams()]

    def numpy(self) -> NDArray[np.float32]:
        """Give a view of the only stream: changing it changes the Gaussians."""
        only, *others = self.streams()
        if others:
            raise InputError(f"these Gaussians have {1 + len(others)} streams; use streams()")
        return only


def checked_shape(
    reader: Reader, codebooks: int, densities: int, stream_lengths: array[int]
) -> GaussianShape:
    if not stream_lengths or min(stream_lengths) < 1 or sum(stream_lengths) > MAX_FEATURE_LENGTH:
        raise reader.error(f"its streams must hold between 1 and {MAX_FEATURE_LENGTH} dimensions")
    return GaussianShape(codebooks, densities, tuple(stream_lengths))


def read_gaussians(path: str, kind: str = "means or variances") -> Gaussians:
    reader = Reader(path, kind, _VERSION)
    codebooks, streams, densities = reader.size(), reader.size(), reader.size()
    shape = checked_shape(reader, codebooks, densities, reader.integers(streams))
    values = reader.floats(shape.size(), shape.size(full=True))
    reader.finish()
    return Gaussians(shape, values, full=len(values) != shape.size())


def encode_gaussians(gaussians: Gaussians) -> bytes:
    writer = Writer(_VERSION)
    writer.integers(*gaussians.shape.table, *gaussians.shape.stream_lengths)
    writer.counted(gaussians.values)
    return writer.finish()
