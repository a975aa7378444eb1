"""Times cytrain beside the peers, as whole processes: python benchmarks/run.py [SECTION...]

The corpora are read from ../shared. Debian's SphinxTrain is found if it is installed. Set
SPHINXTRAIN_BIN to a folder with SphinxTrain's programs and its `sphinxtrain` launcher, and
PSTRAIN_BIN to pstrain's programs. docs/performance.md has the figures.
"""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import jobs
from measure import FOLDERS, OURS, PEERS, SHARED, Failure, best, once, print_header, print_row

from projects import new_project

SCRATCH = tempfile.TemporaryDirectory()
RECIPES = {
    "AN4": ("an4", ""),
    "ARCTIC": ("arctic", ""),
}
TIED_RECIPES = {
    "AN4, PTM": ("an4", "$CFG_CI_TOPN = $CFG_CD_TOPN = 4;", ".ptm."),
    "AN4, semi-continuous": ("an4", "$CFG_CI_TOPN = $CFG_CD_TOPN = 4;", ".semi."),
}


def make(workload, name, *arguments):
    """Another process makes it, since a child's peak memory starts from that of its parent."""
    path = Path(SCRATCH.name, name)
    call = f"import workloads; workloads.{workload}(workloads.Path({str(path)!r}), *{arguments})"
    subprocess.run([sys.executable, "-c", call], cwd=Path(__file__).parent, check=True)
    return path


@cache
def folder():
    path = make("workshop", "workshop")
    for name, line in jobs.PREPARATIONS.items():
        (path / "out").mkdir()
        once(command(OURS, line), path)
        (path / "out").rename(path / name)
    (path / "out").mkdir()
    return path


def command(trainer, line):
    program, *arguments = line.split()
    return [FOLDERS[trainer] / program, *arguments]


def time_jobs(title, table, peers=PEERS):
    print_header(title, peers)
    for label, line in table.items():
        costs = {OURS: best(command(OURS, line), folder())}
        for peer in peers:
            with suppress(FileNotFoundError, Failure):  # Some lack a program, or crash in it.
                costs[peer] = best(command(peer, line), folder())
        print_row(label, costs, peers)


def start_up():
    bare = best([sys.executable, "-c", "pass"], folder()).wall
    print(f"\nA bare interpreter takes {bare * 1000:.0f} ms.")
    for label, line in (("bw -help yes",) * 2, ("norm", jobs.PROGRAMS["norm, AN4"])):
        more = best(command(OURS, line), folder()).wall - bare
        print(f"`{label}` takes {more * 1000:.0f} ms more.")


def reference_cases():
    """Each case is a short script. A peer's time counts only where it wrote the right bytes."""
    seconds = {}
    for name in ("SphinxTrain", OURS) if "SphinxTrain" in FOLDERS else (OURS,):
        check = [sys.executable, SHARED / "parity/check", FOLDERS[name]]
        environment = os.environ | {"TMPDIR": SCRATCH.name}
        said = subprocess.run(check, capture_output=True, text=True, env=environment).stdout
        seconds[name] = {case: float(s) for case, s in re.findall(r"(?m)^ok +(\S+) (\S+) s", said)}
    print(f"\n| reference case | {OURS} | SphinxTrain | speed-up |\n|{' --- |' * 4}")
    for case, ours in seconds[OURS].items():
        if theirs := seconds.get("SphinxTrain", {}).get(case):
            print(f"| {case} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f}x |")


def time_recipe(launcher, corpus, settings, tying=".cont."):
    """Every trainer gets the same cfg: SphinxTrain's, if it is here."""
    setter = FOLDERS.get("SphinxTrain", FOLDERS[OURS])
    project, stages = new_project(SCRATCH.name, corpus, setter, settings, tying)
    return once([FOLDERS[launcher] / "sphinxtrain", "-s", stages, "run"], project)


def time_recipes(table, runs, with_perl):
    peers = [name for name in PEERS if name == "SphinxTrain"]
    print_header("recipe to the finished model", peers)
    for label, (corpus, settings, *tying) in table.items():
        costs = {OURS: min(time_recipe(OURS, corpus, settings, *tying) for _ in range(runs))}
        costs |= {peer: time_recipe(peer, corpus, settings, *tying) for peer in peers}
        print_row(label, costs, peers)
        for peer in peers * with_perl:
            costs[OURS] = time_recipe(peer, corpus, f"$CFG_BIN_DIR = '{FOLDERS[OURS]}';")
            print_row(f"{label}, stock Perl on our programs", costs, peers)


def other_recipes():
    """These have no peer here: it lacks the presets, and takes too long without -topn."""
    print_header("recipe to the finished model", [])
    preset = {"setup": ["--preset", "accurate"]}
    for label, corpus, changes in (
        ("AN4, the accurate preset", "an4", preset),
        ("ARCTIC, the accurate preset", "arctic", preset),
        ("AN4, PTM, the template untouched", "an4", {"tying": ".ptm."}),
        ("AN4, semi-continuous, the template untouched", "an4", {"tying": ".semi."}),
    ):
        project, stages = new_project(SCRATCH.name, corpus, FOLDERS[OURS], **changes)
        print_row(label, {OURS: once(command(OURS, f"sphinxtrain -s {stages} run"), project)}, [])


def large():
    print_header("large job", [])
    print_row(
        "20 minutes in one utterance",
        {OURS: once(command(OURS, jobs.TWENTY_MINUTES), folder())},
        [],
    )
    for hours in (5, 50):
        project = make("repeated_an4", f"{hours}-hours", hours)
        cost = once(command(OURS, "sphinxtrain -s 00,20,21,30,40,45,50 run"), project)
        passes = len(list(project.glob("logdir/*/*.norm.log")))
        print_row(f"the recipe on {hours} hours, {passes} passes", {OURS: cost}, [])


SECTIONS = {
    "passes": lambda: time_jobs("one bw pass", jobs.PASSES),
    "start-up": start_up,
    "programs": lambda: time_jobs("program", jobs.PROGRAMS),
    "commands": lambda: time_jobs("command", jobs.OUR_OWN, []),
    "cases": reference_cases,
    "recipes": lambda: time_recipes(RECIPES, runs=3, with_perl=True),
    "tied-recipes": lambda: time_recipes(TIED_RECIPES, runs=1, with_perl=False),
    "other-recipes": other_recipes,
    "large": large,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"There is no section {', '.join(unknown)}; choose from {', '.join(SECTIONS)}")
    if not SHARED.is_dir():
        sys.exit(f"The benchmarks need the corpora and models in {SHARED}")
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
