"""Means, variances and full covariances, ordered by codebook, stream, density and dimension."""

from __future__ import annotations

from array import array
from collections.abc import Iterator

from cytrain.formats.container import Reader, Writer
from cytrain.limits import MAX_FEATURE_LENGTH
from cytrain.records import NamedTuple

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
