"""The output folder of `sphinxtrain align`."""

from __future__ import annotations

import json
from array import array
from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from cytrain.alignment.aligner import Outcome
from cytrain.alignment.discovery import Entry
from cytrain.alignment.job import AlignmentJob
from cytrain.alignment.result import Alignment, Segment, Word
from cytrain.alignment.suspects import Misfit, find_suspects, worst_first, worst_stretch
from cytrain.alignment.words import SILENCES
from cytrain.errors import UnusableUtterance
from cytrain.formats.dictionary import base_word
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
    """Give `add` each outcome of a job made with `scores_fit`, then call `finish`."""

    def __init__(
        self, job: AlignmentJob, folder: str, formats: Collection[str], seconds: Mapping[str, float]
    ) -> None:
        """`seconds` has the lengths of the audio files."""
        self.misfits: dict[str, Misfit] = {}
        self.skipped: list[tuple[Entry, UnusableUtterance]] = []
        self._folder, self._formats, self._seconds = folder, formats, seconds
        self._mdef = job.folder.model.definition.mdef
        self._nats_per_unit = job.aligner.log_model.nats_per_unit
        # Frames are a whole number of samples apart, which is not always 1 / -frate.
        self._frame_seconds = job.folder.front_end.frame_shift / job.folder.front_end.samprate
        self._ctm: dict[str, dict[str, bytes]] = {"words": {}, "phones": {}}
        self._senones: dict[str, array[int]] = {}

    def add(self, entry: Entry, outcome: Outcome) -> None:
        if isinstance(outcome, UnusableUtterance):
            self.skipped.append((entry, outcome))
            return
        self.misfits[entry.id] = worst_stretch(outcome, self._nats_per_unit, self._frame_seconds)
        key, words = key_of(entry.id), list(_with_phones(outcome))
        spoken = [pair for pair in words if base_word(pair[0].label) not in SILENCES]
        seconds = max(round(self._seconds.get(entry.path, 0), 6), self._time(len(outcome.scores)))
        contents = {}
        if "textgrid" in self._formats:
            tiers = {"words": self._word_marks(spoken), "phones": self._phone_marks(spoken)}
            contents["textgrid"] = encode_textgrid(tiers, seconds)
        if "json" in self._formats:
            contents["json"] = self._encode_json(entry, outcome, words, seconds)
        write_files({self._file_of(entry, kind): data for kind, data in contents.items()})
        if "ctm" in self._formats:
            self._ctm["words"][key] = encode_ctm(key, self._word_marks(spoken))
            self._ctm["phones"][key] = encode_ctm(key, self._phone_marks(words))
        if "senones" in self._formats:
            self._senones[key] = outcome.senones

    def finish(self) -> None:
        """Write the files that cover the whole corpus."""
        suspects, misfits = set(find_suspects(self.misfits)), self.misfits
        scores = [
            (name, f"{misfits[name].nats:.2f}", f"{misfits[name].start:.2f}", int(name in suspects))
            for name in worst_first(misfits)
        ]
        losses = [(entry.id, problem.reason, problem.detail) for entry, problem in self.skipped]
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
        for entry, _ in self.skipped:
            for kind in _EXTENSIONS.keys() & self._formats:
                remove_file(self._file_of(entry, kind))

    def _file_of(self, entry: Entry, kind: str) -> str:
        return path_inside(self._folder, f"{entry.stem}.{_EXTENSIONS[kind]}")

    def _time(self, frame: int) -> float:
        return round(frame * self._frame_seconds, 6)

    def _mark(self, part: Word | Segment, label: str) -> Mark:
        return self._time(part.first_frame), self._time(part.last_frame + 1), label

    def _phone_name(self, phone: Segment) -> str:
        return self._mdef.phones[self._mdef.contexts[4 * phone.model]]

    def _word_marks(self, words: list[tuple[Word, list[Segment]]]) -> list[Mark]:
        return [self._mark(word, base_word(word.label)) for word, _ in words]

    def _phone_marks(self, words: list[tuple[Word, list[Segment]]]) -> list[Mark]:
        return [self._mark(each, self._phone_name(each)) for _, phones in words for each in phones]

    def _encode_json(
        self,
        entry: Entry,
        alignment: Alignment,
        words: list[tuple[Word, list[Segment]]],
        seconds: float,
    ) -> bytes:
        def per_frame(score: int, frames: int) -> float:
            return round(score * self._nats_per_unit / frames, 3)

        def timed(part: Word | Segment) -> dict[str, float]:
            start, end, _ = self._mark(part, "")
            score = per_frame(part.score, part.last_frame + 1 - part.first_frame)
            return {"start": start, "end": end, "score": score}

        document = {
            "version": _JSON_VERSION,
            "id": entry.id,
            "duration": seconds,
            "frames": len(alignment.scores),
            "frame_shift": self._frame_seconds,
            "score": per_frame(alignment.score, len(alignment.scores)),
            "misfit": round(self.misfits[entry.id].nats, 3),
            "words": [
                {
                    "word": base_word(word.label),
                    "variant": word.label,
                    "token": word.place,
                    **timed(word),
                    "phones": [{"phone": self._phone_name(each), **timed(each)} for each in phones],
                }
                for word, phones in words
            ],
        }
        # Bytes that were not UTF-8 become \udcXX, which is also JSON's escape for them.
        return f"{json.dumps(document, ensure_ascii=False)}\n".encode("utf-8", "backslashreplace")


def _with_phones(alignment: Alignment) -> Iterator[tuple[Word, list[Segment]]]:
    phones = alignment.phones()
    number_ending_at = {phone.last_frame: number for number, phone in enumerate(phones, 1)}
    remaining, taken = iter(phones), 0
    for word in alignment.words:
        end = number_ending_at[word.last_frame]
        yield word, list(islice(remaining, end - taken))
        taken = end


def _senone_rows(mdef: Mdef) -> list[tuple[int, str, int]]:
    """A senone that serves several phones or states has a row for each."""
    phones, states = mdef.contexts[::4], mdef.states
    uses = {
        (senone, phone, state)
        for state in range(states)
        for senone, phone in zip(mdef.senones[state::states], phones, strict=True)
    }
    return [(senone, mdef.phones[phone], state) for senone, phone, state in sorted(uses)]
