"""The files of a model folder that say how to use the model, and on what terms."""

from __future__ import annotations

import os

from cytrain.formats.files import read_bytes, unreadable

FEAT_PARAMS = "feat.params"
FILLERS = "noisedict"
TRANSFORM = "feature_transform"
SENONE_MAP = "senmgau"

_SETTINGS = (FEAT_PARAMS, FILLERS, TRANSFORM)
_NOTICES = ("README", "LICENSE", "LICENCE", "COPYING")  # They bind what is derived from a model.


def read_companions(folder: str) -> dict[str, bytes]:
    """Return, by name, what a changed copy of the folder's model keeps."""
    try:
        names = [n for n in os.listdir(folder) if n in _SETTINGS or n.startswith(_NOTICES)]
    except OSError as error:
        raise unreadable(folder, error) from None
    paths = {name: os.path.join(folder, name) for name in names}
    return {n: read_bytes(p) for n, p in paths.items() if os.path.isfile(p) and os.path.getsize(p)}


def placed_companions(folder: str, companions: dict[str, bytes]) -> dict[str, bytes]:
    """Give each its path in a folder. A notice goes beside another of its name, not over it."""
    placed = {}
    for name, data in companions.items():
        path = os.path.join(folder, name)
        if name.startswith(_NOTICES) and os.path.lexists(path):
            path += "" if read_companions(folder).get(name) == data else ".model"
        placed[path] = data
    return placed


def stale_companions(folder: str) -> list[str]:
    """Give the paths that PocketSphinx would load with a new model, if left from an earlier one."""
    return [os.path.join(folder, name) for name in (FILLERS, TRANSFORM, SENONE_MAP)]
