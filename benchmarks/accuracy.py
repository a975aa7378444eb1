"""Word error on AN4 and ARCTIC: python benchmarks/accuracy.py [SECTION...]

`extras` and `ingredients` decode a held-out fifth of the training set, and settings are chosen on
those. `pronunciations` and `preset` decode the test sets. docs/pronunciations.md and
docs/accuracy.md have the figures.
"""

import re
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from measure import once

from cytrain.decoding.scoring import read_alignment_counts
from cytrain.decoding.significance import error_gap
from cytrain.recipe.held_out import hold_out
from cytrain.recipe.preset import INGREDIENTS, WIDE_BAND, set_up_accurate
from cytrain.recipe.project import Lists
from cytrain.recipe.setup import filled_templates, with_variables
from projects import new_project

PROGRAMS = Path(sys.executable).parent
SPHINXTRAIN = PROGRAMS / "sphinxtrain"
SCRATCH = tempfile.TemporaryDirectory()
EXTRAS = ("CFG_OPTIONAL_FINAL_SILENCE", "CFG_OPTIONAL_PAUSES", "CFG_PRON_PROBS")
NO, YES = "'no'", "'yes'"
ONE_PASS = {"DEC_CFG_SECOND_PASS": NO}


class Result(NamedTuple):
    project: Path
    counts: list  # For each utterance decoded.
    lost: int  # Training utterances.


@cache
def train_and_decode(name, held_out, preset, changes):
    project, _ = new_project(SCRATCH.name, name, PROGRAMS)
    cfg, changes = project / "etc/sphinx_train.cfg", dict(changes)
    if held_out:
        train, test = (
            Lists(
                f"{project}/etc/{name}_{part}.fileids", f"{project}/etc/{name}_{part}.transcription"
            )
            for part in ("train", "test")
        )
        hold_out(train, train, test)
    if preset:
        cfg.unlink()
        set_up_accurate(str(project), name)
    if name == "arctic":
        changes["DEC_CFG_LANGUAGEMODEL"] = '"$CFG_LIST_DIR/arctic.lm"'
    cfg.write_text(with_variables(cfg.read_text(), changes))
    once([SPHINXTRAIN, "-f", "000" if (project / "wav").exists() else "00", "run"], project)
    skipped = project / f"logdir/50.cd_hmm_tied/{name}.skipped.log"
    lost = len(skipped.read_text().splitlines()) if skipped.exists() else 0
    return Result(project, read_alignment_counts(f"{project}/result/{name}.align"), lost)


class Table:
    """Each row is a project of its own, and is compared with the first."""

    def __init__(self, name, held_out):
        self.name, self.held_out, self.first = name, held_out, None
        print(f"\n| {name} | word error | against the first row | utterances lost |")
        print("| --- | --- | --- | --- |")

    def add(self, label, changes=(), preset=False):
        result = train_and_decode(self.name, self.held_out, preset, tuple(dict(changes).items()))
        self.first = self.first or result
        self.show(label, result.counts, result.lost)
        if (adapted := result.project / f"result/{self.name}.adapted.align").exists():
            self.show(f"{label}, second pass", read_alignment_counts(str(adapted)), result.lost)
        return result.project

    def show(self, label, counts, lost):
        errors, words = sum(each.errors for each in counts), sum(each.words for each in counts)
        gap = "" if counts is self.first.counts else error_gap(counts, self.first.counts)
        print(f"| {label} | {errors / words:.1%} ({errors}/{words}) | {gap} | {lost} |", flush=True)


def extras(name):
    table, none = Table(name, held_out=True), dict.fromkeys(EXTRAS, NO)
    table.add("none", none)
    for extra in EXTRAS:
        table.add(extra, none | {extra: YES})


def ingredients(name):
    table = Table(name, held_out=True)
    project = table.add("preset", preset=True)
    front_end = {"wide band": WIDE_BAND} if (project / "wav").exists() else {}
    for label, variables in (INGREDIENTS | front_end).items():
        if variables.keys() != ONE_PASS.keys():
            plain = {variable: template_value(variable) for variable in variables}
            table.add(f"without {label}", plain | ONE_PASS, preset=True)
    table.add("default recipe")


def template_value(variable):
    cfg, _ = filled_templates(".", "any", {}).values()
    return re.search(rf"(?m)^(?:# )?\${variable} = ([^;]*);", cfg.decode())[1]


def pronunciations(name):
    table = Table(name, held_out=False)
    ours = table.add("ours")
    single = table.add("one pronunciation", {"CFG_MULTIPRON": NO, "CFG_MULTIPRON_TRAINING": NO})
    table.add("SphinxTrain's multipron", {"CFG_PARITY": YES})
    corpus = ["--features", ours / "feat", "--dict", ours / f"etc/{name}.dic"]
    corpus += ["--transcription", ours / f"etc/{name}_test.transcription"]
    for model in ("ci_cont", "cd_cont_1000" if name == "arctic" else "cd_cont_200"):
        models = [project / f"model_parameters/{name}.{model}" for project in (ours, single)]
        once([SPHINXTRAIN, "compare", *models, *corpus], ours)
        print(f"\n{model}, ours against one pronunciation:\n{(ours / 'benchmark.log').read_text()}")


def preset(name):
    table = Table(name, held_out=False)
    table.add("default recipe")
    table.add("preset", preset=True)


SECTIONS = {each.__name__: each for each in (extras, ingredients, pronunciations, preset)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - SECTIONS.keys():
        sys.exit(f"there is no section {unknown.pop()}; choose from {', '.join(SECTIONS)}")
    for section in sys.argv[1:] or SECTIONS:
        print(f"\n## {section}")
        for corpus_name in ("an4", "arctic"):
            SECTIONS[section](corpus_name)
