"""Stages 40 and 45: grow decision trees from the untied model, then prune them and tie states."""

from __future__ import annotations

from cytrain.formats.mdef import POSITIONS, Mdef, encode_mdef
from cytrain.formats.phone_list import read_phone_list
from cytrain.formats.questions import (
    Question,
    encode_phone_questions,
    encode_questions,
    read_questions,
)
from cytrain.formats.trees import encode_trees, tree_names
from cytrain.model.acoustic import PHONE_TIED, AcousticModel
from cytrain.model.definition import SILENCE
from cytrain.recipe.models import phones_of, states_of
from cytrain.recipe.tied_mixtures import has_tied_mixtures, tying_of
from cytrain.recipe.workspace import Workspace
from cytrain.training.inventory import dictionary_triphones, untied_mdef
from cytrain.training.trees.build import ONE_QUESTION, RECIPE_STATE_WEIGHTS, TreeSettings
from cytrain.training.trees.discover import QuestionSettings, discover_questions, unseen_phones
from cytrain.training.trees.prune import prune_trees
from cytrain.training.trees.questions import unknown_phones
from cytrain.training.trees.sharing import grow_trees
from cytrain.training.trees.states import StateModel
from cytrain.training.trees.tie import tie_states


def check_tying(work: Workspace) -> None:
    config = work.config
    if (
        tying_of(config) == PHONE_TIED
        and config.switch("CFG_CROSS_PHONE_TREES")
        and not work.parity
    ):
        raise config.bad_value(
            "CFG_CROSS_PHONE_TREES", "'no' for .ptm., whose senones each use one phone's codebook"
        )


def build_trees(work: Workspace) -> None:
    project, config = work.project, work.config
    if states_of(config) not in RECIPE_STATE_WEIGHTS:
        raise config.bad_value("CFG_STATESPERHMM", f"at most {max(RECIPE_STATE_WEIGHTS)} for trees")
    all_phones = config.switch("CFG_CROSS_PHONE_TREES")
    if config.switch("CFG_MAKE_QUESTS"):
        _make_questions(work, all_phones)
    model = work.load_model(
        project.model_folder("cd", "untied"), project.architecture_file("untied.mdef")
    )
    states = _states(work, model)._replace(mdef=_as_trees_see(work, model.definition.mdef))
    questions = _questions(work, model.definition.phones.names)
    settings = TreeSettings(RECIPE_STATE_WEIGHTS[states_of(config)], all_phones=all_phones)
    if config.switch("CFG_SIMPLE_TREES"):
        settings = settings._replace(simple=ONE_QUESTION)
    trees = grow_trees(work.executor, states, questions, settings)
    work.write(encode_trees(trees, project.tree_folder()))
    for name, tree in trees.items():
        work.log(f"buildtree.{name.phone}.{name.state}", f"INFO: {tree.leaves} leaves")
    if unseen := dict.fromkeys(name.phone for name, tree in trees.items() if not tree.counts[0]):
        work.warn(f"These phones have no training data, and so no real trees: {' '.join(unseen)}")
    work.observer.detail(f"{len(trees)} trees from {len(questions)} questions")


def prune_and_tie(work: Workspace) -> None:
    project, config = work.project, work.config
    senones = config.integer("CFG_N_TIED_STATES", 1)
    all_phones = config.switch("CFG_CROSS_PHONE_TREES")
    phones = phones_of(work)
    triphones = dictionary_triphones(work.lexicon(phones), work.parity)
    untied = untied_mdef(phones, triphones, states_of(config))
    trees = work.load_trees(project.tree_folder(), tree_names(untied, all_phones))
    pruned = prune_trees(trees, senones)
    questions = _questions(work, phones.names)
    tied = tie_states(_as_trees_see(work, untied), pruned, questions, all_phones)
    tied = tied._replace(contexts=untied.contexts)
    work.write(
        {
            project.architecture_file("alltriphones.mdef"): encode_mdef(untied, generated=True),
            project.architecture_file(f"{senones}.mdef"): encode_mdef(tied),
            **encode_trees(pruned, project.tree_folder(senones)),
        }
    )
    leaves = sum(tree.leaves for tree in pruned.values())
    if leaves != senones:
        cause = "each tree keeps one" if leaves > senones else "the trees have no more"
        work.warn(f"There are {leaves} senones, not the {senones} of $CFG_N_TIED_STATES: {cause}")
    work.log("build.alltriphones.mdef", f"INFO: The dictionary allows {len(triphones)} triphones")
    work.log(f"prunetree.{senones}", f"INFO: {len(pruned)} trees with {leaves} leaves")
    work.log(f"tiestate.{senones}", f"INFO: {tied.senone_count} senones, the CI ones included")
    work.observer.detail(f"{len(triphones)} triphones share {leaves} senones")


def _as_trees_see(work: Workspace, mdef: Mdef) -> Mdef:
    """PocketSphinx scores a word of one phone as if silence followed it, whatever does.

    If the trees see such a word in that way too, the senones that it is decoded with are trained on
    all its examples, and not only on those before a pause.
    """
    if not work.config.switch("CFG_ONE_PHONE_WORDS_AS_DECODED"):
        return mdef
    contexts, alone, silence = mdef.contexts[:], POSITIONS.index("s"), mdef.phones.index(SILENCE)
    for unit, position in enumerate(mdef.contexts[3::4]):
        if position == alone:
            contexts[4 * unit + 2] = silence
    return mdef._replace(contexts=contexts)


def _states(work: Workspace, model: AcousticModel) -> StateModel:
    return StateModel.of(model, continuous=not has_tied_mixtures(work.config))


def _make_questions(work: Workspace, all_phones: bool) -> None:
    project = work.project
    model = work.load_model(project.model_folder("ci"), project.architecture_file("ci.mdef"))
    states = _states(work, model)
    if unseen := unseen_phones(states):
        work.warn(f"These phones have no training data: {' '.join(unseen)}")
    questions = discover_questions(states, QuestionSettings(parity=work.parity), work.threads)
    if work.config.switch("CFG_SIMPLE_TREES") and not all_phones:  # Else they are added below.
        # Named by number, since the phones L and R would confine a question to one side.
        phones = enumerate(model.definition.phones.names)
        questions += [Question(f"PHONE{number}", (name,)) for number, name in phones]
    data = encode_questions(questions)
    if all_phones:
        data += encode_phone_questions(read_phone_list(work.use(project.phone_list)).phones)
    work.write({work.config.path("CFG_QUESTION_SET"): data})
    work.log("make_questions", f"INFO: {len(questions)} questions")


def _questions(work: Workspace, phones: list[str]) -> list[Question]:
    path = work.use(work.config.path("CFG_QUESTION_SET"))
    questions = read_questions(path)
    if unknown := unknown_phones(questions, phones):
        work.warn(f"{path} asks about phones that the model lacks: {' '.join(unknown)}")
    return questions
