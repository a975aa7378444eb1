"""bw and norm must write the bytes that Debian's SphinxTrain does, on seeded random flags.

Debian's older release differs from the one that we follow in scoring full covariances and in
utterances that begin with a triphone. test_recorded_digests.py covers those.
"""

import random
import shutil
from array import array

import numpy as np
import pytest

from cytrain.formats.maps import IndexMap, encode_map
from support import AN4, MODELS, contents, flags, needs_debian, needs_shared, run, run_debian
from synthetic import SENTENCES, Task, transform_file

pytestmark = needs_debian


def assert_same_output(folder, program, arguments):
    """Both programs write under `out`."""
    outputs = []
    for runner in (run_debian, run):
        shutil.rmtree(folder / "out", ignore_errors=True)
        (folder / "out").mkdir()
        result = runner(program, *arguments, cwd=folder, env={"SPHINXTRAIN_PARITY": "yes"})
        # SphinxTrain does not end the line of a last utterance that it skips for its length.
        lines = result.stdout.replace("overall>", "\noverall>").splitlines()
        log = [line for line in lines if line.startswith(("utt>", "overall>"))]
        outputs.append((log, contents(folder / "out")))
    (their_log, theirs), (our_log, ours) = outputs
    assert our_log == their_log
    assert theirs
    assert [name for name in theirs | ours if theirs.get(name) != ours.get(name)] == []


def random_flags(choose):
    return {
        "topn": choose([1, 2, 4, 8]),
        "abeam": choose([None, 1e-90, 1e-40]),
        "bbeam": choose([None, 1e-10]),
        "spthresh": choose([None, 1e-3]),
        "mwfloor": choose([None, 1e-8, 0.1]),
        "tpfloor": choose([None, 0.2]),
        "varfloor": choose([None, 1e-4, 0.5]),
        "viterbi": choose([False, False, True]),
        "varreest": choose([True, True, False]),
        "mixwreest": choose([True, True, False]),
        "tmatreest": choose([True, True, False]),
        "2passvar": choose([False, True]),
        "outputfullpath": choose([False, True]),
        "timing": False,
        "accumdir": "out",
    }


@needs_shared
@pytest.mark.parametrize("seed", range(12))
def test_bw_on_an4(tmp_path, seed):
    generator = random.Random(seed)
    name, model_flags = [
        ("flat", {"ts2cbfn": ".cont.", "cmn": "live"}),
        ("untied", {"ts2cbfn": ".cont."}),
        ("cd8", {"ts2cbfn": ".cont."}),
        ("lda", {"ts2cbfn": ".cont.", "lda": MODELS / "an4-lda/feature_transform", "ldadim": 29}),
        ("semi", {"ts2cbfn": ".semi.", "feat": "s2_4x"}),
        ("ptm", {"ts2cbfn": ".ptm.", "feat": "s2_4x"}),
    ][seed % 6]
    slices = [
        {"nskip": generator.randrange(1, 940), "runlen": 8},
        {"part": generator.randrange(1, 100), "npart": 100},
        {"nskip": generator.randrange(1, 900), "runlen": 16, "maxuttlen": 300},
    ]
    arguments = flags(
        hmmdir=MODELS / f"an4-{name}",
        dictfn=AN4 / "etc/an4.dic",
        fdictfn=AN4 / "etc/an4.filler",
        ctlfn=AN4 / "etc/an4_train.fileids",
        lsnfn=AN4 / "etc/an4_train.transcription",
        cepdir=AN4 / "feat",
        **{"cmn": "batch", **model_flags},
        **generator.choice(slices),
        **random_flags(generator.choice),
    )
    assert_same_output(tmp_path, "bw", arguments)


