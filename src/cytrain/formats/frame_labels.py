"""An integer for each frame of each utterance, for Kaldi and for numpy."""

from __future__ import annotations

import io
import zipfile
from array import array
from collections.abc import Mapping

import numpy as np

from cytrain.formats.files import encode_text


def encode_kaldi_archive(labels: Mapping[str, array[int]]) -> bytes:
    """The text form, sorted by key as Kaldi's tables expect."""
    lines = (f"{key} {' '.join(map(str, labels[key]))}\n" for key in sorted(labels))
    return b"".join(map(encode_text, lines))


def encode_npz(labels: Mapping[str, array[int]]) -> bytes:
    """numpy.savez would take an utterance called `file` for its own argument."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for key in sorted(labels):
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w") as member:
                np.save(member, np.asarray(labels[key], np.int32))
    return buffer.getvalue()
