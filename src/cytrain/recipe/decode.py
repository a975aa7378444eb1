"""The decode stage: recognise the test set with the finished model, and score the result."""

from __future__ import annotations

import os
from collections.abc import Callable

from cytrain.decoding.batch import Decoding, decode_recordings
from cytrain.decoding.hypotheses import Hypothesis, encode_hypotheses, encode_match, encode_segments
from cytrain.decoding.scoring import Score, encode_alignments, score_hypotheses
from cytrain.decoding.settings import LANGUAGES, DecoderSettings
from cytrain.decoding.staging import NO_FULL_COVARIANCES
from cytrain.decoding.vocabulary import check_language_model
from cytrain.errors import InputError
from cytrain.executor import Executor
from cytrain.formats.file_list import Recording, read_file_list
from cytrain.formats.files import check_writable, encode_text, read_text, write_files
from cytrain.formats.transcripts import Transcript, read_transcripts
from cytrain.recipe.config import Config
from cytrain.recipe.project import Project
from cytrain.training.listing import pair

_MAX_PARTS = 10_000

# The decoder's arguments that each variable sets.
_ARGUMENTS = {
    "CFG_FEATURE": ("feat",),
    "CFG_VECTOR_LENGTH": ("ceplen",),
    "DEC_CFG_CMN": ("cmn",),
    "DEC_CFG_VARNORM": ("varnorm",),
    "DEC_CFG_AGC": ("agc",),
    "DEC_CFG_SVSPEC": ("svspec",),
    "DEC_CFG_LANGUAGEWEIGHT": ("lw", "fwdflatlw", "bestpathlw"),
    "DEC_CFG_BEAMWIDTH": ("beam", "pbeam", "lpbeam", "lponlybeam", "fwdflatbeam"),
    "DEC_CFG_WORDBEAM": ("wbeam", "fwdflatwbeam"),
    "DEC_CFG_WORDPENALTY": ("wip",),
}


def check_decode_inputs(config: Config) -> list[str]:
    """Before training, refuse what would stop `decode` after it. Return lesser warnings."""
    project = Project(config)
    settings = decoder_settings(config)
    read_test_set(project)
    config.integer("DEC_CFG_NPART", 1, _MAX_PARTS)
    warnings = _configuration_warnings(project)
    if config.switch("CFG_FULLVAR"):
        warnings.append(f"{NO_FULL_COVARIANCES}, so the decode stage will fail")
    if settings.language_kind != "lm":
        read_text(settings.language)
        return warnings
    dictionary = settings.dictionary
    if not os.path.exists(dictionary):  # A stage has yet to derive it from the user's.
        dictionary = config.path("CFG_DICTIONARY")
    fillers = settings.fillers or project.filler_dictionary
    return warnings + check_language_model(settings.language, dictionary, fillers)


def decode(
    config: Config, progress: Callable[[int, int], object], executor: Executor | None = None
) -> Score:
    """Write the result files and logs. `progress` gets the utterances done and their total."""
    project = Project(config)
    settings = decoder_settings(config)
    recordings, references = read_test_set(project)
    parts = config.integer("DEC_CFG_NPART", 1, _MAX_PARTS)
    name = config.required("DEC_CFG_EXPTNAME")
    results = results_stem(config)
    logs = f"{config.path('DEC_CFG_LOG_DIR')}/decode/{name}"
    for stem in (results, logs):
        check_writable(os.path.dirname(stem))

    model = decoded_model(project)
    decoding = decode_recordings(
        recordings, project.test_feature_folder, model, settings, progress, executor=executor
    )
    score = score_test_set(config, references, decoding.hypotheses)
    write_files(
        {
            **_part_files(decoding, parts, results, logs),
            f"{results}.match": encode_match(decoding.hypotheses),
            f"{results}.align": encode_alignments(score),
        }
    )
    return score._replace(warnings=_configuration_warnings(project) + decoding.warnings)


def results_stem(config: Config) -> str:
    return f"{config.path('DEC_CFG_RESULT_DIR')}/{config.required('DEC_CFG_EXPTNAME')}"


