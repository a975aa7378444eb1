"""What the small programs import, how much memory a pass takes, and the order of the layers."""

import re
import sys

import pytest

from cytrain.formats.cepstra import encode_cepstra, read_cepstra
from support import AN4, MODELS, ROOT, execute, flags, needs_shared
from synthetic import Task

LAYERS = [
    *("formats", "model", "features", "graph", "trellis", "training"),
    *("alignment", "decoding", "adaptation", "recipe", "tools", "commands", "cli", "__main__"),
]
SLOW_TO_IMPORT = {"numpy", "click", "typing", "re", "dataclasses"}

# A fresh parent, since a child's peak memory starts from that of the process that forked it.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def imported(task, *arguments):
    log = execute([sys.executable, "-X", "importtime", *arguments], cwd=task.folder).stderr
    return set(re.findall(r"^import time:.*\| +([\w.]+)$", log, re.MULTILINE))


def test_the_small_programs_import_nothing_slow(tmp_path):
    task = Task(tmp_path)
    task.write("model/feat.params", "-cmn batch\n")
    at_start = imported(task, "-c", "pass")
    for program, arguments in {
        "bw": task.bw_flags(multipron=True, hmmdir="model", ckptintv=2),
        "norm": flags(accumdir="counts", meanfn="means", varfn="variances", mixwfn="weights"),
        "mk_phone_graph": flags(dictfn="dict", fdictfn="fillers", lsnfn="text", outfn="graphs"),
        "cvt2triphone_graph": flags(graphfn="graphs", moddeffn="model/mdef", format="text"),
    }.items():
        modules = imported(task, ROOT / "bin" / program, *arguments) - at_start
        assert "cytrain.tools.flags" in modules
        assert (program, modules & SLOW_TO_IMPORT) == (program, set())


def test_each_layer_imports_only_from_those_before_it():
    package, crossings = ROOT / "src/cytrain", set()
    for path in package.rglob("*"):
        if path.suffix in (".py", ".pyx", ".pxd"):
            layer = path.relative_to(package).parts[0].partition(".")[0]
            pattern = r"^ *(?:from|c?import) cytrain(?:\.| import )(\w+)"
            for used in re.findall(pattern, path.read_text("utf-8"), re.MULTILINE):
                crossings.add((layer, used, path.name))
    assert ("tools", "training", "norm.py") in crossings
    rank = {layer: place for place, layer in enumerate(LAYERS)}  # Shared modules come before all.
    assert [c for c in crossings if rank.get(c[1], -1) > rank.get(c[0], -1)] == []


def peak_megabytes(folder, arguments):
    command = [sys.executable, "-c", PEAK_MEMORY, sys.executable, ROOT / "bin/bw", *arguments]
    return int(execute(command, cwd=folder).stdout) / (1e6 if sys.platform == "darwin" else 1e3)


@needs_shared
@pytest.mark.parametrize("model", ["an4-flat", "an4-cd8"])
def test_an_an4_pass_stays_under_100_megabytes(tmp_path, model):
    arguments = flags(
        hmmdir=MODELS / model,
        dictfn=AN4 / "etc/an4.dic",
        fdictfn=AN4 / "etc/an4.filler",
        ctlfn=AN4 / "etc/an4_train.fileids",
        lsnfn=AN4 / "etc/an4_train.transcription",
        cepdir=AN4 / "feat",
        cmn="batch",
        multipron=True,
        accumdir="counts",
        nthreads=2,
    )
    assert peak_megabytes(tmp_path, arguments) < 100


def test_memory_does_not_grow_with_the_number_of_utterances(tmp_path):
    """Keeping a mere 250 bytes for each further utterance would fail this."""
    task = Task(tmp_path, ["CAFÉ"], densities=1, ceplen=3)
    peaks = []
    for count in (2_000, 22_000):
        task.write("list", "speaker0/utt0\n" * count)
        task.write("text", "CAFÉ (utt0)\n" * count)
        peaks.append(peak_megabytes(tmp_path, task.bw_flags(nthreads=2)))
    assert peaks[1] < peaks[0] + 5


@needs_shared
def test_a_five_minute_utterance_from_a_flat_start_stays_small(tmp_path):
    """Keeping its whole trellis would take over 700 MB."""
    ids, texts = (
        (AN4 / f"etc/an4_train.{kind}").read_text() for kind in ("fileids", "transcription")
    )
    paths = [str(AN4 / f"feat/{name}.mfc") for name in ids.split()[:115]]
    cepstra = b"".join(read_cepstra(path, 13).tobytes() for path in paths)
    (tmp_path / "long.mfc").write_bytes(encode_cepstra(cepstra))
    (tmp_path / "list").write_text("long\n")
    (tmp_path / "text").write_text(" ".join(t.rpartition("(")[0] for t in texts.splitlines()[:115]))
    arguments = flags(
        hmmdir=MODELS / "an4-flat",
        dictfn=AN4 / "etc/an4.dic",
        fdictfn=AN4 / "etc/an4.filler",
        ctlfn="list",
        lsnfn="text",
        cepdir=".",
        cmn="batch",
        accumdir="counts",
    )
    assert peak_megabytes(tmp_path, arguments) < 250
