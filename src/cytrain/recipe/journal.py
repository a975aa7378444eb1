"""What each stage last read and wrote, so that a resumed run redoes only what has changed."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field

from cytrain import __version__
from cytrain.errors import InputError
from cytrain.formats.file_list import read_file_list
from cytrain.formats.files import write_file
from cytrain.formats.versioned import encode_versioned, read_versioned
from cytrain.recipe.config import Config
from cytrain.training.corpus import Folder

_VERSION = 1
_SEPARATOR = "\0"


@dataclass
class Record:
    """A thing is a file's path, or else a file list and a folder: see `listed`."""

    settings: dict[str, object] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)  # Each thing's fingerprint.
    outputs: dict[str, str] = field(default_factory=dict)
    results: list[str] = field(default_factory=list)  # To show again if the stage is skipped.
    finished: bool = False
    release: str = __version__

    def digest_of_inputs(self) -> str:
        known = [self.release, self.settings, self.inputs]
        return hashlib.sha256(json.dumps(known, sort_keys=True).encode()).hexdigest()


def listed(file_list: str, folder: Folder) -> str:
    """Name, as one thing, the files in a folder that a file list has."""
    return _SEPARATOR.join([file_list, folder.path or "", folder.extension])


def fingerprint(thing: str) -> str:
    """Hash a file's bytes. A corpus's files are too many to read, so hash their sizes and times."""
    try:
        if _SEPARATOR not in thing:
            with open(thing, "rb") as file:
                return fingerprint_of(file.read())
        file_list, path, extension = thing.split(_SEPARATOR)
        folder = Folder(path, extension)
        stamps = [_stamp(folder.file_of(recording)) for recording in read_file_list(file_list)]
        return fingerprint_of(ascii(stamps).encode()) if any(stamps) else ""
    except (OSError, InputError):
        return ""


def fingerprint_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _stamp(path: str) -> tuple[str, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return path, status.st_size, status.st_mtime_ns


class Journal:
    def __init__(self, path: str, config: Config) -> None:
        self._path = path
        self._config = config
        self.records: dict[str, Record] = {}
        if os.path.exists(path):
            self.records = read_versioned(path, _VERSION, "stages", lambda each: Record(**each))

    def enter(self, stage: str, record: Record) -> None:
        self.records[stage] = record
        stages = {name: asdict(each) for name, each in self.records.items()}
        write_file(self._path, encode_versioned(_VERSION, "stages", stages))

    def changed_setting(self, record: Record) -> str | None:
        changed = (name for name, old in record.settings.items() if self._config.state(name) != old)
        return next(changed, None)

    def are_current(self, stages: Sequence[str]) -> bool:
        """Tell whether stages would do again just what they did.

        They are checked together because the last may have replaced files of the others.
        """
        if not all(stage in self.records for stage in stages):
            return False
        *earlier, last = (self.records[stage] for stage in stages)
        return self._holds(last, ()) and all(self._holds(each, last.outputs) for each in earlier)

    def outdated(self, stages: Sequence[str]) -> set[str]:
        """Find those whose settings have changed, or whose inputs an earlier one has made anew.

        No file is read, so a file that the user has edited goes unnoticed.
        """
        outdated = set()
        made: dict[str, str | None] = {}
        for stage in stages:
            record = self.records.get(stage, Record())
            is_stale = self.changed_setting(record) or any(
                made.get(thing, old) != old for thing, old in record.inputs.items()
            )
            if is_stale:
                outdated.add(stage)
            made |= dict.fromkeys(record.outputs) if is_stale else record.outputs
        return outdated

    def _holds(self, record: Record, replaced: Collection[str]) -> bool:
        things = (record.inputs | record.outputs).items()
        return (
            record.finished
            and record.release == __version__
            and self.changed_setting(record) is None
            and all(thing in replaced or fingerprint(thing) == old for thing, old in things)
        )
