"""Times whole processes, and prints tables of ours beside the peers'."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

SHARED = Path(__file__).resolve().parents[2] / "shared"
OURS = "cytrain"


class Failure(SystemExit):
    """A command ended with a status other than 0."""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


_PLACES = {
    OURS: Path(sys.executable).parent,
    "SphinxTrain": os.environ.get("SPHINXTRAIN_BIN"),
    "Debian": "/usr/lib/sphinxtrain",
    "pstrain": os.environ.get("PSTRAIN_BIN"),
}
# The folder of programs of each trainer that is here, ours first.
FOLDERS = {name: Path(path) for name, path in _PLACES.items() if path and Path(path, "bw").exists()}
PEERS = [name for name in FOLDERS if name != OURS]
_MOST_RUNS, _ENOUGH_SECONDS = 9, 3


def once(command, folder):
    with open(Path(folder, "benchmark.log"), "wb") as log:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        said = Path(folder, "benchmark.log").read_text(errors="replace")[-2000:]
        raise Failure(f"{command[0]} failed:\n{said}")
    kilobytes = usage.ru_maxrss / (1000 if sys.platform == "darwin" else 1)
    return Cost(wall, usage.ru_utime + usage.ru_stime, kilobytes / 1000)


def best(command, folder):
    """Return the least of each cost, over as many runs as fit into a few seconds."""
    costs = []
    while len(costs) < _MOST_RUNS and sum(cost.wall for cost in costs) < _ENOUGH_SECONDS:
        costs.append(once(command, folder))
    return Cost(*map(min, zip(*costs, strict=True)))


def print_header(title, peers):
    columns = [title, OURS, *peers, *["speed-up", "CPU share"] * bool(peers), "our memory"]
    print("\n| " + " | ".join(columns) + " |\n|" + " --- |" * len(columns), flush=True)


def print_row(label, costs, peers):
    """The last columns compare us with the fastest peer that ran."""
    ours = costs[OURS]
    cells = [f"{costs[name].wall:.3f} s" if name in costs else "-" for name in (OURS, *peers)]
    if rivals := [costs[name] for name in peers if name in costs]:
        cells += [f"{min(rivals).wall / ours.wall:.1f}x", f"{ours.cpu / min(rivals).cpu:.2f}"]
    elif peers:
        cells += ["-", "-"]
    print(f"| {label} | {' | '.join(cells)} | {ours.megabytes:.0f} MB |", flush=True)
