"""Phone segmentations (.phseg): first frame, last frame, score and model of each phone."""

from __future__ import annotations

from collections.abc import Iterable

from cytrain.errors import InputError
from cytrain.formats.files import read_lines
from cytrain.records import NamedTuple


class PhoneSegment(NamedTuple):
    first_frame: int
    last_frame: int
    score: int
    model: str  # A phone, or a triphone as "base left right position".


def read_phone_segments(path: str) -> list[PhoneSegment]:
    segments = []
    for number, line in read_lines(path):
        if line.startswith(("SFrm", "Total score")):
            continue
        try:
            first, last, score, model = line.split(None, 3)
            segments.append(PhoneSegment(int(first), int(last), int(score), model))
        except ValueError:
            raise InputError(
                f"{path} line {number}: expected 'first_frame last_frame score phone'"
            ) from None
    return segments


def format_phone_segments(segments: Iterable[PhoneSegment]) -> str:
    rows = [("SFrm", "EFrm", "SegAScr", "Phone"), *segments]
    return "".join(
        f"\t{first:>5} {last:>5} {score:>9} {name}\n" for first, last, score, name in rows
    )
