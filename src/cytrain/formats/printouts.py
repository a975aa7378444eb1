"""Binary parameter files as text, laid out as printp's readers expect. `digits` are significant."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import chain
from operator import add

from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.gaussians import Gaussians, GaussianShape
from cytrain.formats.numbers import single, single_sum
from cytrain.formats.tables import Table, zeros

_WEIGHTS_PER_LINE = 8


def _cell(digits: int) -> str:
    return f"%.{digits - 1}e"


def _rows(values: array[float], lengths: Iterable[int]) -> Iterator[tuple[float, ...]]:
    start = 0
    for length in lengths:
        yield tuple(values[start : start + length])
        start += length


def _table_rows(table: Table) -> Iterator[tuple[int, int, tuple[float, ...]]]:
    outer, inner, length = table.shape
    for index, row in enumerate(_rows(table.values, [length] * (outer * inner))):
        yield index // inner, index % inner, row


def _headings(shape: GaussianShape, stream_word: str) -> Iterator[tuple[str, int, int]]:
    """Yield the lines that come before each Gaussian, its density and its length."""
    for codebook in range(shape.codebooks):
        for stream, length in enumerate(shape.stream_lengths):
            heading = f"mgau {codebook}\n" * (stream == 0) + f"{stream_word} {stream}\n"
            for density in range(shape.densities):
                yield heading * (density == 0), density, length


def gaussians_text(gaussians: Gaussians, full: bool, digits: int) -> Iterator[str]:
    shape, cell = gaussians.shape, f"{_cell(digits)} "
    yield f"param {' '.join(map(str, shape.table))}{' (full)' * full}\n"
    rows = _rows(gaussians.values, (n * n if full else n for n in shape.lengths()))
    for (heading, density, length), row in zip(_headings(shape, "feat"), rows, strict=True):
        layout = f"{cell * length}\n"
        if full:
            layout = f"({length}x{length})\n{layout * length}"
        yield f"{heading}density {density:4} {layout % row}"


def gaussian_counts_text(counts: GaussianCounts, digits: int) -> Iterator[str]:
    """Print each sum beside its sum of squares, with zeros for those that were not counted."""
    shape, cell = counts.shape, _cell(digits)
    sums, squares = (
        _rows(values or zeros(shape.size()), shape.lengths())
        for values in (counts.sums, counts.squares)
    )
    gaussians = zip(_headings(shape, "feature"), counts.occupancy, sums, squares, strict=True)
    for (heading, density, length), occupancy, first, second in gaussians:
        numbers = occupancy, *chain.from_iterable(zip(first, second, strict=True))
        yield f"{heading}density {density}: {cell} {f'{cell},{cell} ' * length}\n" % numbers


def transitions_text(table: Table, normalise: bool, digits: int) -> Iterator[str]:
    cell = f" {_cell(digits)}"
    yield f"tmat {table.shape[0]} {table.shape[2]}\n"
    for matrix, state, row in _table_rows(table):
        total = single_sum(row) if normalise else 1
        shares = [single(count / (total or 1)) for count in row]
        cells = (cell % s if count > 0 else " " * 9 for count, s in zip(row, shares, strict=True))
        yield f"tmat [{matrix}]\n" * (state == 0) + "".join(cells) + "\n"


def weights_text(
    table: Table, senones: range | None, normalise: bool, digits: int
) -> Iterator[str]:
    """Print all senones, or a range of them."""
    count, streams, densities = table.shape
    first = 0
    if senones is None:
        yield f"mixw {count} {streams} {densities}\n"
    else:
        first, size = senones.start, streams * densities
        values = table.values[first * size : senones.stop * size]
        table = Table((len(senones), streams, densities), values)
        yield f"mixw {len(senones)} {streams} {densities} subinterval [{first} {senones[-1]}]\n"
    breaks = ("\n\t" * (density % _WEIGHTS_PER_LINE == 0) for density in range(densities))
    layout = "".join(f"{start}{_cell(digits)} " for start in breaks)
    for senone, stream, row in _table_rows(table):
        total = reduce(add, row, 0.0)  # The built-in sum would compensate for rounding.
        shares = tuple([count / total for count in row]) if normalise and total else row
        yield f"mixw [{first + senone} {stream}] {total:e}\n{layout % shares}\n"


def transform_text(table: Table) -> Iterator[str]:
    _, outputs, inputs = table.shape
    yield f"lda {' '.join(map(str, table.shape))}\n"
    for transform, output, row in _table_rows(table):
        heading, ending = f"lda {transform}\n" * (output == 0), "\n" * (output == outputs - 1)
        yield f"{heading}{'%e ' * inputs % row}\n{ending}"
