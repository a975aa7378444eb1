"""norm: from the counts of bw or init_gau to model parameters."""

from __future__ import annotations

import os

from cytrain.errors import InputError
from cytrain.formats.drafts import finish_pending
from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.gaussians import Gaussians, encode_gaussians, read_gaussians
from cytrain.formats.named_counts import NamedCounts
from cytrain.formats.prons import encode_prons
from cytrain.formats.tables import encode_table
from cytrain.model.acoustic import read_weights, write_model_files
from cytrain.model.lexicon import Lexicon
from cytrain.model.statistics import FILE_NAMES, Statistics
from cytrain.tools.flags import Flag, Options, boolean, comma_list, number
from cytrain.tools.multipron_flags import require_multipron
from cytrain.tools.program import Program, info, warn
from cytrain.tools.shared_flags import NO_MMIE, PARITY, warn_if_idle
from cytrain.training.moments import count_negative
from cytrain.training.pronunciations import (
    PRUNE_BELOW,
    SMOOTHING,
    estimate_prons,
    pruned_dictionary,
)
from cytrain.training.update import (
    Parameters,
    UpdateSettings,
    check_old,
    fill_unseen_weights,
    updated_parameters,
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
    Flag(
        "inmixwfn", str, None, "Old weights: for the prior, or with -oaccumdir for unseen senones"
    ),
    Flag("fullvar", boolean, "no", "The counts are for full covariances"),
    Flag("tiedvar", boolean, "no", "Give all Gaussians of a stream the same variances"),
    Flag(
        "fallback_prior",
        boolean,
        "no",
        "Steady the CI senones that stood in for triphones; needs the three -in*fn files",
    ),
    Flag("dictfn", str, None, "The dictionary that bw used, for the next two"),
    Flag("pronfn", str, None, "The pronunciation probabilities to write, as prons.txt"),
    Flag("prunedictfn", str, None, "A dictionary to write, without the variants nobody says"),
    Flag("pronsmooth", number(1e-6, 1e6), str(SMOOTHING), "The count added to every variant"),
    Flag("prunebelow", number(0, 1), str(PRUNE_BELOW), "The least share that keeps a variant"),
    PARITY,
    Flag("regmatfn", str, None, "MLLR matrices", refusal="norm makes no MLLR transforms"),
    Flag("mmie", boolean, "no", "MMIE training", refusal=NO_MMIE),
    Flag("constE", number(), "3.0", "The smoothing constant for MMIE", refusal=NO_MMIE),
)

_OUTPUT_FLAGS = {
    "weights": ("mixwfn",),
    "transitions": ("tmatfn",),
    "gaussians": ("meanfn", "varfn", "dcountfn"),
    "pronunciations": ("pronfn", "prunedictfn"),
}


def run(options: Options) -> None:
    warn_if_idle(options, tiedvar="varfn", pronsmooth="pronfn", prunebelow="prunedictfn")
    require_multipron(options, ("fallback_prior", "pronfn", "prunedictfn"), True, options["parity"])
    prior = options["fallback_prior"]
    if prior:
        options.require("inmeanfn", "invarfn", "inmixwfn")
    else:
        warn_if_idle(options, invarfn="varfn", inmeanfn="meanfn")
    statistics = Statistics.total(options["accumdir"], _wanted_fields(options))
    old_weights = None
    if options["inmixwfn"] and options["oaccumdir"] and statistics.weights:
        old_weights = read_weights(options["inmixwfn"])
        try:
            fill_unseen_weights(statistics.weights, old_weights)
        except InputError as error:
            raise InputError(f"{options['inmixwfn']}: {error}") from None
    elif prior:
        old_weights = read_weights(options["inmixwfn"])
    elif options["inmixwfn"]:
        warn("As in SphinxTrain, -inmixwfn applies only to mixture counts written to -oaccumdir")

    old = _old_gaussians(options, statistics.gaussians)._replace(weights=old_weights)
    outputs = _model_outputs(options, statistics, old)
    outputs |= _pronunciation_outputs(options, statistics.pronunciations)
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
    fields = fields or present or ["weights", "transitions", "gaussians"]
    if options["fallback_prior"]:
        if not any(options[flag] for flag in ("meanfn", "varfn", "mixwfn")):
            raise InputError("-fallback_prior needs -meanfn, -varfn or -mixwfn to write")
        fields.append("fallbacks")
    return fields


