"""mllr_transform: apply MLLR transforms to means, or to bw's counts."""

from __future__ import annotations

from cytrain.errors import InputError
from cytrain.formats.gaussian_counts import encode_gaussian_counts, read_gaussian_counts
from cytrain.formats.gaussians import GaussianShape, encode_gaussians, read_gaussians
from cytrain.formats.maps import IndexMap
from cytrain.formats.mllr import Transforms
from cytrain.model.mllr import load_transforms
from cytrain.model.parameters import transform_means
from cytrain.tools.adaptation_flags import CLASSES, without_ci_senones
from cytrain.tools.flags import Flag, Options, boolean, number
from cytrain.tools.model_files import check_full, write_outputs
from cytrain.tools.program import Program
from cytrain.tools.shared_flags import PARITY

_NO_VARIANCES = "variances are not transformed; leave this flag out"

FLAGS = (
    Flag("mllrmat", str, None, "The transforms, from mllr_solve", required=True),
    Flag("inmeanfn", str, None, "The means"),
    Flag("outmeanfn", str, None, "The means to write"),
    Flag("ingaucntfn", str, None, "A gauden_counts file, whose sums of frames are transformed"),
    Flag("outgaucntfn", str, None, "The counts to write"),
    *CLASSES,
    Flag("inverse", boolean, "no", "Undo the transforms"),
    Flag("varfn", str, None, "", refusal=_NO_VARIANCES),
    Flag("varfloor", number(), "1e-3", "", refusal=_NO_VARIANCES),
    PARITY,
)


def run(options: Options) -> None:
    outputs = {}
    if options["inmeanfn"] or options["outmeanfn"]:
        options.require("inmeanfn", "outmeanfn")
        means = read_gaussians(options["inmeanfn"], "means")
        check_full(means, False, options["inmeanfn"], "give the means")
        transforms, classes = _transforms(options, means.shape)
        moved = transform_means(means, transforms, classes.targets)
        moved.check(f"the means that {options['mllrmat']} gives")
        outputs["outmeanfn"] = encode_gaussians(moved)
    if options["ingaucntfn"] or options["outgaucntfn"]:
        from cytrain.adaptation.regression import transform_sums

        options.require("ingaucntfn", "outgaucntfn")
        counts = read_gaussian_counts(options["ingaucntfn"])
        if counts.sums is None:
            raise InputError(f"{options['ingaucntfn']} has no sums; run bw with -meanreest yes")
        transforms, classes = _transforms(options, counts.shape)
        counts = transform_sums(counts, transforms, classes.targets, options["parity"])
        outputs["outgaucntfn"] = encode_gaussian_counts(counts)
    if not outputs:
        raise InputError("give -inmeanfn and -outmeanfn, or -ingaucntfn and -outgaucntfn")
    write_outputs(options, outputs)


def _transforms(options: Options, shape: GaussianShape) -> tuple[Transforms, IndexMap]:
    path = options["mllrmat"]
    transforms, classes = load_transforms(path, options["cb2mllrfn"], shape)
    if len(transforms) != classes.target_count:
        raise InputError(
            f"{path} has {len(transforms)} classes, but -cb2mllrfn has {classes.target_count}; "
            "give the map that mllr_solve had"
        )
    if options["inverse"]:
        from cytrain.adaptation.regression import inverted

        transforms = inverted(transforms, path)
    return transforms, without_ci_senones(classes, options)


PROGRAM = Program(
    "Apply MLLR transforms to a model's means, or to the sums among bw's counts.",
    "mllr_transform -mllrmat mllr_matrix -inmeanfn model/means -outmeanfn adapted/means",
    FLAGS,
    run,
)
