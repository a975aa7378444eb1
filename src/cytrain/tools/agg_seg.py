"""agg_seg: collect a corpus's feature vectors, for kmeans_init."""

from __future__ import annotations

from collections.abc import Iterator

from cytrain.errors import InputError
from cytrain.features.extractor import FeatureExtractor
from cytrain.formats.frame_dump import encode_frame_dump
from cytrain.tools import shared_flags as shared
from cytrain.tools.dump_flags import BY_STATE, DUMP, by_state_flags
from cytrain.tools.flags import Flag, Options, choice, integer
from cytrain.tools.model_files import write_outputs
from cytrain.tools.program import Program, info, warn
from cytrain.tools.reports import report_losses
from cytrain.training.codebook import sample_frames
from cytrain.training.corpus import Utterance, prepare_without_graphs

FLAGS = (
    *shared.CEPSTRA,
    *shared.SLICE,
    *shared.FEATURES,
    *DUMP,
    Flag("segtype", choice(("all", "st", "phn")), "st", "Must be all: one dump for all frames"),
    Flag("stride", integer(1), "1", "Take one frame in so many"),
    *by_state_flags(
        "segidxfn cntfn lsnfn sentdir sentext mllrctlfn mllrdir moddeffn ts2cbfn dictfn fdictfn "
        "segdir",
        cb2mllrfn=".1cls.",
        segext="v8_seg",
        cachesz="200",
    ),
)


def run(options: Options) -> None:
    if options["segtype"] != "all":
        raise InputError(f"-segtype {options['segtype']}: {BY_STATE}; give -segtype all")
    features = shared.feature_settings(options)
    chosen = shared.chosen_recordings(options)
    folder = shared.checked_feature_folder(options, chosen)

    def utterances() -> Iterator[Utterance]:
        for utterance in prepare_without_graphs(chosen, folder, features):
            if utterance.problem:
                warn(f"{utterance.recording.path} is skipped: {utterance.problem}")
            yield utterance

    frames, tally = sample_frames(utterances(), features, options["stride"])
    report_losses(tally)
    dimensions = FeatureExtractor(features).dimensions
    info(f"{len(frames) // dimensions} frames of {dimensions} dimensions")
    write_outputs(options, {"segdmpfn": encode_frame_dump(frames, dimensions)})


PROGRAM = Program(
    "Write a corpus's feature vectors to one file, from which kmeans_init makes a codebook.",
    """
agg_seg -segtype all -ctlfn etc/an4_train.fileids -cepdir feat -feat s2_4x -cmn batch \\
        -segdmpfn an4.dmp
""",
    FLAGS,
    run,
)
