"""What all tests share: running our programs, and finding the corpora and the peer."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
AN4 = SHARED / "corpora/an4"
ARCTIC = SHARED / "corpora/arctic"
MODELS = SHARED / "parity/models"
DEBIAN = Path("/usr/lib/sphinxtrain")


def _needs(present, reason):
    # In CI nothing may be skipped: a missing prerequisite must fail there.
    return pytest.mark.skipif(not present and not os.environ.get("CI"), reason=reason)


needs_shared = _needs(AN4.is_dir(), "needs the corpora and reference cases in ../shared")
needs_debian = _needs(
    (DEBIAN / "bw").exists(), "needs Debian's SphinxTrain: apt-get install sphinxtrain"
)


def flags(**values):
    """Turn keywords into a command line: flags(topn=4, _2passvar=True)."""
    words = []
    for name, value in values.items():
        if value is not None:
            text = ("yes" if value else "no") if isinstance(value, bool) else str(value)
            words += [f"-{name.lstrip('_')}", text]
    return words


def execute(command, *, check=True, env=None, **options):
    options.setdefault("encoding", "utf-8")
    if options["encoding"]:
        options.setdefault("errors", "surrogateescape")
    result = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        env={**os.environ, "SPHINXTRAIN_PARITY": "no", **(env or {})},
        timeout=600,
        **options,
    )
    if check:
        assert result.returncode == 0, result.stderr
    return result


def run(program, *arguments, **options):
    """Run one of our programs. Pass encoding=None for bytes."""
    result = execute([sys.executable, ROOT / "bin" / program, *arguments], **options)
    assert "Traceback" not in str(result.stderr), result.stderr
    return result


def run_debian(program, *arguments, **options):
    return execute([DEBIAN / program, *arguments], **options)


def refusal(program, *arguments, **options):
    """Run a program that must refuse its input, and return its last line."""
    result = run(program, *arguments, check=False, **options)
    assert result.returncode == 1, result.stderr
    last = result.stderr.splitlines()[-1]
    assert last.startswith("FATAL"), result.stderr
    return last


def contents(folder):
    """Return the bytes of every file under a folder, by relative path."""
    files = (path for path in sorted(Path(folder).rglob("*")) if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
