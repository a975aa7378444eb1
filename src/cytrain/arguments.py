"""What the library's entry points have in common among their arguments."""

from __future__ import annotations

from collections.abc import Callable
from os import PathLike

from cytrain.errors import InputError
from cytrain.limits import MAX_THREADS
from cytrain.parallel import usable_cores

StrPath = str | PathLike[str]

# Gets a step's name, the utterances done and their total, from one thread at a time.
Progress = Callable[[str, int, int], object]


def no_progress(step: str, done: int, total: int) -> None:
    """Be the `Progress` of a caller who wants none."""


def chosen_threads(threads: int | None) -> int:
    """None stands for all cores."""
    if threads is None:
        return usable_cores()
    if not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads is {threads}, but must be from 1 to {MAX_THREADS}")
    return threads
