"""The settings of a project. sphinx_train.cfg is a Perl program, so Perl evaluates it."""

from __future__ import annotations

import math
import os
import re
import subprocess
from collections.abc import Collection, Mapping, Sequence

from cytrain.errors import InputError, suggestion
from cytrain.formats.files import read_text
from cytrain.formats.switches import TRUTHS
from cytrain.recipe.installation import perl_folder
from cytrain.recipe.variables import VARIABLES

CONFIG_FILE = "etc/sphinx_train.cfg"

_DUMP_HEADER = "cytrain-config 1"
_LARGEST_INTEGER = 2**31 - 1
_MISSPELLING_SIMILARITY = 0.8


class Config:
    """Variables by name, without the `$`. One left out has the value that VARIABLES gives it."""

    def __init__(
        self,
        variables: Mapping[str, object],
        source: str = CONFIG_FILE,
        printed: Sequence[str] = (),
    ) -> None:
        """A list or tuple is a Perl array, and None is undefined. `source` is for messages."""
        self.source = source
        self.variables: dict[str, str] = {}
        # The variables that have been asked for, with their states. A caller may swap it.
        self.consulted: dict[str, object] = {}
        self._arrays: dict[str, list[str]] = {}
        for name, value in variables.items():
            if isinstance(value, list | tuple):
                self._arrays[name] = [str(item) for item in value]
            elif isinstance(value, bool):
                self.variables[name] = "yes" if value else "no"
            elif value is not None:
                self.variables[name] = str(value)
        self.warnings = [f"{source} printed: {line}" for line in printed]
        for name in [*self.variables, *self._arrays]:
            if intended := _misspelt(name):
                self.warnings.append(f"{source}: nothing reads ${name}; did you mean ${intended}?")

    def changed(self, values: Mapping[str, object]) -> Config:
        """Give a copy with other values. Those that the file derived from the old ones stay."""
        return Config({**self.variables, **self._arrays, **values}, self.source)

    def state(self, name: str) -> object:
        """Return something that differs whenever the variable's effect may."""
        if name == "CFG_PARITY" and _parity_in_environment():
            return "yes"
        return self.variables.get(name, self._arrays.get(name))

    def text(self, name: str) -> str | None:
        self.consulted[name] = self.state(name)
        absent = VARIABLES[name].absent
        if name in self.variables or absent is None:
            return self.variables.get(name)
        return re.sub(r"\{(\w+)\}", lambda other: self.required(other[1]), absent)

    def required(self, name: str) -> str:
        """Return the text of a variable that work cannot go on without."""
        text = self.text(name)
        if not text:
            raise InputError(
                f"{self.source} gives ${name} no value; set it ({VARIABLES[name].meaning})"
            )
        return text

    def path(self, name: str) -> str:
        """Return an absolute path. As in SphinxTrain, a relative one starts at the current folder."""
        return os.path.join(os.getcwd(), self.required(name))

    def integer(self, name: str, least: int = 0, most: int = _LARGEST_INTEGER) -> int:
        value = _to_number(self.required(name))
        if not (value.is_integer() and least <= value <= most):
            raise self.bad_value(name, f"a whole number from {least} to {most}")
        return int(value)

    def number(self, name: str) -> float:
        value = _to_number(self.required(name))
        if not math.isfinite(value):
            raise self.bad_value(name, "a number")
        return value

    def switch(self, name: str) -> bool:
        value = TRUTHS.get(self.required(name).strip().lower())
        if value is None:
            raise self.bad_value(name, "'yes' or 'no'")
        return value or (name == "CFG_PARITY" and _parity_in_environment())

    def choice(self, name: str, allowed: Collection[str]) -> str:
        text = self.required(name)
        if text not in allowed:
            raise self.bad_value(name, f"one of {', '.join(allowed)}{suggestion(text, allowed)}")
        return text

    def array(self, name: str) -> list[str]:
        """Return the items of `@name`, of which an absent array has none."""
        self.consulted[name] = self.state(name)
        return list(self._arrays.get(VARIABLES[name].name, ()))

    def bad_value(self, name: str, expected: str) -> InputError:
        return InputError(f"{self.source}: ${name} is '{self.text(name)}'; it must be {expected}")


def load_config(path: str | os.PathLike[str] = CONFIG_FILE) -> Config:
    """Have Perl evaluate a sphinx_train.cfg."""
    path = os.fspath(path)
    if not os.path.lexists(path):
        raise InputError(
            f"{path} does not exist; go to the project's folder, or start a project with "
            "'sphinxtrain -t NAME setup'"
        )
    read_text(path)  # Refuses an empty, unreadable or UTF-16 file as for any other.
    try:
        result = subprocess.run(
            ["perl", os.path.join(perl_folder(), "dump_config.pl"), os.path.abspath(path)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={**os.environ, "PERL_BADLANG": "0"},  # Else a missing locale is 15 lines of noise.
        )
    except OSError as error:
        raise InputError(
            f"{path} is written in Perl, and perl cannot be run: {error.strerror}; install it"
        ) from None
    printed = [line for line in os.fsdecode(result.stderr).splitlines() if line.strip()]
    if result.returncode:
        raise InputError("\n".join([f"{path} has an error. Perl says:", *printed]))
    header, *fields = os.fsdecode(result.stdout).split("\0")
    config = Config(_parse_dump(fields) if header == _DUMP_HEADER else {}, path, printed)
    if "CFG_DONE" not in config.variables:
        raise InputError(f"{path} ends before it sets $CFG_DONE; is part of the file missing?")
    return config


def _parse_dump(fields: list[str]) -> dict[str, object]:
    scalars: dict[str, object] = {}
    arrays: dict[str, list[str]] = {}
    for name, value in zip(fields[::2], fields[1::2], strict=True):
        if name.startswith("@"):
            arrays.setdefault(name[1:], []).append(value)
        else:
            scalars[name[1:]] = value
    return scalars | arrays


def _to_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _parity_in_environment() -> bool:
    text = os.environ.get("SPHINXTRAIN_PARITY") or "no"
    if text.lower() not in TRUTHS:
        raise InputError(f"SPHINXTRAIN_PARITY is '{text}'; it must be yes or no")
    return TRUTHS[text.lower()]


def _misspelt(name: str) -> str | None:
    """Return the known name that an unknown one is close to. Other names are the user's own."""
    prefix, found, rest = name.upper().partition("CFG_")
    if name in VARIABLES or not found or prefix not in ("", "DEC_"):
        return None
    from difflib import get_close_matches

    # The prefix would make any two names look alike.
    prefix += found
    known = [other.removeprefix(prefix) for other in VARIABLES if other.startswith(prefix)]
    nearest = get_close_matches(rest, known, n=1, cutoff=_MISSPELLING_SIMILARITY)
    return prefix + nearest[0] if nearest else None
