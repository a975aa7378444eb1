"""init_gau: the counts for a corpus's mean or variance, or for those of its segmented states."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator

from cytrain.errors import InputError
from cytrain.features.extractor import FeatureExtractor
from cytrain.formats.file_list import Recording
from cytrain.formats.files import check_writable
from cytrain.formats.gaussians import GaussianShape, read_gaussians
from cytrain.model.statistics import Statistics
from cytrain.tools import shared_flags as shared
from cytrain.tools.flags import Flag, Options, boolean
from cytrain.tools.program import Program, info, warn
from cytrain.tools.reports import report_losses
from cytrain.training.corpus import prepare_utterances
from cytrain.training.flat_start import finish_sums
from cytrain.training.frame_sums import FrameSums
from cytrain.training.listing import Selection
from cytrain.training.tally import Tally

FLAGS = (
    *shared.CEPSTRA,
    *shared.SLICE,
    *shared.FEATURES,
    Flag("accumdir", str, None, "The folder to write the counts to", required=True),
    Flag("meanfn", str, None, "Count for variances around these means, instead of for means"),
    Flag("fullvar", boolean, "no", "Count for full covariances"),
    Flag("moddeffn", str, None, "Count for each senone of this definition, by segmentations"),
    Flag("segdir", str, None, "With -moddeffn, the folder of state segmentations"),
    Flag("segext", str, "v8_seg", "Their extension"),
    Flag("lsnfn", str, None, "With -moddeffn, the transcripts"),
    *shared.DICTIONARIES,
    shared.PARITY,
    Flag("ts2cbfn", str, ".cont.", "The tying", refusal="each senone gets a Gaussian of its own"),
    Flag("scaleseg", boolean, "no", "Stretch segmentations", refusal="lengths must agree"),
)

# A recording, and the codebook of each frame as often as the frame counts. None is codebook 0.
_Labelled = tuple[Recording, Iterable["array[int] | None"]]


def run(options: Options) -> None:
    features = shared.feature_settings(options)
    chosen, tally = shared.chosen_recordings(options), Tally()
    folder = shared.checked_feature_folder(options, chosen)
    codebooks, labelled = _labels(options, chosen, tally)
    sums = _empty_sums(options, FeatureExtractor(features), codebooks)
    check_writable(options["accumdir"])

    # No graph is needed, so the step that would build one hands over the utterance's labels.
    labels: list[Iterable[array[int] | None]] = []
    for utterance in prepare_utterances(labelled, labels.append, folder, features):
        if utterance.problem:
            warn(f"{utterance.recording.path} is skipped: {utterance.problem}")
            tally.lose(utterance.frames, utterance.problem)
        elif utterance.cepstra:
            for owners in labels.pop():
                if owners is not None and len(owners) != utterance.frames:
                    raise InputError(
                        f"{utterance.recording.path} has {utterance.frames} frames, but its "
                        f"segmentation {len(owners)}"
                    )
                sums.add(utterance.cepstra, owners)
            tally.use(utterance.frames)
    report_losses(tally)
    Statistics(gaussians=finish_sums(sums, tally, options["parity"])).save(options["accumdir"])
    info(f"Counts of {tally.frames} frames saved to {options['accumdir']}")


def _labels(options: Options, chosen: Selection, tally: Tally) -> tuple[int, Iterator[_Labelled]]:
    """Return the number of codebooks, and which of them the frames of each recording belong to."""
    if options["moddeffn"]:
        from cytrain.tools.transcribed import Transcribed

        corpus = Transcribed(options, chosen, tally)
        return corpus.definition.mdef.senone_count, corpus.senones()
    idle = ("segdir", "segext", "lsnfn", "dictfn", "fdictfn", "ts2cbfn")
    shared.warn_if_given(options, idle, "without -moddeffn")
    return 1, ((recording, [None]) for recording in chosen)


def _empty_sums(options: Options, extractor: FeatureExtractor, codebooks: int) -> FrameSums:
    if not options["meanfn"]:
        return FrameSums(extractor, codebooks)
    means = read_gaussians(options["meanfn"], "means")
    shape = GaussianShape(codebooks, 1, extractor.stream_lengths)
    if means.shape != shape or means.full:
        raise InputError(
            f"{options['meanfn']} has {means.shape.describe()}{' as full matrices' * means.full}, "
            f"but the counts are of {shape.describe()}"
        )
    return FrameSums(extractor, codebooks, means, options["fullvar"])


PROGRAM = Program(
    "Write the counts from which norm makes a corpus's mean or, given that, its variance.",
    """
init_gau -ctlfn etc/an4_train.fileids -cepdir feat -cmn batch -accumdir counts
norm -accumdir counts -meanfn globalmean
init_gau -ctlfn etc/an4_train.fileids -cepdir feat -cmn batch -accumdir counts -meanfn globalmean
norm -accumdir counts -varfn globalvar
""",
    FLAGS,
    run,
)
