from collections.abc import Mapping, Sequence

from cytrain.formats.mdef import Mdef
from cytrain.formats.questions import Question
from cytrain.formats.trees import Tree, TreeName

def check_questions(trees: Mapping[TreeName, Tree], questions: Sequence[Question]) -> None: ...
def tie_states(
    mdef: Mdef,
    trees: Mapping[TreeName, Tree],
    questions: Sequence[Question],
    all_phones: bool = False,
) -> Mdef: ...
