"""inc_comp: split the most used Gaussians of each mixture."""

from __future__ import annotations

from cytrain.formats.gaussians import encode_gaussians, read_gaussians
from cytrain.formats.numbers import all_finite
from cytrain.formats.tables import encode_table, read_table
from cytrain.model.acoustic import check_variances
from cytrain.tools.flags import Flag, Options, boolean, integer
from cytrain.tools.model_files import check_fullvar, write_outputs
from cytrain.tools.program import Program, warn
from cytrain.tools.shared_flags import PARITY
from cytrain.training.splitting import split_gaussians

FLAGS = (
    Flag("ninc", integer(), "1", "How many Gaussians of each mixture to split"),
    Flag("dcountfn", str, None, "The Gaussians' counts; the weights will do", required=True),
    Flag("inmixwfn", str, None, "The mixture weights", required=True),
    Flag("inmeanfn", str, None, "The means", required=True),
    Flag("invarfn", str, None, "The variances", required=True),
    Flag("outmixwfn", str, None, "The mixture weights to write", required=True),
    Flag("outmeanfn", str, None, "The means to write", required=True),
    Flag("outvarfn", str, None, "The variances to write", required=True),
    Flag("fullvar", boolean, "no", "The variances are full covariances"),
    PARITY,
)


def run(options: Options) -> None:
    means = read_gaussians(options["inmeanfn"], "means")
    variances = read_gaussians(options["invarfn"], "variances")
    check_fullvar(variances, options, "invarfn")
    check_variances(variances, means, options["invarfn"], options["inmeanfn"])
    weights = read_table(options["inmixwfn"], "mixture weights")
    occupancy = read_table(options["dcountfn"], "density counts")
    added, densities = options["ninc"], means.shape.densities
    if added > densities:
        warn(f"-ninc is {added}, but a mixture has only {densities} Gaussians to split")
    means, variances, weights = split_gaussians(
        means, variances, weights, occupancy, added, options["parity"]
    )
    if unused := weights.values.count(0):
        warn(f"{unused} of {len(weights.values)} Gaussians have no weight, for lack of data")
    if not all_finite(means.values):
        warn("As in SphinxTrain, variances below zero gave NaN means; -parity no avoids that")
    outputs = {
        "outmixwfn": encode_table(weights),
        "outmeanfn": encode_gaussians(means),
        "outvarfn": encode_gaussians(variances),
    }
    write_outputs(options, outputs)


PROGRAM = Program(
    "Add Gaussians to each mixture of a continuous model, by splitting its most used ones.",
    """
inc_comp -ninc 4 -dcountfn old/mixture_weights -inmixwfn old/mixture_weights -inmeanfn old/means \\
         -invarfn old/variances -outmixwfn new/mixture_weights -outmeanfn new/means \\
         -outvarfn new/variances
""",
    FLAGS,
    run,
)
