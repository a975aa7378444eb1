"""Decoding a list of recordings, on every core or on a cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from cytrain.decoding.hypotheses import Hypothesis, Segment
from cytrain.decoding.settings import DecoderSettings
from cytrain.decoding.staging import Staged, stage, undisguise
from cytrain.decoding.vocabulary import some_of
from cytrain.decoding.workers import DecoderFailure, Workers, complaints, start_workers
from cytrain.errors import InputError, UnusableUtterance
from cytrain.executor import Executor
from cytrain.features.normaliser import Normaliser
from cytrain.features.settings import FeatureSettings
from cytrain.formats.file_list import Recording
from cytrain.formats.scratch import scratch_folder
from cytrain.parallel import run_in_order, usable_cores
from cytrain.training.corpus import TOO_SHORT, Folder, check_features, read_features

_Job = tuple[Recording, bytes | UnusableUtterance]


class Decoding(NamedTuple):
    hypotheses: list[Hypothesis]  # One for each recording, in order.
    warnings: list[str]
    load_log: str  # PocketSphinx's messages before the first utterance.


def decode_recordings(
    recordings: Sequence[Recording],
    folder: Folder,
    model: str,
    settings: DecoderSettings,
    progress: Callable[[int, int], object] = lambda done, total: None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Decoding:
    """Recognise feature files with a model folder, on an executor or else on so many processes.

    Neither changes the result. `progress` gets the utterances done and their total, from one thread
    at a time.
    """
    hypotheses: list[Hypothesis] = []
    load_logs: list[str] = []

    def keep(result: Hypothesis | str) -> None:
        if isinstance(result, str):
            load_logs.append(result)
        else:
            hypotheses.append(result)
            progress(len(hypotheses), len(recordings))

    executor = executor or Executor(workers or usable_cores())
    with scratch_folder(executor.shared_folder) as scratch:
        staged = stage(model, settings, scratch)
        for recording in recordings:
            check_features(recording, folder, staged.features.ceplen)
        sources = f"{settings.language} with {model} and {settings.dictionary}"
        jobs = executor.divide(recordings, staged.features.learns)
        executor.run(partial(_decode, staged, sources, folder), jobs, keep)
    warnings = [f"PocketSphinx: {complaint}" for complaint in complaints(load_logs[0])]
    return Decoding(hypotheses, staged.warnings + warnings + _losses(hypotheses), load_logs[0])


def _decode(
    staged: Staged,
    sources: str,
    folder: Folder,
    recordings: Sequence[Recording],
    threads: int,
    commit: Callable[[Hypothesis | str], object],
) -> None:
    """Commit PocketSphinx's messages from loading, and then each hypothesis."""
    count = max(1, min(threads, len(recordings)))
    jobs = _normalised(recordings, folder, staged.features)
    try:
        with start_workers(staged, count) as pool:
            commit(pool.load_log)
            run_in_order(jobs, partial(_recognise, pool), commit, count)
    except DecoderFailure as failure:
        raise InputError(f"PocketSphinx cannot load {sources}: {failure}") from None


def _normalised(
    recordings: Iterable[Recording], folder: Folder, features: FeatureSettings
) -> Iterator[_Job]:
    """Live normalisation learns from each utterance, so it is done here, in the list's order."""
    normaliser = Normaliser(features)
    for recording in recordings:
        cepstra = read_features(recording, folder, features.ceplen)
        try:
            if not cepstra:
                raise UnusableUtterance(TOO_SHORT)
            normaliser.normalise(cepstra)
        except UnusableUtterance as problem:
            yield recording, problem
        else:
            yield recording, cepstra.tobytes()


def _recognise(pool: Workers, job: _Job) -> Hypothesis:
    recording, cepstra = job
    if isinstance(cepstra, UnusableUtterance):
        return Hypothesis(recording, problem=cepstra.reason)
    try:
        (text, score, words), log = pool.recognise(cepstra)
    except DecoderFailure as failure:
        raise InputError(
            f"PocketSphinx stopped while decoding {recording.path}: {failure}"
        ) from None
    segments = [Segment(undisguise(label), *numbers) for label, *numbers in words]
    problem = "" if segments else "no path through the language model or grammar"
    return Hypothesis(recording, undisguise(text), score, segments, log, problem)


def _losses(hypotheses: Sequence[Hypothesis]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for hypothesis in hypotheses:
        if hypothesis.problem:
            by_reason.setdefault(hypothesis.problem, []).append(hypothesis.id)
    return [
        f"{len(ids)} of {len(hypotheses)} utterances have no hypothesis ({reason}): {some_of(ids)}"
        for reason, ids in by_reason.items()
    ]
