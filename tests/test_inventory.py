"""Phone lists, triphone inventories and mk_mdef_gen."""

import itertools

import pytest

from cytrain.errors import InputError
from cytrain.formats.mdef import read_mdef
from cytrain.formats.phone_list import encode_phone_list, read_phone_list
from cytrain.model.definition import ModelDefinition
from cytrain.training import inventory
from support import AN4, flags, needs_debian, needs_shared, refusal, run, run_debian


@pytest.fixture
def task(tmp_path):
    files = {
        "phnlstfn": "B\nA\n+N+\nC\n",
        "dictfn": "X A B\nX(2) A C\nY B\nY(2) C\n",
        "fdictfn": "<s> SIL\n</s> SIL\n++N++ +N+\n",
        "lsnfn": "<s> X Y ++N++ </s> (one)\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return {name: tmp_path / name for name in files}


def made(task, output="ountiedmdef", **more):
    path = task["phnlstfn"].with_name("made.mdef")
    run("mk_mdef_gen", *flags(**task, **more, **{output: path}))
    return ModelDefinition(read_mdef(str(path)))


def triphones(definition):
    units = range(len(definition.phones.names), len(definition.mdef.matrices))
    return [definition.unit_name(unit) for unit in units]


LINEAR = ["A SIL B b", "B A B e", "B B SIL s"]


@pytest.mark.parametrize(
    "more", [{}, {"multipron": True, "parity": True}, {"multipron": True, "inventory": "linear"}]
)
def test_linear_inventory_has_first_pronunciations(task, more):
    assert triphones(made(task, **more)) == LINEAR


def test_optional_pauses_add_the_triphones_beside_them(task):
    plain, paused = (set(triphones(made(task, multipron=True, optional_pauses=p))) for p in (0, 1))
    assert paused - plain == {"B A SIL e", "C A SIL e", "B SIL SIL s", "C SIL SIL s"}
    assert "-multipron yes" in refusal(
        "mk_mdef_gen", *flags(**task, ountiedmdef="x", optional_pauses=1)
    )


def test_reachable_inventory_has_every_pairing_of_variants(task):
    expected = [f"A SIL {x} b" for x in "BC"]
    for x, y in itertools.product("BC", repeat=2):
        expected += [f"{x} A {y} e", f"{y} {x} SIL s"]
    assert triphones(made(task, multipron=True)) == sorted(expected)


def test_reachable_inventory_needs_multipron(task, tmp_path):
    line = flags(**task, inventory="transcript-reachable", ountiedmdef=tmp_path / "out")
    assert "needs multi-pronunciation" in refusal("mk_mdef_gen", *line)


def test_complete_inventory_is_the_cross_product(task):
    contexts = ["A", "B", "C", "SIL"]
    expected = map(" ".join, itertools.product("ABC", contexts, contexts, "beis"))
    assert triphones(made(task, inventory="all-triphone")) == list(expected)


def test_complete_inventory_of_a_huge_phone_set_is_refused():
    with pytest.raises(InputError, match="limit"):
        inventory.every_triphone(inventory.phone_set(f"P{n}" for n in range(900)))


def test_dictionary_inventory_is_what_any_sentence_can_reach(task):
    allowed = triphones(made(task, "oalltphnmdef"))
    sentences = itertools.product(["X", "Y", "++N++"], repeat=3)
    task["lsnfn"].write_text("\n".join(map(" ".join, sentences)))
    assert triphones(made(task, multipron=True)) == allowed


def test_unknown_word_is_a_pause_only_in_the_linear_inventory(task):
    task["lsnfn"].write_text("X WHAT Y\nY(2)\n")
    assert triphones(made(task)) == ["A SIL B b", "B A SIL e", "B SIL SIL s", "C SIL SIL s"]
    assert triphones(made(task, multipron=True)) == ["C SIL SIL s"]


def test_word_that_begins_with_a_filler_is_counted(task):
    task["dictfn"].write_text("X SIL A\nY B\n")
    assert triphones(made(task)) == ["A SIL B e", "B A SIL s"]
    assert triphones(made(task, parity=True)) == ["B A SIL s"]


def test_all_triphones_come_with_a_ci_mdef_too(task, tmp_path):
    both = made(task, "oalltphnmdef", ocimdef=tmp_path / "ci")
    assert triphones(both) == triphones(made(task, "oalltphnmdef")) != []


def test_threshold_keeps_the_commonest():
    found = inventory.Occurrences([], {1: 5, 2: 2, 3: 2, 4: 1})
    assert [found.threshold(1, most) for most in range(5)] == [6, 3, 3, 2, 1]
    assert found.at_least(2) == [1, 2, 3]


def test_phone_list_as_users_save_it(task):
    task["phnlstfn"].write_bytes(b"\xef\xbb\xbf B \r\n\r\nA - - -\r\n# note\r\n+N+\r\nB\r\nC")
    definition = made(task)
    assert definition.phones.names == ["+N+", "A", "B", "C", "SIL"]
    assert definition.mdef.attributes == ["filler", "n/a", "n/a", "n/a", "filler"]
    task["phnlstfn"].write_bytes(encode_phone_list(["B", "A"]))
    assert read_phone_list(str(task["phnlstfn"])).phones == ["A", "B"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("phnlstfn", "A B\n", "line 1"),
        ("phnlstfn", "A\nA B C x\n", "line 2"),
        ("dictfn", "X A Q\nY B\n", "phone Q"),
        ("lsnfn", "<s> WHAT </s>\n", "no triphones"),
    ],
)
def test_faulty_input_writes_nothing(task, tmp_path, name, text, cause):
    task[name].write_text(text)
    outputs = flags(ocimdef=tmp_path / "ci", ountiedmdef=tmp_path / "untied")
    assert cause in refusal("mk_mdef_gen", *flags(**task), *outputs)
    assert not (tmp_path / "ci").exists()


@needs_shared
@needs_debian
@pytest.mark.parametrize(
    "more", [{"n_state_pm": 5, "maxtriphones": 300}, {"ignorewpos": True, "minocc": 0}]
)
def test_same_bytes_as_debian(tmp_path, more):
    inputs = {"phnlstfn": "an4.phone", "dictfn": "an4.dic", "fdictfn": "an4.filler"}
    inputs["lsnfn"] = "an4_train.transcription"
    line = flags(**{flag: AN4 / "etc" / name for flag, name in inputs.items()}, **more)
    outputs = {flag: tmp_path / flag for flag in ("oalltphnmdef", "ountiedmdef", "ocountfn")}
    results = []
    for program in (run, run_debian):
        program("mk_mdef_gen", *line, *flags(**outputs))
        lines = b"".join(path.read_bytes() for path in outputs.values()).split(b"\n")
        results.append([text for text in lines if not text.startswith(b"# Generated")])
    assert results[0] == results[1]
