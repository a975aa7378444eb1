"""Builds decision trees from an untied model."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from itertools import compress
from math import isfinite

from cytrain.errors import InputError, suggestion
from cytrain.formats.numbers import single, single_sum
from cytrain.formats.questions import Question
from cytrain.formats.trees import ALL_PHONES, Tree, TreeName
from cytrain.records import NamedTuple
from cytrain.training.trees.growth import grow_tree
from cytrain.training.trees.mixtures import Mixtures
from cytrain.training.trees.questions import QuestionTable, contexts_of
from cytrain.training.trees.scorers import make_scorer
from cytrain.training.trees.states import StateModel

MAX_SIMPLE_SPLITS = 19  # Every grouping of a trial tree's leaves is tried.
LEAST_FLOOR = 1e-37  # Estimated logarithms need normal numbers.

# What the stock recipe passes, by the number of states.
RECIPE_STATE_WEIGHTS = {
    1: (1.0,),
    2: (1.0, 0.025),
    3: (1.0, 0.05, 0.0),
    4: (1.0, 0.1, 0.0, 0.0),
    5: (1.0, 0.3, 0.1, 0.01, 0.001),
}


class Growth(NamedTuple):
    """After `least_splits` + 1 splits, growth ends at a gain below `threshold` x the node's score."""

    least_splits: int
    most_splits: int
    threshold: float


# As `simple`, it lets each split ask one question, and not a formula of several fitted to its data.
ONE_QUESTION = Growth(0, 1, 0.0)


class TreeSettings(NamedTuple):
    """The defaults are the stock recipe's, not bldtree's."""

    state_weights: Sequence[float]  # By distance from the tree's own state.
    all_phones: bool = False
    simple: Growth = Growth(1, 7, 0.0)
    compound: Growth = Growth(1, 2000, 0.0)
    weight_floor: float = 1e-8
    variance_floor: float = 1e-5
    least_count: float = 1e-5  # Triphones with a state seen less often are left out.


class TreeBuilder:
    """`build` may be called from several threads at once."""

    def __init__(
        self, model: StateModel, questions: Sequence[Question], settings: TreeSettings
    ) -> None:
        self._mdef, self._settings = model.mdef, settings
        if len(settings.state_weights) != model.mdef.states:
            raise InputError(
                f"there are {len(settings.state_weights)} state weights, but the model's phones "
                f"have {model.mdef.states} states"
            )
        if not 0 <= settings.simple.most_splits <= MAX_SIMPLE_SPLITS:
            raise InputError(f"a simple tree may have at most {MAX_SIMPLE_SPLITS} splits")
        if min(settings.weight_floor, settings.variance_floor) < LEAST_FLOOR:
            raise InputError(f"the floors must be at least {LEAST_FLOOR:g}")
        named = {phone for question in questions for phone in question.phones}
        if named and named.isdisjoint(model.mdef.phones):
            raise InputError("the questions name none of the model's phones; are they for another?")
        self._mixtures = Mixtures(model, settings.variance_floor)
        asked = [(q, context) for q in questions for context in contexts_of(q, settings.all_phones)]
        self._questions = QuestionTable.of(asked, model.mdef.phones)
        self._triphones: dict[str, tuple[array[int], array[int], list[float]]] = {}

    def build(self, name: TreeName) -> Tree:
        """Build one tree. If none of the phone's triphones was seen, it is one leaf of count 0."""
        settings, states = self._settings, self._mdef.states
        weights = _weights_around(name.state, settings.state_weights)
        if name.phone not in self._triphones:
            self._triphones[name.phone] = self._seen_triphones(name.phone)
        contexts, senones, counts = self._triphones[name.phone]
        # A state of weight zero matters only in that no split may leave a side without it.
        matters = [weight > 0 or 0 in counts[state::states] for state, weight in enumerate(weights)]
        scorer = make_scorer(
            self._mixtures,
            array("i", compress(senones, matters * (len(senones) // states))),
            array("f", compress(weights, matters)),
            settings.weight_floor,
        )
        tree = grow_tree(scorer, contexts, self._questions, settings.simple, settings.compound)
        if counts and min(counts) > 0 and not isfinite(tree.scores[0]):
            raise InputError(f"the statistics of {name.phone} overflow; is the model damaged?")
        return tree

    def _seen_triphones(self, phone: str) -> tuple[array[int], array[int], list[float]]:
        """Return their contexts, their senones and the counts of those."""
        mdef, states = self._mdef, self._mdef.states
        units: Sequence[int] = range(len(mdef.phones), len(mdef.matrices))
        if not (self._settings.all_phones and phone == ALL_PHONES):
            if phone not in mdef.phones:
                raise InputError(f"the model has no phone {phone}{suggestion(phone, mdef.phones)}")
            is_ours = map(mdef.phones.index(phone).__eq__, mdef.contexts[4 * len(mdef.phones) :: 4])
            units = list(compress(units, is_ours))
        least = single(self._settings.least_count)
        contexts, senones, counts = array("i"), array("i"), []
        for unit in units:
            own = mdef.senones[unit * states : (unit + 1) * states]
            own_counts = list(map(self._mixtures.least_count, own))
            if min(own_counts) >= least:
                contexts += mdef.contexts[4 * unit : 4 * unit + 4]
                senones += own
                counts += own_counts
        if len(set(senones)) < len(senones):
            raise InputError(f"triphones of {phone} share senones; trees need the untied model")
        return contexts, senones, counts


def _weights_around(state: int, by_distance: Sequence[float]) -> array[float]:
    """Weigh each state by its distance from `state`. Arrays round each step to single precision."""
    if not 0 <= state < len(by_distance):
        raise InputError(f"there is no state {state}; they go from 0 to {len(by_distance) - 1}")
    given = array("f", by_distance)
    weights = array("f", (given[abs(other - state)] for other in range(len(given))))
    if min(given) < 0 or max(weights) < 1e-30 * max(1, *given):
        raise InputError(f"state weights cannot be negative, nor all zero around state {state}")
    given_total = 0.0
    for weight in given:  # sum() rounds otherwise from Python 3.12 on.
        given_total += weight
    weights = array("f", (weight * (1 / given_total) for weight in weights))
    scale = single(1 / single_sum(weights))
    return array("f", (weight * scale for weight in weights))
