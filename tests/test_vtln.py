"""VTLN. SphinxTrain's digests are from its own run on the demo corpus, in two parts."""

import re
from statistics import mean

import pytest

from projects import configure, demo_project, digest, digests, sphinxtrain, stopped

STOCK_DIGESTS = {
    "feat/**/*.mfc": "e52d39c097bb1d989915e5ff",
    "vtlnout/demo.vtlnctl*": "cd40f58f09d0cc66bd12945d",
    "vtlnout/demo.align*": "c362d8dc8ae0924b4f99225f",
    "model_parameters/demo.ci_cont/*": "92273ece5c085527deb4ab89",
}
FEW_WARPS = {"CFG_VTLN": "'yes'", "CFG_VTLN_START": 0.8, "CFG_VTLN_END": 1.2, "CFG_VTLN_STEP": 0.2}


def lines_of(path):
    return path.read_text().splitlines()


def test_parity_gives_sphinxtrains_bytes(tmp_path):
    demo_project(tmp_path, CFG_VTLN="'yes'", CFG_PARITY="'yes'", CFG_NPART=2)
    sphinxtrain(tmp_path, "-s", "000,10,12,20", "run")
    assert digests(tmp_path, STOCK_DIGESTS) == STOCK_DIGESTS


def test_the_recipe_trains_on_the_best_warps_and_decodes(tmp_path):
    demo_project(tmp_path, **FEW_WARPS, CFG_NPART=3)
    said = sphinxtrain(tmp_path, "run").stdout
    assert "decoded unwarped" in said
    assert "WORD ERROR RATE" in said
    chosen = [line.split("/", 1) for line in lines_of(tmp_path / "vtlnout/demo.alignedfiles")]
    assert [path for _, path in chosen] == lines_of(tmp_path / "etc/demo_train.fileids")
    men, women = (mean(float(warp) for warp, path in chosen if path[0] == sex) for sex in "mf")
    assert men < 1 < women
    assert "(2)" not in (tmp_path / "vtlnout/demo.alignedtranscripts").read_text()
    assert digest(tmp_path, "feat/[mf]*/*.mfc") == "2c14f8a14107bb78eed3905e"
    again = sphinxtrain(tmp_path, "run", "--resume").stdout
    assert again.count("Nothing has changed") == again.count("MODULE")


def test_an_utterance_that_never_aligns_is_reported_and_shifts_no_other(tmp_path):
    demo_project(tmp_path, CFG_VTLN="'yes'", CFG_VTLN_START=1.35)
    transcripts = tmp_path / "etc/demo_train.transcription"
    transcripts.write_text(transcripts.read_text().replace("<s>", "<s> UNHEARD", 1))
    sphinxtrain(tmp_path, "-s", "000,10,12", "run")
    assert "UNHEARD" in (tmp_path / "logdir/12.vtln_align/demo.skipped.log").read_text()
    files = lines_of(tmp_path / "vtlnout/demo.alignedfiles")
    names = re.findall(r"\((\w+)\)\n", (tmp_path / "vtlnout/demo.alignedtranscripts").read_text())
    assert [path.rpartition("/")[2] for path in files] == names
    assert len(names) == 49
    assert (tmp_path / "vtlnout/demo.vtlnctl.1.40").exists()


def test_features_for_other_warps_are_refused(tmp_path):
    demo_project(tmp_path, **FEW_WARPS)
    sphinxtrain(tmp_path, "-s", "000,10", "run")
    configure(tmp_path, CFG_VTLN_START=0.9)
    assert "$CFG_VTLN_START has changed" in stopped(tmp_path, "-s", "12", "run")
    (tmp_path / ".cytrain/demo.json").unlink()
    assert "lacks the features for the warp 0.90" in stopped(tmp_path, "-s", "12", "run")


@pytest.mark.parametrize(("name", "value"), [("STEP", 0.001), ("END", 0.5), ("START", 0)])
def test_a_bad_range_is_refused(tmp_path, name, value):
    demo_project(tmp_path, **FEW_WARPS | {f"CFG_VTLN_{name}": value})
    assert f"$CFG_VTLN_{name} is" in stopped(tmp_path, "run")


@pytest.mark.parametrize(
    ("file", "line", "cause"),
    [
        ("feat.params", "-warp_params 1.1", "sets -warp_params"),
        ("demo_train.fileids", "1.00/m1/m1_00", "would be made from both"),
    ],
)
def test_what_would_clash_with_the_warps_is_refused(tmp_path, file, line, cause):
    demo_project(tmp_path, **FEW_WARPS)
    with open(tmp_path / "etc" / file, "a") as text:
        print(line, file=text)
    assert cause in stopped(tmp_path, "-s", "000", "run")
    assert not (tmp_path / "feat").exists()
