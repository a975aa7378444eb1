"""Starting a project from the templates, and filling in its template of feat.params."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

from cytrain.errors import InputError
from cytrain.formats.feat_params import read_feat_params
from cytrain.formats.files import encode_text, read_bytes, read_text, write_files
from cytrain.recipe.config import CONFIG_FILE, Config
from cytrain.recipe.installation import perl_folder, programs_folder
from cytrain.recipe.variables import VARIABLES
from cytrain.records import NamedTuple

_TEMPLATES = os.path.dirname(__file__)
_PLACEHOLDER = re.compile(r"__(\w+?)__")


class SetUp(NamedTuple):
    written: list[str]
    kept: list[str]  # Files that were there already, and differ from what would have been written.
    notes: Sequence[str] = ()


def set_up_project(
    folder: str | os.PathLike[str], name: str, changes: Mapping[str, str] | None = None
) -> SetUp:
    """Write the templates, leaving alone either that has been edited."""
    files = filled_templates(folder, name, changes or {})
    kept = [path for path, data in files.items() if _holds_other_text(path, data)]
    written = {path: data for path, data in files.items() if path not in kept}
    write_files(written)
    return SetUp(list(written), kept)


def filled_templates(
    folder: str | os.PathLike[str], name: str, changes: Mapping[str, str]
) -> dict[str, bytes]:
    """Return etc/sphinx_train.cfg and etc/feat.params by path. For `changes`, see `with_variables`."""
    if not name.strip() or "/" in name:
        raise InputError(
            f"'{name}' cannot be a project's name, which starts the names of its files"
        )
    folder = os.path.abspath(folder)
    values = {
        "DB_NAME": name,
        "BASE_DIR": folder,
        "SPHINXTRAIN_DIR": perl_folder(),
        "SPHINXTRAIN_BIN_DIR": programs_folder(),
    }
    cfg = re.sub(
        r"___(\w+?)___",
        lambda found: escape_for_perl(values[found[1]]),
        read_text(f"{_TEMPLATES}/sphinx_train.cfg"),
    )
    return {
        f"{folder}/{CONFIG_FILE}": encode_text(with_variables(cfg, changes)),
        f"{folder}/etc/feat.params": read_bytes(f"{_TEMPLATES}/feat.params"),
    }


def with_variables(template: str, changes: Mapping[str, str]) -> str:
    """Give variables, named without the `$`, new values in Perl.

    Each one's first assignment is replaced, and is uncommented if need be. Of those that depend on
    the type of model, the first is the continuous model's.
    """
    for name, value in changes.items():
        found = re.search(rf"^( *)(?:# )?\${name} = [^;]*;", template, re.MULTILINE)
        if not found:
            raise KeyError(f"no line sets ${name}")
        before, after = template[: found.end(1)], template[found.end() :]
        template = f"{before}${name} = {value};{after}"
    return template


def filled_feat_params(config: Config) -> dict[str, str]:
    """Return the settings of the project's feat.params, with variables put in for __CFG_X__.

    A setting whose variable is not set is left out.
    """
    path = config.path("CFG_FEATPARAMS")
    settings = {}
    for flag, value in read_feat_params(path).items():
        names = _PLACEHOLDER.findall(value)
        if all(_value(config, name) for name in names):
            settings[flag] = _PLACEHOLDER.sub(lambda found: config.variables[found[1]], value)
        elif unknown := [name for name in names if name not in VARIABLES | config.variables]:
            raise InputError(
                f"{path}: -{flag} stands for ${unknown[0]}, which {config.source} does not set"
            )
    return settings


def _value(config: Config, name: str) -> str | None:
    config.consulted[name] = config.state(name)
    return config.variables.get(name)


def escape_for_perl(text: str) -> str:
    """Make text literal between double quotes. Semicolons are hidden from `sed` too."""
    text = re.sub(r'[\\"$@]', r"\\\g<0>", text)
    return re.sub(r"[\x00-\x1f;]", lambda found: f"\\x{ord(found[0]):02x}", text)


def _holds_other_text(path: str, data: bytes) -> bool:
    if not os.path.exists(path) or not os.path.getsize(path):
        return False
    return encode_text(read_text(path)) != data
