"""The recipe for semi-continuous and PTM models, on the demo corpus."""

import json
import re
import shutil

import pytest

from projects import DEMO, configure, demo_project, digests, sphinxtrain, stopped
from support import contents

RECORDED = json.loads((DEMO / "tied_digests.json").read_text())["cases"]
TRAINING = "000,05,10,11,20,30,40,45,50,90"
SMOOTHED = "model_parameters/demo.cd_ptm_70_delinterp"


@pytest.mark.parametrize("case", RECORDED)
def test_the_recipe_writes_sphinxtrains_bytes(tmp_path, case):
    demo_project(tmp_path, **RECORDED[case]["settings"])
    sphinxtrain(tmp_path, "-s", TRAINING, "run", env={"SPHINXTRAIN_PARITY": "yes"})
    assert digests(tmp_path, RECORDED[case]["digests"]) == RECORDED[case]["digests"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A PTM project with the default treatment of pronunciations, and an odd number of parts."""
    changes = {"CFG_NPART": 3, "DEC_CFG_MODEL_NAME": "'demo.cd_ptm_70_delinterp'"}
    folder = demo_project(tmp_path_factory.mktemp("ptm"), **RECORDED["ptm"]["settings"] | changes)
    screen = sphinxtrain(folder, "run")
    saved = shutil.copytree(folder, tmp_path_factory.mktemp("saved") / "ptm", symlinks=True)
    return folder, saved, screen.stdout + screen.stderr


@pytest.fixture
def folder(trained):
    folder, saved, _ = trained
    shutil.rmtree(folder)
    return shutil.copytree(saved, folder, symlinks=True)


def redone(folder):
    screen = sphinxtrain(folder, "-s", TRAINING, "run", "--resume").stdout
    return re.findall(r"MODULE: (\w+) .*\n(?!    Nothing has changed)", screen)


def test_the_smoothed_model_is_whole_and_decodes(folder, trained):
    assert contents(folder / SMOOTHED).keys() == contents(folder / SMOOTHED[:-10]).keys()
    assert {"sendump", "prons.txt"} < contents(folder / SMOOTHED).keys()
    assert float(re.search(r"WORD ERROR RATE: ([\d.]+)", trained[2])[1]) < 10


def test_scoring_fewer_gaussians_is_no_cause_for_a_warning(tmp_path):
    demo_project(tmp_path, **RECORDED["semi"]["settings"])
    configure(tmp_path, CFG_FORCEDALIGN="'no'", CFG_CI_TOPN=32, CFG_CD_TOPN=1, CFG_MAX_ITERATIONS=6)
    screen = sphinxtrain(tmp_path, "-s", TRAINING, "run")
    assert re.search(r"pass 2 with .* \(-", screen.stdout.split("MODULE: 50")[1])
    assert "likelihood fell" not in screen.stdout + screen.stderr


def test_ptm_with_cross_phone_trees_is_refused_before_any_work(tmp_path):
    demo_project(tmp_path, **RECORDED["ptm"]["settings"] | {"CFG_CROSS_PHONE_TREES": "'yes'"})
    assert "must be 'no' for .ptm." in stopped(tmp_path, "run")
    assert not (tmp_path / "feat").exists()


def test_two_gaussians_and_more_parts_than_utterances_train_and_decode(tmp_path):
    sizes = dict.fromkeys(("CFG_INITIAL_NUM_DENSITIES", "CFG_FINAL_NUM_DENSITIES"), 2)
    changes = sizes | {"CFG_NPART": 60, "CFG_MAX_ITERATIONS": 2}
    demo_project(tmp_path, **RECORDED["ptm"]["settings"] | changes)
    assert "WORD ERROR RATE" in sphinxtrain(tmp_path, "run").stdout


def test_resuming_remakes_only_the_counts_that_stage_90_needs(folder):
    before = contents(folder / "model_parameters")
    assert redone(folder) == []
    shutil.rmtree(folder / "bwaccumdir")
    assert "Run stage 50 again" in stopped(folder, "-s", "90", "run")
    assert redone(folder) == ["50", "90"]
    assert contents(folder / "model_parameters") == before


def test_stage_20_starts_from_the_same_codebook_again(folder):
    before = contents(folder / "model_parameters")
    sphinxtrain(folder, "-s", "20", "run")
    assert contents(folder / "model_parameters") == before
    assert "Run stage 50 again" in stopped(folder, "-s", "90", "run")


def test_stage_90_takes_all_the_counts_or_none(folder):
    before = contents(folder / SMOOTHED)
    configure(folder, CFG_NPART=2)
    sphinxtrain(folder, "-s", "90", "run")
    assert contents(folder / SMOOTHED) == before
    shutil.rmtree(folder / "bwaccumdir/demo_buff_3")
    assert "are not those" in stopped(folder, "-s", "90", "run")


def test_a_stale_or_missing_codebook_is_refused(folder):
    configure(folder, CFG_INITIAL_NUM_DENSITIES=4, CFG_FINAL_NUM_DENSITIES=4)
    assert "run stage 05 again" in stopped(folder, "-s", "20", "run")
    shutil.rmtree(folder / "model_parameters/demo.ci_ptm_codebook")
    assert "run stage 05 first" in stopped(folder, "-s", "20", "run")
