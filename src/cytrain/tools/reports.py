"""Closing words that several executables have for the user."""

from __future__ import annotations

from collections.abc import Mapping

from cytrain.model.lexicon import Lexicon
from cytrain.tools.program import info, warn
from cytrain.training.tally import Tally


def report_words(lexicon: Lexicon, missing: Mapping[str, int]) -> None:
    if note := lexicon.describe_respelling():
        info(note)
    for line in lexicon.describe_missing(missing):
        warn(line)


def report_losses(tally: Tally) -> None:
    lines = tally.describe_losses()
    if lines:
        warn("\n".join([f"{lines[0]}; each is named above in this log", *lines[1:]]))
