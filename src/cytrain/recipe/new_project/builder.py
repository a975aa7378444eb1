"""Makes every file of etc/ from a folder of recordings, their texts and a dictionary."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from cytrain.alignment.discovery import Entry, find_corpus
from cytrain.decoding.ngrams import estimate_ngrams
from cytrain.errors import InputError
from cytrain.formats.files import encode_text
from cytrain.formats.language_model import encode_arpa
from cytrain.formats.transcripts import SENTENCE_END, SENTENCE_START
from cytrain.recipe.new_project.ownership import Ownership
from cytrain.recipe.new_project.recordings import Listing, common_extension, listings, measure
from cytrain.recipe.new_project.spelling import FILLERS, NOISE, Speller
from cytrain.recipe.new_project.split import hold_out
from cytrain.recipe.preset import accurate_settings, senones_for_text
from cytrain.recipe.setup import SetUp, escape_for_perl, filled_templates
from cytrain.recipe.sizing import front_end_for, lowest_rate, model_size_for

_WORDS_SHOWN = 20


class Sources(NamedTuple):
    audio: str  # A folder, which is only ever read.
    dictionary: str
    transcription: str | None = None  # If not, each recording has its text beside it.
    seed: int = 0


class _Utterance(NamedTuple):
    entry: Entry
    listing: Listing
    words: list[str]
    rate: float
    hours: float

    @property
    def spoken(self) -> list[str]:
        return [word for word in self.words if word not in FILLERS]


def set_up_from_audio(
    folder: str | os.PathLike[str],
    name: str,
    sources: Sources,
    threads: int = 1,
    accurate: bool = False,
) -> SetUp:
    """With `accurate`, the cfg also gets that preset."""
    return _Builder(os.path.abspath(folder), name, sources).build(threads, accurate)


class _Builder:
    def __init__(self, folder: str, name: str, sources: Sources) -> None:
        self.folder, self.name, self.sources = folder, name, sources
        self.plain_templates = filled_templates(folder, name, {})
        self.ownership = Ownership(folder)
        self.speller = Speller(sources.dictionary)
        self.files: dict[str, bytes] = {}
        self.settings = {"DEC_CFG_LANGUAGEMODEL": '"$CFG_LIST_DIR/$CFG_DB_NAME.lm"'}
        self.notes: list[str] = []

    def build(self, threads: int, accurate: bool) -> SetUp:
        utterances = self._leave_out_unusable(self._read_corpus(threads))
        phones_of = self._make_dictionaries(utterances)
        train = self._make_lists(utterances, phones_of)
        self.files[self._path(".lm")] = encode_arpa(estimate_ngrams(each.spoken for each in train))
        phones = sorted({phone for own in phones_of.values() for phone in own})
        self._add(".phone", phones)
        rate, warnings = lowest_rate({each.entry.path: each.rate for each in utterances})
        self.notes += warnings
        if accurate:
            senones = senones_for_text(each.spoken for each in train)
            self.settings |= accurate_settings(senones, rate)
        else:
            hours = sum(each.hours for each in train)
            self.settings |= front_end_for(rate) | model_size_for(hours, len(phones))
        return self._write()

    def _read_corpus(self, threads: int) -> list[_Utterance]:
        entries, _, unused = find_corpus(self.sources.audio, self.sources.transcription)
        if unused:
            self.notes.append(f"Recordings that the transcription does not name: {unused}")
        audio = os.path.abspath(self.sources.audio)
        inside = os.path.commonpath([audio, self.folder]) == self.folder
        base, rest = ("$CFG_BASE_DIR", audio[len(self.folder) :]) if inside else ("", audio)
        self.settings["CFG_WAVFILES_DIR"] = f'"{base}{escape_for_perl(rest)}"'
        self.settings["CFG_WAVFILE_EXTENSION"] = f"'{common_extension(entries)}'"
        described = zip(entries, listings(entries), measure(entries, threads), strict=True)
        return [
            _Utterance(
                entry, listing, self.speller.spell(entry.transcript.text), rate, seconds / 3600
            )
            for entry, listing, (rate, seconds) in described
        ]

    def _leave_out_unusable(self, utterances: list[_Utterance]) -> list[_Utterance]:
        missing = self.speller.missing
        usable, left_out = [], []
        for each in utterances:
            if lacking := [word for word in each.words if word in missing]:
                left_out.append(f"{each.entry.path}: the dictionary lacks {' '.join(lacking)}")
            elif not (each.spoken and each.hours):
                left_out.append(
                    f"{each.entry.path}: it has no {'words' if each.hours else 'audio'}"
                )
            else:
                usable.append(each)
        words = list(self.speller.lexicon.describe_missing(missing))
        if left_out or os.path.exists(self._path(".left_out")):
            self._add(".left_out", [*words, *left_out])
        if not left_out:
            return usable
        hours = sum(each.hours for each in utterances)
        lost = 1 - sum(each.hours for each in usable) / hours if hours else 1.0
        amount = f"{len(left_out)} of {len(utterances)} recordings ({lost:.1%} of the audio)"
        causes = words or left_out
        shown = "".join(f"\n  {line}" for line in causes[:_WORDS_SHOWN])
        shown += f"\n  and {len(causes) - _WORDS_SHOWN} more" * (len(causes) > _WORDS_SHOWN)
        remedy = (
            f"Add the words to {self.sources.dictionary} or mend the texts, and run setup again"
        )
        if lost > 0.5:
            raise InputError(f"{amount} cannot be used:{shown}\n{remedy}")
        listed = os.path.relpath(self._path(".left_out"))
        self.notes.append(
            f"WARNING: Left out {amount}; {listed} has the full lists{shown}\n{remedy}"
        )
        return usable

    def _make_dictionaries(self, utterances: list[_Utterance]) -> dict[str, set[str]]:
        """Return the phones of each word and filler."""
        used = {word for each in utterances for word in each.words}
        words = sorted(used - FILLERS.keys())
        fillers = [word for word in FILLERS if word != NOISE or word in used]
        ending = ".dic"
        if os.path.realpath(self._path(ending)) == os.path.realpath(self.sources.dictionary):
            ending = ".corpus.dic"
            for variable in ("CFG_DICTIONARY", "DEC_CFG_DICTIONARY"):
                self.settings[variable] = f'"$CFG_LIST_DIR/$CFG_DB_NAME{ending}"'
        self._add(ending, self.speller.dictionary_lines(words))
        self._add(".filler", self.speller.dictionary_lines(fillers))
        stress = ", without their stress marks" * self.speller.drops_stress
        self.notes.append(f"Took {len(words)} words from {self.sources.dictionary}{stress}")
        if NOISE in used:
            self.notes.append(f"Notes in brackets, such as [cough], became {NOISE}")
        pronunciations = self.speller.pronunciations
        return {word: set(" ".join(pronunciations(word)).split()) for word in words + fillers}

    def _make_lists(
        self, utterances: list[_Utterance], phones_of: Mapping[str, set[str]]
    ) -> list[_Utterance]:
        """Return the utterances for training."""
        phones = {
            each.entry.stem: {phone for word in each.words for phone in phones_of[word]}
            for each in utterances
        }
        split = hold_out(phones, self.sources.seed)
        train = [each for each in utterances if each.entry.stem not in split.test]
        test = [each for each in utterances if each.entry.stem in split.test]
        for kind, own in (("train", train), ("test", test)):
            self._add(f"_{kind}.fileids", (each.listing.line for each in own))
            self._add(f"_{kind}.transcription", map(_transcript_line, own))
        drawn = "in folders of their own" if split.by_folder else "perhaps by the same speakers"
        self.notes += [f"Training: {_amount(train)}", f"Testing: {_amount(test)}, {drawn}"]
        unheard = Counter(word for each in test for word in each.spoken)
        total = unheard.total()
        for each in train:
            for word in each.spoken:
                del unheard[word]
        if unheard:
            self.notes.append(
                f"{unheard.total() / total:.1%} of the test's words are not in the training text, "
                "and so not in the language model"
            )
        return train

    def _write(self) -> SetUp:
        # The lists and the language model only make sense together, so it is all or none.
        is_users = self.ownership.is_users
        if theirs := [path for path, data in self.files.items() if is_users(path, data)]:
            raise InputError(
                f"setup would overwrite {', '.join(map(os.path.relpath, theirs))}, which it did not "
                "write or which have been edited; move them away, or use another folder"
            )
        templates = filled_templates(self.folder, self.name, self.settings)
        kept = [p for p, data in templates.items() if is_users(p, data, self.plain_templates[p])]
        self.files |= {path: data for path, data in templates.items() if path not in kept}
        self.ownership.write(self.files)
        lines = "".join(f"\n  ${name} = {value};" for name, value in self.settings.items())
        is_kept = any(path.endswith(".cfg") for path in kept)
        heading = "WARNING: The cfg is yours, so set these in it" if is_kept else "Settings"
        return SetUp(list(self.files), kept, [*self.notes, f"{heading}:{lines}"])

    def _path(self, ending: str) -> str:
        return f"{self.folder}/etc/{self.name}{ending}"

    def _add(self, ending: str, lines: Iterable[str]) -> None:
        self.files[self._path(ending)] = encode_text("".join(f"{line}\n" for line in lines))


def _transcript_line(utterance: _Utterance) -> str:
    return " ".join([SENTENCE_START, *utterance.words, SENTENCE_END, f"({utterance.listing.id})"])


def _amount(utterances: Sequence[_Utterance]) -> str:
    minutes = 60 * sum(each.hours for each in utterances)
    return f"{len(utterances)} recording{'s' * (len(utterances) > 1)}, {minutes:.1f} minutes"
