"""The output folder of `sphinxtrain align`."""

from __future__ import annotations

import json
from array import array
from collections.abc import Collection, Mapping

from cytrain.alignment.discovery import Entry
from cytrain.alignment.suspects import Misfit, find_suspects, worst_first
from cytrain.alignment.timing import TimedUtterance, TimedWord
from cytrain.errors import UnusableUtterance
from cytrain.formats.files import path_inside, remove_file, write_files
from cytrain.formats.frame_labels import encode_kaldi_archive, encode_npz
from cytrain.formats.mdef import Mdef
from cytrain.formats.time_marks import Mark, encode_ctm, encode_textgrid, key_of
from cytrain.formats.tsv import encode_tsv

FORMATS = ("textgrid", "ctm", "json", "senones")
SKIPPED = "skipped.tsv"
SCORES = "scores.tsv"
_EXTENSIONS = {"textgrid": "TextGrid", "json": "json"}  # Of the formats with a file per recording.
_JSON_VERSION = 1


class Exporter:
    """Give `add` each utterance, then call `finish`."""

    def __init__(self, mdef: Mdef, folder: str, formats: Collection[str]) -> None:
        self._mdef, self._folder, self._formats = mdef, folder, formats
        self._skipped: list[tuple[Entry, UnusableUtterance]] = []
        self._ctm: dict[str, dict[str, bytes]] = {"words": {}, "phones": {}}
        self._senones: dict[str, array[int]] = {}

    def add(self, entry: Entry, outcome: TimedUtterance | UnusableUtterance) -> None:
        if isinstance(outcome, UnusableUtterance):
            self._skipped.append((entry, outcome))
            return
        key, spoken = key_of(entry.id), outcome.spoken
        contents = {}
        if "textgrid" in self._formats:
            tiers = {"words": _word_marks(spoken), "phones": _phone_marks(spoken)}
            contents["textgrid"] = encode_textgrid(tiers, outcome.duration)
        if "json" in self._formats:
            contents["json"] = _encode_json(entry, outcome)
        write_files({self._file_of(entry, kind): data for kind, data in contents.items()})
        if "ctm" in self._formats:
            self._ctm["words"][key] = encode_ctm(key, _word_marks(spoken))
            self._ctm["phones"][key] = encode_ctm(key, _phone_marks(outcome.words))
        if "senones" in self._formats:
            self._senones[key] = outcome.senones

    def finish(self, misfits: Mapping[str, Misfit]) -> None:
        """Write the files that cover the whole corpus."""
        suspects = set(find_suspects(misfits))
        scores = [
            (name, f"{misfits[name].nats:.2f}", f"{misfits[name].start:.2f}", int(name in suspects))
            for name in worst_first(misfits)
        ]
        losses = [(entry.id, problem.reason, problem.detail) for entry, problem in self._skipped]
        files = {
            SCORES: encode_tsv("alignment scores", ("id", "misfit", "at", "suspect"), scores),
            SKIPPED: encode_tsv("skipped utterances", ("id", "reason", "detail"), losses),
        }
        if "ctm" in self._formats:
            for tier, parts in self._ctm.items():
                files[f"{tier}.ctm"] = b"".join(parts[key] for key in sorted(parts))
        if "senones" in self._formats:
            header = ("senone", "phone", "state")
            files["senones.ark"] = encode_kaldi_archive(self._senones)
            files["senones.npz"] = encode_npz(self._senones)
            files["senones.tsv"] = encode_tsv("senones", header, _senone_rows(self._mdef))
        write_files({path_inside(self._folder, name): data for name, data in files.items()})
        # An earlier run's file would pass for an alignment of the present transcript.
        for entry, _ in self._skipped:
            for kind in _EXTENSIONS.keys() & self._formats:
                remove_file(self._file_of(entry, kind))

    def _file_of(self, entry: Entry, kind: str) -> str:
        return path_inside(self._folder, f"{entry.stem}.{_EXTENSIONS[kind]}")


def _word_marks(words: list[TimedWord]) -> list[Mark]:
    return [(each.start, each.end, each.word) for each in words]


def _phone_marks(words: list[TimedWord]) -> list[Mark]:
    return [(each.start, each.end, each.phone) for word in words for each in word.phones]


def _encode_json(entry: Entry, timed: TimedUtterance) -> bytes:
    document = {
        "version": _JSON_VERSION,
        "id": entry.id,
        "duration": timed.duration,
        "frames": len(timed.senones),
        "frame_shift": timed.frame_shift,
        "score": timed.score,
        "misfit": round(timed.misfit.nats, 3),
        "words": [
            word._asdict() | {"phones": [each._asdict() for each in word.phones]}
            for word in timed.words
        ],
    }
    # Bytes that were not UTF-8 become \udcXX, which is also JSON's escape for them.
    return f"{json.dumps(document, ensure_ascii=False)}\n".encode("utf-8", "backslashreplace")


def _senone_rows(mdef: Mdef) -> list[tuple[int, str, int]]:
    """A senone that serves several phones or states has a row for each."""
    phones, states = mdef.contexts[::4], mdef.states
    uses = {
        (senone, phone, state)
        for state in range(states)
        for senone, phone in zip(mdef.senones[state::states], phones, strict=True)
    }
    return [(senone, mdef.phones[phone], state) for senone, phone, state in sorted(uses)]
