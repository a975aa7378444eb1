"""mk_flat: the mixture weights and transition matrices of a flat start."""

from __future__ import annotations

from cytrain.errors import InputError
from cytrain.formats.mdef import read_mdef
from cytrain.formats.tables import encode_table
from cytrain.formats.topology import read_topology
from cytrain.tools.flags import Flag, Options, integer
from cytrain.tools.model_files import write_outputs
from cytrain.tools.program import Program, warn
from cytrain.training.flat_start import flat_transitions, flat_weights

FLAGS = (
    Flag("moddeffn", str, None, "The model definition", required=True),
    Flag("topo", str, None, "The topology that every transition matrix gets"),
    Flag("tmatfn", str, None, "The transition matrices to write"),
    Flag("mixwfn", str, None, "The mixture weights to write"),
    Flag("nstream", integer(1), "4", "Feature streams"),
    Flag("ndensity", integer(1), "256", "Gaussians in a mixture"),
)


def run(options: Options) -> None:
    mdef = read_mdef(options["moddeffn"])
    outputs = {}
    if options["tmatfn"]:
        options.require("topo")
        outputs["tmatfn"] = encode_table(flat_transitions(mdef, read_topology(options["topo"])))
    if options["mixwfn"]:
        weights = flat_weights(mdef, options["nstream"], options["ndensity"])
        outputs["mixwfn"] = encode_table(weights)
    if not outputs:
        raise InputError("there is nothing to write; give -tmatfn or -mixwfn")
    for flag, output in (("topo", "tmatfn"), ("nstream", "mixwfn"), ("ndensity", "mixwfn")):
        if options.given(flag) and output not in outputs:
            warn(f"-{flag} has no effect without -{output}")
    write_outputs(options, outputs)


PROGRAM = Program(
    "Write even mixture weights, and transition matrices that all have one topology.",
    """
mk_flat -moddeffn an4.ci.mdef -topo an4.topology -nstream 1 -ndensity 1 \\
        -mixwfn model/mixture_weights -tmatfn model/transition_matrices
""",
    FLAGS,
    run,
)
