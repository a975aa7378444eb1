"""Keeping a pass to the phones that an aligner found at each frame (-phsegdir)."""

from __future__ import annotations

import os
from array import array
from collections.abc import Iterable, Iterator

from cytrain.errors import InputError, UnusableUtterance
from cytrain.formats.file_list import Recording
from cytrain.formats.phone_segments import read_phone_segments
from cytrain.model.definition import PhoneSet
from cytrain.training.corpus import Folder, Utterance

NO_SEGMENTS = "no phone segmentation"


def read_segment_phones(
    recording: Recording, folder: Folder, phones: PhoneSet
) -> list[tuple[int, int]] | None:
    """Return the last frame and the phone of each of a recording's segments.

    A recording that the aligner lost has no file, and gives None.
    """
    path = folder.file_by_id(recording)
    if not os.path.exists(path):
        return None
    named = [(each.last_frame, each.model.split()[0]) for each in read_phone_segments(path)]
    try:
        return [(last_frame, phones.ids[name]) for last_frame, name in named]
    except KeyError as error:
        raise InputError(f"{path}: the model has no phone {error.args[0]}") from None


def confine_to_segments(
    utterances: Iterable[Utterance], folder: Folder, phones: PhoneSet
) -> Iterator[Utterance]:
    """Give each frame the phone that a segmentation file has there."""
    return (each if each.problem else _confined(each, folder, phones) for each in utterances)


def _confined(utterance: Utterance, folder: Folder, phones: PhoneSet) -> Utterance:
    recording = utterance.recording
    found = read_segment_phones(recording, folder, phones)
    if found is None:
        problem = UnusableUtterance(NO_SEGMENTS, f"{folder.file_by_id(recording)} is missing")
        return Utterance(recording, utterance.frames, problem=problem)
    segments = iter(found)
    unconfined = (utterance.frames, -1)
    last_frame, phone = next(segments, unconfined)
    allowed = array("i", [-1]) * utterance.frames
    # As in SphinxTrain, the first frame is free, and each later one moves on one segment at most.
    for frame in range(1, utterance.frames):
        if frame > last_frame:
            last_frame, phone = next(segments, unconfined)
        allowed[frame] = phone
    return utterance._replace(phones=allowed)
