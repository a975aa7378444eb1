"""Starting a project from the templates, and filling in its template of feat.params."""

from __future__ import annotations

import os
import re

from cytrain.errors import InputError
from cytrain.formats.feat_params import read_feat_params
from cytrain.formats.files import encode_text, read_text, write_files
from cytrain.recipe.config import CONFIG_FILE, Config
from cytrain.recipe.installation import perl_folder, programs_folder
from cytrain.recipe.variables import VARIABLES
from cytrain.records import NamedTuple

_TEMPLATES = os.path.dirname(__file__)
_PLACEHOLDER = re.compile(r"__(\w+?)__")


class SetUp(NamedTuple):
    written: list[str]
    kept: list[str]  # Files that were there already, and differ from what would have been written.


def set_up_project(folder: str | os.PathLike[str], name: str) -> SetUp:
    """Write etc/sphinx_train.cfg and etc/feat.params, leaving alone either that has been edited."""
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
    texts = {
        f"{folder}/{CONFIG_FILE}": re.sub(
            r"___(\w+?)___",
            lambda found: _escape_for_perl(values[found[1]]),
            read_text(f"{_TEMPLATES}/sphinx_train.cfg"),
        ),
        f"{folder}/etc/feat.params": read_text(f"{_TEMPLATES}/feat.params"),
    }
    kept = [path for path, text in texts.items() if _holds_other_text(path, text)]
    written = {path: encode_text(text) for path, text in texts.items() if path not in kept}
    write_files(written)
    return SetUp(list(written), kept)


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


def _escape_for_perl(text: str) -> str:
    """Make text literal between double quotes. Semicolons are hidden from `sed` too."""
    text = re.sub(r'[\\"$@]', r"\\\g<0>", text)
    return re.sub(r"[\x00-\x1f;]", lambda found: f"\\x{ord(found[0]):02x}", text)


def _holds_other_text(path: str, text: str) -> bool:
    if not os.path.exists(path) or not os.path.getsize(path):
        return False
    return read_text(path) != text
