"""sphinx3_align as users run it. The digests are of the files that SphinxTrain e0caeeec writes."""

import hashlib
import shutil
from pathlib import Path

import pytest

from support import AN4, ARCTIC, MODELS, contents, flags, needs_shared, refusal, run

pytestmark = needs_shared

# Fillers that tie with one another, have variants, and are not silence.
FILLERS = "<s> SIL\n</s> SIL\n++A++ SIL\n<sil> SIL\n++B++ F\n++B++(2) S\n++B++(3) F\n++C++ HH SIL\n"

CASES = {
    "ci": ({"hmm": MODELS / "an4-ci", "beam": 1e-100}, "3b8a92e8d054eba3"),
    "ties": ({"hmm": MODELS / "an4-flat"}, "425b01e778906ff1"),
    "live": (
        {"hmm": MODELS / "an4-ci", "cmn": "live", "insert_sil": 0, "logbase": 1.0001},
        "2724e3f5ac43e8e7",
    ),
    "triphones": (
        {"hmm": MODELS / "an4-cd8", "s2cdsen": True, "ci_pbeam": 1e-5},
        "bf6f41b6a95a9442",
    ),
    "lost": ({"hmm": MODELS / "an4-ci", "beam": 1e-3}, "7f657ed3f37cb796"),
    "semi": (
        {"hmm": MODELS / "an4-semi", "senmgau": ".semi.", "feat": "s2_4x"},
        "817b8affced5e222",
    ),
    "ptm": (
        {"hmm": MODELS / "an4-ptm", "senmgau": ".ptm.", "feat": "s2_4x", "topn": 2},
        "d827c11edd7ea46c",
    ),
    "lda": ({"hmm": MODELS / "an4-lda"}, "1d5c481719c77cde"),
    "arctic": (
        {"hmm": MODELS / "arctic-cd8", "corpus": ARCTIC, "fdict": "fillers"},
        "ca863517901e76fe",
    ),
    "ranges": (
        {"hmm": MODELS / "an4-ci", "ctl": "ranges", "phsegdir": "out/phones"},
        "f78329b1a78dab9a",
    ),
}


def prepare(folder, corpus=AN4, **changes):
    """Write 12 utterances' lists, and return the flags that ask for every output."""
    stem = corpus / "etc" / corpus.name
    paths = Path(f"{stem}_train.fileids").read_text().splitlines()[:12]
    lines = Path(f"{stem}_train.transcription").read_text().splitlines()[:12]
    (folder / "list").write_text("".join(f"{path}\n" for path in paths))
    (folder / "ranges").write_text("".join(f"{p} {i} {60 + 30 * i}\n" for i, p in enumerate(paths)))
    (folder / "text").write_text(
        "".join(f"{line.replace('<s> ', '').replace(' </s>', '')}\n" for line in lines)
    )
    (folder / "fillers").write_text(FILLERS)
    (folder / "out").mkdir(exist_ok=True)
    values = {
        "hmm": MODELS / "an4-ci",
        "dict": f"{stem}.dic",
        "fdict": f"{stem}.filler",
        "ctl": "list",
        "insent": "text",
        "cepdir": corpus / "feat",
        "cmn": "batch",
        "outsent": "out/text",
        "outctl": "out/list",
        "wdsegdir": "out/words",
        "phsegdir": "out/phones,CTL",
        "phlabdir": "out/labels",
        "stsegdir": "out/states",
        "s2stsegdir": "out/sphinx2",
    }
    return flags(**{**values, **changes})


def digest(folder):
    return hashlib.sha256(repr(contents(folder)).encode()).hexdigest()[:16]


def align(folder, **changes):
    shutil.rmtree(folder / "out", ignore_errors=True)
    run("sphinx3_align", *prepare(folder, **changes), cwd=folder)
    return contents(folder / "out")


@pytest.mark.parametrize("case", CASES)
def test_parity_gives_sphinxtrains_bytes(tmp_path, case):
    changes, expected = CASES[case]
    align(tmp_path, parity=True, **changes)
    assert digest(tmp_path / "out") == expected


