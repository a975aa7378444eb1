"""Building, pruning and tying: by hand, against a slow twin, and against Debian's programs."""

import math
import sys
from array import array

import numpy as np
import pytest

from cytrain.cpu import usable_kernels
from cytrain.errors import InputError
from cytrain.executor import Executor
from cytrain.formats.files import write_files
from cytrain.formats.gaussians import Gaussians
from cytrain.formats.mdef import POSITIONS, encode_mdef
from cytrain.formats.questions import WORD_POSITIONS, Question, parse_questions
from cytrain.formats.trees import (
    TreeName,
    encode_tree,
    encode_trees,
    parse_question,
    read_tree,
    read_trees,
)
from cytrain.tools.program import run_program
from cytrain.training.trees.build import RECIPE_STATE_WEIGHTS, Growth, TreeBuilder, TreeSettings
from cytrain.training.trees.prune import prune_trees
from cytrain.training.trees.sharing import grow_trees
from cytrain.training.trees.tie import tie_states
from support import contents, execute, flags, needs_debian, refusal, run, run_debian
from tree_support import PHONES, SPEECH, random_model, random_questions, save

STOCK = TreeSettings(RECIPE_STATE_WEIGHTS[3])
QUESTIONS = random_questions(0)
SMALL_TREE = """n_node 5
0 1 2 9.000000e+00 1.000000e+01 ((Q0 -1 !WDBNDRY_B 0)(Q2_R 1))
1 3 4 2.000000e+00 6.000000e+00 ((!Q0 1))
3 - - -1.000000e+00 1.000000e+00
4 - - -2.000000e+00 5.000000e+00
2 - - -nan 4.000000e+00
"""


def answer(text, context):
    phone, left, right, position = context
    sets = dict(QUESTIONS)

    def holds(name, where):
        if name in WORD_POSITIONS:
            return POSITIONS[position] == WORD_POSITIONS[name]
        return PHONES[(left, phone, right)[where + 1]] in sets[name]

    paths = parse_question(text)
    return any(all(holds(name, where) != negated for name, where, negated in p) for p in paths)


def leaf_of(tree, context):
    node = 0
    while tree.no[node]:
        node = node + 1 if answer(tree.questions[node], context) else tree.no[node]
    return node


def test_gain_of_one_split_by_hand():
    model = random_model(1, states=1, lengths=(1,), triphones=40, unseen=0)
    contexts = np.reshape(model.mdef.contexts, (-1, 4))
    ours = (contexts[:, 0] == PHONES.index("A")) & (contexts[:, 1] >= 0)
    begins = contexts[:, 3] == 0
    counts = np.array(model.weights.values, float)
    means = np.array(model.means.values, float)
    squares = means**2 + model.variances.values

    def bits(chosen):
        mean, square = (np.average(x[chosen], weights=counts[chosen]) for x in (means, squares))
        return -counts[chosen].sum() * math.log2(2 * math.pi * math.e * (square - mean**2)) / 2

    builder = TreeBuilder(model, [Question("WDBNDRY_B", ())], TreeSettings([1]))
    tree = builder.build(TreeName("A", 0))
    sides = [bits(ours & begins), bits(ours & ~begins)]
    assert tree.leaves == 2
    assert tree.scores[0] == pytest.approx(sum(sides) - bits(ours), rel=1e-3)
    assert sorted(tree.scores[1:]) == pytest.approx(sorted(sides), rel=1e-3)


def test_leaves_hold_the_triphones_that_their_questions_lead_to():
    model = random_model(2, unseen=0, triphones=600)
    trees = grow_trees(Executor(2), model, QUESTIONS, STOCK)
    tied = tie_states(model.mdef, trees, QUESTIONS)
    contexts = np.reshape(model.mdef.contexts, (-1, 4))
    senone = model.mdef.ci_senone_count
    for (phone, state), tree in trees.items():
        leaves = [node for node, no in enumerate(tree.no) if not no]
        counts = np.zeros(len(tree.no))
        for unit in np.flatnonzero(contexts[:, 0] == PHONES.index(phone))[1:]:
            leaf = leaf_of(tree, contexts[unit])
            counts[leaf] += model.weights.values[3 * unit + state]
            assert tied.senones[3 * unit + state] == senone + leaves.index(leaf)
        assert counts[leaves] == pytest.approx(np.array(tree.counts)[leaves], rel=1e-5)
        senone += len(leaves)
    assert tied.senone_count == senone


