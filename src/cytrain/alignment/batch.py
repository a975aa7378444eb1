"""A whole corpus aligned, into memory or into a folder."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import dataclass, field

from cytrain.alignment.aligner import Outcome
from cytrain.alignment.discovery import Corpus, Entry
from cytrain.alignment.exports import FORMATS, Exporter
from cytrain.alignment.job import AlignmentJob, Usage, corpus_cepstra, corpus_of
from cytrain.alignment.model_folder import ModelFolder
from cytrain.alignment.suspects import Misfit, find_suspects
from cytrain.alignment.timing import TimedUtterance, Timer
from cytrain.arguments import Progress, StrPath, chosen_threads, no_progress
from cytrain.errors import InputError, UnusableUtterance
from cytrain.formats.files import check_writable
from cytrain.model.acoustic import AcousticModel


@dataclass(kw_only=True)
class Alignments(Usage):
    # By utterance id. There are no `utterances` if they went to a folder.
    utterances: dict[str, TimedUtterance] = field(default_factory=dict)
    misfits: dict[str, Misfit] = field(default_factory=dict)

    @property
    def suspects(self) -> list[str]:
        """The ids whose transcripts may be wrong, worst first."""
        return find_suspects(self.misfits)


def align(
    model: AcousticModel | StrPath,
    dictionary: StrPath,
    corpus: Corpus | StrPath,
    out: StrPath | None = None,
    *,
    formats: Collection[str] = (),
    fillers: StrPath | None = None,
    feat_params: StrPath | None = None,
    verbatim_tokens: bool = False,
    insert_noises: bool = False,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Alignments:
    """Find the times of the words and phones in transcribed recordings.

    With `out`, each alignment is written there in `formats`, by default TextGrids, and is not kept.
    `fillers` and `feat_params` are files to use in place of the model's own.
    """
    if not set(formats) <= set(FORMATS):
        raise InputError(f"formats is {formats!r}; give a list of some of {', '.join(FORMATS)}")
    if formats and out is None:
        raise InputError("formats has no effect without a folder to write to; give out")
    corpus, threads = corpus_of(corpus), chosen_threads(threads)
    folder = ModelFolder.load(model, feat_params, fillers)
    job = AlignmentJob(
        folder,
        os.fspath(dictionary),
        corpus,
        verbatim_tokens=verbatim_tokens,
        inserts_noises=insert_noises,
        scores_fit=True,
    )
    result, exporter = Alignments(tally=job.aligner.tally, notes=job.notes), None
    if out is not None:
        check_writable(os.fspath(out))
        exporter = Exporter(folder.model.definition.mdef, os.fspath(out), formats or FORMATS[:1])

    def record(entry: Entry, outcome: Outcome) -> None:
        timed = outcome if isinstance(outcome, UnusableUtterance) else timer.timed(entry, outcome)
        if isinstance(timed, UnusableUtterance):
            result.skipped[entry.id] = str(timed)
        else:
            result.misfits[entry.id] = timed.misfit
            if not exporter:
                result.utterances[entry.id] = timed
        if exporter:
            exporter.add(entry, timed)
        progress("Aligning", result.tally.seen, len(corpus.entries))

    with corpus_cepstra(corpus, folder, threads) as cepstra:
        result.notes += cepstra.notes
        timer = Timer(job, cepstra.seconds)
        job.run(cepstra, threads, record)
    result.refuse_if_empty(
        f"no utterance could be aligned{', so nothing was written' * bool(exporter)}"
    )
    if exporter:
        exporter.finish(result.misfits)
    return result
