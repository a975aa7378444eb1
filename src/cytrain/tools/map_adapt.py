"""map_adapt: move a model's parameters toward bw's counts."""

from __future__ import annotations

from collections.abc import Sequence

from cytrain.adaptation.arrays import Floats
from cytrain.adaptation.posterior import (
    GaussianPosterior,
    by_codebook,
    fixed_tau,
    posterior_transitions,
    posterior_weights,
    prior_weights,
)
from cytrain.errors import InputError
from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.gaussians import Gaussians, encode_gaussians, read_gaussians
from cytrain.formats.mdef import read_mdef
from cytrain.formats.numbers import all_finite
from cytrain.formats.tables import Table, encode_table, read_table
from cytrain.model.acoustic import check_variances, read_weights, senone_map
from cytrain.model.definition import ModelDefinition
from cytrain.tools.adaptation_flags import COUNTS_AND_MODEL, read_counts
from cytrain.tools.flags import Flag, Options, boolean, number
from cytrain.tools.model_files import check_full, write_outputs
from cytrain.tools.program import Program, warn
from cytrain.tools.shared_flags import PARITY, warn_if_idle

FLAGS = (
    *COUNTS_AND_MODEL,
    Flag("mixwfn", str, None, "The mixture weights; a sendump will do", required=True),
    Flag("tmatfn", str, None, "The transition matrices"),
    Flag("moddeffn", str, None, "The model definition, for a phonetically tied model"),
    Flag("ts2cbfn", str, None, "The tying: .cont., .semi., .ptm. or a map file"),
    Flag("mapmeanfn", str, None, "The means to write", required=True),
    Flag("mapvarfn", str, None, "The variances to write"),
    Flag("mapmixwfn", str, None, "The mixture weights to write"),
    Flag("maptmatfn", str, None, "The transition matrices to write"),
    Flag("bayesmean", boolean, "yes", "Weigh the means by their precisions instead of by tau"),
    Flag("fixedtau", boolean, "no", "Use -tau for every Gaussian instead of estimating it"),
    Flag(
        "tau",
        number(0, 1e12),
        "10.0",
        "The model's weight in frames; always the least for variances",
    ),
    Flag("mwfloor", number(1e-37, 1), "0.00001", "The least mixture weight"),
    Flag("varfloor", number(0), "0.00001", "The least variance"),
    Flag("tpfloor", number(1e-37, 1), "0.0001", "The least transition probability"),
    PARITY,
)


def run(options: Options) -> None:
    warn_if_idle(options, tpfloor="maptmatfn", tmatfn="maptmatfn")
    warn_if_idle(options, moddeffn="ts2cbfn", ts2cbfn="moddeffn")
    parity = options["parity"]
    if parity or not options["mapvarfn"]:
        warn_if_idle(options, tau="fixedtau")
    if parity and options.changed("tpfloor"):
        raise InputError("SphinxTrain ignores -tpfloor, so it cannot be set with -parity yes")
    means = read_gaussians(options["meanfn"], "means")
    variances = read_gaussians(options["varfn"], "variances")
    check_full(variances, False, options["varfn"], "MAP needs diagonal ones")
    check_variances(variances, means, options["varfn"], options["meanfn"])
    weights = read_weights(options["mixwfn"])
    if weights.shape[1:] != means.shape.table[1:] or weights.shape[0] < means.shape.codebooks:
        raise InputError(
            f"{options['mixwfn']} has the shape {weights.describe()}, but {options['meanfn']} has "
            f"{means.shape.describe()}"
        )

    uses_tau = options["mapvarfn"] or options["mapmixwfn"] or not options["bayesmean"]
    estimates_tau = uses_tau and not options["fixedtau"]
    if options["fixedtau"] and not uses_tau:
        warn("-fixedtau has no effect on the means unless -bayesmean is no")
    fields = ["weights"] * bool(options["mapmixwfn"] or estimates_tau)
    statistics = read_counts(options, means, *fields, *["transitions"] * bool(options["maptmatfn"]))
    assert statistics.gaussians is not None
    _check_moments(statistics.gaussians, options)
    posterior = GaussianPosterior(
        means, variances, statistics.gaussians, options["varfloor"], parity
    )

    outputs = {}
    tau = fixed_tau(means, options["tau"])
    if counts := statistics.weights:
        _check_shape(counts, weights, options, "mixwfn")
        prior = prior_weights(weights, options["mwfloor"])
        if estimates_tau:
            tau = _estimate_tau(posterior, means, prior, counts, options)
        if options["mapmixwfn"]:
            codebook_of = _codebooks(means, len(prior), options)
            weights = posterior_weights(prior, counts, tau, codebook_of, options["mwfloor"])
            outputs["mapmixwfn"] = encode_table(weights)
    new_means = posterior.bayesian_means() if options["bayesmean"] else posterior.means(tau)
    if not all_finite(new_means.values):
        warn("As in SphinxTrain, variances of zero gave NaN means; -parity no avoids that")
    outputs["mapmeanfn"] = encode_gaussians(new_means)
    if options["mapvarfn"]:
        if not parity:  # An estimated tau can be a fraction of a frame, too little for a variance.
            tau = tau.clip(min=options["tau"])
        outputs["mapvarfn"] = encode_gaussians(posterior.variances(tau, new_means))
    if counts := statistics.transitions:
        options.require("tmatfn")
        transitions = read_table(options["tmatfn"], "transition matrices")
        _check_shape(counts, transitions, options, "tmatfn")
        transitions = posterior_transitions(transitions, counts, options["tpfloor"], parity)
        outputs["maptmatfn"] = encode_table(transitions)
    write_outputs(options, outputs)


