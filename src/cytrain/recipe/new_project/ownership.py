"""Lets a later setup replace what an earlier one wrote, and nothing that a user made or edited."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping

from cytrain.errors import InputError
from cytrain.formats.files import read_bytes, write_files
from cytrain.recipe.journal import fingerprint, fingerprint_of

_VERSION = 1


class Ownership:
    def __init__(self, folder: str) -> None:
        self._folder, self._path = folder, f"{folder}/.cytrain/setup"
        self._digests: dict[str, str] = {}  # By path within the project, which may be moved.
        if os.path.exists(self._path):
            try:
                stored = json.loads(read_bytes(self._path))
                if stored["version"] != _VERSION:
                    raise ValueError(f"its version is {stored['version']}, not {_VERSION}")
                self._digests = dict(stored["files"])
            except (KeyError, TypeError, ValueError) as error:
                raise InputError(
                    f"{self._path}: not a usable record of setup ({error}); delete it"
                ) from None

    def is_users(self, path: str, *ours: bytes) -> bool:
        """Tell whether a file holds anything but what setup wrote there, or one of `ours`."""
        known = {self._digests.get(self._name(path)), *map(fingerprint_of, (*ours, b""))}
        return os.path.lexists(path) and fingerprint(path) not in known

    def write(self, files: Mapping[str, bytes]) -> None:
        self._digests |= {self._name(path): fingerprint_of(data) for path, data in files.items()}
        record = json.dumps({"version": _VERSION, "files": self._digests}).encode()
        write_files({**files, self._path: record})

    def _name(self, path: str) -> str:
        return os.path.relpath(path, self._folder)
