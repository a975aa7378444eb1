"""File lists (.fileids, -ctlfn): one `path [first_frame last_frame [id]]` per line."""

from __future__ import annotations

import os
from collections.abc import Iterable

from cytrain.errors import InputError
from cytrain.formats.files import read_records
from cytrain.records import NamedTuple

_EXTENSIONS = {"wav", "flac", "sph", "nist", "raw", "mfc", "ogg", "mp3", "aiff", "au"}


class Recording(NamedTuple):
    path: str  # With forward slashes and no extension.
    typed_extension: str = ""  # Such as ".wav", if the list had one.
    frames: tuple[int, int] | None = None  # First and last, or -1 for the end.
    given_id: str | None = None

    @property
    def name(self) -> str:
        return self.given_id or self.path.rpartition("/")[2]

    def locate(self, folder: str | None, extension: str) -> str:
        """Return the path of this recording's file of one kind."""
        stem = f"{folder}/{self.path}" if folder else self.path
        suffix = f".{extension.lstrip('.')}" if extension else ""
        # SphinxTrain's programs keep a typed extension, so their files may be called x.wav.mfc.
        if self.typed_extension and os.path.exists(stem + self.typed_extension + suffix):
            return stem + self.typed_extension + suffix
        return stem + suffix


def split_extension(name: str) -> tuple[str, str]:
    """Turn backslashes round, and split off the extension of an audio or feature file."""
    name = name.replace("\\", "/")
    stem, dot, extension = name.rpartition(".")
    return (stem, dot + extension) if stem and extension.lower() in _EXTENSIONS else (name, "")


def parse_recording(line: str) -> Recording:
    # A name may hold spaces, so only two integers at the end, or before an id, make a range.
    if len(line.split(None, 2)) == 3:
        for trailing in (3, 2):
            path, *rest = line.rsplit(None, trailing)
            if len(rest) == trailing and rest[0].isdecimal() and _is_last_frame(rest[1]):
                frames = int(rest[0]), int(rest[1])
                return Recording(*split_extension(path), frames, *rest[2:])
    return Recording(*split_extension(line))


def _is_last_frame(text: str) -> bool:
    return text.isdecimal() or text == "-1"


def read_file_list(path: str) -> Iterable[Recording]:
    recordings = read_records(path, parse_recording)
    if not any(recordings):
        raise InputError(f"{path}: it lists no utterances")
    return recordings
