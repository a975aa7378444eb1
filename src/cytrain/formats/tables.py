"""Files that hold one three-dimensional table.

mixture weights and their counts    senone x stream x density
transition matrices and counts      matrix x emitting state x next state, the exit included
density counts                      codebook x stream x density
feature transforms                  transform x output x input

Weights and transitions are stored as counts; whoever uses them normalises them.
"""

from __future__ import annotations

from array import array

from cytrain.formats.container import Reader, Writer
from cytrain.formats.numbers import any_negative, lift_tiny
from cytrain.records import NamedTuple

_VERSION = "1.0"
_TRANSFORM_VERSION = "0.1"


def zeros(count: int) -> array[float]:
    return array("f", [0.0]) * count


class Table(NamedTuple):
    shape: tuple[int, int, int]
    values: array[float]

    @staticmethod
    def zeros(shape: tuple[int, int, int]) -> Table:
        return Table(shape, zeros(shape[0] * shape[1] * shape[2]))

    def describe(self) -> str:
        return " x ".join(map(str, self.shape))


def take_table(reader: Reader) -> Table:
    shape = reader.size(), reader.size(), reader.size()
    return Table(shape, reader.floats(shape[0] * shape[1] * shape[2]))


def put_table(writer: Writer, table: Table) -> None:
    writer.integers(*table.shape)
    writer.counted(table.values)


def read_table(path: str, kind: str) -> Table:
    """Read a table of weights or counts. `kind` names it in errors."""
    reader = Reader(path, kind, _VERSION)
    table = take_table(reader)
    reader.finish()
    if any_negative(table.values):
        raise reader.error("it holds negative counts")
    return table


def encode_table(table: Table) -> bytes:
    writer = Writer(_VERSION)
    put_table(writer, Table(table.shape, lifted(table.values)))
    return writer.finish()


def lifted(values: array[float]) -> array[float]:
    """Copy counts as a file holds them."""
    copy = values[:]
    lift_tiny(copy)
    return copy


def read_transform(path: str) -> Table:
    reader = Reader(path, "feature transform", _TRANSFORM_VERSION)
    table = take_table(reader)
    reader.finish()
    return table


def encode_transform(table: Table) -> bytes:
    writer = Writer(_TRANSFORM_VERSION)
    put_table(writer, table)
    return writer.finish()
