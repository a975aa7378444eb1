"""Input past a limit is refused within a small allowance of memory and processor time."""

import resource
import struct

import pytest

import programs
from cytrain import limits
from programs import command, inputs
from support import ROOT, refusal

MEMORY = 400 << 20
PROCESSOR_SECONDS = 20
FEATURES = "feat/speaker1/utt5.mfc"


@pytest.fixture
def task(tmp_path):
    return programs.prepare(tmp_path)


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))


def capped_refusal(task, name, **changes):
    words = command(name, **changes).split()
    return refusal(*words, cwd=task.folder, preexec_fn=cap, env={"OPENBLAS_NUM_THREADS": "1"})


def test_a_long_utterance_is_refused_by_its_header(task):
    numbers = 13 * 10 * limits.MAX_FRAMES
    with open(task.folder / FEATURES, "wb") as file:
        file.write(struct.pack("<I", numbers))
        file.truncate(4 + 4 * numbers)  # A gigabyte, but sparse.
    for name in programs.COMMANDS:
        if FEATURES in inputs(name) and name != "sphinx_cepview":
            assert f"the limit is {limits.MAX_FRAMES}" in capped_refusal(task, name)


@pytest.mark.parametrize("name", ["bw", "sphinx3_align", "mk_phone_graph"])
def test_a_huge_graph_is_refused(task, name):
    spellings = (" ".join("AB"[int(bit)] for bit in f"{number:08b}") for number in range(256))
    task.write(
        "dict", task.read("dict") + "".join(f"MANY({n}) {s}\n" for n, s in enumerate(spellings, 1))
    )
    task.write("text", task.read("text").replace("BAD(2)", "MANY " * 90_000))
    assert f"{limits.MAX_GRAPH_ARCS} arcs" in capped_refusal(task, name)


@pytest.mark.parametrize(
    ("name", "changes", "limit"),
    [
        ("mk_flat", {"ndensity": 10**9}, limits.MAX_PARAMETERS),
        (
            "cp_parm",
            {"cpopsfn": "far", "ncbout": 2**31 - 1, "nmixwout": 2**31 - 1},
            limits.MAX_PARAMETERS,
        ),
        ("mk_mdef_gen", {"phnlstfn": "many"}, limits.MAX_PHONES),
        ("mk_mdef_gen", {"n_state_pm": 33}, limits.MAX_STATES_PER_PHONE),
        ("bw", {"ceplen": 5000}, limits.MAX_FEATURE_LENGTH),
        ("bw", {"nthreads": 5000}, limits.MAX_THREADS),
    ],
)
def test_a_huge_model_or_setting_is_refused(task, name, changes, limit):
    task.write("far", f"{2**31 - 2} 0\n")
    task.write("many", "".join(f"P{number}\n" for number in range(limits.MAX_PHONES + 1)))
    assert str(limit) in capped_refusal(task, name, **changes)


def test_the_manual_gives_every_limit():
    page = (ROOT / "docs/troubleshooting.md").read_text()
    values = [value for name, value in vars(limits).items() if name.startswith("MAX_")]
    rows = [line for line in page.partition("## Limits")[2].splitlines() if line.startswith("|")]
    stated = [int(row.split("|")[2].replace(",", "")) for row in rows[2:]]
    assert sorted(stated) == sorted(values)