def _old_gaussians(options: Options, counts: GaussianCounts | None) -> Parameters:
    """Read the old means and variances, which must fit the counts."""
    if counts is None:
        if not options["fallback_prior"]:
            return Parameters()
        return Parameters(read_gaussians(options["inmeanfn"]), read_gaussians(options["invarfn"]))
    ambiguous = counts.shape.size() == counts.shape.size(full=True)  # In one dimension.
    if counts.squares is not None and counts.full != options["fullvar"] and not ambiguous:
        raise InputError(
            f"{options['accumdir'][0]} has counts of {counts.describe()}; give -fullvar "
            f"{'yes' if counts.full else 'no'}"
        )
    old_means = _read_old(options["inmeanfn"], counts, full=False)
    old_variances = _read_old(options["invarfn"], counts, counts.full)
    old = Parameters(old_means, old_variances)
    _report_unseen(options, counts, old)
    return old


def _report_unseen(options: Options, counts: GaussianCounts, old: Parameters) -> None:
    """Say what becomes of the Gaussians that were never seen."""

    def fate(is_kept: bool) -> str:
        return "keep the old values" if is_kept else "are written as zeros"

    if unseen := counts.occupancy.count(0):
        clauses = [f"{unseen} of {len(counts.occupancy)} Gaussians were never observed"]
        if options["meanfn"]:
            clauses.append(f"their means {fate(old.means is not None)}")
        if options["varfn"] and not options["tiedvar"]:
            is_kept = old.variances is not None and not (options["parity"] and counts.full)
            clauses.append(f"their variances {fate(is_kept)}")
        warn("; ".join(clauses))


def _model_outputs(options: Options, statistics: Statistics, old: Parameters) -> dict[str, bytes]:
    settings = UpdateSettings(
        options["parity"],
        options["tiedvar"],
        options["fallback_prior"],
        means=bool(options["meanfn"]),
        variances=bool(options["varfn"]),
    )
    new = updated_parameters(statistics, old, settings)
    if settings.fallback_prior:
        info(f"The fallback prior applies to {len(statistics.fallbacks or ())} senones")
    variances = new.variances
    if variances and not variances.full and (negative := count_negative(variances.values)):
        warn(
            f"{negative} variances are below zero through rounding, and will be floored. Their "
            "Gaussians have almost no data; use fewer senones or Gaussians"
        )
    gaussians = {"meanfn": new.means, "varfn": variances}
    tables = {"dcountfn": new.occupancy, "mixwfn": new.weights, "tmatfn": new.transitions}
    return {
        **{options[flag]: encode_gaussians(part) for flag, part in gaussians.items() if part},
        **{options[f]: encode_table(part) for f, part in tables.items() if part and options[f]},
    }


def _pronunciation_outputs(options: Options, counts: NamedCounts | None) -> dict[str, bytes]:
    outputs: dict[str, bytes] = {}
    paths = [path for path in (options["pronfn"], options["prunedictfn"]) if path]
    if counts is None or not paths:
        if options["dictfn"]:
            warn("-dictfn has no effect without -pronfn or -prunedictfn")
        return outputs
    options.require("dictfn")
    if os.path.realpath(options["dictfn"]) in map(os.path.realpath, paths):
        raise InputError(f"{options['dictfn']} would be overwritten; give the output another name")
    lexicon = Lexicon([options["dictfn"]])
    if options["pronfn"]:
        prons = estimate_prons(counts, lexicon, options["pronsmooth"])
        outputs[options["pronfn"]] = encode_prons(prons)
    if options["prunedictfn"]:
        outputs[options["prunedictfn"]] = pruned_dictionary(counts, lexicon, options["prunebelow"])
    return outputs


def _read_old(path: str | None, counts: GaussianCounts, full: bool) -> Gaussians | None:
    if path is None:
        return None
    old = read_gaussians(path)
    check_old(old, counts, full, path)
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
