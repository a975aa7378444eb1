"""sphinxtrain list"""

from __future__ import annotations

import click

from cytrain.recipe.stages import STAGES


@click.command("list")
def list_stages() -> None:
    """List the stages. Either side of the dot names one to -s and -f."""
    for stage in STAGES:
        click.echo(f"{stage.folder}/{stage.script}")
