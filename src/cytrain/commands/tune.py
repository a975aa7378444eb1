"""sphinxtrain tune"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

import click

from cytrain.decoding.significance import error_gap
from cytrain.limits import MAX_THREADS
from cytrain.parallel import usable_cores
from cytrain.recipe.config import CONFIG_FILE, load_config
from cytrain.recipe.observer import Observer
from cytrain.recipe.trials import Trials, axes_of, settings_of, write_settings
from cytrain.recipe.tuning import Search, Trial
from cytrain.tools.interrupts import INTERRUPTED, enforce_interrupts

_INTERRUPTED = "Interrupted. The cfg has not been changed."


class _Warnings(Observer):
    """Shows each warning once, since most trials repeat those of the last."""

    def __init__(self) -> None:
        self._shown: set[str] = set()

    def warn(self, text: str) -> None:
        if text not in self._shown:
            self._shown.add(text)
            click.echo(f"WARNING: {text}", err=True)


@click.command()
@click.option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    default=10,
    help="Start no trial that looks like ending later than this; by default 10.",
)
@click.option("--write", is_flag=True, help="Put the best settings into the cfg.")
@click.option(
    "--threads", type=click.IntRange(1, MAX_THREADS), help="Cores to use; by default all."
)
@click.pass_context
def tune(ctx: click.Context, minutes: float, write: bool, threads: int | None) -> None:
    """Choose senones, Gaussians and decoder weights on held-out training data."""
    config = load_config(ctx.obj.cfg or CONFIG_FILE)
    axes, start = axes_of(config), settings_of(config)
    observer = _Warnings()
    for warning in config.warnings:
        observer.warn(warning)
    trials = Trials(config, observer, threads or usable_cores())
    is_held, speakers = trials.division
    whose = f", all those of {speakers} speakers" * bool(speakers)
    click.echo(f"Holding out {sum(is_held)} of {len(is_held)} training utterances{whose}")
    click.echo(
        f"The trials are in {os.path.relpath(trials.folder)}, which can be deleted afterwards"
    )

    search = Search(axes, start, trials.measure, 60 * minutes)
    enforce_interrupts(_INTERRUPTED)
    try:
        _show_trials(search, [axis.title for axis in axes])
    except KeyboardInterrupt:
        click.echo(_INTERRUPTED, err=True)
        sys.stdout.flush()
        os._exit(INTERRUPTED)  # Threads may still be deep in an utterance.

    if search.cut_short:
        titles = ", ".join(axis.title for axis in search.cut_short)
        click.echo(f"There was no time to finish with: {titles}; give more --minutes")
    changes = {name: value for name, value in search.best.settings.items() if value != start[name]}
    if not changes:
        click.echo("No trial did clearly better than the cfg's own settings")
        return
    click.echo("Best: " + " ".join(f"${name} = {value:g};" for name, value in changes.items()))
    if write:
        write_settings(config.source, changes)
        click.echo(f"Wrote them to {config.source}; now give 'sphinxtrain run --resume'")
    else:
        click.echo(f"Set them in {config.source}, as --write would have")


def _show_trials(search: Search, titles: Sequence[str]) -> None:
    titles = [*titles, "       word error", "against the first (95% interval)"]
    first: Trial | None = None
    for trial in search:
        if first is None:
            click.echo("  ".join(titles))
        cells = [f"{value:g}" for value in trial.settings.values()]
        cells.append(f"{trial.errors / trial.words:.1%} ({trial.errors}/{trial.words})")
        cells.append(str(error_gap(trial.counts, first.counts)) if first else "")
        click.echo("  ".join(map(str.rjust, cells, map(len, titles))).rstrip())
        first = first or trial
