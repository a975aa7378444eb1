"""Fresh projects on the corpora."""

import shutil
import tempfile
from pathlib import Path

from measure import SHARED, once


def new_project(folder, name, setter, settings="", tying=".cont.", setup=()):
    """Set up a project on a corpus, and return it with the stages that lead to its finished model."""
    corpus, project = SHARED / "corpora" / name, Path(tempfile.mkdtemp(dir=folder))
    shutil.copytree(corpus / "etc", project / "etc", copy_function=shutil.copyfile)
    (project / "etc").chmod(0o755)
    source = "wav" if (corpus / "wav").is_dir() else "feat"
    (project / source).symlink_to(corpus / source)
    once([setter / "sphinxtrain", "-t", name, "setup", *setup], project)
    cfg = project / "etc/sphinx_train.cfg"
    text = cfg.read_text().replace("\n$CFG_DONE =", f"\n{settings}\n$CFG_DONE =")
    text = text.replace("\n$CFG_HMM_TYPE = '.cont.'", f"\n$CFG_HMM_TYPE = '{tying}'")
    if name == "arctic":
        text = text.replace("TIED_STATES = 200;", "TIED_STATES = 1000;").replace(".lm.DMP", ".lm")
    cfg.write_text(text)
    # SphinxTrain has no stage 48, and no preset to need it.
    stages = f"00,01,02,05,20,21,30,40,45,{'48,' * bool(setup)}50,90"
    return project, "000," * (source == "wav") + stages
