"""Damage one input or flag of a program at a time, and report whatever is not a clean refusal."""

import argparse
import faulthandler
import os
import random
import re
import resource
import shutil
import signal
import struct
import sys
import tempfile
import time
import traceback
from array import array
from collections import Counter
from functools import partial
from importlib import import_module
from pathlib import Path

from pocketsphinx import get_model_path

sys.path.insert(0, str(Path(__file__).parent.parent))

import programs
from cytrain.formats.gaussian_counts import read_gaussian_counts
from cytrain.formats.gaussians import read_gaussians
from cytrain.formats.graphs import read_graphs
from cytrain.formats.mdef import read_mdef
from cytrain.formats.numbers import checksum
from cytrain.formats.questions import read_questions
from cytrain.formats.tables import read_table
from cytrain.formats.trees import read_tree
from support import ROOT, contents
from synthetic import transform_file

# The first is the one that is damaged. The others lend it their files.
MODELS = [{}, {"seed": 1, "densities": 3, "skips": True, "triphones": 0.3}]
OTHER_KINDS = {
    "short": {"states": 1},
    "long": {"states": 5, "skips": True},
    "full": {"full": True},
    "semi": {"tying": ".semi.", "feat": "s2_4x", "densities": 9},
    "ptm": {"tying": ".ptm.", "svspec": "0-12/13-38"},
    "mapped": {"tying": 3},
}
INTEGERS = [0, 1, 2, 3, 7, 40, 255, 1000, 65536, 2**31 - 1, 2**31, 2**32 - 1, 2**32 - 2]
FLOATS = [0.0, -1.0, 1e-45, 1e-38, 1e-20, 1e20, 3e38, -3e38, float("inf"), float("nan")]
TOKENS = [*map(str, INTEGERS + FLOATS), "-1", "-", "(", ")", "²", "٣", "9" * 20, "9" * 5000]
TOKENS += ["A", "SIL", "N", "<s>", "A(0)", "A(99999999999)", "()", "\udcff", "..", "x" * 5000]
READERS = {
    **dict.fromkeys(["means", "variances"], read_gaussians),
    **dict.fromkeys(
        ["mixture_weights", "transition_matrices", "mixw_counts", "tmat_counts"],
        partial(read_table, kind="table"),
    ),
    "gauden_counts": read_gaussian_counts,
    "graphs": read_graphs,
    "mdef": read_mdef,
    "questions": read_questions,
    "tree": read_tree,
}
SECONDS_PER_CASE = 20
MEMORY = 2 << 30
FAULT = 70


def rarer_cases(folder):
    """Write the files that the usual commands lack. Return commands, each with what to damage."""
    cases = []
    for kind, settings in OTHER_KINDS.items():
        task = programs.Task(folder / kind, **{"triphones": 0.1, **settings})
        files = [
            f"{kind}/{name}" for name in contents(task.folder) if name.startswith(("model", "ts"))
        ]
        tying = settings.get("tying", ".cont.")
        tying = tying if isinstance(tying, str) else f"{kind}/ts2cb"
        features = {flag: settings[flag] for flag in ("feat", "svspec") if flag in settings}
        full = "yes" if "full" in settings else "no"
        for line in (
            programs.command("bw", ts2cbfn=tying, fullvar=full, **features),
            programs.command("sphinx3_align", senmgau=tying, **features),
            programs.command("init_mixw", src_ts2cbfn=tying, dest_ts2cbfn=tying, fullvar=full),
        ):
            cases.append((line.replace("model/", f"{kind}/model/"), files))

    stock = Path(get_model_path("en-us/en-us"))
    for name in ("mdef", "sendump", "feat.params"):
        shutil.copy(stock / name, folder / f"stock.{name}")
    (folder / "packed").mkdir()
    (folder / "stock.sendump").rename(folder / "packed/sendump")
    shutil.copy(next((ROOT / "tests/demo/wav/f1").iterdir()), folder / "audio.wav")
    transform_file(folder / "lda", 39, 39)
    identity = " ".join(str(int(row == column)) for row in range(39) for column in range(39))
    (folder / "mllr").write_text(f"1\n1\n39\n{identity}\n{'0 ' * 39}\n{'1 ' * 39}\n")
    (folder / "model/feat.params").write_text("-feat 1s_c_d_dd\n-cmn live\n-cmninit 9,1\n")
    for line in (
        programs.command("cvt2triphone_graph", outfn="graphs.txt", format="text"),
        programs.command("sphinx3_align", phsegdir="phsegs,CTL"),
    ):
        assert programs.call(line, folder)[0] == 0
    shutil.rmtree(folder / "out")
    packed = {"mdef": "stock.mdef", "mixw": "packed/sendump", "featparams": "stock.feat.params"}
    return [
        *cases,
        (programs.command("bw on graphs", graphfn="graphs.txt"), ["graphs.txt"]),
        (programs.command("bw", mllrmat="mllr"), ["mllr"]),
        (programs.command("init_gau", lda="lda"), ["lda"]),
        (programs.command("bw", phsegdir="phsegs"), ["phsegs/speaker1/utt5.phseg"]),
        (programs.command("bw", hmmdir="model"), ["model/feat.params"]),
        (programs.command("sphinx3_align", **packed), list(packed.values())),
        ("printp -mixwfn packed/sendump -mixws 0 -mixwe 1", ["packed/sendump"]),
        ("sphinx_fe -i audio.wav -o out/audio.mfc -mswav yes", ["audio.wav"]),
    ]


