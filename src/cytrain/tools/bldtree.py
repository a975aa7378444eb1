"""bldtree: the decision tree of one state of one phone."""

from __future__ import annotations

from cytrain.errors import InputError
from cytrain.formats.files import write_file
from cytrain.formats.trees import ALL_PHONES, TreeName, encode_tree
from cytrain.tools.flags import Flag, Options, comma_list, integer, number
from cytrain.tools.program import Program, info, warn
from cytrain.tools.tree_flags import (
    ALL_PHONES_FLAG,
    MODEL,
    MODEL_KIND,
    MODEL_KIND_HELP,
    QUESTIONS,
    load_model,
    load_questions,
)
from cytrain.training.trees.build import (
    LEAST_FLOOR,
    MAX_SIMPLE_SPLITS,
    Growth,
    TreeBuilder,
    TreeSettings,
)


def _weights(text: str) -> list[float]:
    return [number(0)(item) for item in comma_list(text)]


FLAGS = (
    Flag("treefn", str, None, "The tree to write", required=True),
    *MODEL,
    Flag("ts2cbfn", MODEL_KIND, ".semi.", MODEL_KIND_HELP),
    QUESTIONS,
    Flag("phone", str, None, "The phone whose triphones are divided"),
    ALL_PHONES_FLAG,
    Flag("state", integer(), "0", "The state, from 0"),
    Flag("stwt", _weights, None, "A weight per state, by distance from -state", required=True),
    Flag("varfloor", number(LEAST_FLOOR), "0.00001", "The least variance"),
    Flag("mwfloor", number(LEAST_FLOOR, 1), "1e-4", "The least mixture weight"),
    Flag("cntthresh", number(), "0.00001", "Leave out triphones with a state seen less often"),
    Flag(
        "ssplitmin",
        integer(),
        "1",
        "Splits of a simple tree, after its first, that -ssplitthr spares",
    ),
    Flag("ssplitmax", integer(0, MAX_SIMPLE_SPLITS), "5", "Simple splits behind each question"),
    Flag("ssplitthr", number(), "8e-4", "End a simple tree at a gain below this share of a score"),
    Flag(
        "csplitmin", integer(), "1", "Splits of the tree, after its first, that -csplitthr spares"
    ),
    Flag("csplitmax", integer(), "100", "The most splits in the tree"),
    Flag("csplitthr", number(), "8e-4", "End the tree at a gain below this share of a score"),
)


def run(options: Options) -> None:
    if not (options["allphones"] or options["phone"]):
        raise InputError("give -phone, or -allphones yes")
    if options["allphones"] and options["phone"] not in (None, ALL_PHONES):
        warn("-phone has no effect with -allphones yes")
    name = TreeName(ALL_PHONES if options["allphones"] else options["phone"], options["state"])
    simple = Growth(options["ssplitmin"], options["ssplitmax"], options["ssplitthr"])
    compound = Growth(options["csplitmin"], options["csplitmax"], options["csplitthr"])
    settings = TreeSettings(
        options["stwt"],
        options["allphones"],
        simple,
        compound,
        weight_floor=options["mwfloor"],
        variance_floor=options["varfloor"],
        least_count=options["cntthresh"],
    )
    model = load_model(options, options["ts2cbfn"])
    tree = TreeBuilder(model, load_questions(options, model.mdef), settings).build(name)
    if not tree.counts[0]:
        warn(f"No triphone of {name.phone} has training data, so its tree is a single leaf")
    write_file(options["treefn"], encode_tree(tree))
    info(f"Wrote a tree of {tree.leaves} leaves for state {name.state} of {name.phone}")


PROGRAM = Program(
    "Build the decision tree of one state of one phone, from an untied model.",
    """
bldtree -treefn trees/AH-0.dtree -phone AH -state 0 -stwt 1.0,0.05,0.0 -psetfn questions \\
        -moddeffn untied/mdef -mixwfn untied/mixture_weights -ts2cbfn .cont. \\
        -meanfn untied/means -varfn untied/variances -ssplitmax 7 -csplitmax 2000
""",
    FLAGS,
    run,
)
