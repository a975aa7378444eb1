"""Refusing a table of parameters before its memory is taken."""

from __future__ import annotations

from cytrain.errors import InputError
from cytrain.limits import MAX_PARAMETERS


def check_size(count: int) -> int:
    if count > MAX_PARAMETERS:
        raise InputError(f"a file would hold {count} numbers, and the limit is {MAX_PARAMETERS}")
    return count
