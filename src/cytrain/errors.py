"""The two kinds of fault that users' data can have."""

from __future__ import annotations

from collections.abc import Callable, Iterable


class InputError(Exception):
    """Work cannot go on. The message names the file, the cause and, if there is one, the remedy."""


class UnusableUtterance(Exception):
    """One utterance must be left out. Losses are counted by `reason`."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason


# What a reader does with a fault that it could read past. Verification collects them all instead.
OnFault = Callable[[InputError], None]


def refuse(error: InputError) -> None:
    raise error


def suggestion(typed: str, known: Iterable[str]) -> str:
    """Return "; did you mean X?" for the known name nearest to `typed`, or "" if none is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(typed, list(known), n=1)
    return f"; did you mean {nearest[0]}?" if nearest else ""
