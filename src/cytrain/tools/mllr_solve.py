"""mllr_solve: estimate MLLR transforms from bw's counts."""

from __future__ import annotations

from cytrain.adaptation.regression import RegressionSettings, solve_transforms
from cytrain.errors import InputError
from cytrain.formats.gaussians import read_gaussians
from cytrain.formats.mllr import encode_mllr
from cytrain.model.acoustic import check_variances
from cytrain.model.mllr import codebook_classes
from cytrain.tools.adaptation_flags import (
    CLASSES,
    COUNTS_AND_MODEL,
    read_counts,
    without_ci_senones,
)
from cytrain.tools.flags import Flag, Options, boolean, number
from cytrain.tools.model_files import check_fullvar, write_outputs
from cytrain.tools.program import Program, warn

FLAGS = (
    *COUNTS_AND_MODEL,
    Flag("outmllrfn", str, None, "The transforms to write", required=True),
    *CLASSES,
    Flag("mllrmult", boolean, "yes", "Estimate the matrix"),
    Flag("mllradd", boolean, "yes", "Estimate the bias"),
    Flag("varfloor", number(0), "1e-3", "The least variance"),
    Flag("fullvar", boolean, "no", "The variances are full covariances; their diagonals are used"),
    Flag(
        "priorframes",
        number(0),
        "0",
        "Frames' worth of trust in the means; 300 suits little speech",
    ),
)


def run(options: Options) -> None:
    if not (options["mllrmult"] or options["mllradd"]):
        raise InputError("with -mllrmult no and -mllradd no there is nothing to estimate")
    means = read_gaussians(options["meanfn"], "means")
    variances = read_gaussians(options["varfn"], "variances")
    check_fullvar(variances, options, "varfn")
    check_variances(variances, means, options["varfn"], options["meanfn"])
    counts = read_counts(options, means).gaussians
    assert counts is not None
    classes = codebook_classes(options["cb2mllrfn"], means.shape.codebooks)
    settings = RegressionSettings(
        options["mllrmult"], options["mllradd"], options["varfloor"], options["priorframes"]
    )
    solved = solve_transforms(
        means, variances, counts, without_ci_senones(classes, options), settings
    )
    rows = classes.target_count * sum(means.shape.stream_lengths)
    remedy = "give more speech, fewer classes, or -priorframes 300"
    if solved.undetermined == rows:
        raise InputError(f"the counts are too few to determine a transform; {remedy}")
    if solved.undetermined:
        warn(f"{solved.undetermined} of {rows} rows lack data, and change nothing; {remedy}")
    write_outputs(options, {"outmllrfn": encode_mllr(solved.transforms)})


PROGRAM = Program(
    "Estimate linear transforms of a model's means (MLLR) from bw's counts.",
    "mllr_solve -meanfn model/means -varfn model/variances -accumdir counts -outmllrfn mllr_matrix",
    FLAGS,
    run,
)
