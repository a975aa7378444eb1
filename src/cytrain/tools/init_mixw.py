"""init_mixw: the parameters for a new model definition, seeded from an existing model."""

from __future__ import annotations

from cytrain.formats.mdef import read_mdef
from cytrain.model.acoustic import AcousticModel, ModelFiles
from cytrain.model.definition import ModelDefinition
from cytrain.tools.flags import Flag, Options, boolean
from cytrain.tools.model_files import check_fullvar, write_outputs
from cytrain.tools.program import Program, warn
from cytrain.training.seeding import seed_model

_FILES = {
    "moddeffn": "model definition",
    "meanfn": "means",
    "varfn": "variances",
    "mixwfn": "mixture weights",
    "tmatfn": "transition matrices",
}

FLAGS = (
    *(Flag(f"src_{f}", str, None, f"The source's {what}", True) for f, what in _FILES.items()),
    Flag(
        "src_ts2cbfn", str, None, "Its tying: .cont., .semi., .ptm. or a file; by default, as fits"
    ),
    *(Flag(f"dest_{f}", str, None, f"The new model's {what}", True) for f, what in _FILES.items()),
    Flag("dest_ts2cbfn", str, None, "Its tying: .cont., .semi., .ptm. or a file", required=True),
    Flag("fullvar", boolean, "no", "The variances are full covariances"),
)


def run(options: Options) -> None:
    files = ModelFiles(*(options[f"src_{flag}"] for flag in _FILES))
    source = AcousticModel.load(files, options["src_ts2cbfn"])
    check_fullvar(source.variances, options, "src_varfn")
    definition = ModelDefinition(read_mdef(options["dest_moddeffn"]))
    model = seed_model(source, definition, options["dest_ts2cbfn"])

    mdef = definition.mdef
    if new := [name for name in mdef.phones if name not in source.definition.phones.ids]:
        warn(
            f"{files.mdef} lacks the phones {' '.join(new)}. They get even weights and its first "
            "transition matrix, and any Gaussians that are theirs alone are left as zeros"
        )
    if unused := mdef.senone_count - len(set(mdef.senones)):
        warn(f"{unused} senones belong to no phone or triphone, and are left as zeros")
    write_outputs(options, model.encode_parameters(ModelFiles(*(f"dest_{f}" for f in _FILES))))


PROGRAM = Program(
    "Start each unit of a new model from the same triphone of another, or else from its phone.",
    """
init_mixw -src_moddeffn ci/mdef -src_meanfn ci/means -src_varfn ci/variances \\
          -src_mixwfn ci/mixture_weights -src_tmatfn ci/transition_matrices \\
          -dest_moddeffn cd/mdef -dest_ts2cbfn .cont. -dest_meanfn cd/means -dest_varfn cd/variances \\
          -dest_mixwfn cd/mixture_weights -dest_tmatfn cd/transition_matrices
""",
    FLAGS,
    run,
)
