"""Shows a run's progress: as bars on a terminal, and elsewhere as plain lines."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from cytrain.recipe.observer import Observer

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


class Lines(Observer):
    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet

    def show(self, text: str) -> None:
        click.echo(text)

    def begin(self, title: str) -> None:
        if not self._quiet:
            self.show(title)

    def detail(self, text: str) -> None:
        self.note(text)

    def note(self, text: str) -> None:
        if not self._quiet:
            self.show(f"    {text}")

    def warn(self, text: str) -> None:
        self.show(f"WARNING: {text}")

    def result(self, text: str) -> None:
        self.show(text)


class Bars(Lines):
    def __init__(self, progress: Progress) -> None:
        super().__init__(quiet=False)
        self._progress = progress
        self._task: TaskID | None = None

    def show(self, text: str) -> None:
        # Words such as [NOISE] must not be taken for rich's markup.
        self._progress.console.print(text, markup=False, highlight=False, soft_wrap=True)

    def begin(self, title: str) -> None:
        self._task = self._progress.add_task(title.removeprefix("MODULE: "), total=1, detail="")

    def advance(self, fraction: float) -> None:
        if self._task is not None:
            self._progress.update(self._task, completed=min(fraction, 0.99))

    def detail(self, text: str) -> None:
        if self._task is not None:
            self._progress.update(self._task, detail=text)

    def end(self) -> None:
        if self._task is not None:
            self._progress.update(self._task, completed=1)


@contextmanager
def open_screen(quiet: bool) -> Iterator[Observer]:
    if quiet or not sys.stdout.isatty():
        yield Lines(quiet)
        return
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=12),
        TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        TextColumn("{task.fields[detail]}", markup=False),
    ) as progress:
        yield Bars(progress)
