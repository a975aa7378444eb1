"""Tries the cytrain that is installed for this Python on the demo corpus, away from the checkout."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

import cytrain
from cytrain.recipe.setup import with_variables

CHECKOUT = Path(__file__).resolve().parent.parent
DEMO = CHECKOUT / "tests/demo"
PROGRAMS = Path(sysconfig.get_path("scripts")).resolve()
MODEL = "model_parameters/demo.cd_cont_70"
_NOT_NEEDED = (".pyx", ".pxd", ".pxi", ".h", ".so")


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def check_files() -> None:
    package = Path(cytrain.__file__).resolve().parent
    assert package != CHECKOUT / "src/cytrain", "this is the checkout, not an installation"
    for source, installed in (("src/cytrain", package), ("perl_compat", package / "perl_compat")):
        for path in (CHECKOUT / source).rglob("*.*"):
            if path.suffix not in _NOT_NEEDED and path.parent.name != "__pycache__":
                assert (installed / path.relative_to(CHECKOUT / source)).exists(), path
    for program in (CHECKOUT / "bin").iterdir():
        assert cytrain.__version__ in run(PROGRAMS / program.name, "--version"), program


def check_recipe() -> None:
    """This runs in an empty folder."""
    for name in ("etc", "wav"):
        shutil.copytree(DEMO / name, name)
    sphinxtrain, cfg = PROGRAMS / "sphinxtrain", Path("etc/sphinx_train.cfg")
    run(sphinxtrain, "-t", "demo", "setup")
    settings = json.loads((DEMO / "digests.json").read_text())["settings"]
    cfg.write_text(with_variables(cfg.read_text(), settings))
    config = cytrain.load_config(cfg)
    assert Path(config.path("CFG_BIN_DIR")) == PROGRAMS, config.path("CFG_BIN_DIR")

    run("perl", f"{config.path('CFG_SCRIPT_DIR')}/000.comp_feat/slave_feat.pl")
    training = cytrain.train(config, first_stage="00")
    assert training.word_error is not None and training.word_error < 0.5, training.word_error
    assert "<svg" in training.report.read_text("utf-8")

    corpus = ["--model", MODEL, "--dict", "etc/demo.dic", "--audio", "wav"]
    corpus += ["--transcription", "etc/demo_test.transcription"]
    assert "Aligned 10 of 10" in run(sphinxtrain, "align", *corpus, "--out", "aligned")
    assert "Adapted to 10 of 10" in run(sphinxtrain, "adapt", *corpus, "--out", "adapted")
    print(
        f"cytrain {cytrain.__version__} works; the demo's word error is {training.word_error:.1%}"
    )


if __name__ == "__main__":
    check_files()
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        check_recipe()
