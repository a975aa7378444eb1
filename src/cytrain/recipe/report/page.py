"""Lays the facts out as one page, above whatever users' Perl scripts have appended to it."""

from __future__ import annotations

import os
import time
from functools import cache
from typing import NamedTuple

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, Template

from cytrain import __version__
from cytrain.formats.files import encode_text, read_bytes, write_file
from cytrain.recipe.report.charts import likelihood_chart
from cytrain.recipe.report.facts import Facts

END_MARK = b"<!-- End of cytrain's report. What follows is kept when it is rewritten. -->\n"
_FOLDER = os.path.dirname(__file__)
_FRAMES_A_SECOND = 100
_FEWEST_TOKENS_OF_A_PHONE = 20


class Row(NamedTuple):
    number: str
    title: str
    facts: Facts  # Empty if the stage has not been run.
    is_outdated: bool


class Run(NamedTuple):
    name: str
    facts: Facts  # Its state, and what was said outside any stage.
    rows: list[Row]


def write_page(path: str, run: Run) -> None:
    page = encode_text(_render(run))
    old = read_bytes(path) if os.path.isfile(path) and os.path.getsize(path) else b""
    # A page without the mark is all the work of scripts, or of SphinxTrain.
    write_file(path, page + END_MARK + old.split(END_MARK, 1)[-1])


def _render(run: Run) -> str:
    def latest(key: str) -> Row | None:
        having = [row for row in run.rows if key in row.facts]
        return max(reversed(having), key=lambda row: not row.is_outdated, default=None)

    seconds = [row.facts.get("seconds", 0.0) for row in run.rows]
    return _template().render(
        run=run,
        latest=latest,
        unfinished=[r for r in run.rows if r.is_outdated or r.facts.get("state") != "finished"],
        total_seconds=sum(seconds),
        most_seconds=max(seconds, default=0.0),
        chart_of=likelihood_chart,
        fewest_tokens=_FEWEST_TOKENS_OF_A_PHONE,
        version=__version__,
        now=time.strftime("%Y-%m-%d %H:%M %Z"),
    )


@cache
def _template() -> Template:
    # Compiling takes longer than all the renderings of a run, so keep the result as Python does.
    compiled = f"{_FOLDER}/__pycache__"
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        bytecode_cache=FileSystemBytecodeCache(compiled) if os.access(compiled, os.W_OK) else None,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "duration": _duration,
        "audio": lambda frames: _duration(frames / _FRAMES_A_SECOND),
        "share": lambda part, whole=1: f"{part / (whole or 1):.1%}",
        "whole": lambda number: f"{number:,.0f}",
        "nats": lambda number: f"{number:.2f}",
        "counted": lambda number, noun: f"{number:,.0f} {noun}{'s' * (round(number) != 1)}",
    }
    return environment.get_template("page.html")


def _duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.{2 if seconds < 1 else 1}f} s"