def test_threads_and_vector_widths_change_nothing(tmp_path):
    expected = align(tmp_path, hmm=MODELS / "an4-cd8", nthreads=1)
    arguments = prepare(tmp_path, hmm=MODELS / "an4-cd8", nthreads=5)
    shutil.rmtree(tmp_path / "out")
    run("sphinx3_align", *arguments, cwd=tmp_path, env={"CYTRAIN_KERNELS": "baseline"})
    assert contents(tmp_path / "out") == expected


def test_without_parity_only_the_label_times_differ(tmp_path):
    ours, theirs = align(tmp_path), align(tmp_path, parity=True)
    assert {name.split("/")[0] for name in ours if ours[name] != theirs[name]} == {"labels"}
    frames = int(ours["words/an251-fash-b.wdseg"].splitlines()[-2].split()[1]) + 1
    assert float(ours["labels/an251-fash-b.lab"].split()[-3]) == frames / 100


def test_the_path_does_not_depend_on_which_outputs_are_asked_for(tmp_path):
    unscored = align(tmp_path, wdsegdir=None, phsegdir=None, stsegdir=None)
    assert unscored.items() < align(tmp_path).items()


def test_a_lost_utterance_is_reported_and_keeps_its_line(tmp_path):
    arguments = prepare(tmp_path)
    text = tmp_path / "text"
    text.write_text(text.read_text().replace("YES", "YES ZZYZX", 1))
    log = run("sphinx3_align", *arguments, cwd=tmp_path).stderr
    assert "'ZZYZX' is not in the dictionary" in log
    assert "Skipped 1 of 12" in log
    lines = (tmp_path / "out/text").read_text().splitlines()
    assert (len(lines), lines[0]) == (12, "<s> YES ZZYZX </s> (an251-fash-b)")
    assert len((tmp_path / "out/list").read_text().splitlines()) == 11


def test_transcripts_are_paired_by_id_within_a_slice(tmp_path):
    expected = align(tmp_path)["text"].splitlines()[3:7]
    lines = (tmp_path / "text").read_text().splitlines()
    (tmp_path / "shuffled").write_bytes("\r\n".join(reversed(lines)).encode("utf-8-sig"))
    written = align(tmp_path, insent="shuffled", ctloffset=3, ctlcount=4)
    assert written["text"].splitlines() == expected


def test_the_model_folder_supplies_feature_settings(tmp_path):
    shutil.copytree(MODELS / "an4-semi", tmp_path / "model", copy_function=shutil.copyfile)
    (tmp_path / "model").chmod(0o755)
    (tmp_path / "model/feat.params").write_text("-feat s2_4x\n-cmn batch\n-nfilt 25\n")
    expected = align(tmp_path, hmm=MODELS / "an4-semi", feat="s2_4x")
    assert align(tmp_path, hmm="model", cmn=None) == expected


def test_outputs_that_would_overwrite_each_other_are_refused(tmp_path):
    arguments = prepare(tmp_path, ctl="twice", insent="both")
    (tmp_path / "twice").write_text(
        "".join(f"an4_clstk/fash/an251-fash-b 0 {n}\n" for n in (80, 90))
    )
    (tmp_path / "both").write_text("YES\nYES\n")
    assert "would be written for both" in refusal("sphinx3_align", *arguments, cwd=tmp_path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"hyp": "x"}, "-hyp x: this is the decoder's"),
        ({"adcin": True}, "run sphinx_fe first"),
        ({"feat": "s2_4x"}, "streams of length"),
        ({"cepdir": "absent"}, "cannot be read"),
        ({"ctloffset": 12}, "skips all 12"),
        ({"dict": "fillers"}, "no utterance could be aligned"),
        ({"outsent": "out"}, "out: it is a folder"),
    ],
)
def test_refusals_leave_earlier_output_alone(tmp_path, changes, cause):
    arguments = prepare(tmp_path, **changes)
    (tmp_path / "out/text").write_text("earlier")
    assert cause in refusal("sphinx3_align", *arguments, cwd=tmp_path)
    assert contents(tmp_path / "out") == {"text": b"earlier"}
