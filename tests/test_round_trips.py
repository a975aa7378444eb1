"""The text formats, graphs and checkpoints give back what was written. See also test_formats.py."""

from array import array

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cytrain.formats.checkpoints import CheckpointReader, Progress, encode_checkpoint
from cytrain.formats.dictionary import read_dictionary
from cytrain.formats.feat_params import encode_feat_params, read_feat_params
from cytrain.formats.files import encode_text
from cytrain.formats.graphs import (
    END,
    START,
    GraphFile,
    StoredGraph,
    encode_graphs,
    format_graphs,
    read_graphs,
)
from cytrain.formats.mdef import encode_mdef, read_mdef
from cytrain.formats.phone_list import encode_phone_list, read_phone_list
from cytrain.formats.phone_segments import PhoneSegment, format_phone_segments, read_phone_segments
from cytrain.formats.questions import Question, encode_questions, read_questions
from cytrain.formats.topology import encode_topology, read_topology
from cytrain.formats.transcripts import read_transcripts
from cytrain.formats.trees import Tree, encode_tree, format_question, format_step, read_tree
from tree_support import random_model

names = st.text("AZaz09_+'.É音\udcff", min_size=1, max_size=6)
name_lists = st.lists(names, min_size=1, max_size=5, unique=True)
counts = st.integers(0, 10**6)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("round_trips") / "file"

    def save(data):
        path.write_bytes(data if isinstance(data, bytes) else encode_text(data))
        return str(path)

    return save


@given(st.integers(0, 99), st.integers(1, 5), st.integers(1, 30), name_lists)
def test_model_definitions(saved, seed, states, triphones, more):
    phones = sorted({"A", "B", "SIL", *more})
    mdef = random_model(seed, states=states, triphones=triphones, phones=phones).mdef
    assert read_mdef(saved(encode_mdef(mdef))) == mdef


@given(name_lists)
def test_phone_lists(saved, phones):
    assert sorted(read_phone_list(saved(encode_phone_list(phones))).phones) == sorted(phones)


@given(st.dictionaries(names, name_lists, min_size=1))
def test_questions_dictionaries_and_transcripts(saved, entries):
    questions = [Question(name, tuple(phones)) for name, phones in entries.items()]
    assert read_questions(saved(encode_questions(questions))) == questions
    text = "".join(f"{word} {' '.join(phones)}\n" for word, phones in entries.items())
    assert {word: phones.split() for word, phones, _ in read_dictionary(saved(text))} == entries
    text = "".join(f"{' '.join(words)} ({name})\n" for name, words in entries.items())
    assert {line.id: line.words for line in read_transcripts(saved(text))} == entries


@given(st.dictionaries(st.text("abc_", min_size=1), names, min_size=1))
def test_feat_params(saved, settings):
    assert read_feat_params(saved(encode_feat_params(settings))) == settings


@given(st.integers(1, 5), st.data())
def test_topologies(saved, states, data):
    row = st.lists(st.floats(1e-9, 1e9), min_size=states + 1, max_size=states + 1)
    topology = [data.draw(row) for _ in range(states)]
    assert read_topology(saved(encode_topology(topology))) == topology


@given(st.lists(st.tuples(st.integers(1, 10**5), st.integers(-(2**31), 2**31), names), min_size=1))
def test_phone_segments(saved, rows):
    segments, first = [], 0
    for length, score, phone in rows:
        segments.append(PhoneSegment(first, first + length - 1, score, phone))
        first += length
    assert read_phone_segments(saved(format_phone_segments(segments))) == segments


@given(st.recursive(counts, lambda child: st.tuples(names, child, child), max_leaves=8))
def test_trees(saved, root):
    tree = Tree(array("i"), array("i"), array("d"), array("f"), [])

    def add(node):
        place, is_leaf = len(tree.ids), isinstance(node, int)
        question = "" if is_leaf else format_question([[format_step(node[0], -1)]])
        for field, value in zip(
            tree, (place, 0, place / 4, node if is_leaf else 1, question), strict=True
        ):
            field.append(value)
        if not is_leaf:
            add(node[1])
            tree.no[place] = len(tree.ids)
            add(node[2])

    add(root)
    assert read_tree(saved(encode_tree(tree))) == tree


@given(name_lists, st.none() | names, st.floats(1e-9, 1), st.booleans())
def test_graphs(saved, phones, name, weight, multipron):
    places, labels = range(len(phones)), [f"{phone}(2)" for phone in phones]
    nodes = array("i", (field for i in places for field in (i, -1, -1, 0, i)))
    arcs = array(
        "i", (end for arc in zip([START, *places], [*places, END], strict=True) for end in arc)
    )
    graph = StoredGraph(name, labels, nodes, arcs, array("d", [weight] * (len(labels) + 1)))
    file = GraphFile(phones, False, multipron, [graph, StoredGraph.empty(name, "no words")])
    assert read_graphs(saved(encode_graphs(file))) == file
    assert read_graphs(saved(format_graphs(file))) == file


@given(
    counts,
    st.floats(allow_nan=False),
    st.lists(st.tuples(counts, counts, name_lists.map(" ".join))),
)
def test_checkpoints(saved, frames, log_likelihood, losses):
    progress = Progress("ab", "cd", 3, frames, log_likelihood, 2, losses)
    sums = [array("f", [frames, 0.5]), array("f", [2])]
    reader = CheckpointReader(saved(encode_checkpoint(progress, sums, [])))
    assert (reader.progress, reader.read_sums([2, 1], 0)) == (progress, (sums, []))
