"""Resuming after a kill or a change, and two runs in one project."""

import fcntl
import os
import random
import re
import shutil
import signal
import subprocess
import sys

import pytest

from projects import DEMO, TRAINING, configure, demo_project, sphinxtrain, stopped
from support import ROOT, contents

RESUME = ("-s", TRAINING, "run", "--resume")
SETTINGS = {"CFG_CI_REESTIMATE_AFTER_MULTIPRON": "'yes'", "CFG_NPART": 2, "CFG_CMN": "'live'"}

# Kills itself just before the given change to the file system, counted from 1. A moment that is
# named by what the run has done, not by the clock, is the same on every machine.
KILLED_RUN = """
import itertools, os, signal, sys
from cytrain.cli import main
changes, fatal = itertools.count(1), int(sys.argv.pop(1))
def watch(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if (writes or event in ("os.rename", "os.remove", "os.mkdir")) and next(changes) == fatal:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(watch)
try:
    main()
finally:
    print(next(changes))
"""


def run_until(folder, moment):
    command = [sys.executable, "-B", "-c", KILLED_RUN, str(moment), *RESUME]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def products(folder):
    names = ("feat", "model_parameters", "model_architecture", "trees", "multipron_align")
    found = {name: contents(folder / name) for name in (*names, "bwaccumdir")}
    return {
        (name, path): data
        for name, files in found.items()
        for path, data in files.items()
        if not os.path.basename(path).startswith(".")
    }


def redone(folder):
    """Resume, and return the numbers of the stages that did any work."""
    screen = sphinxtrain(folder, *RESUME).stdout
    return re.findall(r"MODULE: (\w+) .*\n(?!    Nothing has changed)", screen)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = demo_project(tmp_path_factory.mktemp("unbroken"), **SETTINGS)
    result = run_until(folder, 0)
    assert result.returncode == 0, result.stderr
    return products(folder), int(result.stdout.split()[-1])


@pytest.mark.parametrize("seed", range(12))
def test_runs_killed_at_any_moment_end_with_the_bytes_of_an_unbroken_one(tmp_path, unbroken, seed):
    expected, changes = unbroken
    demo_project(tmp_path, **SETTINGS)
    moments = random.Random(seed)
    first = moments.randrange(seed * changes // 12, (seed + 1) * changes // 12) + 1
    assert run_until(tmp_path, min(first, changes - 1)).returncode == -signal.SIGKILL
    for _ in range(3):
        assert run_until(tmp_path, moments.randint(1, 60)).returncode in (0, -signal.SIGKILL)
    sphinxtrain(tmp_path, *RESUME)
    assert products(tmp_path) == expected


def test_a_resumed_stage_goes_on_from_its_last_finished_pass(tmp_path, unbroken):
    demo_project(tmp_path, **SETTINGS)
    run_until(tmp_path, unbroken[1] - 40)
    screen = sphinxtrain(tmp_path, *RESUME).stdout
    assert re.search(r"MODULE: 50 .*\n    Going on after pass \d+ with 2 Gaussians", screen)
    assert "with 1 Gaussian" not in screen


def test_exactly_the_stages_whose_inputs_or_settings_changed_are_redone(tmp_path):
    demo_project(tmp_path)
    assert redone(tmp_path) == ["000", "00", "20", "21", "30", "40", "45", "50"]
    assert redone(tmp_path) == []
    configure(tmp_path, DEC_CFG_LANGUAGEWEIGHT=7)
    assert redone(tmp_path) == []
    configure(tmp_path, CFG_CD_VITERBI="'yes'")
    assert redone(tmp_path) == ["50"]
    configure(tmp_path, CFG_N_TIED_STATES=80)
    assert redone(tmp_path) == ["00", "45", "50"]
    next((tmp_path / "trees/demo.unpruned").iterdir()).unlink()
    assert redone(tmp_path) == ["40"]  # It makes the same trees again, so nothing later changes.
    with open(tmp_path / "etc/demo.dic", "a") as dictionary:
        dictionary.write("AGAIN(3) EY G EY N\n")
    assert redone(tmp_path) == ["00", "20", "21", "30", "40", "45", "50"]
    configure(tmp_path, CFG_LIFTER=0)
    assert redone(tmp_path)[0] == "000"


def test_features_are_not_reused_after_the_audio_or_the_front_end_changed(tmp_path):
    demo_project(tmp_path)
    (tmp_path / "wav").unlink()
    shutil.copytree(DEMO / "wav", tmp_path / "wav")
    sphinxtrain(tmp_path, "-s", "000", "run")
    configure(tmp_path, CFG_NUM_FILT=30)
    assert "$CFG_NUM_FILT has changed" in stopped(tmp_path, "-s", "20", "run")
    configure(tmp_path, CFG_NUM_FILT=25)
    first, second, *_ = sorted((tmp_path / "wav").rglob("*.wav"))
    shutil.copyfile(first, second)
    assert "the audio or etc/feat.params has changed" in stopped(tmp_path, "-s", "20", "run")
    shutil.rmtree(tmp_path / "wav")  # With the audio gone, the features are all there is.
    sphinxtrain(tmp_path, "-s", "20", "run")


def test_a_second_run_in_the_same_project_is_refused(tmp_path):
    demo_project(tmp_path)
    (tmp_path / ".cytrain").mkdir()
    with open(tmp_path / ".cytrain/lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another sphinxtrain is running" in stopped(tmp_path, "run")
    assert not (tmp_path / "feat").exists()


def test_ctrl_c_says_how_to_go_on(tmp_path):
    demo_project(tmp_path, CFG_MIN_ITERATIONS=10**6, CFG_MAX_ITERATIONS=10**6)
    command = [sys.executable, ROOT / "bin/sphinxtrain", "run"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stdout if "pass 2 with" in line)
        process.send_signal(signal.SIGINT)
        _, said = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "--resume" in said and "Traceback" not in said