def decoded_model(project: Project) -> str:
    return f"{project.models_folder}/{project.config.required('DEC_CFG_MODEL_NAME')}"


def score_test_set(
    config: Config, references: list[Transcript], hypotheses: list[Hypothesis]
) -> Score:
    by_character, cased_ids = map(config.switch, ("DEC_CFG_ALIGN_CER", "CFG_CASEDSYMBOLS"))
    return score_hypotheses(references, hypotheses, by_character, cased_ids)


def decoder_settings(config: Config) -> DecoderSettings:
    config.choice("DEC_CFG_SCRIPT", ["psdecode.pl"])
    arguments = {"dict": Project(config).dictionary}
    for variable, names in _ARGUMENTS.items():
        if text := config.text(variable):
            arguments |= dict.fromkeys(names, text)

    extra = config.array("DEC_CFG_EXTRA_ARGS")
    if len(extra) % 2 or not all(flag.startswith("-") for flag in extra[::2]):
        raise InputError(f"{config.source}: @DEC_CFG_EXTRA_ARGS must hold pairs of -flag and value")
    arguments |= {flag[1:]: text for flag, text in zip(extra[::2], extra[1::2], strict=True)}

    if not arguments.keys().isdisjoint(LANGUAGES):
        raise InputError(
            f"{config.source}: @DEC_CFG_EXTRA_ARGS may not name a language model or grammar; set "
            "$DEC_CFG_LANGUAGEMODEL, $DEC_CFG_GRAMMAR or $DEC_CFG_FSG"
        )
    if config.text("DEC_CFG_GRAMMAR"):
        arguments["jsgf"] = config.path("DEC_CFG_GRAMMAR")
    elif config.text("DEC_CFG_FSG"):
        arguments["fsg"] = config.path("DEC_CFG_FSG")
    else:
        arguments["lm"] = config.path("DEC_CFG_LANGUAGEMODEL")
    try:
        return DecoderSettings.parse(arguments)
    except InputError as error:
        raise InputError(f"{config.source}, in the $DEC_CFG_ variables: {error}") from None


def read_test_set(project: Project) -> tuple[list[Recording], list[Transcript]]:
    file_list, path = project.test_lists
    recordings = list(read_file_list(file_list))
    pairs = pair(recordings, read_transcripts(path), range(len(recordings)), path)
    return recordings, [transcript for _, transcript in pairs]


def _configuration_warnings(project: Project) -> list[str]:
    config, warnings = project.config, []
    if config.text("DEC_CFG_ALIGN") != "builtin":
        warnings.append("$DEC_CFG_ALIGN is not 'builtin', but that is the only scorer, and is used")
    if config.text("DEC_CFG_DICTIONARY"):
        named, used = config.path("DEC_CFG_DICTIONARY"), config.path("CFG_DICTIONARY")
        if os.path.realpath(named) != os.path.realpath(used):
            warnings.append(
                f"as in SphinxTrain, $DEC_CFG_DICTIONARY is not read, and decoding uses {used}; "
                "for another dictionary, set @DEC_CFG_EXTRA_ARGS = (-dict => 'FILE')"
            )
    return warnings


def _part_files(decoding: Decoding, parts: int, results: str, logs: str) -> dict[str, bytes]:
    """The list is decoded whole, and divided only to leave the files that users expect."""
    opening = decoding.load_log + "".join(f"WARN: {warning}\n" for warning in decoding.warnings)
    total = len(decoding.hypotheses)
    files = {}
    for part in range(1, parts + 1):
        own = decoding.hypotheses[total * (part - 1) // parts : total * part // parts]
        log = opening + "".join(hypothesis.log + hypothesis.line for hypothesis in own)
        files[f"{results}-{part}-{parts}.match"] = encode_hypotheses(own)
        files[f"{results}-{part}-{parts}.matchseg"] = encode_segments(own)
        files[f"{logs}-{part}-{parts}.log"] = encode_text(log)
    return files
