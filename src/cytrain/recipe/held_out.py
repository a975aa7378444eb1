"""A part of the training set that stands in for a test set, so that settings can be chosen fairly."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

from cytrain.errors import InputError
from cytrain.formats.file_list import Recording, read_file_list
from cytrain.formats.files import encode_text, read_lines, write_files
from cytrain.formats.transcripts import read_transcripts
from cytrain.recipe.project import Lists
from cytrain.training.listing import pair

_ONE_IN = 5
_ENOUGH_UTTERANCES = 1000  # More would cost decoding time, and tell little more.


class Division(NamedTuple):
    is_held: list[bool]  # For each recording.
    speakers: int  # Held out whole; 0 if utterances are.


def divide(recordings: Sequence[Recording], first: int = 0) -> Division:
    """Hold out every fifth speaker or, if there are fewer than five, every fifth utterance.

    A speaker is a folder of recordings. A large corpus gives up less than a fifth. `first`, from 0
    to 4, chooses among the fifths.
    """
    if len(recordings) < _ONE_IN:
        raise InputError(f"{len(recordings)} utterances are too few to hold any out")
    step = max(_ONE_IN, len(recordings) // _ENOUGH_UTTERANCES)
    folders = [recording.path.rpartition("/")[0] for recording in recordings]
    speakers = sorted(set(folders))
    if len(speakers) < _ONE_IN:
        return Division([place % step == first for place in range(len(recordings))], 0)
    held = set(speakers[first::step])
    return Division([folder in held for folder in folders], len(held))


def hold_out(given: Lists, kept: Lists, held: Lists, first: int = 0) -> Division:
    """Write the utterances of `given` to the two other pairs of files."""
    recordings = list(read_file_list(given.file_list))
    transcripts = read_transcripts(given.transcripts)
    texts = pair(recordings, transcripts, range(len(recordings)), given.transcripts)
    sides = (
        [line for _, line in read_lines(given.file_list)],
        [f"{text.text} ({text.id or recording.name})" for recording, text in texts],
    )
    division = divide(recordings, first)
    files = {}
    for lists, chosen in (
        (kept, [not each for each in division.is_held]),
        (held, division.is_held),
    ):
        for path, lines in zip(lists, sides, strict=True):
            files[path] = encode_text("".join(f"{line}\n" for line in compress(lines, chosen)))
    write_files(files)
    return division
