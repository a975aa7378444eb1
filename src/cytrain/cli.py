"""The `sphinxtrain` command."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from typing import Any, NamedTuple

import click

from cytrain import __version__
from cytrain.errors import InputError, suggestion
from cytrain.formats import drafts
from cytrain.tools.interrupts import INTERRUPTED, enforce_interrupts

_COMMANDS = ("setup", "run", "tune", "list", "align", "adapt", "decode", "compare")
_version_option = click.version_option(__version__, message="sphinxtrain (cytrain %(version)s)")


class Choices(NamedTuple):
    """The options that SphinxTrain takes before the command's name."""

    task: str | None
    stages: str | None
    first_stage: str | None
    cfg: str | None


def _last_words() -> str:
    advice = " To go on, give the same command with --resume after run."
    return "Interrupted." + advice * ("run" in sys.argv)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _COMMANDS:
            ctx.fail(f"unknown command {cmd_name}{suggestion(cmd_name, _COMMANDS)}")
        module = import_module(f"cytrain.commands.{cmd_name}")
        command = next(each for each in vars(module).values() if isinstance(each, click.Command))
        has_version = any(option.name == "version" for option in command.params)
        return command if has_version else _version_option(command)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            drafts.abandon()
            click.echo(_last_words(), err=True)
            sys.stdout.flush()
            os._exit(INTERRUPTED)  # Threads may still be deep in an utterance.
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException("out of memory") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("-t", "--task", metavar="NAME", help="For setup: the project's name.")
@click.option(
    "-s", "--stages", metavar="A,B", help="For run: only these stages, by name or number."
)
@click.option("-f", "--from", "first_stage", metavar="STAGE", help="For run: start at this stage.")
@click.option("--cfg", metavar="FILE", help="For run, tune: a file in place of sphinx_train.cfg.")
@_version_option
@click.pass_context
def main(ctx: click.Context, /, **options: str | None) -> None:
    """Train, test and use acoustic models for PocketSphinx."""
    choices = ctx.obj = Choices(**options)
    if choices.task and ctx.invoked_subcommand not in ("setup", "run"):
        ctx.fail("-t goes with setup")
    if (choices.stages or choices.first_stage) and ctx.invoked_subcommand != "run":
        ctx.fail("-s and -f go with run")
    if choices.cfg and ctx.invoked_subcommand not in ("run", "tune"):
        ctx.fail("--cfg goes with run or tune")


def launch() -> None:
    enforce_interrupts(_last_words())
    main(prog_name="sphinxtrain")
