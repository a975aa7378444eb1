"""Our lists: a comment that gives the kind and version, a header, then tab-separated rows."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence

from cytrain.formats.files import encode_text

_VERSION = 1


def encode_tsv(kind: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    text.write(f"# cytrain {kind}, version {_VERSION}\n")
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows([header, *rows])
    return encode_text(text.getvalue())
