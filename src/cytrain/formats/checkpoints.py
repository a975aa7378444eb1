"""`ckpt`: a pass that was stopped part of the way.

It is a Sphinx binary container: the progress as lines of text, and then each array of sums.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable

from cytrain.formats.container import Reader, Writer
from cytrain.formats.files import decode_text, encode_text
from cytrain.records import NamedTuple

_VERSION = "1"


class Progress(NamedTuple):
    settings: str  # A digest of the model and the flags.
    inputs: str  # A digest of the utterances so far.
    utterances: int
    frames: int
    log_likelihood: float
    losses: list[tuple[int, int, str]]  # Utterances, frames and their reason.


def encode_checkpoint(progress: Progress, sums: Iterable[array[float]]) -> bytes:
    rows = [progress[:-1], *progress.losses]
    writer = Writer(_VERSION, content="cytrain-checkpoint")
    writer.blob(encode_text("\n".join(" ".join(map(str, row)) for row in rows)))
    for values in sums:
        writer.counted(values)
    return writer.finish()


class CheckpointReader:
    """Gives the progress first, so that its owner can check it before taking the sums."""

    def __init__(self, path: str) -> None:
        self._reader = Reader(path, "cytrain checkpoint", _VERSION)
        totals, *lines = decode_text(self._reader.blob(), path).split("\n")
        try:
            rows = (line.split(" ", 2) for line in lines)
            losses = [(int(count), int(length), reason) for count, length, reason in rows]
            settings, inputs, utterances, frames, log_likelihood = totals.split()
            self.progress = Progress(
                settings, inputs, int(utterances), int(frames), float(log_likelihood), losses
            )
        except ValueError:
            raise self._reader.error("it is damaged") from None

    def read_sums(self, lengths: Iterable[int]) -> list[array[float]]:
        sums = [self._reader.floats(length) for length in lengths]
        self._reader.finish()
        return sums
