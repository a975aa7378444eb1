"""prunetree: cuts decision trees back to a number of senones."""

from __future__ import annotations

from cytrain.formats.files import write_files
from cytrain.formats.mdef import read_mdef
from cytrain.formats.trees import encode_trees, read_trees, tree_names
from cytrain.tools.flags import Flag, Options, integer, number
from cytrain.tools.program import Program, info, warn
from cytrain.tools.tree_flags import ALL_PHONES_FLAG, QUESTIONS, load_questions
from cytrain.training.trees.prune import prune_trees
from cytrain.training.trees.tie import check_questions

FLAGS = (
    Flag("moddeffn", str, None, "A model definition, for its phones", required=True),
    QUESTIONS,
    Flag("itreedir", str, None, "The folder of trees to read", required=True),
    Flag("otreedir", str, None, "The folder of trees to write", required=True),
    Flag("nseno", integer(), None, "The leaves to keep, in all trees together", required=True),
    Flag("minocc", number(), "0.0", "Undo every split that leaves fewer frames on one side"),
    ALL_PHONES_FLAG,
)


def run(options: Options) -> None:
    mdef = read_mdef(options["moddeffn"])
    questions = load_questions(options, mdef)
    trees = read_trees(options["itreedir"], tree_names(mdef, options["allphones"]))
    pruned = prune_trees(trees, options["nseno"], options["minocc"])
    check_questions(pruned, questions)
    leaves = sum(tree.leaves for tree in pruned.values())
    if leaves != options["nseno"]:
        cause = "each tree keeps one" if leaves > options["nseno"] else "the trees have no more"
        warn(f"There are {leaves} senones, not the {options['nseno']} of -nseno: {cause}")
    write_files(encode_trees(pruned, options["otreedir"]))
    info(f"Wrote {len(pruned)} trees with {leaves} leaves to {options['otreedir']}")


PROGRAM = Program(
    "Undo the least useful splits of all trees, until -nseno leaves remain.",
    "prunetree -itreedir trees -otreedir pruned -nseno 1000 -moddeffn mdef -psetfn questions",
    FLAGS,
    run,
)
