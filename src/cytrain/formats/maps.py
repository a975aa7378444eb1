"""Index maps: from senones to codebooks (-ts2cbfn), or codebooks to MLLR classes (-cb2mllrfn)."""

from __future__ import annotations

from array import array

from cytrain.formats.container import Reader, Writer
from cytrain.records import NamedTuple

_VERSION = "1.2"


class IndexMap(NamedTuple):
    targets: array[int]  # Negative where nothing is mapped.
    target_count: int


def read_map(path: str, kind: str) -> IndexMap:
    reader = Reader(path, kind, _VERSION)
    target_count = reader.size()
    targets = reader.integers()
    reader.finish()
    if max(targets, default=0) >= target_count:
        raise reader.error(f"it maps to index {max(targets)} of only {target_count}")
    return IndexMap(targets, target_count)


def encode_map(mapping: IndexMap) -> bytes:
    writer = Writer(_VERSION)
    writer.integers(mapping.target_count)
    writer.counted(mapping.targets)
    return writer.finish()
