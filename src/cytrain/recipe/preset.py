"""`setup --preset accurate`: variables of sphinx_train.cfg, with their values in Perl.

docs/accuracy.md says what each is worth.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from cytrain.errors import InputError
from cytrain.formats.audio import open_audio
from cytrain.formats.file_list import read_file_list
from cytrain.formats.transcripts import read_transcripts
from cytrain.recipe.setup import SetUp, set_up_project
from cytrain.recipe.sizing import front_end_for, lowest_rate

_USUAL_RATE = 16000  # The template's.
_EXTENSIONS = ("wav", "sph", "flac", "nist")  # Of audio whose header gives its rate.
_FEWEST_SENONES, _MOST_SENONES = 150, 8000

INGREDIENTS = {
    "smoothed variances": {"CFG_VARIANCE_SMOOTHING": "30"},
    "one-phone words": {"CFG_ONE_PHONE_WORDS_AS_DECODED": "'yes'"},
    "simple trees": {"CFG_SIMPLE_TREES": "'yes'"},
    "inherited mixtures": {"CFG_INHERIT_MIXTURES": "'yes'", "CFG_FINAL_NUM_DENSITIES": "16"},
    "LDA and MLLT": {"CFG_LDA_MLLT": "'yes'", "CFG_LDA_DIMENSION": "32"},
    "optional pauses": {
        "CFG_OPTIONAL_PAUSES": "'yes'",
        "CFG_MULTIPRON": "'no'",  # Every pass finds the pauses, so stage 21 need not.
    },
    "second pass": {"DEC_CFG_SECOND_PASS": "'yes'"},
}
WIDE_BAND = {"CFG_LO_FILT": "40", "CFG_HI_FILT": "7800", "CFG_REMOVE_NOISE": "'no'"}
# By the rate that the model works at.
_WHOLE_BANDS = {
    _USUAL_RATE: WIDE_BAND,
    8000: WIDE_BAND | {"CFG_NUM_FILT": "20", "CFG_HI_FILT": "3800"},
}


class _Audio(NamedTuple):
    rate: float | None
    notes: list[str]
    extension: str = "wav"


def senones_for_text(sentences: Iterable[Sequence[str]]) -> int:
    """A rich vocabulary has more contexts to tell apart than the same hours of a small one."""
    words = Counter(word for sentence in sentences for word in sentence if word[0] not in "<+[")
    senones = 14 * words.total() ** 0.25 * len(words) ** 0.4
    return min(max(int(round(senones, -1)), _FEWEST_SENONES), _MOST_SENONES)


def accurate_settings(senones: int | None, rate: float | None) -> dict[str, str]:
    """`rate` is the audio's, or None if the front end has to stay as it is."""
    settings = {name: value for each in INGREDIENTS.values() for name, value in each.items()}
    if senones:
        settings["CFG_N_TIED_STATES"] = str(senones)
    if rate:
        settings |= front_end_for(rate)
        if rate >= (model_rate := int(float(settings["CFG_WAVFILE_SRATE"]))):
            settings |= _WHOLE_BANDS[model_rate]
    return settings


def set_up_accurate(folder: str, name: str) -> SetUp:
    """Write the templates with the preset, fitted to what the project's folder holds so far."""
    notes, senones = [], None
    transcripts = f"etc/{name}_train.transcription"
    if os.path.exists(f"{folder}/{transcripts}"):
        senones = senones_for_text(
            each.words for each in read_transcripts(f"{folder}/{transcripts}")
        )
        notes.append(f"The size of {transcripts} suits {senones} senones")
    else:
        notes.append(
            f"WARNING: There is no {transcripts} to choose $CFG_N_TIED_STATES by; set it, or let "
            "'sphinxtrain tune' do so"
        )
    audio = _look_at_audio(folder, name)
    notes += audio.notes
    settings = accurate_settings(senones, audio.rate)
    result = set_up_project(
        folder, name, settings | {"CFG_WAVFILE_EXTENSION": f"'{audio.extension}'"}
    )
    if any(path.endswith(".cfg") for path in result.kept):
        notes = ["WARNING: The preset is not in effect, since the cfg was kept"]
    return result._replace(notes=notes)


def _look_at_audio(folder: str, name: str) -> _Audio:
    if os.path.isdir(f"{folder}/feat") and not os.path.isdir(f"{folder}/wav"):
        # The model records the front end's settings, so they must stay those of the features.
        note = "There is feat/ but no wav/, so the front end keeps the template's settings"
        return _Audio(None, [note])
    try:
        recordings = list(read_file_list(file_list := f"{folder}/etc/{name}_train.fileids"))
        if not recordings:
            raise InputError(f"{file_list} is empty")
        first = partial(recordings[0].locate, f"{folder}/wav")
        extension = next((each for each in _EXTENSIONS if os.path.exists(first(each))), "wav")
        paths = (each.locate(f"{folder}/wav", extension) for each in recordings)
        rates = {path: open_audio(path).rate for path in paths}
    except InputError as error:
        note = f"WARNING: The front end is set for audio of {_USUAL_RATE} Hz or more, since {error}"
        return _Audio(_USUAL_RATE, [note])
    rate, warnings = lowest_rate(rates)
    return _Audio(rate, [f"The front end suits the audio's {rate:g} Hz", *warnings], extension)
