"""Projects on the demo corpus, for the tests of the recipe."""

import hashlib
import json
import re
import shutil

from cytrain.recipe.setup import set_up_project
from support import ROOT, run

DEMO = ROOT / "tests/demo"
RECORDED = json.loads((DEMO / "digests.json").read_text())
TRAINING = "000,00,10,11,20,21,22,30,40,45,50"


def demo_project(folder, **settings):
    """Set up a project in a folder of its own. Settings are Perl, and come after the demo's."""
    shutil.copytree(DEMO / "etc", folder / "etc")
    (folder / "wav").symlink_to(DEMO / "wav")
    set_up_project(folder, "demo")
    configure(folder, **RECORDED["settings"] | settings)
    return folder


def configure(folder, **settings):
    path = folder / "etc/sphinx_train.cfg"
    text = path.read_text()
    for name, value in settings.items():
        line = f"${name} = {value};"
        text, found = re.subn(rf"(?m)^ *\${name} *=[^;]*;", line.replace("\\", "\\\\"), text)
        if not found:
            text = text.replace("\n$CFG_DONE", f"\n{line}\n$CFG_DONE")
    path.write_text(text)


def sphinxtrain(folder, *arguments, **options):
    return run("sphinxtrain", *arguments, cwd=folder, **options)


def stopped(folder, *arguments, **options):
    """Run a command that must stop, and return what it said last."""
    result = sphinxtrain(folder, *arguments, check=False, **options)
    assert result.returncode != 0, result.stdout
    return result.stderr


def digest(folder, pattern):
    """Hash files as tests/demo/README.md describes."""
    total = hashlib.sha256()
    for path in sorted(folder.glob(pattern)):
        if path.is_file() and path.name != "feat.params" and not path.name.startswith("."):
            data = path.read_bytes()
            if path.name.endswith("mdef"):
                data = b"".join(line for line in data.splitlines(True) if line[:1] != b"#")
            total.update(path.relative_to(folder).as_posix().encode() + b"\0" + data)
    return total.hexdigest()[:24]


def digests(folder, patterns):
    return {pattern: digest(folder, pattern) for pattern in patterns}
