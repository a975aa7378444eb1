"""The adapted model as a whole folder, which never touches the one that it came from."""

from __future__ import annotations

import os
from glob import escape, glob
from pathlib import Path

from cytrain.alignment.model_folder import FEAT_PARAMS, FILLERS, TRANSFORM, ModelFolder
from cytrain.errors import InputError
from cytrain.formats.files import read_bytes
from cytrain.model.acoustic import AcousticModel, ModelFiles, write_model_files

_NOTICES = ("README*", "LICEN[CS]E*", "COPYING*")  # A model's terms bind what is derived from it.
_OPTIONAL = (FILLERS, TRANSFORM, "senmgau")  # PocketSphinx would load these, if left from before.


def read_companions(source: str, folder: ModelFolder, feat_params: str | None) -> dict[str, bytes]:
    """Return, by name, the files that adaptation does not change."""
    notices = (path for pattern in _NOTICES for path in glob(f"{escape(source)}/{pattern}"))
    paths = {
        **{Path(p).name: p for p in notices if os.path.isfile(p) and os.path.getsize(p)},
        "mdef": ModelFiles.in_folder(source).mdef,
        FEAT_PARAMS: feat_params or os.path.join(source, FEAT_PARAMS),
        FILLERS: folder.fillers,
        TRANSFORM: folder.features.lda,
    }
    return {name: read_bytes(path) for name, path in paths.items() if path}


def check_apart(source: str, out: str) -> None:
    """Refuse an output through which the model would change, links included."""
    if Path(out).resolve().is_relative_to(Path(source).resolve()):
        raise InputError(f"{out} is, or is inside, the model's folder; name another for the output")
    originals = {path.resolve() for path in Path(source).iterdir()}
    for path in Path(out).glob("*"):
        if path.resolve() in originals:
            raise InputError(
                f"{path} is linked with a file of {source}; name another output folder"
            )


def write_folder(out: str, model: AcousticModel, companions: dict[str, bytes]) -> None:
    files = {os.path.join(out, name): data for name, data in companions.items()}
    stale = [os.path.join(out, name) for name in _OPTIONAL]
    write_model_files(files | model.encode_parameters(ModelFiles.in_folder(out)), stale)
