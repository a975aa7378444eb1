"""What sphinx3_align does with its flags."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial

from cytrain.alignment import outputs
from cytrain.alignment.aligner import Aligner, AlignSettings, Outcome
from cytrain.alignment.corpus import Speech, read_speech
from cytrain.alignment.model_folder import fit_transform
from cytrain.alignment.outputs import OutputFolder
from cytrain.alignment.result import Alignment
from cytrain.alignment.words import read_filler_words
from cytrain.errors import InputError, UnusableUtterance
from cytrain.features.extractor import FeatureExtractor
from cytrain.features.settings import CMN_KINDS, FeatureSettings
from cytrain.formats.file_list import read_file_list
from cytrain.formats.files import STANDARD_STREAM, check_writable, encode_text, write_files
from cytrain.formats.transcripts import read_transcripts
from cytrain.model.acoustic import AcousticModel, ModelFiles
from cytrain.model.companions import FEAT_PARAMS, FILLERS, TRANSFORM
from cytrain.model.definition import ModelDefinition
from cytrain.model.lexicon import Lexicon
from cytrain.tools.flags import Options
from cytrain.tools.program import info, log, warn
from cytrain.tools.reports import report_losses, report_words
from cytrain.tools.shared_flags import (
    feature_settings,
    supply_features,
    supply_from_folder,
    thread_count,
)
from cytrain.training.corpus import Folder, check_features
from cytrain.training.listing import pair

_MODEL_FLAGS = ("mdef", "mean", "var", "mixw", "tmat")
_LIST_FLAGS = ("outsent", "outctl")
_SCORED_FLAGS = ("wdsegdir", "phsegdir", "stsegdir")

_Writers = list[tuple[OutputFolder, Callable[[Alignment], bytes]]]


def align(options: Options) -> None:
    _supply_from_folder(options)
    options.require(*_MODEL_FLAGS)
    files = ModelFiles(*(options[flag] for flag in _MODEL_FLAGS))
    model = AcousticModel.load(files, options["senmgau"])
    writers = _writers(options, model.definition)
    if not writers and not any(options[flag] for flag in _LIST_FLAGS):
        raise InputError("there is nothing to write; give -outsent, or a folder such as -wdsegdir")
    features = _features(options, model)
    lexicon = Lexicon(filter(None, [options["dict"], options["fdict"]]), model.definition.phones)
    fillers = read_filler_words(options["fdict"]) if options["fdict"] else []
    aligner = Aligner(model, FeatureExtractor(features), lexicon, fillers, _settings(options))
    _warn_of_idle_flags(options, aligner)

    recordings = read_file_list(options["ctl"])
    total, first = sum(1 for _ in recordings), options["ctloffset"]
    wanted = range(first, min(total, first + options["ctlcount"]))
    if not wanted:
        raise InputError(f"-ctloffset {first} skips all {total} utterances of {options['ctl']}")
    texts = pair(recordings, read_transcripts(options["insent"]), wanted, options["insent"])
    cepstra = Folder(options["cepdir"], options["cepext"])
    for recording, _ in texts:
        check_features(recording, cepstra, features.ceplen)
    report_words(lexicon, aligner.graphs.missing_words(text.words for _, text in texts))
    for folder, _ in writers:
        folder.check_distinct(recording for recording, _ in texts)
        check_writable(folder.path)
    for path in filter(None, (options[flag] for flag in _LIST_FLAGS)):
        if os.path.isdir(path):
            raise InputError(f"{path}: it is a folder; name a file")
        if path != STANDARD_STREAM and not os.path.exists(path):
            check_writable(os.path.dirname(path) or ".")

    parity = options["parity"]
    lines: dict[str, list[str]] = {flag: [] for flag in _LIST_FLAGS}

    def report(speech: Speech, outcome: Outcome) -> None:
        recording = speech.recording
        name = outputs.utterance_name(recording) if parity else recording.name
        if isinstance(outcome, UnusableUtterance):
            log("ERROR", f"{name} was not aligned: {outcome}")
            lines["outsent"].append(outputs.fallback_line(speech.transcript, name, parity))
            return
        lines["outsent"].append(outputs.transcript_line(outcome, name))
        lines["outctl"].append(outputs.file_list_line(recording, parity))
        if writers:
            write_files({folder.file_of(recording): encode(outcome) for folder, encode in writers})

    aligner.align_all(read_speech(texts, cepstra, features), thread_count(options), report)
    report_losses(aligner.tally)
    if not aligner.tally.utterances:
        raise InputError("no utterance could be aligned, so nothing was written")
    write_files(
        {options[flag]: encode_text("".join(lines[flag])) for flag in _LIST_FLAGS if options[flag]}
    )
    info(f"Aligned {aligner.tally.utterances} utterances, {aligner.tally.frames} frames")


def _supply_from_folder(options: Options) -> None:
    if folder := options["hmm"]:
        options.supply(dict(zip(_MODEL_FLAGS, ModelFiles.in_folder(folder), strict=True)), folder)
        optional = {"fdict": FILLERS, "lda": TRANSFORM, "featparams": FEAT_PARAMS}
        supply_from_folder(options, folder, optional)
    if options["featparams"]:
        supply_features(options, options["featparams"], "frate")


def _features(options: Options, model: AcousticModel) -> FeatureSettings:
    features = fit_transform(feature_settings(options), model)
    if options["parity"]:  # sphinx3_align starts live normalisation from zero, whatever it is told.
        if options.given("cmninit") and CMN_KINDS[features.cmn] == "live":
            warn("-cmninit has no effect with -parity yes")
        features = features._replace(cmninit="0")
    return features


def _settings(options: Options) -> AlignSettings:
    return AlignSettings(
        beam=options["beam"],
        inserts_pauses=options["insert_sil"],
        relative_scores=any(options[flag] for flag in _SCORED_FLAGS),
        log_base=options["logbase"],
        top_n=options["topn"],
        weight_floor=options["mixwfloor"],
        variance_floor=options["varfloor"],
        transition_floor=options["tmatfloor"],
        parity=options["parity"],
        ci_beam=options["ci_pbeam"],
    )


def _warn_of_idle_flags(options: Options, aligner: Aligner) -> None:
    continuous = aligner.log_model.continuous
    if options.given("topn") and (continuous or aligner.model.variances.full):
        warn("-topn has no effect on continuous models or full covariances: all Gaussians are used")
    if options.given("ci_pbeam") and not (continuous and options["parity"]):
        warn("-ci_pbeam has no effect without -parity yes and a continuous model")
    if options["s2cdsen"] and not options["s2stsegdir"]:
        warn("-s2cdsen has no effect without -s2stsegdir")


def _writers(options: Options, definition: ModelDefinition) -> _Writers:
    if options["s2stsegdir"] and options["s2cdsen"]:
        outputs.check_sphinx2_senones(definition)
    labels = partial(
        outputs.encode_phone_labels, frame_rate=options["frate"], parity=options["parity"]
    )
    sphinx2 = partial(outputs.encode_sphinx2_states, tied=options["s2cdsen"])
    kinds: dict[str, tuple[str, Callable[[Alignment], bytes]]] = {
        "wdsegdir": ("wdseg", outputs.encode_word_segments),
        "phsegdir": ("phseg", partial(outputs.encode_phone_segments, definition=definition)),
        "phlabdir": ("lab", partial(labels, definition=definition)),
        "stsegdir": ("stseg", partial(outputs.encode_states, definition=definition)),
        "s2stsegdir": ("v8_seg", partial(sphinx2, definition=definition)),
    }
    return [
        (OutputFolder(path.removesuffix(",CTL"), extension, path.endswith(",CTL")), encode)
        for flag, (extension, encode) in kinds.items()
        if (path := options[flag])
    ]
