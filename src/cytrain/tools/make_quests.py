"""make_quests: questions for decision trees, from a context-independent model."""

from __future__ import annotations

from cytrain.formats.files import write_file
from cytrain.formats.questions import encode_questions
from cytrain.tools.flags import Flag, Options, integer, number
from cytrain.tools.program import Program, info, warn
from cytrain.tools.shared_flags import PARITY, THREADS, thread_count
from cytrain.tools.tree_flags import MODEL, MODEL_KIND, MODEL_KIND_HELP, load_model
from cytrain.training.trees.discover import (
    MAX_GROUPS,
    QuestionSettings,
    discover_questions,
    unseen_phones,
)

FLAGS = (
    *MODEL,
    Flag("type", MODEL_KIND, None, MODEL_KIND_HELP, required=True),
    Flag("questfn", str, None, "The questions to write", required=True),
    Flag("varfloor", number(0), "1e-8", "The least variance"),
    Flag(
        "npermute", integer(2, MAX_GROUPS), "6", "Groups to merge phones into before each division"
    ),
    Flag("niter", integer(0, 100), "0", "How often each division is refined"),
    Flag("qstperstt", integer(), "8", "Questions for each state; there may be one more"),
    Flag("tempfn", str, None, "Obsolete: no temporary file is needed"),
    PARITY,
    THREADS,
)


def run(options: Options) -> None:
    if options["tempfn"]:
        info("-tempfn is obsolete; no temporary file is written")
    model = load_model(options, options["type"])
    if unseen := unseen_phones(model):
        fate = "spoil the questions" if options["parity"] else "are left out of the questions"
        warn(f"Phones with no training data {fate}: {' '.join(unseen)}")
    settings = QuestionSettings(
        groups=options["npermute"],
        refinements=options["niter"],
        per_state=options["qstperstt"],
        variance_floor=options["varfloor"],
        parity=options["parity"],
    )
    questions = discover_questions(model, settings, thread_count(options))
    write_file(options["questfn"], encode_questions(questions))
    info(f"Wrote {len(questions)} questions to {options['questfn']}")


PROGRAM = Program(
    "Cluster the phones of a context-independent model into questions for decision trees.",
    """
make_quests -moddeffn ci/mdef -mixwfn ci/mixture_weights -meanfn ci/means -varfn ci/variances \\
            -type .cont. -npermute 12 -niter 1 -qstperstt 20 -questfn questions
""",
    FLAGS,
    run,
)
