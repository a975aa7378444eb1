"""Files that hold one three-dimensional table.

mixture weights and their counts    senone x stream x density
transition matrices and counts      matrix x emitting state x next state, the exit included
density counts                      codebook x stream x density
feature transforms                  transform x output x input

Weights and transitions are stored as counts; whoever uses them normalises them.
"""

from __future__ import annotations

import os
from array import array
from math import prod

from cytrain.buffers import float_array
from cytrain.buffers import zeros as zeros
from cytrain.errors import InputError
from cytrain.formats.container import Reader, Writer
from cytrain.formats.files import write_file
from cytrain.formats.numbers import all_finite, any_negative, lift_tiny
from cytrain.records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

    from cytrain.arguments import StrPath

_VERSION = "1.0"
_TRANSFORM_VERSION = "0.1"


def packed(values: ArrayLike) -> array[float]:
    """Copy numbers of any shape and precision into a buffer."""
    import numpy as np

    return array("f", np.asarray(values, np.float32).tobytes())


def check_values(values: array[float], count: int, name: str) -> None:
    """Refuse a buffer that compiled code would overrun, or that no reader would take back."""
    if not isinstance(values, array) or values.typecode != "f":
        raise InputError(f"{name}: the values are not an array('f'); build it with from_numpy")
    if len(values) != count or not count:
        raise InputError(f"{name}: there are {len(values)} values, but the shape calls for {count}")
    if not all_finite(values):
        raise InputError(f"{name}: some values are NaN or infinite")


class Table(NamedTuple):
    shape: tuple[int, int, int]
    values: array[float]

    @staticmethod
    def zeros(shape: tuple[int, int, int]) -> Table:
        return Table(shape, zeros(shape[0] * shape[1] * shape[2]))

    @staticmethod
    def from_numpy(values: ArrayLike) -> Table:
        """Copy an array of three axes."""
        import numpy as np

        shape = np.shape(values)
        if len(shape) != 3:
            raise InputError(f"a table has three axes, but this array has the shape {shape}")
        return Table((shape[0], shape[1], shape[2]), packed(values))

    @staticmethod
    def load(path: StrPath) -> Table:
        """Read weights, transitions or their counts."""
        return read_table(os.fspath(path), "weights or counts")

    def save(self, path: StrPath) -> None:
        self.check(os.fspath(path))
        write_file(os.fspath(path), encode_table(self))

    def check(self, name: str) -> None:
        """Refuse what cannot be weights or counts."""
        check_values(self.values, prod(self.shape), name)
        if any_negative(self.values):
            raise InputError(f"{name}: some values are negative")

    def numpy(self) -> NDArray[np.float32]:
        """Give a view: changing it changes the table."""
        import numpy as np

        return np.frombuffer(self.values, np.float32).reshape(self.shape)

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
    copy = float_array(memoryview(values).cast("B"))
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
