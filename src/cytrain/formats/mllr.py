"""MLLR transforms as text: per class and stream, a length, a matrix, a bias and variance scales."""

from __future__ import annotations

from array import array
from itertools import islice

from cytrain.errors import InputError
from cytrain.formats.files import read_lines
from cytrain.formats.numbers import all_finite
from cytrain.records import NamedTuple


class MeanTransform(NamedTuple):
    matrix: array[float]  # output x input
    bias: array[float]


Transforms = list[list[MeanTransform]]  # By class, then stream.


def read_mllr(path: str) -> Transforms:
    tokens = (token for _, line in read_lines(path) for token in line.split())

    def take(count: int) -> array[float]:
        values = array("f", map(float, islice(tokens, count)))
        if len(values) < count or not all_finite(values):
            raise ValueError("it is truncated or holds NaN")
        return values

    def take_size() -> int:
        size = int(take(1)[0])
        if size < 1:
            raise ValueError(f"one of its sizes is {size}")
        return size

    def take_transform() -> MeanTransform:
        length = take_size()
        transform = MeanTransform(take(length * length), take(length))
        take(length)  # Variance scales, which training never applies.
        return transform

    try:
        classes, streams = take_size(), take_size()
        return [[take_transform() for _ in range(streams)] for _ in range(classes)]
    except ValueError as error:
        raise InputError(f"{path}: not a usable MLLR file: {error}") from None


def encode_mllr(transforms: Transforms) -> bytes:
    lines = [str(len(transforms)), str(len(transforms[0]))]
    for matrix, bias in (transform for streams in transforms for transform in streams):
        length = len(bias)
        rows = [matrix[start : start + length] for start in range(0, len(matrix), length)]
        lines.append(str(length))
        lines += ["".join(f"{value:f} " for value in row) for row in (*rows, bias)]
        lines.append("1.0 " * length)
    return "".join(f"{line}\n" for line in lines).encode()
