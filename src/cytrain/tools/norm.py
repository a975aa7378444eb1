"""norm: from the counts of bw or init_gau to model parameters."""

from __future__ import annotations

import os

from cytrain.errors import InputError
from cytrain.formats.drafts import finish_pending
from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.gaussians import Gaussians, encode_gaussians, read_gaussians
from cytrain.formats.tables import Table, encode_table
from cytrain.model.acoustic import read_weights, write_model_files
from cytrain.model.statistics import FILE_NAMES, Statistics
from cytrain.tools.flags import Flag, Options, boolean, comma_list, number
from cytrain.tools.program import Program, info, warn
from cytrain.tools.shared_flags import NO_MMIE, PARITY, warn_if_idle
from cytrain.training.moments import count_negative
from cytrain.training.update import (
    estimate_means,
    estimate_variances,
    fill_unseen_weights,
    tie_variances,
)

# SphinxTrain's Perl takes the words "failed", "Aborting" and "COMPLETE" in this program's log as
# verdicts on the whole stage, so no message here may use them.

FLAGS = (
    Flag("accumdir", comma_list, None, "The folders of counts, separated by commas", required=True),
    Flag("meanfn", str, None, "The means to write"),
    Flag("varfn", str, None, "The variances to write"),
    Flag("mixwfn", str, None, "The mixture weights to write"),
    Flag("tmatfn", str, None, "The transition matrices to write"),
    Flag("dcountfn", str, None, "The Gaussians' occupancies to write"),
    Flag("oaccumdir", str, None, "A folder to write the added counts to"),
    Flag("inmeanfn", str, None, "Means for the Gaussians that were never seen"),
    Flag("invarfn", str, None, "Variances for those Gaussians"),
    Flag("inmixwfn", str, None, "With -oaccumdir, weights for the senones that were never seen"),
    Flag("fullvar", boolean, "no", "The counts are for full covariances"),
    Flag("tiedvar", boolean, "no", "Give all Gaussians of a stream the same variances"),
    PARITY,
    Flag("regmatfn", str, None, "MLLR matrices", refusal="norm makes no MLLR transforms"),
    Flag("mmie", boolean, "no", "MMIE training", refusal=NO_MMIE),
    Flag("constE", number(), "3.0", "The smoothing constant for MMIE", refusal=NO_MMIE),
)

_OUTPUT_FLAGS = {
    "weights": ("mixwfn",),
    "transitions": ("tmatfn",),
    "gaussians": ("meanfn", "varfn", "dcountfn"),
}


def run(options: Options) -> None:
    warn_if_idle(options, tiedvar="varfn", invarfn="varfn", inmeanfn="meanfn")
    statistics = Statistics.total(options["accumdir"], _wanted_fields(options))
    if options["inmixwfn"] and options["oaccumdir"] and statistics.weights:
        old_weights = read_weights(options["inmixwfn"])
        try:
            fill_unseen_weights(statistics.weights, old_weights)
        except InputError as error:
            raise InputError(f"{options['inmixwfn']}: {error}") from None
    elif options["inmixwfn"]:
        warn("As in SphinxTrain, -inmixwfn applies only to mixture counts written to -oaccumdir")

    outputs = _gaussian_outputs(options, statistics.gaussians) if statistics.gaussians else {}
    for flag, table in (("mixwfn", statistics.weights), ("tmatfn", statistics.transitions)):
        if options[flag] and table:
            outputs[options[flag]] = encode_table(table)
    if options["oaccumdir"]:
        outputs |= statistics.encode(options["oaccumdir"])
    write_model_files(outputs)
    info(f"Wrote {len(outputs)} files from {len(options['accumdir'])} folders of counts")


def _wanted_fields(options: Options) -> list[str]:
    paths = [options[flag] for flags in _OUTPUT_FLAGS.values() for flag in flags if options[flag]]
    if len(set(map(os.path.abspath, paths))) < len(paths):
        raise InputError("two outputs have the same name")
    fields = [field for field, flags in _OUTPUT_FLAGS.items() if any(options[f] for f in flags)]
    if not fields and not options["oaccumdir"]:
        raise InputError("there is nothing to write; give -meanfn, -varfn, -mixwfn or -tmatfn")
    folder = options["accumdir"][0]
    finish_pending(folder)
    present = [f for f, name in FILE_NAMES.items() if os.path.exists(os.path.join(folder, name))]
    return fields or present or list(FILE_NAMES)


def _gaussian_outputs(options: Options, counts: GaussianCounts) -> dict[str, bytes]:
    ambiguous = counts.shape.size() == counts.shape.size(full=True)
    if counts.squares is not None and counts.full != options["fullvar"] and not ambiguous:
        raise InputError(
            f"{options['accumdir'][0]} has counts of {counts.describe()}; give -fullvar "
            f"{'yes' if counts.full else 'no'}"
        )
    old_means = _read_old(options["inmeanfn"], counts, full=False)
    old_variances = _read_old(options["invarfn"], counts, counts.full)
    parity, tied = options["parity"], options["tiedvar"] and options["varfn"]
    if parity and counts.full:
        old_variances = None  # SphinxTrain reads old covariances, and then writes zeros.
    if unseen := counts.occupancy.count(0):
        fates = [
            f"their {kind} {'keep the old values' if old else 'are written as zeros'}"
            for kind, old, written in (
                ("means", old_means, options["meanfn"]),
                ("variances", old_variances, options["varfn"] and not tied),
            )
            if written
        ]
        total = len(counts.occupancy)
        warn("; ".join([f"{unseen} of {total} Gaussians were never observed", *fates]))

    # Asked for no means, SphinxTrain centres the squares on the undivided sums.
    undivided = parity and not options["meanfn"]
    centres = Gaussians(counts.shape, counts.sums) if undivided and counts.sums else None
    for_variances = tie_variances(counts, parity, centres) if tied else counts
    for_means = for_variances if parity and not counts.centred else counts
    outputs = {}
    if options["meanfn"]:
        outputs[options["meanfn"]] = encode_gaussians(estimate_means(for_means, old_means))
    if options["varfn"]:
        variances = estimate_variances(for_variances, old_variances, None if tied else centres)
        if not variances.full and (negative := count_negative(variances.values)):
            warn(
                f"{negative} variances are below zero through rounding, and will be floored. Their "
                "Gaussians have almost no data; use fewer senones or Gaussians"
            )
        outputs[options["varfn"]] = encode_gaussians(variances)
    if options["dcountfn"]:
        occupancy = (for_variances if parity else counts).occupancy
        outputs[options["dcountfn"]] = encode_table(Table(counts.shape.table, occupancy))
    return outputs


def _read_old(path: str | None, counts: GaussianCounts, full: bool) -> Gaussians | None:
    if path is None:
        return None
    old = read_gaussians(path)
    if old.shape != counts.shape or len(old.values) != counts.shape.size(full):
        raise InputError(
            f"{path} has {old.shape.describe()}{' as full matrices' * old.full}, but the counts "
            f"are of {counts.describe()}"
        )
    return old


PROGRAM = Program(
    "Add up folders of counts, and write the model parameters that they give.",
    """
norm -accumdir counts1,counts2 -meanfn model/means -varfn model/variances \\
     -mixwfn model/mixture_weights -tmatfn model/transition_matrices
""",
    FLAGS,
    run,
)
