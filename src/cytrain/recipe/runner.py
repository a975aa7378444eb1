"""Runs stages in order: checks what it can first, and records what each has done."""

from __future__ import annotations

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cytrain.errors import InputError
from cytrain.formats.files import check_writable, remove_file
from cytrain.recipe.config import Config
from cytrain.recipe.front_end import FEATURES, check_features_are_current
from cytrain.recipe.journal import Journal, Record
from cytrain.recipe.observer import Observer
from cytrain.recipe.queues import open_executor
from cytrain.recipe.report.facts import Facts
from cytrain.recipe.report.recorder import Recorder
from cytrain.recipe.stages import Stage
from cytrain.recipe.workspace import Workspace


def run_stages(
    config: Config, stages: Sequence[Stage], observer: Observer, threads: int, resume: bool = False
) -> tuple[Facts, dict[str, Facts]]:
    """Return the facts of the run as a whole, and those of each stage by its folder."""
    observer = recorder = Recorder(config, observer)
    work = Workspace(config, observer, threads, resume)
    for warning in [*config.warnings, *work.project.warnings]:
        work.warn(warning)
    wanted = [stage for stage in stages if stage.is_on(config)]
    if not wanted:
        observer.result(f"Nothing to do: {config.source} switches off every stage that was named")
        return recorder.facts_of(wanted)
    with _only_run(work), recorder.run(work.state_folder):
        _refuse_unsupported(config, wanted)
        journal = Journal(f"{work.state_folder}/{work.project.name}.json", config)
        recorder.journal = journal
        if all(stage.folder != FEATURES for stage in wanted):
            check_features_are_current(work, journal)
        for stage in wanted:
            if stage.check_first:
                stage.check_first(work)
        with open_executor(work) as work.executor:
            _run_in_turn(work, journal, recorder, wanted)
    return recorder.facts_of(wanted)


def _run_in_turn(
    work: Workspace, journal: Journal, recorder: Recorder, stages: Sequence[Stage]
) -> None:
    current: Sequence[str] = ()
    for place, stage in enumerate(stages):
        if work.resume and stage.folder not in current:
            group = _with_replacer(stages[place:])
            current = group if journal.are_current(group) else ()
        recorder.begin(f"MODULE: {stage.number} {stage.title}")
        if stage.folder in current:
            recorder.detail("Nothing has changed since it was done")
            for text in journal.records[stage.folder].results:
                recorder.result(text)
        else:
            with recorder.stage(stage, work.resume):
                _run_stage(work, journal, stage)
        recorder.end()


def _run_stage(work: Workspace, journal: Journal, stage: Stage) -> None:
    assert stage.run is not None
    work.begin(stage.folder)
    journal.enter(stage.folder, Record())
    try:
        stage.run(work)
    except InputError as error:
        raise InputError(f"stage {stage.number}: {error}") from None
    work.config.consulted = {}
    work.record.finished = True
    journal.enter(stage.folder, work.record)
    remove_file(work.snapshot_path)


def _with_replacer(stages: Sequence[Stage]) -> list[str]:
    """Return the first stage and, if a later one overwrites its model, all up to that one."""
    last = next((n for n, stage in enumerate(stages) if stage.replaces == stages[0].folder), 0)
    return [stage.folder for stage in stages[: last + 1]]


def _refuse_unsupported(config: Config, stages: Sequence[Stage]) -> None:
    for stage in stages:
        if stage.run is None:
            raise InputError(
                f"{config.source} switches on stage {stage.number} ({stage.title}), which is not "
                "supported yet; switch it off, or run SphinxTrain's own scripts for it"
            )


@contextmanager
def _only_run(work: Workspace) -> Iterator[None]:
    """Hold the project's lock, which the system releases however the process ends."""
    check_writable(work.state_folder)
    with open(f"{work.state_folder}/lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise InputError(
                f"another sphinxtrain is running in {work.project.folder}; wait for it, or stop it"
            ) from None
        yield
