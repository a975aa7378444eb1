"""The sums that a pass collects. Threads, parts and clusters all merge them the same way."""

from __future__ import annotations

import os
from array import array
from collections.abc import Collection, Iterator, Sequence

from cytrain.errors import InputError
from cytrain.formats.drafts import finish_pending
from cytrain.formats.files import read_bytes, write_files
from cytrain.formats.gaussian_counts import (
    GaussianCounts,
    encode_gaussian_counts,
    read_gaussian_counts,
)
from cytrain.formats.named_counts import (
    NamedCounts,
    add_counts,
    encode_named_counts,
    parse_named_counts,
)
from cytrain.formats.numbers import add_to, lift_tiny
from cytrain.formats.tables import Table, encode_table, read_table
from cytrain.records import NamedTuple

# The file that holds each field of Statistics.
FILE_NAMES = {
    "weights": "mixw_counts",
    "transitions": "tmat_counts",
    "gaussians": "gauden_counts",
    "pronunciations": "pron_counts",
    "fallbacks": "fallback_counts",
}
COUNTS_PER_PHONE = 1_000_000
# The flags of bw that the further counts need.
_COUNTED_WITH = {"pronunciations": "-pronreest", "fallbacks": "-fallback_prior"}
# A folder that holds this has counts that are not yet whole.
CHECKPOINT = "ckpt"


class Statistics(NamedTuple):
    """Each field is None if its parameters are not being re-estimated."""

    weights: Table | None = None
    transitions: Table | None = None
    gaussians: GaussianCounts | None = None
    # By dictionary label: the posterior of each of its phones, summed, times COUNTS_PER_PHONE.
    # Graph files need not show where a word ends, so phones are counted rather than words.
    pronunciations: NamedCounts | None = None
    # By number: the CI senones that stood in for a missing triphone, and how often.
    fallbacks: NamedCounts | None = None

    def named_counts(self) -> list[NamedCounts]:
        return [counts for counts in (self.pronunciations, self.fallbacks) if counts is not None]

    def arrays(self) -> Iterator[array[float]]:
        yield from (table.values for table in (self.weights, self.transitions) if table)
        if self.gaussians:
            moments = self.gaussians.occupancy, self.gaussians.sums, self.gaussians.squares
            yield from (values for values in moments if values is not None)

    def describe(self) -> str:
        parts = zip(FILE_NAMES.values(), self, strict=True)
        return "; ".join(
            name if isinstance(part, dict) else f"{name} of {part.describe()}"
            for name, part in parts
            if part is not None
        )

    def add(self, other: Statistics) -> None:
        if other.describe() != self.describe():
            raise InputError(f"{other.describe()} cannot be added to {self.describe()}")
        for totals, values in zip(self.arrays(), other.arrays(), strict=True):
            add_to(totals, values)
        for named, counts in zip(self.named_counts(), other.named_counts(), strict=True):
            add_counts(named, counts)

    def round_as_stored(self) -> None:
        """Change the sums as saving and loading would, so that skipping the files changes no byte."""
        matrices = self.gaussians.squares if self.gaussians and self.gaussians.full else None
        for values in self.arrays():
            if values is not matrices:
                lift_tiny(values)

    def encode(self, folder: str) -> dict[str, bytes]:
        return {
            os.path.join(folder, name): _encode(part)
            for name, part in zip(FILE_NAMES.values(), self, strict=True)
            if part is not None
        }

    def save(self, folder: str) -> None:
        """Replace whatever counts the folder holds."""
        stale = [os.path.join(folder, name) for name in (*FILE_NAMES.values(), CHECKPOINT)]
        write_files(self.encode(folder), stale)

    @staticmethod
    def load(folder: str, fields: Collection[str]) -> Statistics:
        """Read the named fields from a folder of counts."""
        finish_pending(folder)
        if os.path.exists(os.path.join(folder, CHECKPOINT)):
            raise InputError(f"{folder}: its counts are unfinished; run bw again to finish them")
        paths = {field: os.path.join(folder, FILE_NAMES[field]) for field in fields}
        named = {}
        for field, flag in _COUNTED_WITH.items():
            if field in paths and not os.path.exists(paths[field]):
                raise InputError(f"{paths[field]} is missing; run bw with {flag} yes")
            if field in paths:
                named[field] = parse_named_counts(read_bytes(paths[field]), paths[field])
        statistics = Statistics(
            read_table(paths["weights"], "mixture counts") if "weights" in paths else None,
            read_table(paths["transitions"], "transition counts")
            if "transitions" in paths
            else None,
            read_gaussian_counts(paths["gaussians"]) if "gaussians" in paths else None,
            **named,
        )
        if not (statistics.pronunciations or any(map(any, statistics.arrays()))):
            raise InputError(f"{folder}: its counts are all zero; see the log of the bw that ran")
        return statistics

    @staticmethod
    def total(folders: Sequence[str], fields: Collection[str]) -> Statistics:
        """Add up folders of counts, in order."""
        real_paths = [os.path.realpath(folder) for folder in folders]
        for index, folder in enumerate(folders):
            if real_paths[index] in real_paths[:index]:
                raise InputError(f"{folder}: it is listed twice among the folders of counts")
        total = Statistics.load(folders[0], fields)
        for folder in folders[1:]:
            part = Statistics.load(folder, fields)
            try:
                total.add(part)
            except InputError as error:
                raise InputError(f"{folder} does not match {folders[0]}: {error}") from None
        return total


def _encode(part: Table | GaussianCounts | NamedCounts) -> bytes:
    if isinstance(part, dict):
        return encode_named_counts(part)
    return encode_table(part) if isinstance(part, Table) else encode_gaussian_counts(part)
