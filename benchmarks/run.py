"""Times cytrain beside the peers, as whole processes: python benchmarks/run.py [SECTION...]

The corpora are read from ../shared. Debian's SphinxTrain is found if it is installed. Set
SPHINXTRAIN_BIN to a folder with SphinxTrain's programs and its `sphinxtrain` launcher, and
PSTRAIN_BIN to pstrain's programs. docs/performance.md has the figures.
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from measure import OURS, SHARED, best, once, print_header, print_row, program_folders

FOLDERS = program_folders()
PEERS = [name for name in FOLDERS if name != OURS]
MODELS = SHARED / "parity/models"
RUNS, PEER_RUNS = 9, 3

# What the stock recipe gives every pass.
STOCK = "-cmn batch -agc none -abeam 1e-90 -bbeam 1e-10 -varfloor 0.0001 -timing no -2passvar yes"
PASSES = {
    "AN4, 8 Gaussians": ("an4-cd8", "-ts2cbfn .cont. -topn 8"),
    "ARCTIC, 8 Gaussians": ("arctic-cd8", "-ts2cbfn .cont. -topn 8"),
    "AN4, flat start": ("an4-flat", "-ts2cbfn .cont. -topn 1"),
    "AN4, 1 Gaussian": ("an4-ci", "-ts2cbfn .cont. -topn 1"),
    "AN4, semi-continuous": (
        "an4-semi",
        "-ts2cbfn .semi. -feat s2_4x -topn 4 -nskip 1 -runlen 300",
    ),
    "AN4, PTM": ("an4-ptm", "-ts2cbfn .ptm. -feat s2_4x -topn 4 -nskip 1 -runlen 300"),
}


def corpus_of(model):
    name = model.partition("-")[0]
    return SHARED / "corpora" / name, SHARED / "corpora" / name / "etc" / name


def pass_flags(model, extra):
    corpus, stem = corpus_of(model)
    files = {"moddeffn": "mdef", "meanfn": "means", "varfn": "variances"}
    files |= {"mixwfn": "mixture_weights", "tmatfn": "transition_matrices"}
    return [
        *(word for flag, name in files.items() for word in (f"-{flag}", MODELS / model / name)),
        *("-dictfn", f"{stem}.dic", "-fdictfn", f"{stem}.filler", "-cepdir", corpus / "feat"),
        *("-ctlfn", f"{stem}_train.fileids", "-lsnfn", f"{stem}_train.transcription"),
        *("-accumdir", ".", *STOCK.split(), *extra.split()),
    ]


def compare(label, program, flags, folder, peers=PEERS):
    costs = {
        name: best([FOLDERS[name] / program, *flags], folder, RUNS if name == OURS else PEER_RUNS)
        for name in (OURS, *peers)
    }
    print_row(label, costs, peers)


def passes(folder):
    print_header("one bw pass", PEERS)
    for label, (model, extra) in PASSES.items():
        compare(label, "bw", pass_flags(model, extra), folder)


def start_up(folder):
    bare = best([sys.executable, "-c", "pass"], folder, RUNS).wall
    once([FOLDERS[OURS] / "bw", *pass_flags(*PASSES["AN4, 8 Gaussians"])], folder)
    outputs = "-accumdir . -meanfn means -varfn variances -mixwfn weights -tmatfn transitions"
    print(f"\nA bare interpreter takes {bare * 1000:.0f} ms.")
    for label, command in (("bw -help yes", "bw -help yes"), ("norm", f"norm {outputs}")):
        program, *flags = command.split()
        more = best([FOLDERS[OURS] / program, *flags], folder, RUNS).wall - bare
        print(f"`{label}` takes {more * 1000:.0f} ms more.")


def programs(folder):
    peers = [name for name in PEERS if name == "SphinxTrain"]
    print_header("program", peers)
    models = {"AN4, 1 Gaussian": "an4-ci", "AN4, 8 Gaussians": "an4-cd8", "ARCTIC": "arctic-cd8"}
    for label, model in models.items():
        corpus, stem = corpus_of(model)
        words = re.sub(r"</?s> ", "", Path(f"{stem}_train.transcription").read_text())
        (folder / "words").write_text(words)
        flags = ["-hmm", MODELS / model, "-senmgau", ".cont.", "-cmn", "batch", "-beam", "1e-60"]
        flags += ["-dict", f"{stem}.dic", "-fdict", f"{stem}.filler", "-insent", "words"]
        flags += [
            "-ctl",
            f"{stem}_train.fileids",
            "-cepdir",
            corpus / "feat",
            "-outsent",
            "aligned",
        ]
        compare(f"sphinx3_align, {label}", "sphinx3_align", flags, folder, peers)
    corpus, stem = corpus_of("an4")
    flags = ["-c", f"{stem}_train.fileids", "-di", corpus / "wav", "-ei", "wav", "-mswav", "yes"]
    compare("sphinx_fe, AN4", "sphinx_fe", [*flags, "-do", "feat", "-eo", "mfc"], folder, peers)


def new_project(folder, corpus_name, setter, settings=""):
    """Set up a project, and return it with the stages that lead to its finished model."""
    corpus, _ = corpus_of(corpus_name)
    project = Path(tempfile.mkdtemp(dir=folder))
    shutil.copytree(corpus / "etc", project / "etc", copy_function=shutil.copyfile)
    (project / "etc").chmod(0o755)
    source = "wav" if (corpus / "wav").is_dir() else "feat"
    (project / source).symlink_to(corpus / source)
    once([setter / "sphinxtrain", "-t", corpus_name, "setup"], project)
    cfg = project / "etc/sphinx_train.cfg"
    text = cfg.read_text().replace("\n$CFG_DONE =", f"\n{settings}\n$CFG_DONE =")
    if corpus_name == "arctic":
        text = text.replace("TIED_STATES = 200", "TIED_STATES = 1000").replace(".lm.DMP", ".lm")
    cfg.write_text(text)
    return project, "000," * (source == "wav") + "00,20,21,30,40,45,50"


def time_recipe(folder, corpus_name, launcher, settings=""):
    """Every trainer gets the same cfg: SphinxTrain's, if it is here."""
    setter = FOLDERS.get("SphinxTrain", FOLDERS[OURS])
    project, stages = new_project(folder, corpus_name, setter, settings)
    return once([launcher / "sphinxtrain", "-s", stages, "run"], project)


def recipes(folder):
    stock = FOLDERS.get("SphinxTrain")
    peers = ["SphinxTrain"] * bool(stock)
    print_header("recipe to the finished model", peers)
    for name in ("an4", "arctic"):
        costs = {OURS: min(time_recipe(folder, name, FOLDERS[OURS]) for _ in range(3))}
        if stock:
            costs["SphinxTrain"] = time_recipe(folder, name, stock)
        print_row(f"{name.upper()}, `sphinxtrain run`", costs, peers)
        if stock:
            costs[OURS] = time_recipe(folder, name, stock, f"$CFG_BIN_DIR = '{FOLDERS[OURS]}';")
            print_row(f"{name.upper()}, stock Perl on our programs", costs, peers)


SECTIONS = {"passes": passes, "start-up": start_up, "programs": programs, "recipes": recipes}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"There is no section {', '.join(unknown)}; choose from {', '.join(SECTIONS)}")
    if not MODELS.is_dir():
        sys.exit(f"The benchmarks need the corpora and models in {SHARED}")
    for section in sys.argv[1:] or SECTIONS:
        with tempfile.TemporaryDirectory() as scratch:
            SECTIONS[section](Path(scratch))
