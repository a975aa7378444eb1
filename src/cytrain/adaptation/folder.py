"""The adapted model as a whole folder, which never touches the one that it came from."""

from __future__ import annotations

import os
from pathlib import Path

from cytrain.alignment.model_folder import ModelFolder
from cytrain.arguments import StrPath
from cytrain.errors import InputError
from cytrain.formats.files import read_bytes
from cytrain.model.acoustic import AcousticModel, ModelFiles, write_model_files
from cytrain.model.companions import (
    FEAT_PARAMS,
    FILLERS,
    SENONE_MAP,
    TRANSFORM,
    placed_companions,
    read_companions,
    stale_companions,
)


def unchanged_files(
    source: str, folder: ModelFolder, feat_params: StrPath | None
) -> dict[str, bytes]:
    """Return, by name, the files that adaptation does not change."""
    senone_map = os.path.join(source, SENONE_MAP)
    paths = {
        "mdef": ModelFiles.in_folder(source).mdef,
        SENONE_MAP: senone_map if os.path.exists(senone_map) else None,
        FEAT_PARAMS: feat_params,
        FILLERS: folder.fillers,
        TRANSFORM: folder.features.lda,
    }
    chosen = {name: read_bytes(os.fspath(path)) for name, path in paths.items() if path}
    return read_companions(source) | chosen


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


def write_folder(out: str, model: AcousticModel, unchanged: dict[str, bytes]) -> None:
    files = placed_companions(out, unchanged)
    write_model_files(
        files | model.encode_parameters(ModelFiles.in_folder(out)), stale_companions(out)
    )
