"""One Baum-Welch pass of a stage: its parts, their logs, and what they lost."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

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
from cytrain.training.confinement import confine_to_segments
from cytrain.training.corpus import Folder
from cytrain.training.pass_log import PassLog
from cytrain.training.tally import Tally

_REPORT_EVERY = 64  # Utterances.


class _Job(NamedTuple):
    part: Part
    number: int  # From 1.
    earlier: int  # Utterances in the parts before it.


class _Counted(NamedTuple):
    statistics: Statistics
    tally: Tally
    lost: list[str]
    worst_fits: WorstFits


class Corpus:
    """`segments_in` is a folder of phone segmentations to keep to, `segments_out` one to write."""

    def __init__(
        self, parts: Sequence[Part], segments_in: str | None = None, segments_out: str | None = None
    ) -> None:
        self.segments_in, self.segments_out = segments_in, segments_out
        self.jobs: list[_Job] = []
        self.utterances = 0
        for number, part in enumerate(parts, 1):
            if len(part):
                self.jobs.append(_Job(part, number, self.utterances))
            self.utterances += len(part)
        self._builder: GraphBuilder | None = None
        self._graphs_id = b""

    def graphs_id(self, builder: GraphBuilder) -> bytes:
        """Identify a builder's graphs, so that workers, which get copies of it, can keep them."""
        if builder is not self._builder:
            self._builder, self._graphs_id = builder, os.urandom(16)
        return self._graphs_id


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
        self._total: Statistics | None = None

    @property
    def per_frame(self) -> float:
        """The log likelihood, from the parts' totals as their logs round them."""
        return self._logged_likelihood / self.tally.frames

    def count(
        self, model: AcousticModel, builder: GraphBuilder, settings: PassSettings
    ) -> Statistics:
        work, corpus = self._work, self._corpus
        numbers = [job.number for job in corpus.jobs]
        task = _Counting(
            model,
            builder,
            corpus.graphs_id(builder),
            settings,
            corpus.segments_in,
            corpus.segments_out,
            {number: work.project.buffer_folder(number) for number in numbers},
            {number: work.log_path(f"{self._name}-{number}.bw.log") for number in numbers},
        )
        work.executor.run(task, corpus.jobs, self._commit)
        work.observer.measured(of_losses(self.tally, self.lost))
        if has_lost_most(self.tally):
            work.report_losses(self.tally, self.lost)
            raise InputError(
                "over half of the corpus was lost, for the reasons above; check that the "
                "transcripts match the audio and the dictionary"
            )
        total, self._total = self._total, None
        assert total is not None
        return total

    def _commit(self, result: _Counted | int) -> None:
        if isinstance(result, int):
            self._advance(result / self._corpus.utterances)
            return
        if self._total is None:
            self._total = result.statistics
        else:
            self._total.add(result.statistics)
        self.tally.add(result.tally)
        self.lost += result.lost
        for fit in result.worst_fits:
            self.worst_fits.offer(fit)
        self._logged_likelihood += float(f"{result.tally.log_likelihood:e}")


@dataclass(frozen=True)
class _Counting:
    """The task of a pass. It reports how many utterances the pass has seen, and last its counts."""

    model: AcousticModel
    builder: GraphBuilder
    graphs_id: bytes
    settings: PassSettings
    segments_in: str | None
    segments_out: str | None
    buffer_folders: dict[int, str]  # By the part's number, as are the logs.
    logs: dict[int, str]

    def __call__(self, job: _Job, threads: int, commit: Callable[[_Counted | int], object]) -> None:
        utterances = job.part.with_graphs(self.builder.triphone_graph, self.graphs_id)
        if self.segments_in:
            folder, phones = Folder(self.segments_in, "phseg"), self.model.definition.phones
            utterances = confine_to_segments(utterances, folder, phones)
        accumulator = Accumulator(self.model, FeatureExtractor(job.part.features), self.settings)
        lines: list[str] = []
        lost: list[str] = []
        worst_fits = WorstFits()

        def complain(level: str, message: str) -> None:
            lines.append(f"{level}: {message}\n")

        log = PassLog(lines.append, complain, self.settings, job.earlier)
        seen = job.earlier

        def report(outcome: Outcome) -> None:
            nonlocal seen
            recording = outcome.utterance.recording
            log.utterance(recording.name, outcome)
            if outcome.problem:
                lost.append(f"{recording.path}: {outcome.problem}")
            else:
                worst_fits.offer(Fit.of(outcome))
            if self.segments_out and outcome.segments is not None:
                name = f"{recording.given_id or recording.path}.phseg"
                text = format_phone_segments(outcome.segments)
                write_file(path_inside(self.segments_out, name), encode_text(text))
            seen += 1
            if seen % _REPORT_EVERY == 0:
                commit(seen)

        accumulator.add(utterances, threads, report)
        log.overall(accumulator.tally)
        statistics, buffer_folder = accumulator.statistics, self.buffer_folders[job.number]
        statistics.save(buffer_folder)
        statistics.round_as_stored()
        lines.append(f"INFO: Counts saved to {buffer_folder}\n")
        write_file(self.logs[job.number], encode_text("".join(lines)))
        commit(_Counted(statistics, accumulator.tally, lost, worst_fits))
