"""delint: smooth mixture weights by deleted interpolation."""

from __future__ import annotations

from cytrain.formats.mdef import read_mdef
from cytrain.formats.tables import encode_table
from cytrain.tools.flags import Flag, Options, comma_list, integer, number
from cytrain.tools.model_files import write_outputs
from cytrain.tools.program import Program, warn
from cytrain.tools.shared_flags import THREADS, thread_count
from cytrain.training.interpolation import interpolate, read_halves

FLAGS = (
    Flag("moddeffn", str, None, "The model definition", required=True),
    Flag("accumdirs", comma_list, None, "Folders of counts, dealt to two halves", required=True),
    Flag("mixwfn", str, None, "The mixture weights to write", required=True),
    Flag("cilambda", number(0, 1), "0.9", "A CI senone's own share; the rest is spread evenly"),
    Flag("maxiter", integer(), "100", "The most iterations for a senone's shares"),
    THREADS,
)


def run(options: Options) -> None:
    mdef = read_mdef(options["moddeffn"])
    halves = read_halves(options["accumdirs"], mdef)
    result = interpolate(
        mdef, halves, options["cilambda"], options["maxiter"], thread_count(options)
    )
    if result.fits:
        print("\n".join(result.summary()))
    for warning in result.warnings():
        warn(warning)
    write_outputs(options, {"mixwfn": encode_table(result.weights)})


PROGRAM = Program(
    "Smooth each senone's mixture weights with its CI senone's and with even ones, in the shares\n"
    "under which each half of the corpus best predicts the other.",
    "delint -accumdirs counts1,counts2 -moddeffn mdef -mixwfn mixture_weights -maxiter 4000",
    FLAGS,
    run,
)
