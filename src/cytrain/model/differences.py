"""Where, and by how much, two folders of a model or of counts differ."""

from __future__ import annotations

import os
from array import array
from collections.abc import Callable
from itertools import zip_longest

import numpy as np

from cytrain.errors import InputError
from cytrain.formats.files import unreadable
from cytrain.formats.gaussian_counts import read_gaussian_counts
from cytrain.formats.gaussians import Gaussians, read_gaussians
from cytrain.formats.sendump import read_sendump
from cytrain.formats.tables import Table, read_table, read_transform
from cytrain.records import NamedTuple

_WEIGHT_AXES = ("senone", "stream", "density")
_TRANSITION_AXES = ("matrix", "from", "to")
_GAUSSIAN_AXES = ("codebook", "stream", "density")


class _Numbers(NamedTuple):
    shape: str
    values: array[float]
    locate: Callable[[int], str]


def compare_folders(first: str, second: str) -> dict[str, list[str]]:
    """Describe the differences of each file, by name. One whose bytes agree has none.

    Hidden files and subfolders are left out.
    """
    ours, theirs = _file_names(first), _file_names(second)
    differences = {}
    for name in sorted(ours | theirs):
        if name in ours & theirs:
            differences[name] = _compare_files(name, f"{first}/{name}", f"{second}/{name}")
        else:
            differences[name] = [f"only in {first if name in ours else second}"]
    return differences


def _file_names(folder: str) -> set[str]:
    try:
        names = {each.name for each in os.scandir(folder) if each.is_file() and each.name[0] != "."}
    except OSError as error:
        raise unreadable(folder, error) from None
    if names.isdisjoint(_READERS):
        raise InputError(f"{folder}: it holds neither a model nor counts")
    return names


def _compare_files(name: str, first: str, second: str) -> list[str]:
    with open(first, "rb") as one, open(second, "rb") as other:
        ours, theirs = one.read(), other.read()
    if ours == theirs:
        return []
    if name not in _READERS:
        return [_compare_bytes(ours, theirs)]
    parts = _READERS[name](first), _READERS[name](second)
    lines = []
    for part, numbers in parts[0].items():
        if part not in parts[1] or numbers.shape != parts[1][part].shape:
            shapes = (next(iter(each.values())).shape for each in parts)
            return [f"the shapes differ: {' against '.join(shapes)}"]
        if line := _compare_numbers(numbers, parts[1][part], part):
            lines.append(line)
    return lines or [f"the numbers are equal, but {_compare_bytes(ours, theirs)}"]


def _compare_bytes(ours: bytes, theirs: bytes) -> str:
    if b"\0" not in ours and b"\0" not in theirs:
        pairs = list(zip_longest(ours.split(b"\n"), theirs.split(b"\n")))
        lines = [number for number, (one, other) in enumerate(pairs, 1) if one != other]
        return f"lines that differ: {len(lines)}, the first being line {lines[0]}"
    shared = min(len(ours), len(theirs))
    unequal = np.frombuffer(ours, np.uint8, shared) != np.frombuffer(theirs, np.uint8, shared)
    first = int(unequal.argmax()) if unequal.any() else shared
    return f"the bytes differ from byte {first + 1}; the sizes are {len(ours)} and {len(theirs)}"


def _compare_numbers(first: _Numbers, second: _Numbers, noun: str) -> str:
    ours, theirs = np.asarray(first.values), np.asarray(second.values)
    places = np.flatnonzero(ours != theirs)
    if not len(places):
        return ""
    one, other = ours[places].astype(float), theirs[places].astype(float)
    gaps = abs(one - other)
    worst = int(gaps.argmax())
    relative = (gaps / np.maximum(abs(one), abs(other))).max()
    return (
        f"{len(places)} of {len(ours)} {noun} differ, most at {first.locate(int(places[worst]))}: "
        f"{one[worst]:.9g} against {other[worst]:.9g}, by {gaps[worst]:.3g}; "
        f"the largest relative difference is {relative:.3g}"
    )


def _spell(axes: tuple[str, ...], indices: tuple[object, ...]) -> str:
    return ", ".join(f"{axis} {index}" for axis, index in zip(axes, indices, strict=True))


def _of_table(table: Table, axes: tuple[str, ...]) -> _Numbers:
    return _Numbers(
        table.describe(), table.values, lambda at: _spell(axes, np.unravel_index(at, table.shape))
    )


def _of_gaussians(gaussians: Gaussians) -> _Numbers:
    shape, full = gaussians.shape, gaussians.full

    def locate(at: int) -> str:
        codebook, at = divmod(at, shape.size(full) // shape.codebooks)
        sizes = [length * length if full else length for length in shape.stream_lengths]
        stream = 0
        while at >= sizes[stream] * shape.densities:
            at, stream = at - sizes[stream] * shape.densities, stream + 1
        axes = (*_GAUSSIAN_AXES, "element" if full else "dimension")
        return _spell(axes, (codebook, stream, *divmod(at, sizes[stream])))

    return _Numbers(shape.describe() + ", full" * full, gaussians.values, locate)


def _of_counts(path: str) -> dict[str, _Numbers]:
    counts = read_gaussian_counts(path)
    parts = {"occupancies": _of_table(Table(counts.shape.table, counts.occupancy), _GAUSSIAN_AXES)}
    if counts.sums is not None:
        parts["sums"] = _of_gaussians(Gaussians(counts.shape, counts.sums))
    if counts.squares is not None:
        parts["squares"] = _of_gaussians(Gaussians(counts.shape, counts.squares, counts.full))
    return {name: part._replace(shape=counts.describe()) for name, part in parts.items()}


def _weights(path: str) -> dict[str, _Numbers]:
    return {"numbers": _of_table(read_table(path, "mixture weights"), _WEIGHT_AXES)}


def _transitions(path: str) -> dict[str, _Numbers]:
    return {"numbers": _of_table(read_table(path, "transition matrices"), _TRANSITION_AXES)}


def _gaussians(path: str) -> dict[str, _Numbers]:
    return {"numbers": _of_gaussians(read_gaussians(path))}


_READERS: dict[str, Callable[[str], dict[str, _Numbers]]] = {
    "means": _gaussians,
    "variances": _gaussians,
    "mixture_weights": _weights,
    "mixw_counts": _weights,
    "transition_matrices": _transitions,
    "tmat_counts": _transitions,
    "gauden_counts": _of_counts,
    "sendump": lambda path: {"numbers": _of_table(read_sendump(path), _WEIGHT_AXES)},
    "feature_transform": lambda path: {
        "numbers": _of_table(read_transform(path), ("transform", "row", "column"))
    },
}
