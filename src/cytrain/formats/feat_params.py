"""`feat.params` and argument files: `-name value` pairs."""

from __future__ import annotations

from collections.abc import Mapping

from cytrain.errors import InputError
from cytrain.formats.files import encode_text, read_lines


def read_arguments(path: str) -> list[str]:
    try:
        return [token for _, line in read_lines(path) for token in _split(line)]
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _split(line: str) -> list[str]:
    if set(line).isdisjoint("'\"\\#"):
        return line.split()  # The usual line is spared shlex, which imports re.
    import shlex

    return shlex.split(line, comments=True)


def read_feat_params(path: str) -> dict[str, str]:
    """Return the settings by name, without the dash."""
    tokens = read_arguments(path)
    names, values = tokens[::2], tokens[1::2]
    if len(names) != len(values) or not all(name.startswith("-") for name in names):
        raise InputError(f"{path}: it must hold pairs of the form '-name value'")
    return {name[1:]: value for name, value in zip(names, values, strict=True)}


def encode_feat_params(settings: Mapping[str, object]) -> bytes:
    import shlex

    lines = (f"-{name} {shlex.quote(str(value))}\n" for name, value in settings.items())
    return encode_text("".join(lines))
