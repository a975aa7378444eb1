"""Saving a pass part of the way, and resuming it to the same bytes."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from itertools import islice

from cytrain.errors import InputError
from cytrain.formats.checkpoints import CheckpointReader, Progress, encode_checkpoint
from cytrain.formats.files import write_file
from cytrain.formats.numbers import add_to
from cytrain.training.accumulate import Accumulator
from cytrain.training.corpus import Utterance


class Checkpoint:
    """A checkpoint holds a digest of all that its sums came from: model, settings and utterances."""

    def __init__(self, path: str, accumulator: Accumulator, description: str) -> None:
        """`description` must differ whenever the settings outside the accumulator do."""
        self.path = path
        self._accumulator = accumulator
        model, mdef = accumulator.model, accumulator.model.definition.mdef
        settings = accumulator.settings._replace(timed=False)
        self._settings = hashlib.sha256(ascii((description, settings)).encode())
        for table in (model.means, model.variances, model.weights, model.transitions):
            self._settings.update(table.values)
        for indexes in (model.codebook_of, mdef.contexts, mdef.matrices, mdef.senones):
            self._settings.update(indexes)
        self._inputs = hashlib.sha256()

    def note(self, utterance: Utterance) -> None:
        """Take an utterance that the sums now include into the digest."""
        graph = utterance.graph and utterance.graph.stored(None)
        self._inputs.update(ascii((utterance.recording, graph, utterance.phones)).encode())
        self._inputs.update(utterance.cepstra or str(utterance.problem).encode(errors="replace"))

    def save(self) -> None:
        tally = self._accumulator.tally
        progress = Progress(
            self._settings.hexdigest(),
            self._inputs.hexdigest(),
            tally.utterances,
            tally.frames,
            tally.log_likelihood,
            tally.rescued,
            [(count, tally.lost_frames[why], why) for why, count in tally.lost_utterances.items()],
        )
        sums = self._accumulator.statistics
        write_file(self.path, encode_checkpoint(progress, sums.arrays(), sums.named_counts()))

    def resume(self, utterances: Iterator[Utterance]) -> None:
        """Restore the sums, and advance `utterances` past those that they include.

        Reading those again both proves them unchanged and restores live normalisation.
        """
        try:
            self._restore(utterances)
        except InputError as error:
            raise InputError(f"{error}; delete {self.path} to start the pass afresh") from None

    def _restore(self, utterances: Iterator[Utterance]) -> None:
        reader = CheckpointReader(self.path)
        progress, tally = reader.progress, self._accumulator.tally
        if progress.settings != self._settings.hexdigest():
            raise InputError(f"{self.path}: it was made with another model or other flags")
        statistics = self._accumulator.statistics
        totals, named = list(statistics.arrays()), statistics.named_counts()
        saved_totals, saved_named = reader.read_sums(map(len, totals), len(named))
        for values, saved in zip(totals, saved_totals, strict=True):
            add_to(values, saved)
        for counts, saved_counts in zip(named, saved_named, strict=True):
            counts.update(saved_counts)
        tally.utterances, tally.frames = progress.utterances, progress.frames
        tally.log_likelihood, tally.rescued = progress.log_likelihood, progress.rescued
        for count, frames, reason in progress.losses:
            tally.lost_utterances[reason], tally.lost_frames[reason] = count, frames
        for utterance in islice(utterances, tally.seen):
            self.note(utterance)
        if progress.inputs != self._inputs.hexdigest():
            raise InputError(f"{self.path}: it was made from other features, words or dictionaries")
