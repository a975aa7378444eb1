"""Word error on AN4 and ARCTIC: python benchmarks/accuracy.py [SECTION...]

`extras` and `ingredients` decode held-out fifths of the training set, and settings are chosen on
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
from cytrain.recipe.config import load_config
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
TEST_SET = (None,)  # In place of the fifths to hold out.
INGREDIENT_FIFTHS = {"an4": range(4), "arctic": range(1)}  # ARCTIC is much slower to decode.
ONE_PASS = {"DEC_CFG_SECOND_PASS": NO}


class Result(NamedTuple):
    project: Path
    lost: int  # Training utterances.


@cache
def train_and_decode(name, fifth, preset, changes):
    project, _ = new_project(SCRATCH.name, name, PROGRAMS)
    cfg, changes = project / "etc/sphinx_train.cfg", dict(changes)
    if fifth is not None:
        train, test = (
            Lists(
                f"{project}/etc/{name}_{part}.fileids", f"{project}/etc/{name}_{part}.transcription"
            )
            for part in ("train", "test")
        )
        hold_out(train, train, test, fifth)
    if preset:
        cfg.unlink()
        set_up_accurate(str(project), name)
    if name == "arctic":
        changes["DEC_CFG_LANGUAGEMODEL"] = '"$CFG_LIST_DIR/arctic.lm"'
    cfg.write_text(with_variables(cfg.read_text(), changes))
    once([SPHINXTRAIN, "-f", "000" if (project / "wav").exists() else "00", "run"], project)
    skipped = project / f"logdir/50.cd_hmm_tied/{name}.skipped.log"
    lost = len(skipped.read_text().splitlines()) if skipped.exists() else 0
    return Result(project, lost)


class Table:
    """Each row pools a project for each of `fifths`, and is compared with the first row."""

    def __init__(self, name, fifths):
        self.name, self.fifths, self.first = name, fifths, None
        print(f"\n| {name} | word error | against the first row | utterances lost |")
        print("| --- | --- | --- | --- |")

    def add(self, label, changes=(), preset=False):
        changes = tuple(dict(changes).items())
        results = [train_and_decode(self.name, fifth, preset, changes) for fifth in self.fifths]
        self.show(label, results, "align")
        if (results[0].project / f"result/{self.name}.adapted.align").exists():
            self.show(f"{label}, second pass", results, "adapted.align")
        return results[0].project

    def show(self, label, results, ending):
        files = (f"{each.project}/result/{self.name}.{ending}" for each in results)
        counts = [each for file in files for each in read_alignment_counts(file)]
        lost, self.first = sum(each.lost for each in results), self.first or counts
        errors, words = sum(each.errors for each in counts), sum(each.words for each in counts)
        gap = "" if counts is self.first else error_gap(counts, self.first)
        print(f"| {label} | {errors / words:.1%} ({errors}/{words}) | {gap} | {lost} |", flush=True)


def extras(name):
    table, none = Table(name, fifths=(0,)), dict.fromkeys(EXTRAS, NO)
    table.add("none", none)
    for extra in EXTRAS:
        table.add(extra, none | {extra: YES})


def ingredients(name):
    table = Table(name, INGREDIENT_FIFTHS[name])
    project = table.add("preset", preset=True)
    front_end = {"wide band": WIDE_BAND} if (project / "wav").exists() else {}
    for label, variables in (INGREDIENTS | front_end).items():
        if variables.keys() != ONE_PASS.keys():
            plain = {variable: template_value(variable) for variable in variables}
            if "CFG_INHERIT_MIXTURES" in variables:  # Without it, far fewer senones do better.
                config = load_config(project / "etc/sphinx_train.cfg")
                plain["CFG_N_TIED_STATES"] = str(config.integer("CFG_N_TIED_STATES") * 2 // 5)
            table.add(f"without {label}", plain | ONE_PASS, preset=True)
    table.add("default recipe")


def template_value(variable):
    cfg, _ = filled_templates(".", "any", {}).values()
    return re.search(rf"(?m)^ *(?:# )?\${variable} = ([^;]*);", cfg.decode())[1]


def pronunciations(name):
    table = Table(name, TEST_SET)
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
    table = Table(name, TEST_SET)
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
