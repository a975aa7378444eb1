"""A pass that is killed and run again gives the bytes and the totals of an unbroken one."""

import signal
import sys

import pytest

from cytrain.formats.tables import encode_table
from support import contents, execute
from synthetic import SENTENCES, Task, table, transform_file

# bw, killed as soon as it has saved its second checkpoint.
DOOMED_BW = """
import os, signal
from cytrain.tools.program import launch
from cytrain.training.checkpoint import Checkpoint

save, fates = Checkpoint.save, iter([0, signal.SIGKILL])
Checkpoint.save = lambda self: (save(self), os.kill(os.getpid(), next(fates)))
launch("bw")
"""


def kill_part_way(task, **changes):
    command = [sys.executable, "-c", DOOMED_BW, *task.bw_flags(ckptintv=4, **changes)]
    assert execute(command, cwd=task.folder, check=False).returncode == -signal.SIGKILL
    assert (task.folder / "counts/ckpt").exists()


@pytest.fixture
def task(tmp_path):
    # Live CMN and emax AGC carry state across the break, and one utterance before it is lost.
    lda = transform_file(tmp_path / "lda", 6, 9)
    task = Task(tmp_path, SENTENCES * 3, ceplen=3, cmn="live", cmninit="9", agc="emax", lda=lda)
    task.write("text", task.read("text").replace("A DAB", "ZED", 1))
    return task


@pytest.mark.parametrize("changes", [{}, {"nskip": 1, "fullvar": True, "multipron": True}], ids=str)
@pytest.mark.parametrize("interval", [None, 3])
def test_resuming_changes_nothing(task, changes, interval):
    whole = task.bw(accumdir="whole", **changes)
    kill_part_way(task, nthreads=3, **changes)
    resumed = task.bw(ckptintv=interval, nthreads=2, **changes)
    assert contents(task.folder / "counts") == contents(task.folder / "whole")
    assert resumed.stdout.count("utt>") == whole.stdout.count("utt>") - 8
    assert whole.stdout.endswith(resumed.stdout[resumed.stdout.index("utt>") :])
    assert "missing from the dictionary: 1 of" in resumed.stderr


def test_norm_refuses_old_counts_beside_a_checkpoint(task):
    task.bw()
    kill_part_way(task)
    assert "unfinished" in task.refusal("norm", "-accumdir", "counts", "-meanfn", "means")


CHANGES = {
    "model": lambda t: t.write("model/mixture_weights", encode_table(table(t.weights + 1))),
    "transform": lambda t: transform_file(t.folder / "lda", 6, 9, seed=1),
    "features": lambda t: t.write_cepstra("speaker0/utt2", t.cepstra["speaker0/utt0"]),
    "transcript": lambda t: t.write("text", t.read("text").replace("BAD CAB", "BAD A")),
    "dictionary": lambda t: t.write("dict", t.read("dict").replace("C A B", "C A D")),
    "damage": lambda t: t.write("counts/ckpt", (t.folder / "counts/ckpt").read_bytes()[:-8]),
    "SphinxTrain's": lambda t: t.write("counts/ckpt", "8 4294967295\n"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_checkpoint_of_other_inputs_is_refused(task, change):
    kill_part_way(task)
    CHANGES[change](task)
    assert "delete counts/ckpt to start the pass afresh" in task.bw_refusal()


def test_a_checkpoint_of_other_flags_is_refused(task):
    kill_part_way(task)
    for changes in ({"topn": 1}, {"nskip": 1}, {"multipron": True}, {"cmn": "batch"}):
        assert "delete counts/ckpt" in task.bw_refusal(**changes)