@pytest.mark.parametrize("continuous", [True, False])
def test_trees_depend_on_neither_threads_nor_kernels_nor_files(continuous, tmp_path, monkeypatch):
    model = random_model(3, continuous=continuous, densities=9, lengths=(13, 3), copies=0.3)
    results = []
    for threads, kernels in enumerate(usable_kernels(), 1):
        monkeypatch.setenv("CYTRAIN_KERNELS", kernels)
        results.append(grow_trees(Executor(threads), model, QUESTIONS, STOCK))
    write_files(encode_trees(results[0], str(tmp_path)))
    stored = read_trees(str(tmp_path), results[0])
    assert all(trees == stored for trees in results)


CASES = {
    "stock": ({"lengths": (13,)}, {"ssplitmax": 7, "ssplitthr": 0, "csplitthr": 0}),
    "ties": ({"copies": 0.8}, {"ssplitmax": 7}),
    "five states": ({"states": 5, "densities": 3}, {"cntthresh": 1, "varfloor": 1e-3}),
    "streams": ({"lengths": (4, 9, 1), "unseen": 0.3}, {"cntthresh": 0}),
    "full": ({"full": True, "densities": 2}, {"fullvar": True, "csplitthr": -0.05}),
    "semi": ({"continuous": False, "densities": 21, "lengths": (1,) * 4}, {"ssplitthr": 0.02}),
    "semi ties": ({"continuous": False, "densities": 8, "copies": 0.7}, {"mwfloor": 1e-8}),
}


