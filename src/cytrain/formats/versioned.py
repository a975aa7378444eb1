"""The JSON files of a project's `.cytrain/`: a `version`, and one mapping beside it."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from cytrain.errors import InputError
from cytrain.formats.files import read_bytes

Value = TypeVar("Value")


def read_versioned(
    path: str, version: int, key: str, convert: Callable[[Any], Value]
) -> dict[str, Value]:
    try:
        stored = json.loads(read_bytes(path))
        if stored["version"] != version:
            raise ValueError(f"its version is {stored['version']}, not {version}")
        return {name: convert(value) for name, value in stored[key].items()}
    except (AttributeError, InputError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: not a usable record of earlier runs ({error}); delete it"
        ) from None


def encode_versioned(version: int, key: str, values: Mapping[str, object]) -> bytes:
    return json.dumps({"version": version, key: values}).encode()
