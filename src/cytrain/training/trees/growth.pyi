from array import array

from cytrain.formats.trees import Tree
from cytrain.training.trees.build import Growth
from cytrain.training.trees.questions import QuestionTable
from cytrain.training.trees.scorers import Scorer

def grow_tree(
    scorer: Scorer, contexts: array[int], questions: QuestionTable, simple: Growth, compound: Growth
) -> Tree: ...
