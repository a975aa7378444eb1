"""mk_phone_graph and cvt2triphone_graph, and training from what they write."""

import pytest

from support import flags
from synthetic import SENTENCES, Task

LEXICON = flags(dictfn="dict", fdictfn="fillers")
FROM_GRAPHS = {"graphfn": "graphs", "lsnfn": None, "dictfn": None, "fdictfn": None}


@pytest.fixture
def task(tmp_path):
    return Task(tmp_path, [*SENTENCES, "BAD A DAB"], ceplen=3, triphones=0.2)


def phone_graphs(task, **given):
    source = {} if "sent" in given else {"lsnfn": "text"}
    return task.run("mk_phone_graph", *LEXICON, *flags(**source, **given), encoding=None).stdout


def triphone_graphs(task, data, **given):
    arguments = flags(moddeffn="model/mdef", **given)
    return task.run("cvt2triphone_graph", *arguments, input=data, encoding=None).stdout


def rows(data, kind):
    lines = (line.split() for line in data.decode().splitlines())
    return [" ".join(line[1:]) for line in lines if line[:1] == [kind]]


def test_each_pronunciation_is_a_path_of_equal_weight(task):
    text = phone_graphs(task, sent="A DAB(2)", format="text")
    assert rows(text, "node") == [
        "0 A - - s A",
        "1 D - - s A(2)",
        "2 D - - b DAB(2)",
        "3 A - - e DAB(2)",
    ]
    arcs = ["start 0 0.5", "start 1 0.5", "0 2 1.0", "1 2 1.0", "2 3 1.0", "3 end 1.0"]
    assert rows(text, "arc") == arcs


def test_contexts_are_split_on_both_sides_and_fillers_are_shared(tmp_path):
    task = Task(tmp_path, triphones=1)
    text = triphone_graphs(task, phone_graphs(task, sent="<s> A A </s>"), format="text")
    units = sorted(" ".join(row.split()[1:4]) for row in rows(text, "node"))
    firsts = [f"{first} SIL {second}" for first in "AD" for second in "AD"]
    seconds = [f"{second} {first} SIL" for first in "AD" for second in "AD"]
    assert units == sorted([*firsts, *seconds, "SIL - -", "SIL - -"])


@pytest.mark.parametrize("form", ["binary", "text"])
@pytest.mark.parametrize(
    ("multipron", "parity"), [(False, False), (False, True), (True, False), (True, True)]
)
def test_training_from_graphs_gives_the_same_bytes(task, multipron, parity, form):
    expected = task.counts(multipron=multipron, parity=parity)
    phones = phone_graphs(task, multipron=multipron, format=form)
    for data in (phones, triphone_graphs(task, phones, parity=parity, format=form)):
        task.write("graphs", data)
        assert task.counts(**FROM_GRAPHS, parity=parity, accumdir="again") == expected


def test_text_and_binary_hold_the_same(task):
    binary = triphone_graphs(task, phone_graphs(task))
    text = triphone_graphs(task, binary, format="text")
    assert binary.startswith(b"s3\nversion ")
    assert triphone_graphs(task, text, format="text") == text
    assert triphone_graphs(task, phone_graphs(task, format="text"), format="text") == text
    assert triphone_graphs(task, triphone_graphs(task, text), format="text") == text


def test_an_edited_graph_is_what_gets_trained(tmp_path):
    task = Task(tmp_path, ["<s> A(2) </s>"], ceplen=3)
    expected = task.counts()
    text = phone_graphs(task, sent="<s> A(1) </s>", format="text")
    task.write("graphs", text.replace(b"node 1 A", b"# changed\r\nnode 1\tD"))
    assert task.counts(**FROM_GRAPHS) == expected


def test_notes_in_the_dictionary_are_not_phones(task):
    expected = phone_graphs(task)
    task.write("dict", task.read("dict").replace("\n", "\t# a note\n"))
    assert phone_graphs(task) == expected


def test_an_utterance_with_no_graph_is_still_counted_as_lost(task):
    task.write("text", task.read("text").replace("BAD CAB", "ZED"))
    expected = task.counts(multipron=True)
    task.write("graphs", triphone_graphs(task, phone_graphs(task), format="text"))
    assert "missing from the dictionary: 1 of 7" in task.bw(**FROM_GRAPHS).stderr
    assert task.counts(**FROM_GRAPHS) == expected


def test_words_stay_text_in_graphviz(task):
    task.write("dict", 'a"];\\N&lt; A\n')
    drawing = phone_graphs(task, sent='a"];\\N&lt; (x"{)', format="dot").decode()
    assert 'digraph "x\\"{" {' in drawing
    assert '0 [label="A\\na\\"];\\\\N&amp;lt;"];' in drawing


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cytrain-graphs 1", "cytrain-graphs 99", "not a graph file of version"),
        ("arc 0 1 1.0", "arc 1 0 1.0", "every arc must lead forward"),
        ("arc 0 1 1.0", "arc 0 7 1.0", "nodes defined above it"),
        ("arc 0 1 1.0", "arc 0 1 nan", "weights must be above zero"),
        ("arc 0 1 1.0", "arc 0 1 half", "half is not a number"),
        ("arc 0 1 1.0", "arc 0 1 1\narc 0 1 1", "two arcs"),
        ("arc 0 1 1.0", "", "no path leads from start to end"),
        ("node 1 A", "node 1 Z", "the model has no phone Z"),
        ("node 1 A", "node 0 A", "with a new name"),
    ],
)
def test_a_faulty_graph_is_refused(tmp_path, old, new, message):
    task = Task(tmp_path, ["CAFÉ"], ceplen=3)
    task.write("graphs", phone_graphs(task, format="text").decode().replace(old, new))
    assert message in task.bw_refusal(**FROM_GRAPHS)
    arguments = flags(graphfn="graphs", moddeffn="model/mdef", outfn="dict")
    assert message in task.refusal("cvt2triphone_graph", *arguments)


def test_graphs_of_the_other_multipron_setting_are_refused(task):
    task.write("graphs", phone_graphs(task, multipron=False))
    assert "another setting of -multipron" in task.bw_refusal(**FROM_GRAPHS, multipron=True)
