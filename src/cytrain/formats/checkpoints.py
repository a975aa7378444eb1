"""`ckpt`: a pass that was stopped part of the way. docs/formats.md describes it."""

from __future__ import annotations

import json
from array import array
from collections.abc import Iterable
from typing import Any

from cytrain.formats.container import Reader, Writer

_VERSION = "1"


def encode_checkpoint(progress: dict[str, Any], sums: Iterable[array[float]]) -> bytes:
    writer = Writer(_VERSION, content="cytrain-checkpoint")
    writer.blob(json.dumps(progress).encode())
    for values in sums:
        writer.counted(values)
    return writer.finish()


class CheckpointReader:
    """Gives the progress first, so that its owner can check it before taking the sums."""

    def __init__(self, path: str) -> None:
        self._reader = Reader(path, "cytrain checkpoint", _VERSION)
        try:
            self.progress: dict[str, Any] = dict(json.loads(self._reader.blob()))
        except (TypeError, ValueError):
            raise self._reader.error("it is damaged") from None

    def read_sums(self, lengths: Iterable[int]) -> list[array[float]]:
        sums = [self._reader.floats(length) for length in lengths]
        self._reader.finish()
        return sums