@pytest.mark.parametrize(
    "model",
    [
        *({"feat": name} for name in ["s2_4x", "s3_1x39", "1s_c_d_ld_dd", "1s_c_d", "1s_c"]),
        *({"feat": name} for name in ["1s_3c", "1s_4c", "12,1", "4,9:2"]),
        *({"agc": agc, "cmn": cmn} for agc in ("max", "emax", "noise") for cmn in ("none", "live")),
        {"varnorm": True},
        {"svspec": "24,0-11/30,12-20"},
    ],
    ids=str,
)
def test_bw_on_every_kind_of_feature(tmp_path, model):
    choose = random.Random(str(model)).choice
    task = Task(
        tmp_path,
        [*SENTENCES, "<s> A DAB"] * 3,
        states=choose([3, 5]),
        skips=choose([False, True]),
        densities=choose([1, 3, 9]),
        tying=choose([".cont.", ".semi.", ".ptm.", 7]),
        triphones=choose([0, 0.2, 0.9]),
        cmninit="9,0",
        **model,
    )
    assert_same_output(tmp_path, "bw", task.bw_flags(**random_flags(choose)))


@pytest.mark.parametrize("viterbi", [False, True])
def test_segmentations_and_posteriors(tmp_path, viterbi):
    task = Task(tmp_path, feat="s2_4x", tying=".ptm.", densities=6)
    common = {"accumdir": "out", "viterbi": viterbi}
    assert_same_output(tmp_path, "bw", task.bw_flags(**common, outphsegdir="out", pdumpdir="out"))
    task.bw(viterbi=True, outphsegdir="segments", outputfullpath=True)
    assert_same_output(tmp_path, "bw", task.bw_flags(**common, phsegdir="segments"))


def test_frame_ranges_and_sentence_files(tmp_path):
    task = Task(tmp_path)
    task.write("list", "".join(f"{name} 2 {len(c) - 3}\n" for name, c in task.cepstra.items()))
    for name, sentence in zip(task.cepstra, SENTENCES, strict=True):
        task.write(f"sentences/{name}.sent", f"{sentence}\n")
    arguments = task.bw_flags(accumdir="out", lsnfn=None, sentdir="sentences")
    assert_same_output(tmp_path, "bw", arguments)


def test_mllr_classes(tmp_path):
    task, generator = Task(tmp_path, feat="s2_4x", tying=".ptm."), np.random.default_rng(0)
    lines = ["3", "4"]
    for length in [12, 24, 3, 12] * 3:
        rows = np.eye(length + 1, length) + 0.03 * generator.normal(size=(length + 1, length))
        lines += [str(length), *(" ".join(f"{x:f}" for x in row) for row in rows), "1.0 " * length]
    task.write("mllr", "\n".join(lines) + "\n")
    task.write("classes", encode_map(IndexMap(array("i", [0, 1, 2, 2, 1, 0]), 3)))
    assert_same_output(
        tmp_path, "bw", task.bw_flags(accumdir="out", mllrmat="mllr", cb2mllrfn="classes")
    )


@pytest.mark.parametrize("kept", [0, 20])
def test_linear_transform(tmp_path, kept):
    task = Task(tmp_path, lda=transform_file(tmp_path / "lda", 29, 39), ldadim=kept)
    assert_same_output(tmp_path, "bw", task.bw_flags(accumdir="out"))


@pytest.mark.parametrize("seed", range(12))
def test_norm(tmp_path, seed):
    choose, full = random.Random(seed).choice, seed % 3 == 0
    task = Task(tmp_path, full=full, ceplen=4, svspec=choose([None, "0-3/4-11"]))
    for part in (1, 2):
        task.bw(accumdir=f"part{part}", part=part, npart=2, _2passvar=seed % 2 == 0)
    arguments = flags(
        accumdir=choose(["part1,part2", "part2,part1", "part1"]),
        **choose([{"meanfn": "out/means", "dcountfn": "out/occupancy"}, {"meanfn": "out/m"}, {}]),
        varfn="out/variances",
        mixwfn="out/weights",
        tmatfn="out/transitions",
        oaccumdir=choose([None, "out"]),
        inmeanfn=choose([None, "model/means"]),
        invarfn=choose([None, "model/variances"]),
        inmixwfn=choose([None, "model/mixture_weights"]),
        tiedvar=choose([False, False, True]),
        fullvar=full,
    )
    assert_same_output(tmp_path, "norm", arguments)
