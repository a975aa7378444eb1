"""Flags that the programs for decision trees share."""

from __future__ import annotations

from cytrain.errors import InputError
from cytrain.formats.mdef import Mdef
from cytrain.formats.questions import Question, read_questions
from cytrain.tools.flags import Flag, Options, boolean, choice
from cytrain.tools.program import info, warn
from cytrain.training.trees.questions import unknown_phones
from cytrain.training.trees.states import StateModel

CONTINUOUS = ".cont."
MODEL_KIND = choice((CONTINUOUS, ".semi."))
MODEL_KIND_HELP = ".cont. compares Gaussians; .semi. compares weights, and is for PTM models too"

MODEL = (
    Flag("moddeffn", str, None, "The model definition", required=True),
    Flag("mixwfn", str, None, "The mixture weights, as counts", required=True),
    Flag("meanfn", str, None, "The means of a continuous model"),
    Flag("varfn", str, None, "Its variances"),
    Flag("fullvar", boolean, "no", "They are full covariances, of which the diagonals are used"),
)
QUESTIONS = Flag("psetfn", str, None, "The questions", required=True)
ALL_PHONES_FLAG = Flag("allphones", boolean, "no", "All phones share one tree for each state")


def load_model(options: Options, kind: str) -> StateModel:
    if kind != CONTINUOUS:
        if options["meanfn"] or options["varfn"]:
            info(f"With {kind} only the mixture weights count; means and variances are not read")
        return StateModel.load(options["moddeffn"], options["mixwfn"])
    options.require("meanfn", "varfn")
    model = StateModel.load(*(options[flag] for flag in ("moddeffn", "mixwfn", "meanfn", "varfn")))
    variances = model.variances
    if variances and len(variances.values) != variances.shape.size(options["fullvar"]):
        raise InputError(
            f"{options['varfn']} holds {'full' if variances.full else 'diagonal'} covariances; give "
            f"-fullvar {'yes' if variances.full else 'no'}"
        )
    return model


def load_questions(options: Options, mdef: Mdef) -> list[Question]:
    questions = read_questions(options["psetfn"])
    if unknown := unknown_phones(questions, mdef.phones):
        warn(f"{options['psetfn']} names phones that the model lacks: {' '.join(unknown)}")
    return questions
