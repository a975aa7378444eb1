"""Decision trees (.dtree): a count of nodes, then a line for each.

    id yes no gain count ((NAME -1 !OTHER 1)(THIRD 0))
    id - - score count

A question is true if all the steps of any one of its paths are. A step names a set of phones and the
context that must be in it or, after "!", outside it.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Mapping
from math import copysign

from cytrain.errors import InputError
from cytrain.formats.files import encode_text, path_inside, read_lines
from cytrain.formats.mdef import Mdef, marks_filler
from cytrain.formats.tree_nodes import parse_nodes
from cytrain.records import NamedTuple

ALL_PHONES = "ALLPHONES"
LEFT, SELF, RIGHT = -1, 0, 1
_CONTEXTS = {str(context): context for context in (LEFT, SELF, RIGHT)}


class TreeName(NamedTuple):
    phone: str  # Or ALL_PHONES.
    state: int

    @property
    def file(self) -> str:
        return f"{self.phone}-{self.state}.dtree"


class Tree(NamedTuple):
    """Nodes in preorder, so a node's yes child is the next. Numbers have the file's seven digits."""

    ids: array[int]  # What the file calls each node.
    no: array[int]  # The place of its no child, or 0 in a leaf.
    scores: array[float]  # The gain of its split or, in a leaf, its own score.
    counts: array[float]
    questions: list[str]  # "" in a leaf.

    @property
    def leaves(self) -> int:
        return len(self.no) // 2 + 1


class Step(NamedTuple):
    name: str
    context: int
    negated: bool


def tree_names(mdef: Mdef, all_phones: bool = False) -> list[TreeName]:
    """List the trees that tie a model, in the order of their senones."""
    kinds = zip(mdef.phones, mdef.attributes, strict=True)
    speech = [phone for phone, attribute in kinds if not marks_filler(attribute)]
    phones = [ALL_PHONES] if all_phones else speech
    return [TreeName(phone, state) for phone in phones for state in range(mdef.states)]


def format_step(name: str, context: int, negated: bool = False) -> str:
    return f"{'!' * negated}{name} {context}"


def format_question(paths: Iterable[Iterable[str]]) -> str:
    return f"(({')('.join(map(' '.join, paths))}))"


def parse_question(text: str) -> list[list[Step]]:
    """Return the paths of a question. Raise ValueError if it is none."""
    if not (text.startswith("((") and text.endswith("))")):
        raise ValueError(text)
    paths = [path.split() for path in text[2:-2].split(")(")]
    if not all(words and set(words[1::2]) <= _CONTEXTS.keys() for words in paths):
        raise ValueError(text)
    return [
        [
            Step(name.removeprefix("!"), _CONTEXTS[context], name.startswith("!"))
            for name, context in zip(words[::2], words[1::2], strict=True)
        ]
        for words in paths
    ]


def encode_tree(tree: Tree) -> bytes:
    ids = tree.ids
    lines = [f"n_node {len(ids)}\n"]
    for place, (node, no, score, count, question) in enumerate(zip(*tree, strict=True)):
        if no:
            lines.append(f"{node} {ids[place + 1]} {ids[no]} {score:e} {count:e} {question}\n")
        else:
            # C prints the sign of the NaN that a phone without data gets.
            sign = "-" if score != score and copysign(1, score) < 0 else ""
            lines.append(f"{node} - - {sign}{score:e} {count:e}\n")
    return encode_text("".join(lines))


def encode_trees(trees: Mapping[TreeName, Tree], folder: str) -> dict[str, bytes]:
    """Encode trees by path."""
    return {path_inside(folder, name.file): encode_tree(tree) for name, tree in trees.items()}


def read_trees(folder: str, names: Iterable[TreeName]) -> dict[TreeName, Tree]:
    return {name: read_tree(f"{folder}/{name.file}") for name in names}


def read_tree(path: str) -> Tree:
    """Questions stay text, to be parsed when they are used: pruning discards most."""
    lines = read_lines(path)
    header = next(lines, (0, ""))[1].split()
    if len(header) != 2 or header[0] != "n_node":
        raise InputError(f"{path}: not a decision tree: it does not begin with n_node")
    try:
        return Tree(*parse_nodes(lines, header[1]))
    except ValueError as error:
        raise InputError(f"{path}: not a usable decision tree: {error}") from None
