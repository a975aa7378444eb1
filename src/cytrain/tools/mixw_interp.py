"""mixw_interp: mix two sets of mixture weights."""

from __future__ import annotations

from cytrain.adaptation.posterior import interpolate_weights
from cytrain.errors import InputError
from cytrain.formats.tables import encode_table
from cytrain.model.acoustic import read_weights
from cytrain.tools.flags import Flag, Options, number
from cytrain.tools.model_files import write_outputs
from cytrain.tools.program import Program

FLAGS = (
    Flag("SImixwfn", str, None, "The speaker-independent weights", required=True),
    Flag("SDmixwfn", str, None, "The speaker's weights, or their counts", required=True),
    Flag("outmixwfn", str, None, "The weights to write", required=True),
    Flag("SIlambda", number(0, 1), "0.5", "The share of the speaker-independent weights"),
)


def run(options: Options) -> None:
    general, special = read_weights(options["SImixwfn"]), read_weights(options["SDmixwfn"])
    if general.shape != special.shape:
        raise InputError(
            f"{options['SImixwfn']} has the shape {general.describe()}, but "
            f"{options['SDmixwfn']} has {special.describe()}"
        )
    mixed = interpolate_weights(general, special, options["SIlambda"])
    write_outputs(options, {"outmixwfn": encode_table(mixed)})


PROGRAM = Program(
    "Interpolate a speaker's mixture weights with speaker-independent ones.",
    """
mixw_interp -SImixwfn model/mixture_weights -SDmixwfn counts/mixw_counts -SIlambda 0.7 \\
            -outmixwfn adapted/mixture_weights
""",
    FLAGS,
    run,
)
