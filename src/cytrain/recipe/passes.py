"""One Baum-Welch pass of a stage: its parts, their logs, and what they lost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cytrain.errors import InputError
from cytrain.features.extractor import FeatureExtractor
from cytrain.formats.files import encode_text, path_inside, write_file
from cytrain.formats.phone_segments import format_phone_segments
from cytrain.graph.builder import GraphBuilder
from cytrain.model.acoustic import AcousticModel
from cytrain.model.statistics import Statistics
from cytrain.recipe.report.facts import Fit, WorstFits, of_losses
from cytrain.recipe.store import Part
from cytrain.recipe.workspace import Workspace, has_lost_most
from cytrain.training.accumulate import Accumulator, Outcome, PassSettings
from cytrain.training.corpus import Folder, confine_to_segments
from cytrain.training.pass_log import PassLog
from cytrain.training.tally import Tally

_REPORT_EVERY = 64  # Utterances.


@dataclass
class Corpus:
    parts: Sequence[Part]
    extractor: FeatureExtractor
    segments_in: str | None = None  # A folder of phone segmentations to keep to.
    segments_out: str | None = None  # A folder to write them to.


class Pass:
    """`name` is the pass's place in the names of its logs."""

    def __init__(
        self, work: Workspace, corpus: Corpus, name: str, advance: Callable[[float], object]
    ) -> None:
        self.tally = Tally()
        self.lost: list[str] = []
        self.worst_fits = WorstFits()
        self._work = work
        self._corpus = corpus
        self._name = name
        self._advance = advance
        self._logged_likelihood = 0.0

    @property
    def per_frame(self) -> float:
        """The log likelihood, from the parts' totals as their logs round them."""
        return self._logged_likelihood / self.tally.frames

    def count(
        self, model: AcousticModel, builder: GraphBuilder, settings: PassSettings
    ) -> Statistics:
        parts = self._corpus.parts
        first, *later = (number for number, part in enumerate(parts, 1) if len(part))
        total = self._count_part(first, model, builder, settings)
        for number in later:
            total.add(self._count_part(number, model, builder, settings))
        self._work.observer.measured(of_losses(self.tally, self.lost))
        if has_lost_most(self.tally):
            self._work.report_losses(self.tally, self.lost)
            raise InputError(
                "over half of the corpus was lost, for the reasons above; check that the "
                "transcripts match the audio and the dictionary"
            )
        return total

    def _count_part(
        self, number: int, model: AcousticModel, builder: GraphBuilder, settings: PassSettings
    ) -> Statistics:
        corpus = self._corpus
        utterances = corpus.parts[number - 1].with_graphs(builder.triphone_graph)
        if corpus.segments_in:
            folder, phones = Folder(corpus.segments_in, "phseg"), model.definition.phones
            utterances = (
                each if each.problem else confine_to_segments(each, folder, phones)
                for each in utterances
            )
        accumulator = Accumulator(model, corpus.extractor, settings)
        lines: list[str] = []
        earlier, total = self.tally.seen, sum(map(len, corpus.parts))

        def complain(level: str, message: str) -> None:
            lines.append(f"{level}: {message}\n")

        log = PassLog(lines.append, complain, settings, earlier)
        seen = earlier

        def report(outcome: Outcome) -> None:
            nonlocal seen
            recording = outcome.utterance.recording
            log.utterance(recording.name, outcome)
            if outcome.problem:
                self.tally.lose(outcome.utterance.frames, outcome.problem)
                self.lost.append(f"{recording.path}: {outcome.problem}")
            else:
                self.tally.use(outcome.utterance.frames)
                self.worst_fits.offer(Fit.of(outcome))
            if corpus.segments_out and outcome.segments is not None:
                name = f"{recording.given_id or recording.path}.phseg"
                text = format_phone_segments(outcome.segments)
                write_file(path_inside(corpus.segments_out, name), encode_text(text))
            seen += 1
            if seen % _REPORT_EVERY == 0:
                self._advance(seen / total)

        accumulator.add(utterances, self._work.threads, report)
        log.overall(accumulator.tally)
        self.tally.rescued += accumulator.tally.rescued
        self._logged_likelihood += float(f"{accumulator.tally.log_likelihood:e}")
        statistics, folder_of_counts = (
            accumulator.statistics,
            self._work.project.buffer_folder(number),
        )
        statistics.save(folder_of_counts)
        statistics.round_as_stored()
        lines.append(f"INFO: Counts saved to {folder_of_counts}")
        self._work.log(f"{self._name}-{number}.bw", "".join(lines))
        return statistics
