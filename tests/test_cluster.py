"""The recipe on Dask: real schedulers and workers on loopback, and stand-ins for sbatch and qsub."""

import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest
from distributed import Client

from projects import configure, demo_project, sphinxtrain, stopped
from support import ROOT, contents, execute

SETTINGS = {"CFG_NPART": 3, "CFG_FORCEDALIGN": "'yes'", "CFG_MAX_ITERATIONS": 3}
PRODUCTS = ("feat", "falignout", "multipron_align", "trees", "model_parameters", "result")
LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
ODD_NAME = "a b'; touch injected; $(touch injected) %j"

# Kills its worker as the fifth task reaches a state.
FATAL_PLUGIN = """
import itertools, os, signal
from distributed import WorkerPlugin

class Fatal(WorkerPlugin):
    tasks = itertools.count(1)
    def transition(self, key, start, finish, **_):
        if finish == {state!r} and next(self.tasks) == 5:
            os.kill(os.getpid(), signal.SIGKILL)

async def dask_setup(worker):
    await worker.plugin_add(Fatal())
"""

# Starts a job at once. Its number is its process's.
SUBMIT = """
import json, os, subprocess, sys
script = open(sys.argv[-1]).read()
job = subprocess.Popen(["bash", "-c", script], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                       start_new_session=True)
with open(os.path.dirname(sys.argv[0]) + "/jobs", "a") as jobs:
    print(json.dumps([job.pid, sys.argv[1:-1], script]), file=jobs)
print(job.pid)
"""


def products(folder):
    return {name: contents(folder / name) for name in (*PRODUCTS, "bwaccumdir")}


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = demo_project(tmp_path_factory.mktemp("local"), **SETTINGS)
    sphinxtrain(folder, "run")
    return folder


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


@contextmanager
def process(*command, **options):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    with subprocess.Popen([sys.executable, *map(str, command)], **options) as started:
        try:
            yield started
        finally:
            started.kill()


def start_recipe(folder, env, *arguments):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    command = ROOT / "bin/sphinxtrain", *arguments
    return process(*command, cwd=folder, env=os.environ | env, **streams)


@pytest.fixture
def scheduler(tmp_path):
    """Yield the environment that names a scheduler, and its process."""
    file = tmp_path / "scheduler.json"
    command = "-m", "distributed.cli.dask_scheduler", "--port", 0, "--scheduler-file", file
    with process(*command, *LOOPBACK) as started:
        until(lambda: file.exists() and file.read_text().endswith("}"))
        yield {"DASK_SCHEDULER_ADDRESS": json.loads(file.read_text())["address"]}, started


def worker(env, folder, *options):
    command = "-m", "distributed.cli.dask_worker", env["DASK_SCHEDULER_ADDRESS"], "--no-nanny"
    return process(*command, "--local-directory", folder, *LOOPBACK, *options, cwd=folder)


def test_a_run_that_loses_workers_has_the_bytes_of_a_local_one(tmp_path, scheduler, local):
    env, _ = scheduler
    folder = demo_project(tmp_path / "project", **SETTINGS, CFG_QUEUE_TYPE="'Queue::Dask'")
    with ExitStack() as stack:
        stack.enter_context(worker(env, tmp_path, "--nthreads", 2))
        doomed = []
        for state in ("executing", "memory"):  # In a job, and with its result not yet fetched.
            (tmp_path / f"{state}.py").write_text(FATAL_PLUGIN.format(state=state))
            options = "--nthreads", 1, "--preload", tmp_path / f"{state}.py"
            doomed.append(stack.enter_context(worker(env, tmp_path, *options)))
        client = stack.enter_context(Client(env["DASK_SCHEDULER_ADDRESS"]))
        client.wait_for_workers(3, timeout=120)
        said = sphinxtrain(folder, "run", env=env)
        assert [each.poll() for each in doomed] == [-signal.SIGKILL] * 2
        kept = client.run(lambda: sys.modules["cytrain.recipe.store"]._resident.used)
    assert products(folder) == products(local)
    assert all(products(local).values())
    assert "Lost" in said.stdout + said.stderr
    assert list(kept.values()) == [0]
    assert not (folder / ".cytrain/cluster").exists()
    for log in local.glob("logdir/*/*.bw.log"):
        twin = folder / log.relative_to(local)
        assert twin.read_text().replace(str(folder), str(local)) == log.read_text()


