"""The forms and faults of test_inputs.py, for every program that reads such a file."""

import unicodedata

import numpy as np
import pytest
from test_inputs import ANY_TEXT, FEATURE_FILE, ONE_TEXT, replacing

import programs
from programs import COMMANDS, call, command, inputs, result
from support import contents
from synthetic import SENTENCES

LAST = "speaker1/utt5"
# Files that begin so are not text.
BINARY = ("feat/", "segments/", "counts/", "graphs")


def readers(path):
    return [name for name in COMMANDS if path in inputs(name)]


def is_text(path):
    return not path.startswith(BINARY) and (not path.endswith("s") or "/" not in path)


def essence(name, task):
    """Return a command's result, less the ids and spellings that it rightly copies from its input."""
    files = result(name, task.folder)
    if name == "mk_phone_graph":
        trained = command("bw on graphs", graphfn="out/graphs", accumdir="out/trained")
        assert call(trained, task.folder)[0] == 0
        return contents(task.folder / "out/trained")
    if name == "sphinx3_align":
        return [data for path, data in files.items() if path != "text"]
    return files


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    task = programs.prepare(tmp_path_factory.mktemp("everywhere"))
    return task, contents(task.folder), {name: essence(name, task) for name in COMMANDS}


@pytest.fixture
def clean(prepared):
    return prepared[2]


@pytest.fixture
def task(prepared):
    task, files, _ = prepared
    yield task
    for name, data in files.items():
        if not (path := task.folder / name).exists() or path.read_bytes() != data:
            path.write_bytes(data)


def refused(task, name, **changes):
    """Return the last line of a run that must be refused, and leave the output as it was."""
    before = contents(task.folder / "out")
    status, _, log = call(command(name, **changes), task.folder)
    assert status == 1, f"{name} accepted it"
    assert contents(task.folder / "out") == before
    return log.splitlines()[-1]


@pytest.mark.parametrize("form", ANY_TEXT)
def test_any_text_may_be_saved_so(task, clean, form):
    for path in filter(is_text, {path for name in COMMANDS for path in inputs(name)}):
        task.write(path, ANY_TEXT[form](task.read(path)))
    assert [name for name in COMMANDS if essence(name, task) != clean[name]] == []


FORMS = {
    **ONE_TEXT,
    "lower case": ("text", str.lower),
    "decomposed": ("text", lambda text: unicodedata.normalize("NFD", text)),
}


@pytest.mark.parametrize("form", FORMS)
def test_one_text_may_be_written_so(task, clean, form):
    path, change = FORMS[form]
    task.write(path, change(task.read(path)))
    differing = [name for name in readers(path) if essence(name, task) != clean[name]]
    # With no file list to go by, mk_mdef_gen counts every transcript.
    assert differing == (["mk_mdef_gen"] if form == "more transcripts" else [])


@pytest.mark.parametrize("name", COMMANDS)
def test_the_other_byte_order(task, clean, name):
    for path in (path for path in inputs(name) if not is_text(path) and path != "graphs"):
        data = (task.folder / path).read_bytes()
        start = data.find(b"endhdr\n") + 7 if data.startswith(b"s3\n") else 0
        if not path.startswith("segments"):
            task.write(path, data[:start] + np.frombuffer(data[start:], "u4").byteswap().tobytes())
    assert essence(name, task) == clean[name]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_missing_empty_or_damaged_file_is_refused(task, name):
    for path in inputs(name):
        data = (task.folder / path).read_bytes()
        faults = [b"", data.decode().encode("utf-16") if is_text(path) else data[:-4]]
        if data.startswith(b"s3\n"):
            faults.append(data[:-8] + bytes([data[-8] ^ 1]) + data[-7:])
        if path.endswith(("mdef", "dtree")):
            faults.append(data[: data.rindex(b"\n", 0, -1) + 1])
        for fault in faults:
            task.write(path, fault)
            assert path in refused(task, name)
        if not path.startswith("segments"):  # The aligner leaves out what it cannot align.
            (task.folder / path).unlink()
            assert path in refused(task, name)
        task.write(path, data)


@pytest.mark.parametrize(
    ("path", "change", "message", "indifferent"),
    [
        ("text", replacing("(utt5)", "(other)"), f"no transcript for {LAST}", ("mk_",)),
        ("text", replacing("BAD(2)", "A " * 100_001), "the limit is 100000", ()),
        ("dict", lambda text: text + "ZED\n", "line 10: the word 'ZED' has no phones", ()),
        ("dict", replacing("CAB C A B", "CAB C Z B"), "'CAB' uses the phone Z", ("mk_phone",)),
        (
            "dict",
            lambda text: text + "".join(f"CAB({n}) {'A ' * n}\n" for n in range(2, 259)),
            "256",
            (),
        ),
        ("model/mdef", replacing(" 15 16 17 N", " 15 16 54 N"), "model/mdef", ()),
        ("model/mdef", replacing("6 n_base", "600000000 n_base"), "the limit is", ()),
    ],
)
def test_faulty_text_is_refused(task, path, change, message, indifferent):
    task.write(path, change(task.read(path)))
    for name in readers(path):
        if not name.startswith(indifferent):
            assert message in refused(task, name), name


@pytest.mark.parametrize("name", readers("model/variances") + readers("untied/variances"))
def test_means_in_place_of_variances_are_refused(task, name):
    for model in ("model", "untied"):
        task.write(f"{model}/variances", (task.folder / model / "means").read_bytes())
    assert "far below zero" in refused(task, name)


@pytest.mark.parametrize("name", readers("model/variances") + readers("untied/variances"))
@pytest.mark.parametrize("file", ["variances", "mixture_weights"])
def test_files_of_different_models_are_refused_with_both_shapes(task, name, file):
    tied, untied = ((task.folder / model / file).read_bytes() for model in ("model", "untied"))
    task.write(f"model/{file}", untied)
    task.write(f"untied/{file}", tied)
    line = refused(task, name)
    assert "54" in line and "81" in line


@pytest.mark.parametrize("name", [name for name in readers("text") if name != "mk_mdef_gen"])
@pytest.mark.parametrize(
    ("words", "reason"),
    [("<s> ZED </s>", "a word is missing from the dictionary"), ("", "the transcript is empty")],
)
def test_an_unusable_transcript_is_skipped_and_counted(task, name, words, reason):
    task.write("text", task.read("text").replace(SENTENCES[-1], words))
    status, _, log = call(COMMANDS[name], task.folder)
    assert status == 0 and f"{reason}: 1 of 6" in log
    task.write("text", "".join(f"{words} (utt{number})\n" for number in range(6)))
    refused(task, name)


@pytest.mark.parametrize("name", [name for name in readers(FEATURE_FILE) if "cepview" not in name])
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda cepstra: cepstra[:0], "too few frames"),
        (lambda cepstra: cepstra * 0, "digital silence"),
        (lambda cepstra: cepstra * np.nan, "NaN or infinite features"),
    ],
)
def test_unusable_features_are_skipped_and_counted(task, name, change, reason):
    task.write_cepstra(LAST, change(task.cepstra[LAST]))
    status, _, log = call(COMMANDS[name], task.folder)
    assert status == 0 and f"{reason}: 1 of 6" in log


@pytest.mark.parametrize("name", COMMANDS)
def test_an_unknown_flag_is_refused_with_the_nearest(task, name):
    flag = COMMANDS[name].split()[1]
    assert f"did you mean {flag}?" in refused(task, name, **{flag[1:] + flag[-1]: 1})
