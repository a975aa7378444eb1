"""Labelled stretches of time, as Praat's TextGrid and as NIST's CTM."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote

from praatio.utilities.textgrid_io import getTextgridAsStr

from cytrain.formats.files import encode_text

Mark = tuple[float, float, str]  # Start and end in seconds, and label.

# What would end a field, start a comment or not be UTF-8, and the sign that escapes them.
_UNSAFE_IN_KEY = re.compile(r"[\s%\x00-\x1f\udc80-\udcff]|^[;#]")


def key_of(name: str) -> str:
    """Make a name fit to be the first field of a line, with escapes as in a URL."""
    return _UNSAFE_IN_KEY.sub(lambda found: quote(encode_text(found[0])), name)


def encode_textgrid(tiers: Mapping[str, list[Mark]], seconds: float) -> bytes:
    """Gaps between the marks become intervals with no label."""
    span = {"xmin": 0, "xmax": seconds}
    described = [
        {"class": "IntervalTier", "name": name, "entries": marks, **span}
        for name, marks in tiers.items()
    ]
    return encode_text(getTextgridAsStr({"tiers": described, **span}, "long_textgrid", True))


def encode_ctm(key: str, marks: Iterable[Mark]) -> bytes:
    lines = (
        f"{key} 1 {_time(start)} {_time(end - start)} {label}\n" for start, end, label in marks
    )
    return encode_text("".join(lines))


def _time(seconds: float) -> str:
    """Two decimals, or up to six where the frame rate calls for them."""
    text = f"{seconds:.6f}"
    return text[:-4] + text[-4:].rstrip("0")
