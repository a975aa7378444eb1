"""`ckpt`: a pass that was stopped part of the way.

It is a Sphinx binary container: the progress as lines of text, each array of sums, and then
any named counts.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable

from cytrain.formats.container import Reader, Writer
from cytrain.formats.files import decode_text, encode_text
from cytrain.formats.named_counts import NamedCounts, encode_named_counts, parse_named_counts
from cytrain.records import NamedTuple

_VERSION = "1"


class Progress(NamedTuple):
    settings: str  # A digest of the model and the flags.
    inputs: str  # A digest of the utterances so far.
    utterances: int
    frames: int
    log_likelihood: float
    rescued: int
    losses: list[tuple[int, int, str]]  # Utterances, frames and their reason.


def encode_checkpoint(
    progress: Progress, sums: Iterable[array[float]], named: Iterable[NamedCounts]
) -> bytes:
    rows = [progress[:-1], *progress.losses]
    writer = Writer(_VERSION, content="cytrain-checkpoint")
    writer.blob(encode_text("\n".join(" ".join(map(str, row)) for row in rows)))
    for values in sums:
        writer.counted(values)
    for counts in named:
        writer.blob(encode_named_counts(counts))
    return writer.finish()


class CheckpointReader:
    """Gives the progress first, so that its owner can check it before taking the sums."""

    def __init__(self, path: str) -> None:
        self._reader = Reader(path, "cytrain checkpoint", _VERSION)
        totals, *lines = decode_text(self._reader.blob(), path).split("\n")
        try:
            rows = (line.split(" ", 2) for line in lines)
            losses = [(int(count), int(length), reason) for count, length, reason in rows]
            settings, inputs, utterances, frames, log_likelihood, rescued = totals.split()
            self.progress = Progress(
                settings,
                inputs,
                int(utterances),
                int(frames),
                float(log_likelihood),
                int(rescued),
                losses,
            )
        except ValueError:
            raise self._reader.error("it is damaged") from None

    def read_sums(
        self, lengths: Iterable[int], named: int
    ) -> tuple[list[array[float]], list[NamedCounts]]:
        """Read arrays of these lengths, and then `named` sets of named counts."""
        sums = [self._reader.floats(length) for length in lengths]
        blobs = [self._reader.blob() for _ in range(named)]
        self._reader.finish()
        return sums, [parse_named_counts(blob, self._reader.path) for blob in blobs]
