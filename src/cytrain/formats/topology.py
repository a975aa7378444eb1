"""Topologies: a version, the number of states with the exit, and a row of weights per emitting state."""

from __future__ import annotations

from cytrain.errors import InputError
from cytrain.formats.files import read_lines
from cytrain.limits import MAX_STATES_PER_PHONE

_VERSION = "0.1"
_LARGEST_WEIGHT = 1e30

# Emitting state x next state, the exit included. Only the proportions within a row matter.
Topology = list[list[float]]


def left_to_right(states: int, skips: bool) -> Topology:
    """Staying is three times as likely as stepping on or, with `skips`, as stepping over a state."""
    weights = {0: 3.0, 1: 1.0, 2: float(skips)}
    return [
        [weights.get(target - source, 0.0) for target in range(states + 1)]
        for source in range(states)
    ]


def read_topology(path: str) -> Topology:
    tokens = [token for _, line in read_lines(path) for token in line.split()]
    try:
        return _parse(tokens)
    except ValueError as error:
        raise InputError(f"{path}: not a usable topology: {error}") from None


def _parse(tokens: list[str]) -> Topology:
    if len(tokens) < 2 or tokens[0] != _VERSION:
        raise ValueError(f"it must begin with the version, {_VERSION}, and the number of states")
    if not (tokens[1].isdecimal() and 2 <= int(tokens[1]) <= MAX_STATES_PER_PHONE + 1):
        raise ValueError(f"its number of states must be from 2 to {MAX_STATES_PER_PHONE + 1}")
    width, weights = int(tokens[1]), [float(token) for token in tokens[2:]]
    needed = (width - 1) * width
    if len(weights) not in (needed, needed + width):  # A row for the exit is harmless.
        raise ValueError(f"it has {len(weights)} weights, and {width} states need {needed}")
    if not all(w == 0 or 1 / _LARGEST_WEIGHT <= w <= _LARGEST_WEIGHT for w in weights):
        raise ValueError("it has a weight that is negative, or out of range")
    rows = [weights[start : start + width] for start in range(0, needed, width)]
    if not all(map(any, rows)):
        raise ValueError("one of its rows is all zeros")
    return rows


def encode_topology(topology: Topology) -> bytes:
    lines = [
        "# The version, the number of states with the exit, and each emitting state's weights.",
        _VERSION,
        str(len(topology) + 1),
        *("\t".join(map(str, row)) for row in topology),
    ]
    return "".join(f"{line}\n" for line in lines).encode()
