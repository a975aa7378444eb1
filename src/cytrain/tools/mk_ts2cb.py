"""mk_ts2cb: write a map from senones to codebooks."""

from __future__ import annotations

from cytrain.formats.maps import encode_map
from cytrain.formats.mdef import read_mdef
from cytrain.model.acoustic import CONTINUOUS, PHONE_TIED, SEMI_CONTINUOUS, senone_map
from cytrain.model.definition import ModelDefinition
from cytrain.tools.flags import Flag, Options, choice
from cytrain.tools.model_files import write_outputs
from cytrain.tools.program import Program

_TYINGS = {"semi": SEMI_CONTINUOUS, "pd": PHONE_TIED, "cont": CONTINUOUS}

FLAGS = (
    Flag("moddeffn", str, None, "The model definition", required=True),
    Flag("ts2cbfn", str, None, "The map to write", required=True),
    Flag(
        "tyingtype", choice(_TYINGS), "semi", "A codebook for all (semi), a phone (pd) or a senone"
    ),
    Flag("pclassfn", str, None, "Phone classes", refusal="classes of phones are not supported"),
)


def run(options: Options) -> None:
    definition = ModelDefinition(read_mdef(options["moddeffn"]))
    mapping = senone_map(definition, _TYINGS[options["tyingtype"]])
    write_outputs(options, {"ts2cbfn": encode_map(mapping)})


PROGRAM = Program(
    "Write the file that tells other programs which codebook each senone uses.",
    "mk_ts2cb -moddeffn mdef -tyingtype cont -ts2cbfn ts2cb",
    FLAGS,
    run,
)
