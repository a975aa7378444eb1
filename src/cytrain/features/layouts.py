"""What each feature type (-feat) and subvector specification (-svspec) is made of."""

from __future__ import annotations

from cytrain.errors import InputError, suggestion
from cytrain.limits import MAX_FEATURE_LENGTH
from cytrain.records import NamedTuple

# With c[n] for the cepstra n frames on:
COPY = 0  # c[reach]
DELTA = 1  # c[reach] - c[-reach]
DOUBLE_DELTA = 2  # (c[3] - c[-1]) - (c[1] - c[-3])

_SYNONYMS = {"1s_12c_12d_3p_12dd": "s3_1x39", "cep_dcep": "1s_c_d", "cep": "1s_c"}


class Run(NamedTuple):
    """Consecutive features that one operation makes from consecutive coefficients."""

    operation: int
    reach: int
    first: int
    length: int


def feature_streams(name: str, coefficients: int) -> list[list[Run]]:
    def dynamics(first: int, length: int) -> tuple[Run, Run, Run, Run]:
        return (
            Run(COPY, 0, first, length),
            Run(DELTA, 2, first, length),
            Run(DELTA, 4, first, length),
            Run(DOUBLE_DELTA, 3, first, length),
        )

    name = _SYNONYMS.get(name, name)
    if name in ("s2_4x", "s3_1x39"):  # These keep the energy, c0, apart from the rest.
        if coefficients != 13:
            raise InputError(f"-feat {name} needs -ceplen 13, not {coefficients}")
        c, d, long_d, dd = dynamics(1, 12)
        energy = [run for run in dynamics(0, 1) if run.reach != 4]
        return [[c], [d, long_d], energy, [dd]] if name == "s2_4x" else [[c, d, *energy, dd]]
    c, d, long_d, dd = dynamics(0, coefficients)
    single_streams = {
        "1s_c": [c],
        "1s_c_d": [c, d],
        "1s_c_d_dd": [c, d, dd],
        "1s_c_d_ld_dd": [c, d, long_d, dd],
        "1s_3c": _window(3, 0, coefficients),
        "1s_4c": _window(4, 0, coefficients),
    }
    if name in single_streams:
        return [single_streams[name]]

    # The general form, such as "12,1:2": stream lengths and, optionally, frames to each side.
    lengths, _, reach = name.partition(":")
    if not all(number.isdecimal() for number in [*lengths.split(","), reach or "0"]):
        known = [*single_streams, *_SYNONYMS, "s2_4x", "s3_1x39"]
        raise InputError(f"-feat {name} is not a feature type{suggestion(name, known)}")
    sizes, frames = [int(length) for length in lengths.split(",")], int(reach or 0)
    if sum(sizes) != coefficients or min(sizes) == 0:
        raise InputError(f"the streams of -feat {name} must add up to -ceplen {coefficients}")
    if (2 * frames + 1) * coefficients > MAX_FEATURE_LENGTH:
        raise InputError(f"-feat {name} is longer than the limit, {MAX_FEATURE_LENGTH}")
    return [_window(frames, sum(sizes[:stream]), size) for stream, size in enumerate(sizes)]


def frames_reached(name: str, coefficients: int) -> int:
    """Count the frames to each side that a feature vector draws on."""
    return max(run.reach for stream in feature_streams(name, coefficients) for run in stream)


def _window(reach: int, first: int, length: int) -> list[Run]:
    return [Run(COPY, offset, first, length) for offset in range(-reach, reach + 1)]


def subvectors(specification: str, dimensions: int) -> list[list[int]]:
    """Parse a specification such as "24,0-11/12-23" into the dimensions of each stream."""
    streams = []
    for text in specification.split("/"):
        stream: list[int] = []
        for part in text.split(","):
            first, dash, last = part.strip().partition("-")
            last = last if dash else first
            if not (
                first.isdecimal() and last.isdecimal() and int(first) <= int(last) < dimensions
            ):
                raise InputError(
                    f"-svspec {specification}: '{part}' is not a range within 0-{dimensions - 1}"
                )
            stream += range(int(first), int(last) + 1)
        if len(set(stream)) < len(stream):
            raise InputError(f"-svspec {specification}: one stream has a dimension twice")
        streams.append(stream)
    return streams