def damage_words(data, chance):
    """Change 32-bit words, most often sizes, and make any checksum right again."""
    start = data.find(b"endhdr\n") + 11 if data.startswith(b"s3\n") else 0
    end = len(data) - (len(data) - start) % 4
    words = array("I", data[start:end])
    for _ in range(chance.choice([1, 1, 2, 5])):
        place = chance.randrange(min(len(words), chance.choice([10, 100, len(words)])))
        number = struct.unpack("I", struct.pack("f", chance.choice(FLOATS)))[0]
        match chance.randrange(5):
            case 0:
                words[place] = chance.choice(INTEGERS)
            case 1:
                words[place] = (words[place] + chance.choice([-1, 1])) % 2**32
            case 2:
                words[place], words[place - 1] = words[place - 1], words[place]
            case 3:
                words[place] = number
            case 4:
                stop = min(len(words), place + chance.choice([4, 40, len(words)]))
                words[place:stop] = array("I", [number]) * (stop - place)
    if start and words:
        words[-1] = checksum(memoryview(words)[:-1])
    return data[:start] + words.tobytes() + data[end:]


def damage_text(data, chance):
    lines = [line.split() for line in data.decode(errors="surrogateescape").splitlines()]
    lines = [line for line in lines if line]
    for _ in range(chance.choice([1, 1, 2, 4])):
        line, other = chance.choice(lines), chance.choice(lines)
        place = chance.randrange(len(line))
        match chance.randrange(7):
            case 0:
                line[place] = chance.choice(TOKENS)
            case 1:
                line[place] = re.sub(r"\d+", lambda _: chance.choice(TOKENS), line[place][:20])
            case 2:
                line[place] = other[min(place, len(other) - 1)]
            case 3:
                line[place] = ""
            case 4:
                line.insert(place, chance.choice(other))
            case 5:
                lines.insert(chance.randrange(len(lines)), list(line))
            case 6:
                line[:] = [""]
    return "".join(" ".join(line) + "\n" for line in lines).encode(errors="surrogateescape")


def damage(path, donors, chance):
    """Return other bytes for a file: mutated, cut short, or those of another model or kind."""
    data = donors[0][path]
    match chance.randrange(10):
        case 0:
            return data[: chance.randrange(len(data))]
        case 1:
            place = chance.randrange(len(data))
            return data[:place] + chance.randbytes(1) + data[place + 1 :]
        case 2:
            return donors[1].get(path, data)
        case 3:
            return chance.choice(
                [file for name, file in donors[0].items() if name.endswith(path[-4:])]
            )
        case 4 if chance.random() < 0.3:
            return chance.choice(list(donors[0].values()))
    return (damage_words if b"\0" in data else damage_text)(data, chance)


def run_case(seed, folder, donors, cases):
    """Return the program's status, or FAULT after printing a traceback."""
    chance = random.Random(seed)
    line, paths = chance.choice(cases)
    path = chance.choice(paths)
    if changed_flag := chance.random() < 0.25:
        flag = chance.choice(import_module(f"cytrain.tools.{line.split()[0]}").PROGRAM.flags)
        value = chance.choice(["yes", "no"] if flag.default in ("yes", "no") else TOKENS)
        if value != "-" and ".." not in value:
            line = programs.with_flags(line, **{flag.name: value})
    else:
        (folder / path).write_bytes(damage(path, donors, chance))
    (folder / "case").write_text(f"{path}: {line[:600]}", errors="replace")
    try:
        status, _, log = programs.call(line, folder)
        assert status == 0 or log.splitlines()[-1].startswith("FATAL"), log
        assert "out of memory" not in log or changed_flag, log
        for output in (folder / "out").glob("*") if status == 0 else ():
            if output.name in READERS:
                READERS[output.name](str(output))  # What we write, we must be able to read.
        return status
    except Exception:
        traceback.print_exc(limit=-3)
        return FAULT


def in_child(seed, folder, donors, cases):
    """Fork, so that a crash or a hang costs one case only."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if "asan" not in os.environ.get("LD_PRELOAD", ""):
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    faulthandler.register(signal.SIGALRM, chain=True)
    signal.alarm(SECONDS_PER_CASE)
    os._exit(run_case(seed, folder, donors, cases))


def restore(folder, files):
    """Undo the damage, and remove what the program wrote."""
    damaged = (folder / "case").read_text().partition(":")[0]
    (folder / damaged).write_bytes(files[damaged])
    kept = {name.split("/")[0] for name in files}
    for path in folder.iterdir():
        if path.name not in kept:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first case")
    parser.add_argument("--seconds", type=float, default=60, help="0 runs the first case only")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders = [
            programs.prepare(Path(scratch, str(n)), **m).folder for n, m in enumerate(MODELS)
        ]
        cases = [(line, programs.inputs(name)) for name, line in programs.COMMANDS.items()]
        cases += rarer_cases(folders[0])
        donors = [contents(folder) for folder in folders]
        for line, _ in cases:
            programs.call(line, folders[0])  # This imports all that the children need.
        shutil.rmtree(folders[0] / "out")
        statuses, seed, end = Counter(), options.seed, time.monotonic() + options.seconds
        while seed == options.seed or time.monotonic() < end:
            status = in_child(seed, folders[0], donors, cases)
            statuses[{0: "accepted", 1: "refused"}.get(status, "faults")] += 1
            if status not in (0, 1):
                case = (folders[0] / "case").read_text()
                print(f"FAULT --seed {seed}: status {status}: {case}\n", flush=True)
            restore(folders[0], donors[0])
            seed += 1
    print(dict(statuses))
    return bool(statuses["faults"])


if __name__ == "__main__":
    sys.exit(main())
