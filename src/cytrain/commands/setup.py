"""sphinxtrain -t NAME setup"""

from __future__ import annotations

import os

import click

from cytrain.recipe.setup import set_up_project


@click.command()
@click.pass_context
def setup(ctx: click.Context) -> None:
    """Write etc/sphinx_train.cfg for the project that -t names."""
    if not ctx.obj.task:
        ctx.fail("name the project: sphinxtrain -t NAME setup")
    result = set_up_project(os.getcwd(), ctx.obj.task)
    for path in result.written:
        click.echo(f"Wrote {os.path.relpath(path)}")
    for path in result.kept:
        click.echo(
            f"Kept {os.path.relpath(path)}, which has been edited; delete it to start afresh"
        )
