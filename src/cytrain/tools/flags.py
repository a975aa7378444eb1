"""SphinxTrain's `-name value` command lines. A flag is declared once; parsing and help follow."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from cytrain.errors import InputError, suggestion
from cytrain.formats.switches import TRUTHS
from cytrain.records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


# An empty value is usually a shell variable that was never set.
_ABSENT = (None, "")


class Flag(NamedTuple):
    name: str
    parse: Callable[[str], object]  # Raises ValueError with what it expected.
    default: str | None
    help: str
    required: bool = False
    refusal: str | None = None  # If set, why any value but the default is refused.


def boolean(text: str) -> bool:
    if text.lower() not in TRUTHS:
        raise ValueError("yes or no")
    return TRUTHS[text.lower()]


def integer(least: int | None = 0, most: int = 2**31 - 1) -> Callable[[str], int]:
    lowest = -(2**31) if least is None else least

    def parse(text: str) -> int:
        digits = text.strip().removeprefix("-").removeprefix("+")
        if not (digits.isdecimal() and len(digits) < 20 and lowest <= int(text) <= most):
            raise ValueError(f"a whole number from {lowest} to {most}")
        return int(text)

    return parse


def number(least: float = -3e38, most: float = 3e38) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if least <= float(text) <= most:
                return float(text)
        except ValueError:
            pass
        raise ValueError(f"a number from {least:g} to {most:g}")

    return parse


def choice(options: Iterable[str]) -> Callable[[str], str]:
    known = list(options)

    def parse(text: str) -> str:
        if text not in known:
            raise ValueError(f"one of {', '.join(known)}")
        return text

    return parse


def comma_list(text: str) -> list[str]:
    items = [item for item in text.split(",") if item]
    if not items:
        raise ValueError("a list, separated by commas")
    return items


class Options:
    """The parsed values, by flag name without the dash. A flag with no value gives None."""

    def __init__(self, flags: Iterable[Flag], arguments: Sequence[str]) -> None:
        self._flags = {flag.name: flag for flag in flags}
        self._given: dict[str, object] = {}
        for index in range(0, len(arguments), 2):
            name = arguments[index]
            if not name.startswith("-") or name[1:] not in self._flags:
                known = (f"-{flag}" for flag in self._flags)
                raise InputError(f"unknown flag {name}{suggestion(name, known)}")
            if index + 1 == len(arguments):
                raise InputError(f"{name} needs a value")
            self._given[name[1:]] = self._parse(name[1:], arguments[index + 1])

    def __getitem__(self, name: str) -> Any:
        return self._given[name] if name in self._given else self._default(name)

    def given(self, name: str) -> bool:
        return name in self._given

    def changed(self, name: str) -> bool:
        return bool(self[name] != self._default(name))

    def supply(self, values: Mapping[str, str], source: str, override: bool = False) -> None:
        """Take a file's values for our flags; unless `override`, only for those not yet given."""
        for name, text in values.items():
            if name in self._flags and (override or name not in self._given):
                self._given[name] = self._parse(name, text, f"{source}: ")

    def require(self, *names: str) -> None:
        for name in names:
            if self[name] in _ABSENT:
                raise InputError(f"-{name} is required: {self._flags[name].help}")

    def one_of(self, *names: str) -> str:
        """Return the one flag among several that was given."""
        given = [name for name in names if self[name] not in _ABSENT]
        if len(given) != 1:
            raise InputError(f"give exactly one of {', '.join(f'-{name}' for name in names)}")
        return given[0]

    def _default(self, name: str) -> object:
        default = self._flags[name].default
        return None if default is None else self._parse(name, default, "from the environment: ")

    def _parse(self, name: str, text: str, source: str = "") -> object:
        flag = self._flags[name]
        try:
            value = flag.parse(text)
        except ValueError as error:
            raise InputError(f"{source}-{name} is '{text}', but must be {error}") from None
        if flag.refusal and (flag.default is None or value != flag.parse(flag.default)):
            raise InputError(f"{source}-{name} {text}: {flag.refusal}")
        return value
