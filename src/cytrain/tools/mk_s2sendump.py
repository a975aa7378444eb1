"""mk_s2sendump: pack mixture weights for PocketSphinx."""

from __future__ import annotations

from cytrain.errors import InputError
from cytrain.formats.mdef import read_mdef
from cytrain.formats.sendump import encode_sendump
from cytrain.model.acoustic import read_weights
from cytrain.tools.flags import Flag, Options, boolean, number
from cytrain.tools.model_files import write_outputs
from cytrain.tools.program import Program
from cytrain.tools.shared_flags import PARITY

FLAGS = (
    Flag("moddeffn", str, None, "The model definition", required=True),
    Flag("mixwfn", str, None, "The mixture weights", required=True),
    Flag("sendumpfn", str, None, "The packed weights to write", required=True),
    Flag("pocketsphinx", boolean, "no", "Must be yes: Sphinx-II's layout is not supported"),
    Flag("mwfloor", number(1e-37, 0.999), "0.00001", "The least weight"),
    PARITY,
)


def run(options: Options) -> None:
    if not options["pocketsphinx"]:
        raise InputError("Sphinx-II's layout is not supported; give -pocketsphinx yes")
    senones = read_mdef(options["moddeffn"]).senone_count
    weights = read_weights(options["mixwfn"])
    if weights.shape[0] != senones:
        raise InputError(
            f"{options['mixwfn']} has {weights.shape[0]} senones, but {options['moddeffn']} has "
            f"{senones}"
        )
    packed = encode_sendump(weights, options["mwfloor"], options["parity"])
    write_outputs(options, {"sendumpfn": packed})


PROGRAM = Program(
    "Pack the mixture weights of a semi-continuous or phonetically tied model into a sendump.",
    """
mk_s2sendump -pocketsphinx yes -moddeffn model/mdef -mixwfn model/mixture_weights \\
             -sendumpfn model/sendump
""",
    FLAGS,
    run,
)
