"""The options of every command that takes a model and a corpus, and what they tell the user."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any

import click

from cytrain.alignment.discovery import Corpus, find_corpus
from cytrain.alignment.model_folder import ModelFolder
from cytrain.formats.files import encode_text
from cytrain.limits import MAX_THREADS
from cytrain.parallel import usable_cores

FOLDER = click.Path(exists=True, file_okay=False)
FILE = click.Path(exists=True, dir_okay=False)

_OPTIONS = (
    click.option("--dict", "dictionary", type=FILE, help="The pronunciation dictionary."),
    click.option("--audio", type=FOLDER, help="The folder of recordings, at any depth."),
    click.option("--features", type=FOLDER, help="A folder of .mfc files, in place of --audio."),
    click.option(
        "--transcription",
        type=FILE,
        help="Lines of 'WORDS (id)'. By default, the .txt or .lab beside each recording.",
    ),
    click.option("--filler-dict", type=FILE, help="Fillers, in place of the model's noisedict."),
    click.option("--feat-params", type=FILE, help="Settings, in place of the model's feat.params."),
    click.option(
        "--threads",
        "chosen_threads",
        type=click.IntRange(1, MAX_THREADS),
        help="By default, all cores. They never change the result.",
    ),
)

verbatim_option = click.option(
    "--verbatim-tokens",
    is_flag=True,
    help="WORD(2) in a transcript means that variant, not any of the word's.",
)


@dataclass(frozen=True)
class CorpusOptions:
    dictionary: str | None
    audio: str | None
    features: str | None
    transcription: str | None
    filler_dict: str | None
    feat_params: str | None
    chosen_threads: int | None

    @property
    def threads(self) -> int:
        return self.chosen_threads or usable_cores()

    def any_given(self) -> bool:
        return any(value is not None for value in vars(self).values())

    def required_dictionary(self) -> str:
        if self.dictionary is None:
            raise click.UsageError("Missing option '--dict'.")
        return self.dictionary

    def load_model(self, folder: str) -> ModelFolder:
        return ModelFolder.load(folder, self.feat_params, self.filler_dict)

    def find_corpus(self) -> Corpus:
        folder = self.audio or self.features
        if folder is None or (self.audio and self.features):
            raise click.UsageError("Give exactly one of --audio and --features.")
        corpus = find_corpus(folder, self.transcription, is_audio=self.audio is not None)
        if corpus.unused:
            note(
                f"Recordings left out, since {self.transcription} has no line for them: {corpus.unused}"
            )
        return corpus


def corpus_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options to a command, which gets them as one argument, `options`."""

    @wraps(command)
    def gathered(**values: Any) -> None:
        options = CorpusOptions(*(values.pop(field.name) for field in fields(CorpusOptions)))
        command(options=options, **values)

    decorated: Callable[..., None] = gathered
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def say(*lines: str) -> None:
    """Write results. As bytes, since users' words may be in any encoding."""
    for line in lines:
        click.echo(encode_text(line))


def note(*lines: str) -> None:
    for line in filter(None, lines):
        click.echo(encode_text(line), err=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Give a callback for a step's name, the work done and its total. Only a terminal shows it."""
    if not sys.stderr.isatty():
        yield lambda step, done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading", total=None)
        yield lambda step, done, total: bar.update(
            task, description=step, completed=done, total=total
        )