def test_faults_on_the_cluster_are_named(tmp_path, scheduler):
    env, server = scheduler
    folder = demo_project(tmp_path / "project", CFG_QUEUE_TYPE="'Queue::Dask'", CFG_QUEUE_WAIT=1)
    message = stopped(folder, "run", env=env)
    assert f"{env['DASK_SCHEDULER_ADDRESS']} has no worker" in message
    assert "$CFG_QUEUE_WAIT" in message

    configure(folder, CFG_QUEUE_WAIT=120, CFG_MIN_ITERATIONS=9999, CFG_MAX_ITERATIONS=9999)
    with worker(env, tmp_path, "--preload", "import sys; sys.modules['cytrain'] = None"):
        assert "has no cytrain" in stopped(folder, "run", env=env)

    with worker(env, tmp_path), start_recipe(folder, env, "-s", "000,20", "run") as run:
        until(lambda: any(folder.glob("logdir/20*/*.norm.log")))
        (feature := next(folder.glob("feat/f1/*"))).unlink()
        passes = len(list(folder.glob("logdir/20*/*.norm.log")))
        # The worker has kept the features, so passes go on without that file.
        until(lambda: len(list(folder.glob("logdir/20*/*.norm.log"))) > passes + 2)
        assert not feature.exists()
        server.kill()
        said = run.communicate(timeout=120)[0]
    assert run.returncode == 1
    assert "the Dask scheduler has gone" in said.splitlines()[-1]
    assert "Traceback" not in said


def test_what_a_cluster_lacks_is_named_before_any_work(tmp_path):
    demo_project(tmp_path, CFG_QUEUE_TYPE="'Queue::Dask'")
    assert "set DASK_SCHEDULER_ADDRESS" in stopped(tmp_path, "run")
    hidden = "import sys; sys.modules['distributed'] = None; from cytrain.cli import main; main()"
    result = execute([sys.executable, "-c", hidden, "run"], cwd=tmp_path, check=False)
    assert 'pip install ".[cluster]"' in result.stderr.splitlines()[-1]
    assert not (tmp_path / "feat").exists()


@pytest.fixture
def batch_system(tmp_path):
    """Yield an environment in which jobs run here, and a function that lists those submitted."""
    folder = tmp_path / "batch"
    folder.mkdir()
    programs = dict.fromkeys(("sbatch", "qsub"), f"#!{sys.executable}{SUBMIT}")
    programs |= dict.fromkeys(("scancel", "qdel"), '#!/bin/sh\nkill -9 "-$1"')
    for name, text in programs.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    (folder / "jobs").touch()

    def jobs():
        return list(map(json.loads, (folder / "jobs").read_text().splitlines()))

    loopback = next(name for name in psutil.net_if_addrs() if name.startswith("lo"))
    env = {f"DASK_JOBQUEUE__{name}__INTERFACE": loopback for name in ("SLURM", "PBS", "SGE")}
    env |= {"DASK_CONFIG": str(folder), "DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT": "0s"}
    yield env | {"PATH": f"{folder}:{os.environ['PATH']}"}, jobs
    for number in filter(is_alive, (job[0] for job in jobs())):
        os.killpg(number, signal.SIGKILL)


def is_alive(number):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(number).status() != psutil.STATUS_ZOMBIE
    return False


def listeners(number):
    family = [psutil.Process(number), *psutil.Process(number).children(recursive=True)]
    sockets = (each for member in family for each in member.net_connections())
    return [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN]


