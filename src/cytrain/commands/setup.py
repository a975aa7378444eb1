"""sphinxtrain -t NAME setup [--preset accurate] [--audio DIR --dict FILE]"""

from __future__ import annotations

import os

import click

from cytrain.parallel import usable_cores
from cytrain.recipe.preset import set_up_accurate
from cytrain.recipe.setup import set_up_project


@click.command()
@click.option(
    "--preset",
    type=click.Choice(["accurate"]),
    help="Settings for a better model than SphinxTrain's own give.",
)
@click.option("--audio", metavar="DIR", help="Recordings, each with a .txt or .lab beside it.")
@click.option("--dict", "dictionary", metavar="FILE", help="Their pronunciation dictionary.")
@click.option(
    "--transcription", metavar="FILE", help="Lines of 'words (id)', instead of .txt files."
)
@click.option("--seed", type=int, metavar="N", help="Draws another test set; by default 0.")
@click.pass_context
def setup(
    ctx: click.Context,
    preset: str | None,
    audio: str | None,
    dictionary: str | None,
    transcription: str | None,
    seed: int | None,
) -> None:
    """Write etc/sphinx_train.cfg for the project that -t names.

    With --audio and --dict, write all else that `sphinxtrain run` needs too.
    """
    if not ctx.obj.task:
        ctx.fail("name the project: sphinxtrain -t NAME setup")
    if audio and dictionary:
        from cytrain.recipe.new_project.builder import Sources, set_up_from_audio

        sources = Sources(audio, dictionary, transcription, seed or 0)
        result = set_up_from_audio(os.getcwd(), ctx.obj.task, sources, usable_cores(), bool(preset))
    elif any(option is not None for option in (audio, dictionary, transcription, seed)):
        ctx.fail("to make a project from recordings, give both --audio and --dict")
    elif preset:
        result = set_up_accurate(os.getcwd(), ctx.obj.task)
    else:
        result = set_up_project(os.getcwd(), ctx.obj.task)
    for path in result.written:
        click.echo(f"Wrote {os.path.relpath(path)}")
    for path in result.kept:
        click.echo(
            f"Kept {os.path.relpath(path)}, which has been edited; delete it to start afresh"
        )
    for note in result.notes:
        click.echo(note)
