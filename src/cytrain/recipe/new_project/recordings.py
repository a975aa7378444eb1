"""Measuring recordings, and naming them so that a project's lists can hold any file's name."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from cytrain.alignment.discovery import Entry
from cytrain.errors import InputError
from cytrain.formats.audio import open_audio
from cytrain.formats.file_list import parse_recording
from cytrain.parallel import run_in_order

_FAULTS_SHOWN = 10


class Sound(NamedTuple):
    rate: float
    seconds: float


class Listing(NamedTuple):
    id: str
    line: str  # Of a file list.


def measure(entries: Sequence[Entry], threads: int) -> list[Sound]:
    """Read every recording whole, so that the damaged ones are refused now, and together."""
    sounds: list[Sound] = []
    faults: list[str] = []

    def listen(entry: Entry) -> Sound | str:
        if re.search(r"[\\\r\n]", entry.stem):
            return f"{entry.path}: a file list cannot hold a backslash or line break; rename it"
        try:
            audio = open_audio(entry.path)
            return Sound(audio.rate, sum(map(len, audio.blocks)) / audio.channels / audio.rate)
        except InputError as fault:
            return str(fault)

    def record(heard: Sound | str) -> None:
        if isinstance(heard, str):
            faults.append(heard)
        else:
            sounds.append(heard)

    run_in_order(entries, listen, record, threads)
    if faults:
        heading = f"{len(faults)} of {len(entries)} recordings cannot be used:"
        raise InputError("\n  ".join([heading, *faults[:_FAULTS_SHOWN]]))
    return sounds


def common_extension(entries: Sequence[Entry]) -> str:
    """Give the extension of all the recordings, or "" if they differ and each must list its own."""
    first, *others = {os.path.splitext(entry.path)[1] for entry in entries}
    return "" if others else first[1:]


def listings(entries: Sequence[Entry]) -> list[Listing]:
    """Give each recording a unique id of one word: its own name, wherever that will do."""
    are_mixed = not common_extension(entries)
    names = [os.path.basename(entry.stem) for entry in entries]
    are_unique = len({name.casefold() for name in names}) == len(names)
    taken: set[str] = set()
    listed = []
    for entry, name in zip(entries, names, strict=True):
        plain = re.sub(r"[\s()/#;]+", "_", name if are_unique else entry.stem)
        numbered = (f"{plain}_{number}" if number > 1 else plain for number in count(1))
        unique = next(each for each in numbered if each.casefold() not in taken)
        taken.add(unique.casefold())
        line = entry.stem
        if are_mixed or parse_recording(line).typed_extension:
            line += os.path.splitext(entry.path)[1]
        if re.match(r"[\s#;]", line):  # It would be stripped, or taken for a comment.
            line = f"./{line}"
        if unique != name or parse_recording(line).frames:
            line += f" 0 -1 {unique}"  # An id can only follow a range of frames; this one is all.
        listed.append(Listing(unique, line))
    return listed
