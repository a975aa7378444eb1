"""`gauden_counts`: each Gaussian's occupancy and its weighted first and second moments."""

from __future__ import annotations

from array import array

from cytrain.formats.container import Reader, Writer
from cytrain.formats.gaussians import GaussianShape, checked_shape
from cytrain.formats.numbers import any_negative
from cytrain.formats.tables import Table, lifted, put_table, take_table, zeros
from cytrain.records import NamedTuple

_VERSION = "1.0"


class GaussianCounts(NamedTuple):
    shape: GaussianShape
    occupancy: array[float]
    sums: array[float] | None
    squares: array[float] | None
    centred: bool  # The squares are of distances from the old means (-2passvar).
    full: bool  # The squares are outer products (-fullvar).

    def describe(self) -> str:
        moments = ["means"] * (self.sums is not None)
        moments += ["covariances" if self.full else "variances"] * (self.squares is not None)
        centred = "yes" if self.centred else "no"
        return f"{self.shape.describe()} for {' and '.join(moments)}, -2passvar {centred}"


def _stored_matrix_size(shape: GaussianShape) -> int:
    """SphinxTrain leaves room for matrices over all streams at once, and fills the first part."""
    return shape.size() * sum(shape.stream_lengths)


def read_gaussian_counts(path: str) -> GaussianCounts:
    reader = Reader(path, "Gaussian counts", _VERSION)
    has_sums, has_squares, centred = reader.integers(3)
    shape = checked_shape(reader, reader.size(), reader.size(), reader.integers())
    sums = reader.floats(shape.size()) if has_sums else None
    squares = reader.floats(shape.size(), _stored_matrix_size(shape)) if has_squares else None
    full = squares is not None and len(squares) != shape.size()
    if squares is not None:
        del squares[shape.size(full) :]
    occupancy = take_table(reader)
    reader.finish()
    if occupancy.shape != shape.table or any_negative(occupancy.values):
        raise reader.error(f"its occupancies do not fit {shape.describe()}")
    return GaussianCounts(shape, occupancy.values, sums, squares, bool(centred), full)


def encode_gaussian_counts(counts: GaussianCounts) -> bytes:
    shape = counts.shape
    writer = Writer(_VERSION)
    writer.integers(counts.sums is not None, counts.squares is not None, counts.centred)
    writer.integers(shape.codebooks, shape.densities)
    writer.counted(array("i", shape.stream_lengths))
    if counts.sums is not None:
        writer.counted(lifted(counts.sums))
    if counts.squares is not None and counts.full:
        writer.counted(counts.squares + zeros(_stored_matrix_size(shape) - len(counts.squares)))
    elif counts.squares is not None:
        writer.counted(lifted(counts.squares))
    put_table(writer, Table(shape.table, lifted(counts.occupancy)))
    return writer.finish()
