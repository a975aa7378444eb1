"""Keeps each stage's facts from run to run, and the page up to date with them."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import cast

from cytrain.errors import InputError
from cytrain.formats.files import write_file
from cytrain.formats.versioned import encode_versioned, read_versioned
from cytrain.recipe.config import Config
from cytrain.recipe.journal import Journal
from cytrain.recipe.observer import Observer
from cytrain.recipe.project import Project
from cytrain.recipe.report.facts import Facts, PassFacts
from cytrain.recipe.report.page import Row, Run, write_page
from cytrain.recipe.stages import STAGES, Stage

_VERSION = 1
_REFRESH_SECONDS = 5


class Recorder(Observer):
    """Stands between a run and its observer, which still hears everything."""

    def __init__(self, config: Config, observer: Observer) -> None:
        self._config, self._observer = config, observer
        self._project = Project(config)
        self._page = self._project.report
        self.journal: Journal | None = None  # Once the run has read it.
        self._stages: dict[str, Facts] = {}
        self._run = self._current = Facts(state="running")
        self._clock = 0.0
        self._next_refresh = 0.0
        self._has_complained = False

    @contextmanager
    def run(self, state_folder: str) -> Iterator[None]:
        """Write the page however the run ends. The caller must hold the project's lock."""
        self._path = f"{state_folder}/{self._project.name}.report"
        self._observer.note(f"The report of this run is {os.path.relpath(self._page)}")
        self._load()
        try:
            with _outcome(self._run):
                yield
        finally:
            self._write_page()

    @contextmanager
    def stage(self, stage: Stage, resume: bool) -> Iterator[None]:
        earlier = self._stages.get(stage.folder, Facts())
        goes_on = resume and earlier.get("state") != "finished" and "passes" in earlier
        facts = self._stages[stage.folder] = earlier if goes_on else Facts(seconds=0.0)
        facts["state"] = "running"
        # A process that is killed can write nothing, and must not leave a page that says all is well.
        self._save()
        if time.monotonic() >= self._next_refresh:
            self._write_page()
        self._current, self._clock = facts, time.monotonic()
        try:
            with _outcome(facts):
                yield
        finally:
            self._save()
            self._current = self._run

    def facts_of(self, stages: Iterable[Stage]) -> tuple[Facts, dict[str, Facts]]:
        return self._run, {each.folder: self._stages.get(each.folder, Facts()) for each in stages}

    def measured(self, facts: Facts) -> None:
        earlier = self._current.get("passes", [])
        self._current.update(facts)
        if passes := facts.get("passes"):
            # A resumed stage may do some passes again, or all.
            kept = [each for each in earlier if _place(each) < _place(passes[0])]
            self._current["passes"] = kept + passes
            self._save()
        self._observer.measured(facts)

    def begin(self, title: str) -> None:
        self._observer.begin(title)

    def advance(self, fraction: float) -> None:
        self._observer.advance(fraction)

    def detail(self, text: str) -> None:
        self._current["detail"] = text
        self._observer.detail(text)

    def note(self, text: str) -> None:
        self._current.setdefault("notes", []).append(text)
        self._observer.note(text)

    def warn(self, text: str) -> None:
        self._current.setdefault("warnings", []).append(text)
        self._observer.warn(text)

    def result(self, text: str) -> None:
        self._observer.result(text)

    def end(self) -> None:
        self._observer.end()

    def _load(self) -> None:
        if not os.path.exists(self._path):
            return
        try:
            self._stages = read_versioned(
                self._path, _VERSION, "stages", lambda each: cast(Facts, dict(each))
            )
        except InputError as error:
            self.warn(f"The report omits earlier runs: {error}")
        for facts in self._stages.values():
            if facts["state"] == "running":  # We hold the lock, so it was killed.
                facts["state"] = "interrupted"

    def _save(self) -> None:
        if self._current is not self._run:
            started, self._clock = self._clock, time.monotonic()
            self._current["seconds"] += self._clock - started
        with self._best_effort():
            write_file(self._path, encode_versioned(_VERSION, "stages", self._stages))

    def _write_page(self) -> None:
        self._next_refresh = time.monotonic() + _REFRESH_SECONDS
        with self._best_effort():
            stages = [stage for stage in STAGES if self._is_on(stage)]
            folders = [stage.folder for stage in stages]
            outdated = self.journal.outdated(folders) if self.journal else set()
            records = self.journal.records if self.journal else {}
            rows = []
            for stage in stages:
                facts = self._stages.get(stage.folder, Facts())
                if not facts and stage.folder in records and records[stage.folder].finished:
                    facts = Facts(state="finished", detail="Its figures have been lost")
                is_outdated = stage.folder in outdated and facts.get("state") == "finished"
                rows.append(Row(stage.number, stage.title, facts, is_outdated))
            write_page(self._page, Run(self._project.name, self._run, rows))

    def _is_on(self, stage: Stage) -> bool:
        if stage.only_by_name:
            return stage.folder in self._stages
        try:
            return stage.is_on(self._config)
        except InputError:  # A bad switch stops only the runs that name its stage.
            return False

    @contextmanager
    def _best_effort(self) -> Iterator[None]:
        """A report that cannot be written must neither stop training nor hide why it stopped."""
        try:
            yield
        except (InputError, OSError) as error:
            if not self._has_complained:
                self._observer.warn(f"The report is out of date: {error}")
            self._has_complained = True


@contextmanager
def _outcome(facts: Facts) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        facts["state"] = "interrupted"
        raise
    except Exception as error:
        facts["state"] = "failed"
        facts["detail"] = str(error) if isinstance(error, InputError | OSError) else repr(error)
        raise
    facts["state"] = "finished"


def _place(facts: PassFacts) -> tuple[int, int]:
    return facts["gaussians"], facts["number"]
