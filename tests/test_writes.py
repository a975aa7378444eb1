"""A kill, a full disk or Ctrl-C leaves the old files or the new ones, and never some of each."""

import os
import resource
import signal
import subprocess
import sys

import pytest

import programs
from cytrain.errors import InputError
from cytrain.formats.drafts import JOURNAL
from cytrain.formats.files import read_bytes, write_file, write_files
from support import contents, execute, refusal

OLD = {"means": b"old", "variances": b"old", "sendump": b"old"}
NEW = {"means": b"new", "variances": b"new", "mixture_weights": b"new"}
# Dies just before the given call that changes the folder.
KILLED_WRITER = f"""
import os, sys
from cytrain.model.acoustic import write_model_files
calls = []
def count(event, arguments):
    if event in ("os.rename", "os.remove") or event == "open" and ".part" in str(arguments[0]):
        calls.append(event)
        if len(calls) == int(sys.argv[1]):
            os.kill(os.getpid(), 9)
sys.addaudithook(count)
write_model_files({NEW})
"""
# As in a kernel, the main thread stays in compiled code that has released the GIL.
STUCK_PROGRAM = """
import hashlib
from cytrain.formats import drafts
from cytrain.tools import norm, program
def run(options):
    drafts.write_draft("", "means", b"half")
    print("working", flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)
norm.PROGRAM = norm.PROGRAM._replace(run=run)
program.launch("norm")
"""
WEIGHT_WRITERS = ["norm", "mk_flat", "init_mixw", "inc_comp", "cp_parm"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return programs.prepare(tmp_path_factory.mktemp("writes")).folder


def killed(folder, moment):
    folder.mkdir(exist_ok=True)
    for name, data in OLD.items():
        (folder / name).write_bytes(data)
    return execute(
        [sys.executable, "-c", KILLED_WRITER, moment], cwd=folder, check=False
    ).returncode


def test_a_kill_at_any_step_leaves_the_old_set_or_the_new(tmp_path):
    outcomes = []
    while killed(model := tmp_path / str(len(outcomes)), len(outcomes) + 1):
        first_read = read_bytes(f"{model}/variances")
        visible = {name: data for name, data in contents(model).items() if name[0] != "."}
        assert visible == {b"old": OLD, b"new": NEW}[first_read]
        write_file(f"{model}/next", b"next")
        assert contents(model) == {**visible, "next": b"next"}
        outcomes.append(first_read)
    assert outcomes == [b"old"] * 5 + [b"new"] * 5


def test_a_later_write_is_not_undone_by_a_journal(tmp_path):
    killed(tmp_path, 6)
    assert JOURNAL in contents(tmp_path)
    write_file(f"{tmp_path}/means", b"newer")
    assert contents(tmp_path) == {**NEW, "means": b"newer"}


def test_drafts_of_living_processes_and_other_hosts_are_kept(tmp_path):
    killed(tmp_path, 2)
    (draft,) = tmp_path.glob(".*")
    start, host, pid, *end = draft.name.rsplit(".", 4)
    kept = {".".join([start, *owner, *end]) for owner in ([host, str(os.getppid())], ["far", pid])}
    for name in kept:
        (tmp_path / name).touch()
    write_file(f"{tmp_path}/means", b"new")
    assert {path.name for path in tmp_path.glob(".*")} == kept


def test_a_journal_cannot_reach_outside_its_folder(tmp_path):
    write_files({f"{tmp_path}/precious": b"kept", f"{tmp_path}/model/means": b"old"})
    (tmp_path / "model" / JOURNAL).write_bytes(b"cytrain journal 1\0\0../precious")
    with pytest.raises(InputError, match="it is damaged"):
        read_bytes(f"{tmp_path}/model/means")
    assert (tmp_path / "precious").exists()


@pytest.mark.parametrize("name", ["bw", "norm", "init_mixw", "prunetree", "tiestate"])
def test_a_full_disk_leaves_the_previous_files(folder, name):
    previous = dict.fromkeys(programs.result(name, folder), b"old")
    write_files({f"{folder}/out/{file}": data for file, data in previous.items()})
    line = refusal(
        *programs.COMMANDS[name].split(),
        cwd=folder,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)),
        env={"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert "out/" in line and line.endswith("cannot be written: File too large")
    assert contents(folder / "out") == previous


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_device_is_named(tmp_path):
    with pytest.raises(InputError, match="/dev/full: cannot be written: No space left"):
        write_files({f"{tmp_path}/means": b"new", "/dev/full": b"new"})
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("name", WEIGHT_WRITERS)
def test_new_weights_drop_a_sendump(folder, name):
    expected = programs.result(name, folder)
    (folder / "out/sendump").write_bytes(b"stale")
    assert programs.call(programs.COMMANDS[name], folder)[0] == 0
    assert contents(folder / "out") == expected


def test_ctrl_c_ends_a_program_that_is_inside_compiled_code(tmp_path):
    command = [sys.executable, "-c", STUCK_PROGRAM, "-accumdir", "counts"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.1)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()
        assert process.stderr.read() == b"FATAL: norm: interrupted\n"
    assert contents(tmp_path) == {}
