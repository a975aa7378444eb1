"""kmeans_init: a codebook from agg_seg's dump."""

from __future__ import annotations

from cytrain.errors import InputError
from cytrain.features.extractor import FeatureExtractor
from cytrain.formats.frame_dump import read_frame_dump
from cytrain.formats.gaussians import encode_gaussians
from cytrain.formats.tables import encode_table
from cytrain.tools import shared_flags as shared
from cytrain.tools.dump_flags import BY_STATE, DUMP, by_state_flags
from cytrain.tools.flags import Flag, Options, boolean, choice, integer, number
from cytrain.tools.model_files import write_outputs
from cytrain.tools.program import Program, info, warn
from cytrain.training.codebook import MAX_DENSITIES, KMeansSettings, make_codebook

_NO_EM = "re-estimation is left to bw and norm"
_UNREAD = "SphinxTrain does not read it either; agg_seg's flags choose the frames"

FLAGS = (
    *DUMP,
    Flag("gthobj", choice(("single", "state")), "state", "Must be single: one codebook"),
    Flag("ndensity", integer(1, MAX_DENSITIES), None, "Gaussians in each stream", required=True),
    Flag("meanfn", str, None, "The means to write"),
    Flag("varfn", str, None, "The variances to write"),
    Flag("mixwfn", str, None, "The mixture weights to write"),
    Flag("fullvar", boolean, "no", "Write full covariances"),
    Flag("stride", integer(1), "32", "Take one frame of the dump in so many"),
    Flag("ntrial", integer(1), "5", "Random starts, of which the best is kept"),
    Flag("minratio", number(), "0.01", "Stop when the squared error falls by less than this share"),
    Flag("maxiter", integer(), "100", "The most iterations from each start"),
    Flag("reest", boolean, "yes", f"With -mixwfn it must be no: {_NO_EM}"),
    *shared.FEATURES,
    shared.THREADS,
    Flag("method", str, "rkm", "", refusal="only rkm is supported; fnkm crashes SphinxTrain"),
    Flag("niter", integer(), "20", "", refusal=_NO_EM),
    Flag("vartiethr", integer(), "0", "", refusal=_NO_EM),
    *by_state_flags(
        "segidxfn omoddeffn dmoddeffn ts2cbfn dictfn fdictfn tscnt tsrngfn segdir lsnfn",
        tsoff="0",
        segext="v8_seg",
        fpcachesz="3000",
        obscachesz="92",
    ),
    *(
        Flag(name, str, None, "", refusal=_UNREAD)
        for name in ("cbcntfn", "maxcbobs", "maxtotobs", "featsel", "ctlfn", "cepdir", "runlen")
    ),
    Flag("cepext", str, "mfc", "", refusal=_UNREAD),
)


def run(options: Options) -> None:
    if options["gthobj"] != "single":
        raise InputError(f"-gthobj {options['gthobj']}: {BY_STATE}; give -gthobj single")
    if options["reest"] and options["mixwfn"]:
        raise InputError(f"-reest yes: {_NO_EM}; give -reest no")
    if options["reest"] and options.given("reest"):
        warn("-reest yes has no effect without -mixwfn")
    if not any(options[flag] for flag in ("meanfn", "varfn", "mixwfn")):
        raise InputError("there is nothing to write; give -meanfn, -varfn or -mixwfn")
    shared.warn_if_idle(options, fullvar="varfn")
    extractor = FeatureExtractor(shared.feature_settings(options))
    frames = read_frame_dump(options["segdmpfn"], extractor.dimensions)
    settings = KMeansSettings(
        densities=options["ndensity"],
        full=options["fullvar"],
        stride=options["stride"],
        trials=options["ntrial"],
        least_gain=options["minratio"],
        most_rounds=options["maxiter"],
    )
    codebook = make_codebook(
        frames, extractor.stream_lengths, settings, shared.thread_count(options)
    )
    info(f"sqerr = {codebook.error:e}")
    if empty := codebook.weights.values[: settings.densities].count(0):
        warn(f"{empty} clusters ended with no frames, so their variances are zeros")
    outputs = {
        "meanfn": encode_gaussians(codebook.means),
        "varfn": encode_gaussians(codebook.variances),
        "mixwfn": encode_table(codebook.weights),
    }
    write_outputs(options, {flag: data for flag, data in outputs.items() if options[flag]})


PROGRAM = Program(
    "Cluster agg_seg's dump into the codebook that semi-continuous and PTM models start from.\n"
    "The dump's frames are already normalised; the feature flags only say how they are laid out.",
    """
kmeans_init -gthobj single -segdmpfn an4.dmp -feat s2_4x -ndensity 256 -stride 1 -ntrial 1 \\
            -minratio 0.001 -meanfn means -varfn variances
""",
    FLAGS,
    run,
)