def _estimate_tau(
    posterior: GaussianPosterior, means: Gaussians, prior: Floats, counts: Table, options: Options
) -> Floats:
    codebooks = means.shape.codebooks
    # Even where codebooks are shared, SphinxTrain takes the weights of senone n for codebook n.
    if options["parity"] or codebooks == len(prior):
        return posterior.estimate_tau(prior[:codebooks], counts.numpy()[:codebooks])
    shared = by_codebook(prior, _codebooks(means, len(prior), options), codebooks)
    return posterior.estimate_tau(shared, posterior.occupancy)


def _codebooks(means: Gaussians, senones: int, options: Options) -> Sequence[int]:
    codebooks = means.shape.codebooks
    if not options["ts2cbfn"] or not options["moddeffn"]:
        if codebooks not in (1, senones):
            raise InputError("the senones share codebooks, so give -moddeffn and -ts2cbfn")
        return range(senones) if codebooks == senones else [0] * senones
    mapping = senone_map(ModelDefinition(read_mdef(options["moddeffn"])), options["ts2cbfn"])
    if (len(mapping.targets), mapping.target_count) != (senones, codebooks):
        raise InputError(
            f"{options['moddeffn']} with -ts2cbfn {options['ts2cbfn']} has {len(mapping.targets)} "
            f"senones and {mapping.target_count} codebooks; the model has {senones} and {codebooks}"
        )
    return mapping.targets


def _check_moments(counts: GaussianCounts, options: Options) -> None:
    folder = options["accumdir"][0]
    if (options["bayesmean"] or options["mapvarfn"]) and (counts.squares is None or counts.full):
        raise InputError(
            f"{folder} has no counts for diagonal variances; run bw with -varreest yes -fullvar no"
        )
    if options["mapvarfn"] and counts.centred:
        raise InputError(f"{folder}: for -mapvarfn, run bw with -2passvar no")


def _check_shape(counts: Table, table: Table, options: Options, flag: str) -> None:
    if counts.shape != table.shape:
        raise InputError(
            f"{options['accumdir'][0]} has counts of the shape {counts.describe()}, but "
            f"{options[flag]} has {table.describe()}"
        )


PROGRAM = Program(
    "Adapt a model to bw's counts by maximum a posteriori estimation (MAP).",
    """
map_adapt -moddeffn model/mdef -ts2cbfn .ptm. -meanfn model/means -varfn model/variances \\
          -mixwfn model/mixture_weights -accumdir counts -mapmeanfn adapted/means \\
          -mapvarfn adapted/variances -mapmixwfn adapted/mixture_weights
""",
    FLAGS,
    run,
)