@needs_debian
@pytest.mark.parametrize("all_phones", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_same_bytes_as_debian(case, all_phones, tmp_path):
    shape, options = CASES[case]
    model = random_model(4, triphones=90, **shape)
    files = save(tmp_path, model, QUESTIONS)
    states = model.mdef.states
    common = flags(psetfn=files.pop("psetfn"), allphones=all_phones)
    build = flags(**files, **options, ts2cbfn=".cont." if model.means else ".semi.")
    build += flags(stwt=",".join(map(str, RECIPE_STATE_WEIGHTS[states])))

    def run_ours(program, *arguments):
        assert run_program(program, arguments) == 0

    for folder, start in ((tmp_path / "ours", run_ours), (tmp_path / "theirs", run_debian)):
        grown, pruned = folder / "grown", folder / "pruned"
        grown.mkdir(parents=True)
        pruned.mkdir()
        for phone in ["ALLPHONES"] if all_phones else SPEECH:
            for state in range(states):
                which = flags(phone=phone, state=state, treefn=grown / f"{phone}-{state}.dtree")
                start("bldtree", *common, *build, *which)
        folders = flags(moddeffn=files["moddeffn"], itreedir=grown, otreedir=pruned)
        start("prunetree", *common, *folders, *flags(nseno=45, minocc=2))
        mdefs = flags(imoddeffn=files["moddeffn"], omoddeffn=folder / "mdef")
        start("tiestate", *common, *mdefs, *flags(treedir=pruned))
    assert contents(tmp_path / "ours") == contents(tmp_path / "theirs")


@pytest.fixture
def small_tree(tmp_path):
    (tmp_path / "tree").write_text(SMALL_TREE)
    return read_tree(str(tmp_path / "tree"))


def test_tree_file_round_trip(small_tree, tmp_path):
    assert encode_tree(small_tree).decode() == SMALL_TREE
    (tmp_path / "saved").write_text("\ufeff" + SMALL_TREE.replace("\n", " \r\n\r\n"))
    assert encode_tree(read_tree(str(tmp_path / "saved"))).decode() == SMALL_TREE


@pytest.mark.parametrize(
    ("senones", "least_count", "leaves"), [(9, 0, 3), (2, 0, 2), (0, 0, 1), (9, 2, 2), (9, 5, 1)]
)
def test_pruning_by_hand(small_tree, senones, least_count, leaves):
    (pruned,) = prune_trees({TreeName("A", 0): small_tree}, senones, least_count).values()
    assert list(pruned.counts) == {1: [10], 2: [10, 6, 4], 3: [10, 6, 1, 5, 4]}[leaves]
    assert list(pruned.ids) == list(range(2 * leaves - 1))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("n_node 5", "nodes 5", "does not begin with n_node"),
        ("2 - - -nan 4.000000e+00\n", "", "truncated"),
        ("1 3 4", "1 3 0", "reached in two ways"),
        ("1 3 4", "1 3 7", "node 7 is missing"),
        ("4 - -", "3 - -", "line 5"),
        ("2.000000e+00 6", "two 6", "line 3"),
        (" ((!Q0 1))", "", "line 3"),
        ("1 3 4 2.000000e+00 6.000000e+00 ((!Q0 1))", "1 - - 2 6", "cannot be reached"),
    ],
)
def test_damaged_tree_is_refused(old, new, message, tmp_path):
    (tmp_path / "tree").write_text(SMALL_TREE.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_tree(str(tmp_path / "tree"))


def test_tying_needs_the_questions_that_trees_ask(small_tree):
    mdef = random_model(5, states=1).mdef
    trees = {TreeName("ALLPHONES", 0): small_tree}
    assert encode_mdef(tie_states(mdef, trees, QUESTIONS, True)) != encode_mdef(mdef)
    with pytest.raises(InputError, match="asks Q0, which the questions lack"):
        tie_states(mdef, trees, parse_questions(b"Q2_R A\nWDBNDRY_B", "questions"), True)


@pytest.mark.parametrize("text", ["((!Q0 2))", "((!Q0))", "((Q0 1 Q0))", "((Q0 1)())", "(Q0 1)"])
def test_malformed_question_is_refused(small_tree, text):
    small_tree.questions[1] = text
    trees = {TreeName("ALLPHONES", 0): small_tree}
    with pytest.raises(InputError, match="dtree has the malformed question"):
        tie_states(random_model(5, states=1).mdef, trees, QUESTIONS, True)


@pytest.mark.parametrize("shape", [{"triphones": 0}, {"unseen": 1}])
def test_phone_without_data_gets_one_leaf_and_a_warning(shape, tmp_path):
    files = save(tmp_path, random_model(6, **shape), QUESTIONS)
    which = flags(phone="A", stwt="1,0.05,0", ts2cbfn=".cont.", treefn=tmp_path / "tree")
    assert "No triphone of A" in run("bldtree", *flags(**files), *which).stderr
    assert read_tree(str(tmp_path / "tree")).leaves == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"phone": "AA"}, "no phone AA; did you mean A?"),
        ({"phone": None}, "give -phone"),
        ({"state": 3}, "no state 3"),
        ({"stwt": "1,0"}, "2 state weights"),
        ({"stwt": "0,0,1", "state": 1}, "all zero"),
        ({"fullvar": True}, "give -fullvar no"),
        ({"varfn": None}, "-varfn is required"),
        ({"ssplitmax": 40}, "from 0 to 19"),
    ],
)
def test_bad_flags_are_refused(change, message, tmp_path):
    good = save(tmp_path, random_model(7, triphones=20), QUESTIONS)
    good |= {"phone": "A", "stwt": "1,0.05,0", "ts2cbfn": ".cont.", "treefn": tmp_path / "tree"}
    assert message in refusal("bldtree", *flags(**good | change))
    assert not (tmp_path / "tree").exists()


def test_unsuitable_models_are_refused():
    model = random_model(8)
    tied = model.mdef._replace(senones=array("i", (s % 30 for s in model.mdef.senones)))
    huge = Gaussians(model.means.shape, array("f", [1e25]) * len(model.means.values))
    for change, message in (({"mdef": tied}, "untied model"), ({"means": huge}, "overflow")):
        with pytest.raises(InputError, match=message):
            TreeBuilder(model._replace(**change), QUESTIONS, STOCK).build(TreeName("A", 0))
    with pytest.raises(InputError, match="senones"):
        model._replace(weights=random_model(8, triphones=9).weights).check()
    with pytest.raises(InputError, match="none of the model's phones"):
        TreeBuilder(model, [Question("VOWEL", ("a", "e"))], STOCK)
    with pytest.raises(InputError, match="at most 19 splits"):
        TreeBuilder(model, QUESTIONS, STOCK._replace(simple=Growth(1, 20, 0)))


def test_bldtree_starts_without_slow_imports():
    script = (
        "import sys; a = {*sys.modules}; import cytrain.tools.bldtree; print(*{*sys.modules} - a)"
    )
    loaded = set(execute([sys.executable, "-c", script]).stdout.split())
    assert "cytrain.training.trees.growth" in loaded
    assert not loaded & {"numpy", "click", "typing", "re", "dataclasses"}
