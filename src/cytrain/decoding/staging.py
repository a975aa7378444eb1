"""Users' files, checked and copied into the strict forms that PocketSphinx reads.

PocketSphinx drops what it cannot parse, crashes on a damaged model, and hands the names of
compressed files to a shell. So it sees only a private folder, with names of our choosing.
"""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from cytrain.decoding.settings import DecoderSettings, model_features
from cytrain.decoding.vocabulary import BUILT_IN_FILLERS, compare_words, spell_out
from cytrain.errors import InputError
from cytrain.features.extractor import FeatureExtractor
from cytrain.features.settings import FeatureSettings
from cytrain.formats.files import encode_text, read_text, write_files
from cytrain.formats.language_model import read_language_model
from cytrain.formats.mdef import encode_mdef
from cytrain.formats.mllr import read_mllr
from cytrain.model.acoustic import AcousticModel, ModelFiles
from cytrain.model.definition import PhoneSet
from cytrain.model.lexicon import Lexicon

NO_FULL_COVARIANCES = "PocketSphinx cannot decode with full covariances"
_USUAL_TOP_N = 4

# The pocketsphinx package takes all words for UTF-8, so other bytes travel as private characters.
_DISGUISES = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_TRUE_SELVES = {disguise: byte for byte, disguise in _DISGUISES.items()}


class Staged(NamedTuple):
    folder: str
    arguments: dict[str, Any]  # PocketSphinx's, with paths relative to the folder.
    environment: dict[str, str]
    features: FeatureSettings
    warnings: list[str]


def disguise(text: str) -> str:
    return text.translate(_DISGUISES)


def undisguise(text: str) -> str:
    return text.translate(_TRUE_SELVES)


def stage(model_folder: str, settings: DecoderSettings, folder: str) -> Staged:
    """Fill an empty folder. The decoder that results expects cepstra already normalised."""
    model = _load_model(model_folder)
    features, warnings = model_features(model_folder, settings)
    features = features._replace(lda=features.lda or _own_file(model_folder, "feature_transform"))
    _check_lengths(model, model_folder, features, settings.mllr)

    fillers = settings.fillers or _own_file(model_folder, "noisedict")
    copies, word_warnings = _word_files(settings, fillers, model.definition.phones)
    copies["mdef"] = encode_mdef(model.definition.mdef)
    if settings.mllr:
        copies["mllr"] = encode_text(read_text(settings.mllr))
    write_files({os.path.join(folder, name): data for name, data in copies.items()})

    links = {
        "mean": _own_file(model_folder, "means"),
        "var": _own_file(model_folder, "variances"),
        "tmat": _own_file(model_folder, "transition_matrices"),
        "mixw": _own_file(model_folder, "mixture_weights"),
        "sendump": _own_file(model_folder, "sendump"),
        "senmgau": _own_file(model_folder, "senmgau"),
        "lda": features.lda,
    }
    for name, target in links.items():
        if target:
            os.symlink(os.path.abspath(target), os.path.join(folder, name))

    arguments = {
        **dict.fromkeys(("hmm", "lm")),  # Or the package would supply its English ones.
        **{name: name for name in os.listdir(folder)},
        **{name: getattr(features, name) for name in ("feat", "ceplen", "ldadim", "svspec")},
        "ncep": features.ceplen,
        "cmn": "none",
        **settings.search,
    }
    # With shared codebooks PocketSphinx crashes if asked for more Gaussians than there are.
    arguments["topn"] = min(settings.search.get("topn", _USUAL_TOP_N), model.means.shape.densities)
    imports = os.environ.get("JSGF_PATH") or os.path.dirname(settings.language)
    environment = {"JSGF_PATH": os.pathsep.join(map(os.path.abspath, imports.split(os.pathsep)))}
    return Staged(folder, arguments, environment, features, warnings + word_warnings)


def _own_file(model_folder: str, name: str) -> str | None:
    path = os.path.join(model_folder, name)
    return path if os.path.exists(path) else None


def _load_model(folder: str) -> AcousticModel:
    files = ModelFiles.in_folder(folder)
    model = AcousticModel.load(files, _own_file(folder, "senmgau"))
    if model.variances.full:
        raise InputError(f"{files.variances}: {NO_FULL_COVARIANCES}")
    return model


def _check_lengths(
    model: AcousticModel, folder: str, features: FeatureSettings, mllr: str | None
) -> None:
    lengths = list(model.means.shape.stream_lengths)
    given = {f"the feature type {features.feat}": list(FeatureExtractor(features).stream_lengths)}
    if mllr:
        given[mllr] = [len(transform.bias) for transform in read_mllr(mllr)[0]]
    for source, found in given.items():
        if found != lengths:
            raise InputError(f"{source} has streams of lengths {found}, but {folder} has {lengths}")


def _word_files(
    settings: DecoderSettings, fillers: str | None, phones: PhoneSet
) -> tuple[dict[str, bytes], list[str]]:
    """Return the dictionaries and the language model or grammar by argument, and warnings."""
    files = {}
    warnings: list[str] = []
    filler_words = set(BUILT_IN_FILLERS)
    if fillers:
        filler_lexicon = Lexicon([fillers])
        filler_words.update(filler_lexicon.words())
        text, warnings = spell_out(filler_lexicon, filler_lexicon.words(), phones, fillers)
        files["fdict"] = encode_text(disguise(text))

    lexicon = Lexicon([settings.dictionary])
    words = [word for word in lexicon.words() if word not in filler_words]
    if settings.language_kind == "lm":
        language = read_language_model(settings.language)
        warnings += compare_words(
            language.words, lexicon, filler_words, settings.language, settings.dictionary
        )
        words = list(filter(set(language.words).__contains__, words))
        files["lm"] = language.encode(disguise)
    else:
        files[settings.language_kind] = encode_text(disguise(read_text(settings.language)))
    text, left_out = spell_out(lexicon, words, phones, settings.dictionary)
    files["dict"] = encode_text(disguise(text))
    return files, warnings + left_out
