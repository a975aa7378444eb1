"""An alignment in each of sphinx3_align's formats, and where its files go."""

from __future__ import annotations

import struct
from collections.abc import Iterable

from cytrain.alignment.result import Alignment
from cytrain.alignment.words import edges
from cytrain.errors import InputError
from cytrain.formats.file_list import Recording
from cytrain.formats.files import encode_text, path_inside
from cytrain.formats.mdef import POSITIONS
from cytrain.formats.phone_segments import PhoneSegment, format_phone_segments
from cytrain.formats.transcripts import Transcript
from cytrain.model.definition import ModelDefinition
from cytrain.records import NamedTuple

_STATE_FILE_POSITIONS = "ibesu"
_BYTE_ORDER_MARK = 0x11223344
_STARTS_PHONE = 0x8000


def utterance_name(recording: Recording) -> str:
    """Unnamed ranges of one file are told apart by their frames."""
    if recording.frames is None or recording.given_id:
        return recording.name
    return f"{recording.name}_{recording.frames[0]}_{recording.frames[1]}"


class OutputFolder(NamedTuple):
    path: str
    extension: str
    nested: bool  # It has the file list's subfolders.

    def file_of(self, recording: Recording) -> str:
        name = recording.path if self.nested else utterance_name(recording)
        return path_inside(self.path, f"{name}.{self.extension}")

    def check_distinct(self, recordings: Iterable[Recording]) -> None:
        owners: dict[str, Recording] = {}
        for recording in recordings:
            path = self.file_of(recording)
            if (owner := owners.setdefault(path, recording)) != recording:
                remedy = "drop ,CTL from" if self.nested else "add ,CTL to"
                raise InputError(
                    f"{path} would be written for both {owner.path} and {recording.path}; {remedy} "
                    "the folder's name, or give the utterances ids of their own"
                )


def transcript_line(alignment: Alignment, name: str) -> str:
    return f"{' '.join([word.label for word in alignment.words])}  ({name})\n"


def fallback_line(transcript: Transcript, name: str, parity: bool) -> str:
    """Stand in for an utterance that was not aligned, so that the lines still match the file list.

    sphinx3_align leaves out <s> and </s> here, so training then finds no silence at either end.
    """
    if parity:
        return f"{transcript.text} ({name})\n"
    words = transcript.words
    start, end = edges(words)
    return f"{' '.join([*start, *words, *end])} ({name})\n"


def file_list_line(recording: Recording, parity: bool) -> str:
    """sphinx3_align drops a range of frames, and so lists the whole file in its place."""
    fields: list[object] = [recording.path + recording.typed_extension]
    if recording.frames and not parity:
        fields += [*recording.frames, *filter(None, [recording.given_id])]
    return f"{' '.join(map(str, fields))}\n"


def encode_word_segments(alignment: Alignment) -> bytes:
    """.wdseg"""
    rows = [("SFrm", "EFrm", "SegAScr", "Word", None), *alignment.words]
    lines = [f"\t{first:>5} {last:>5} {score:>10} {name}\n" for first, last, score, name, _ in rows]
    return encode_text("".join(lines) + _total(alignment))


def encode_phone_segments(alignment: Alignment, definition: ModelDefinition) -> bytes:
    """.phseg"""
    segments = [
        PhoneSegment(first, last, score, definition.unit_name(unit))
        for first, last, score, unit in alignment.phone_rows
    ]
    return encode_text(format_phone_segments(segments) + _total(alignment))


def _total(alignment: Alignment) -> str:
    return f" Total score: {alignment.score:11}\n"


def encode_phone_labels(
    alignment: Alignment, definition: ModelDefinition, frame_rate: int, parity: bool
) -> bytes:
    """.lab: xlabel's end times. sphinx3_align gives the time at which the last frame starts."""
    mdef, lines = definition.mdef, ["#\n"]
    for _, last, _, unit in alignment.phone_rows:
        end = last if parity else last + 1
        lines.append(f"{end / frame_rate:.6f} 125 {mdef.phones[mdef.contexts[4 * unit]]}\n")
    return encode_text("".join(lines))


def encode_states(alignment: Alignment, definition: ModelDefinition) -> bytes:
    """.stseg: each frame's triphone, state and score."""
    mdef = definition.mdef
    header = (
        f"0.1\n{' '.join(mdef.phones)} {_STATE_FILE_POSITIONS}\n"
        "CI.16 LC.16 RC.16 POS.3(HI)-ST.5(LO) SCR(32)\n*end_comment*\n"
    )
    parts = [encode_text(header), struct.pack("<2i", _BYTE_ORDER_MARK, len(alignment.scores))]
    pack = struct.Struct("<3hBi").pack
    places, scores = alignment.places, alignment.scores
    for first, last, _, unit in alignment.phone_rows:
        phone, left, right, position = mdef.contexts[4 * unit : 4 * unit + 4]
        high = _STATE_FILE_POSITIONS.index(POSITIONS[position]) << 5
        parts += [
            pack(phone, left, right, high | places[frame], scores[frame])
            for frame in range(first, last + 1)
        ]
    return b"".join(parts)


def check_sphinx2_senones(definition: ModelDefinition) -> None:
    if definition.mdef.senone_count > 0xFFFF:
        raise InputError(
            f"the model has {definition.mdef.senone_count} senones, and Sphinx-II's segmentations "
            "can number only 65535"
        )


def encode_sphinx2_states(alignment: Alignment, definition: ModelDefinition, tied: bool) -> bytes:
    """.v8_seg: each frame's senone if `tied`, or else its CI state."""
    if tied:
        check_sphinx2_senones(definition)
        codes = alignment.senones.tolist()
    else:
        mdef, codes = definition.mdef, []
        for first, last, _, unit in alignment.phone_rows:
            first_state = mdef.contexts[4 * unit] * mdef.states
            codes += [first_state + place for place in alignment.places[first : last + 1]]
            codes[first] |= _STARTS_PHONE
    return struct.pack(f">i{len(codes)}H", len(codes), *codes)
