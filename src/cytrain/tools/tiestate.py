"""tiestate: a model definition whose triphones share senones as decision trees say."""

from __future__ import annotations

from cytrain.formats.files import write_file
from cytrain.formats.mdef import encode_mdef, read_mdef
from cytrain.formats.trees import read_trees, tree_names
from cytrain.tools.flags import Flag, Options
from cytrain.tools.program import Program, info
from cytrain.tools.tree_flags import ALL_PHONES_FLAG, QUESTIONS, load_questions
from cytrain.training.trees.tie import tie_states

FLAGS = (
    Flag("imoddeffn", str, None, "The model definition that lists the triphones", required=True),
    Flag("omoddeffn", str, None, "The tied model definition to write", required=True),
    Flag("treedir", str, None, "The folder of pruned trees", required=True),
    QUESTIONS,
    ALL_PHONES_FLAG,
)


def run(options: Options) -> None:
    mdef = read_mdef(options["imoddeffn"])
    questions = load_questions(options, mdef)
    trees = read_trees(options["treedir"], tree_names(mdef, options["allphones"]))
    tied = tie_states(mdef, trees, questions, options["allphones"])
    write_file(options["omoddeffn"], encode_mdef(tied))
    info(f"Wrote {options['omoddeffn']}, with {tied.senone_count} senones")


PROGRAM = Program(
    "Give every state of every triphone the senone of the leaf that it reaches.",
    "tiestate -imoddeffn all.mdef -omoddeffn tied.mdef -treedir pruned -psetfn questions",
    FLAGS,
    run,
)
