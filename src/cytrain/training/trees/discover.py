"""Finds questions by clustering the phones of a context-independent model, state by state."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

from cytrain.errors import InputError
from cytrain.formats.questions import WORD_POSITIONS, Question
from cytrain.model.definition import SILENCE
from cytrain.parallel import map_in_order
from cytrain.records import NamedTuple
from cytrain.training.trees.clusters import PhoneClusters
from cytrain.training.trees.mixtures import Mixtures
from cytrain.training.trees.states import StateModel

MAX_GROUPS = 20  # Every division of them in two is tried.
MAX_CLUSTERED_PHONES = 300
_SINGLE_PHONE_DEPTH = 3  # A lone phone makes a question only this near the root.

Phones = tuple[int, ...]


class QuestionSettings(NamedTuple):
    """The defaults are the stock recipe's, not make_quests's."""

    groups: int = 12  # Phones are merged into this many before a division is chosen.
    refinements: int = 1
    per_state: int = 20
    variance_floor: float = 1e-8
    parity: bool = False


class _Cluster(NamedTuple):
    phones: Phones
    gain: float = 0.0
    children: tuple[_Cluster, ...] = ()


def unseen_phones(model: StateModel) -> list[str]:
    """List the speech phones that have a state with no data, and so cannot be clustered."""
    mdef, mixtures = model.mdef, Mixtures(model, 0)
    return [
        name
        for phone, name in enumerate(mdef.phones)
        if _is_speech(name)
        and not all(map(mixtures.least_count, mdef.senones[phone * mdef.states :][: mdef.states]))
    ]


def discover_questions(
    model: StateModel, settings: QuestionSettings, threads: int = 1
) -> list[Question]:
    mdef, mixtures = model.mdef, Mixtures(model, settings.variance_floor)
    # In SphinxTrain an unseen phone turns the gain of every division that includes it into NaN.
    left_out = [] if settings.parity else unseen_phones(model)
    phones = [p for p, name in enumerate(mdef.phones) if _is_speech(name) and name not in left_out]
    if not 0 < len(phones) <= MAX_CLUSTERED_PHONES:
        raise InputError(
            f"the model has {len(phones)} trained speech phones; questions can be found for 1 to "
            f"{MAX_CLUSTERED_PHONES}"
        )
    if not 2 <= settings.groups <= MAX_GROUPS:
        raise InputError(f"phones must be merged into 2 to {MAX_GROUPS} groups")
    # SphinxTrain loses the weights of all phones that come before the first filler.
    loses_weights = settings.parity and not mixtures.continuous

    def questions_of(state: int) -> list[Question]:
        senones = [
            None if loses_weights and place == phone else mdef.senones[phone * mdef.states + state]
            for place, phone in enumerate(phones)
        ]
        root = _cluster(PhoneClusters(mixtures, senones), len(phones), settings)
        return [
            Question(
                _name(state, mdef.states, index),
                tuple(mdef.phones[phones[place]] for place in sorted(members)),
            )
            for index, members in enumerate(_chosen_sets(root, settings.per_state + 1))
        ]

    found = map_in_order(questions_of, range(mdef.states), threads)
    fixed = [*(Question(name, ()) for name in WORD_POSITIONS), Question("SILENCE", (SILENCE,))]
    return fixed + [question for questions in found for question in questions]


def _is_speech(name: str) -> bool:
    return "+" not in name and name != SILENCE


def _name(state: int, states: int, index: int) -> str:
    """A phone's early states matter to the phone before it, whose right context it is."""
    if state == states // 2:
        return f"QUESTION{index}"
    return f"QUESTION{state}_{index}_{'R' if state < states // 2 else 'L'}"


def _cluster(clusters: PhoneClusters, count: int, settings: QuestionSettings) -> _Cluster:
    """Divide phones down to single ones. The order of a set affects rounding, so it is in the key."""
    divide = cache(clusters.divide)

    def split(phones: Phones, groups: list[Phones], grow: Callable[[Phones], _Cluster]) -> _Cluster:
        if len(groups) < 2:
            return _Cluster(phones)
        gain, left, right = divide(tuple(groups))
        return _Cluster(phones, gain, (grow(left), grow(right)))

    @cache
    def draft(phones: Phones) -> _Cluster:
        return split(phones, clusters.agglomerate(phones, settings.groups), draft)

    @cache
    def refined(phones: Phones) -> _Cluster:
        tree = draft(phones)
        for _ in range(settings.refinements):
            nodes = _pared(tree, lambda nodes: len(nodes) // 2 + 1 > settings.groups)
            better = split(phones, [node.phones for node, _, leaf in nodes if leaf], refined)
            if better == tree:
                break
            tree = better
        return tree

    return refined(tuple(range(count)))


class _Place(NamedTuple):
    node: _Cluster
    depth: int
    is_leaf: bool  # In the pared tree.


def _pared(root: _Cluster, too_big: Callable[[list[_Place]], bool]) -> list[_Place]:
    """List a tree in preorder, after undoing its lowest divisions, those of most gain first."""
    nodes = list(_walk(root))
    while too_big(nodes):
        # In preorder, a division into two leaves is followed directly by them.
        twigs = [
            i
            for i in range(len(nodes) - 2)
            if not nodes[i].is_leaf and nodes[i + 1].is_leaf and nodes[i + 2].is_leaf
        ]
        twig = max(twigs, key=lambda i: nodes[i].node.gain)
        nodes[twig : twig + 3] = [nodes[twig]._replace(is_leaf=True)]
    return nodes


def _walk(root: _Cluster) -> Iterator[_Place]:
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        yield _Place(node, depth, not node.children)
        pending += [(child, depth + 1) for child in reversed(node.children)]


def _chosen_sets(root: _Cluster, most: int) -> list[Phones]:
    def sets(nodes: list[_Place]) -> list[Phones]:
        return [
            node.phones
            for node, depth, _ in nodes[1:]
            if len(node.phones) > 1 or depth <= _SINGLE_PHONE_DEPTH
        ]

    return sets(_pared(root, lambda nodes: len(sets(nodes)) > most))
