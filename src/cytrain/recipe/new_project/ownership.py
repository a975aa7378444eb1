"""Lets a later setup replace what an earlier one wrote, and nothing that a user made or edited."""

from __future__ import annotations

import os
from collections.abc import Mapping

from cytrain.formats.files import write_files
from cytrain.formats.versioned import encode_versioned, read_versioned
from cytrain.recipe.journal import fingerprint, fingerprint_of

_VERSION = 1


class Ownership:
    def __init__(self, folder: str) -> None:
        self._folder, self._path = folder, f"{folder}/.cytrain/setup"
        self._digests: dict[str, str] = {}  # By path within the project, which may be moved.
        if os.path.exists(self._path):
            self._digests = read_versioned(self._path, _VERSION, "files", str)

    def is_users(self, path: str, *ours: bytes) -> bool:
        """Tell whether a file holds anything but what setup wrote there, or one of `ours`."""
        known = {self._digests.get(self._name(path)), *map(fingerprint_of, (*ours, b""))}
        return os.path.lexists(path) and fingerprint(path) not in known

    def write(self, files: Mapping[str, bytes]) -> None:
        self._digests |= {self._name(path): fingerprint_of(data) for path, data in files.items()}
        record = encode_versioned(_VERSION, "files", self._digests)
        write_files({**files, self._path: record})

    def _name(self, path: str) -> str:
        return os.path.relpath(path, self._folder)
