"""Building every tree, wherever an executor runs its jobs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from cytrain.executor import Executor
from cytrain.formats.questions import Question
from cytrain.formats.trees import Tree, TreeName, tree_names
from cytrain.parallel import run_in_order
from cytrain.training.trees.build import TreeBuilder, TreeSettings
from cytrain.training.trees.states import StateModel


def grow_trees(
    executor: Executor, model: StateModel, questions: Sequence[Question], settings: TreeSettings
) -> dict[TreeName, Tree]:
    """Build every tree that pruning and tying need."""
    names = tree_names(model.mdef, settings.all_phones)
    trees: list[Tree] = []
    executor.run(partial(_grow, model, questions, settings), executor.divide(names), trees.append)
    return dict(zip(names, trees, strict=True))


def _grow(
    model: StateModel,
    questions: Sequence[Question],
    settings: TreeSettings,
    names: Sequence[TreeName],
    threads: int,
    commit: Callable[[Tree], object],
) -> None:
    run_in_order(names, TreeBuilder(model, questions, settings).build, commit, threads)
