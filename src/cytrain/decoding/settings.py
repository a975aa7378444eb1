"""What to decode with. Users give it as PocketSphinx's `-name value` arguments."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from cytrain.errors import InputError, suggestion
from cytrain.features.settings import AGC_KINDS, CMN_KINDS, FeatureSettings
from cytrain.formats.feat_params import read_feat_params
from cytrain.formats.switches import TRUTHS

LOG_LEVELS = ("DEBUG", "INFO", "WARN", "ERROR")


class Kind(NamedTuple):
    expected: str
    convert: Callable[[str], Any]  # Raises ValueError or KeyError.
    allows: Callable[[Any], bool] = lambda _: True


def _one_of(names: Mapping[str, str]) -> Kind:
    return Kind(f"one of {', '.join(names)}", names.__getitem__)


_TEXT = Kind("text", str)
_YES_NO = Kind("yes or no", lambda text: TRUTHS[text.lower()])
_POSITIVE = Kind("a number above 0", float, lambda value: 0 < value < math.inf)
_BEAM = Kind("a number from 0 to 1", float, lambda value: 0 <= value <= 1)
_COUNT = Kind("a whole number above 0", int, lambda value: 0 < value < 2**31)
_WHOLE = Kind("a whole number", int, lambda value: 0 <= value < 2**31)
_CAP = Kind("a whole number above 0, or -1", int, lambda value: value == -1 or 0 < value < 2**31)

LANGUAGES = {
    "lm": (_TEXT, "The language model: ARPA, .bin or .DMP"),
    "jsgf": (_TEXT, "A JSGF grammar, in place of -lm"),
    "fsg": (_TEXT, "A finite-state grammar, in place of -lm"),
}
FILES = {
    "dict": (_TEXT, "The dictionary"),
    "fdict": (_TEXT, "The dictionary of fillers; by default the model's noisedict"),
    "mllr": (_TEXT, "An MLLR transform for the model"),
}
FEATURES = {
    "feat": (_TEXT, "The feature type"),
    "ceplen": (_COUNT, "Coefficients in a frame"),
    "ncep": (_COUNT, "The same as -ceplen"),
    "cmn": (_one_of(CMN_KINDS), "Mean normalisation: live, batch or none"),
    "cmninit": (_TEXT, "The mean that live normalisation starts from"),
    "varnorm": (_YES_NO, "With -cmn batch, normalise each utterance's variance too"),
    "agc": (_one_of({kind: kind for kind in AGC_KINDS}), "Gain control: none, max, emax or noise"),
    "agcthresh": (_POSITIVE, "How far above the least c0 is noise"),
    "lda": (_TEXT, "A linear transform for the features; by default the model's"),
    "ldadim": (_WHOLE, "Dimensions to keep after the transform; 0 for all"),
    "svspec": (_TEXT, "Subvectors to use as streams, such as 0-12/13-25/26-38"),
}
SEARCH = {
    "lw": (_POSITIVE, "The language weight of the first pass"),
    "fwdflatlw": (_POSITIVE, "The language weight of the second pass"),
    "bestpathlw": (_POSITIVE, "The language weight of the third pass"),
    "wip": (_POSITIVE, "The penalty for each word"),
    "pip": (_POSITIVE, "The penalty for each phone"),
    "silprob": (_POSITIVE, "The probability of a silence"),
    "fillprob": (_POSITIVE, "The probability of another filler"),
    "beam": (_BEAM, "The beam for states"),
    "pbeam": (_BEAM, "The beam for leaving a phone"),
    "wbeam": (_BEAM, "The beam for leaving a word"),
    "lpbeam": (_BEAM, "The beam for entering a word's last phone"),
    "lponlybeam": (_BEAM, "The beam within a word's last phone"),
    "fwdflatbeam": (_BEAM, "The second pass's beam for states"),
    "fwdflatwbeam": (_BEAM, "The second pass's beam for leaving a word"),
    "maxhmmpf": (_CAP, "The most phones alive in a frame"),
    "maxwpf": (_CAP, "The most words that end in a frame"),
    "topn": (_COUNT, "How many of a mixture's best Gaussians are scored"),
    "pl_window": (_WHOLE, "Frames of phone look-ahead"),
    "fwdflat": (_YES_NO, "Run the second pass"),
    "bestpath": (_YES_NO, "Run the third pass"),
    "toprule": (_TEXT, "The rule of the JSGF grammar to start from"),
    "loglevel": (_one_of({level: level for level in LOG_LEVELS}), "How much PocketSphinx logs"),
}
ARGUMENTS = LANGUAGES | FILES | FEATURES | SEARCH


class DecoderSettings(NamedTuple):
    dictionary: str
    language: str  # The file of the language model or grammar.
    language_kind: str = "lm"  # One of LANGUAGES.
    fillers: str | None = None
    mllr: str | None = None
    features: Mapping[str, Any] = {}  # Fields of FeatureSettings, for what feat.params leaves out.
    search: Mapping[str, Any] = {}  # By the names of SEARCH; the rest keep PocketSphinx's defaults.
    feat_params: str | None = None  # A file to use in place of the model's own.

    @staticmethod
    def parse(arguments: Mapping[str, str]) -> DecoderSettings:
        """Take ARGUMENTS by name, without the dash."""
        values = {name: _parse(name, text) for name, text in arguments.items()}
        kinds = [kind for kind in LANGUAGES if kind in values]
        if len(kinds) != 1 or "dict" not in values:
            raise InputError("give -dict, and exactly one of -lm, -jsgf and -fsg")
        if "toprule" in values and kinds != ["jsgf"]:
            raise InputError("-toprule needs -jsgf")
        if "ncep" in values and values.setdefault("ceplen", values["ncep"]) != values["ncep"]:
            raise InputError("-ncep and -ceplen differ; give both the length of a frame")
        return DecoderSettings(
            values["dict"],
            values[kinds[0]],
            kinds[0],
            values.get("fdict"),
            values.get("mllr"),
            {name: values[name] for name in FeatureSettings._fields if name in values},
            {name: values[name] for name in SEARCH if name in values},
        )


def model_features(model: str, settings: DecoderSettings) -> tuple[FeatureSettings, list[str]]:
    """Return the features to decode with, and warnings. As in PocketSphinx, feat.params prevails."""
    asked, path = settings.features, settings.feat_params or os.path.join(model, "feat.params")
    written = read_feat_params(path) if os.path.exists(path) else {}
    own = {
        name: _parse(name, text, f"{path}: ") for name, text in written.items() if name in FEATURES
    }
    if "ncep" in own:
        own.setdefault("ceplen", own.pop("ncep"))
    warnings = [
        f"-{name} {asked[name]} is overruled by {path}, which has {value}"
        for name, value in own.items()
        if asked.get(name, value) != value
    ]
    return FeatureSettings(**{**asked, **own}), warnings


def _parse(name: str, text: str, source: str = "") -> Any:
    if name not in ARGUMENTS:
        raise InputError(f"the decoder has no setting -{name}{suggestion(name, ARGUMENTS)}")
    kind = ARGUMENTS[name][0]
    try:
        if kind.allows(value := kind.convert(text)):
            return value
    except (ValueError, KeyError):
        pass
    raise InputError(f"{source}-{name} is '{text}', but must be {kind.expected}")