def admits_a_stranger(address):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with socket.create_connection(address, 60) as plain, context.wrap_socket(plain) as secured:
        with suppress(ssl.SSLError, ConnectionError):
            return bool(secured.recv(1))  # Dask greets whomever it admits.
        return False


def test_jobs_are_private_and_one_that_ends_is_replaced(tmp_path, batch_system):
    env, jobs = batch_system
    folder = demo_project(tmp_path / ODD_NAME, CFG_QUEUE_TYPE="'Queue::Slurm'")
    configure(folder, CFG_QUEUE_NAME=f"q[{ODD_NAME}\ntouch injected]")
    configure(folder, CFG_MIN_ITERATIONS=9999, CFG_MAX_ITERATIONS=9999)

    def passes():
        return len(list(folder.glob("logdir/20*/*.norm.log")))

    with start_recipe(folder, env, "-s", "000,20", "run") as run:
        until(passes)
        ((number, words, script),) = jobs()
        assert f"--partition={ODD_NAME}\ntouch injected" in words
        assert "00:30:00" not in script
        for owner in (run.pid, number):
            (address,) = listeners(owner)
            assert address.ip == "127.0.0.1"
            assert not admits_a_stranger(address)
        private = folder / ".cytrain/cluster"
        assert [path.stat().st_mode & 0o077 for path in (private, private / "tls.key")] == [0, 0]

        os.killpg(number, signal.SIGKILL)
        before = passes()
        until(lambda: passes() > before + 2)
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.communicate(timeout=120)[0]
    assert len(jobs()) == 2
    until(lambda: not is_alive(jobs()[1][0]))
    assert not private.exists()
    assert not list(tmp_path.rglob("injected"))


def test_jobs_end_with_a_run_that_is_killed(tmp_path, batch_system):
    env, jobs = batch_system
    folder = demo_project(tmp_path / "project", CFG_QUEUE_TYPE="'Queue::Slurm'")
    with start_recipe(folder, env, "run"):
        until(lambda: any(folder.glob("logdir/20*/*.norm.log")))
    until(lambda: not is_alive(jobs()[0][0]))


def test_a_worker_that_is_stuck_still_ends_when_it_is_closed(scheduler, tmp_path):
    env, _ = scheduler
    stuck = "import threading; threading.Thread(target=threading.Event().wait).start()"
    kind = "cytrain.recipe.cluster.servers.PrivateWorker"
    with (
        worker(env, tmp_path, "--worker-class", kind, "--preload", stuck) as started,
        Client(env["DASK_SCHEDULER_ADDRESS"]) as client,
    ):
        client.wait_for_workers(1, timeout=60)
        started.terminate()
        assert started.wait(60) == 1


@pytest.mark.parametrize("system", ["PBS", "SGE"])
def test_qsub_gets_the_queue_and_its_jobs_do_the_work(tmp_path, batch_system, local, system):
    env, jobs = batch_system
    folder = demo_project(tmp_path / "project", CFG_QUEUE_TYPE=f"'Queue::{system}'")
    sphinxtrain(folder, "-s", "000", "run", env=env)
    assert contents(folder / "feat") == contents(local / "feat")
    ((number, words, script),) = jobs()
    assert words[-2:] == ["-q", "workq"]
    assert {"PBS": "#PBS -N cytrain", "SGE": "#$ -N cytrain"}[system] in script
    until(lambda: not is_alive(number))


def test_a_refused_job_gives_the_batch_systems_reason(tmp_path, batch_system):
    env, _ = batch_system
    folder = demo_project(tmp_path / "project", CFG_QUEUE_TYPE="'Queue::Slurm'")
    with open(shutil.which("sbatch", path=env["PATH"]), "w") as sbatch:
        sbatch.write("#!/bin/sh\necho invalid partition specified >&2; exit 1")
    assert "sbatch refused a job: invalid partition" in stopped(folder, "run", env=env)
    assert not (folder / ".cytrain/cluster").exists()
