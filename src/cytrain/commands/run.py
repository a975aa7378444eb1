"""sphinxtrain [-s STAGES | -f STAGE] run"""

from __future__ import annotations

import click

from cytrain.commands.screens import open_screen
from cytrain.limits import MAX_THREADS
from cytrain.recipe.config import CONFIG_FILE, load_config
from cytrain.recipe.job import train


@click.command()
@click.option("--resume", is_flag=True, help="Keep what earlier runs finished and is still valid.")
@click.option(
    "--threads",
    type=click.IntRange(1, MAX_THREADS),
    help="Cores to use; by default all. They never change the result.",
)
@click.pass_context
def run(ctx: click.Context, resume: bool, threads: int | None) -> None:
    """Run the stages of etc/sphinx_train.cfg, from audio to a decoded model.

    Options before the word run choose the stages and the file: sphinxtrain -s 20,30 run,
    sphinxtrain -f 40 run, sphinxtrain --cfg FILE run.
    """
    choices = ctx.obj
    if choices.stages and choices.first_stage:
        ctx.fail("give either -s or -f, not both")
    config = load_config(choices.cfg or CONFIG_FILE)
    if choices.task and choices.task != config.text("CFG_DB_NAME"):
        ctx.fail(f"-t is {choices.task}, but {config.source} is for {config.text('CFG_DB_NAME')}")
    with open_screen(quiet=config.variables.get("CFG_VERBOSE") == "0") as screen:
        train(
            config,
            stages=choices.stages,
            first_stage=choices.first_stage,
            resume=resume,
            threads=threads,
            observer=screen,
        )
