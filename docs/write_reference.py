"""Writes docs/reference.md from the tables of options, flags and variables."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path

import click

from cytrain.cli import main
from cytrain.recipe.settings import SETTING_VARIABLES
from cytrain.recipe.template import template_variables
from cytrain.recipe.variables import SECTIONS
from cytrain.tools.flags import Flag
from cytrain.tools.unsupported import REASONS

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/reference.md"

_OPENING = """# Reference

`python docs/write_reference.py` writes this page from the tables that the programs use.

[Commands](#commands), [cfg variables](#cfg-variables), [settings in Python](#settings-in-python),
[programs](#programs).
"""
_VARIABLES = """## cfg variables

"new project" is the value that `sphinxtrain -t NAME setup` gives in the folder `PROJECT`, for a
continuous model. "if absent" is the value in effect when a file has none.
"""
_PROGRAMS = """## Programs

Each takes `--help`, `--version` and `-example yes`, or the name of one file that holds its flags.
A flag marked "refused" is accepted only with its default.
"""
_INSTALLATION = ("CFG_SPHINXTRAIN_DIR", "CFG_BIN_DIR", "CFG_SCRIPT_DIR")


def prose(text: str) -> str:
    """Keep words such as <s> and $CFG_X from being read as markup."""
    return " ".join(text.split()).translate({ord(mark): f"\\{mark}" for mark in "\\<|*$["})


def code(text: object) -> str:
    return "" if text in (None, "") else f"`{text}`".replace("|", "\\|")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def commands() -> Iterator[str]:
    yield "## Commands\n"
    top = click.Context(main, info_name="sphinxtrain")
    contexts = [top]
    for name in main.list_commands(top):
        command = main.get_command(top, name)
        assert command is not None
        contexts.append(click.Context(command, top, name))
    for context in contexts:
        yield f"### {context.command_path}\n\n{prose(context.command.help or '')}\n"
        rows = [
            (code(", ".join(option.opts)), _option_value(option), prose(option.help or ""))
            for option in context.command.params
            if isinstance(option, click.Option) and option.name != "version"
        ]
        if rows:
            yield table(("option", "value", "meaning"), rows)


def _option_value(option: click.Option) -> str:
    """click's own wording changes between its releases."""
    if option.is_flag:
        return ""
    if isinstance(option.type, click.Choice):
        return ", ".join(map(code, option.type.choices))
    kind = "N" if isinstance(option.type, click.IntRange) else option.type.name.upper()
    return f"{code(option.metavar or kind)}{', required' * option.required}"


def variables() -> Iterator[str]:
    yield _VARIABLES
    new = template_variables(".", "NAME", {"CFG_BASE_DIR": "PROJECT"})
    new |= dict.fromkeys(_INSTALLATION, "")
    for title, section in SECTIONS.items():
        rows = (
            (code(each.name), code(new.get(each.name)), code(each.absent), prose(each.meaning))
            for each in section
        )
        yield f"### {title}\n"
        yield table(("variable", "new project", "if absent", "meaning"), rows)
    yield "## Settings in Python\n\nEach field of [`TrainSettings`](python.md#train) sets a variable.\n"
    yield table(("field", "variable"), (list(map(code, row)) for row in SETTING_VARIABLES.items()))


def programs() -> Iterator[str]:
    yield _PROGRAMS
    for name in sorted({path.name for path in (ROOT / "bin").iterdir()} - {"sphinxtrain"}):
        yield f"### {name}\n"
        if name in REASONS:
            yield f"{prose(REASONS[name])}.\n"
        else:
            program = import_module(f"cytrain.tools.{name}").PROGRAM
            yield f"{prose(program.summary)}\n"
            yield table(("flag", "default", "meaning"), map(_flag_row, program.flags))


def _flag_row(flag: Flag) -> tuple[str, str, str]:
    meaning = f"Refused: {flag.refusal}" if flag.refusal else flag.help
    return (
        code(f"-{flag.name}"),
        "required" if flag.required else code(flag.default),
        prose(meaning),
    )


def reference() -> str:
    return "\n".join([_OPENING, *commands(), *variables(), *programs()])


if __name__ == "__main__":
    os.environ.pop("SPHINXTRAIN_PARITY", None)  # It would change a default.
    PAGE.write_text(reference(), "utf-8")
