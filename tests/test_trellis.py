"""bw's likelihoods and counts, against a slow twin, a case done by hand, and enumeration."""

import math
from array import array
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import programs
from cytrain.cpu import usable_kernels
from cytrain.formats.gaussians import Gaussians, GaussianShape, encode_gaussians, read_gaussians
from cytrain.formats.tables import encode_table
from cytrain.tools import bw_run
from cytrain.training.accumulate import PassSettings
from support import contents
from synthetic import (
    PHONES,
    SENTENCES,
    WORDS,
    Task,
    dictionary_text,
    load_counts,
    log_likelihoods,
    table,
)
from twin import Twin, pronunciation_sequences

# Nothing pruned, and nothing floored that the synthetic models hold.
EXACT = {"abeam": 0, "bbeam": 0, "topn": 64}
FORKED = [
    "BAD",
    "A",
    "A A",
    "BAD DAB",
    "DAB A BAD",
    "A ++UM++ BAD <sil> A",
    "BAD(3) A DAB(2)",
    "CAB A(1) DAB",
]


def by_codebook(streams):
    return np.hstack([stream.reshape(len(stream), -1) for stream in streams]).ravel()


def assert_equals_twin(task, sentences, *, multipron=False, centred=False, top_n=None, words=WORDS):
    result = task.bw(**{**EXACT, "topn": top_n or 64}, multipron=multipron, _2passvar=centred)
    twin = Twin(task, centred, top_n)
    expected = [
        twin.add(name, pronunciation_sequences(sentence, multipron, words))
        for name, sentence in zip(task.cepstra, sentences, strict=True)
    ]
    assert_allclose(log_likelihoods(result), expected, rtol=1e-6)

    counts = load_counts(task.folder / "counts")
    # bw also credits each triphone's weight counts to its CI senones, which the twin does not.
    weights = np.reshape(counts.weights.values, twin.weights.shape)
    first = len(PHONES) * task.states if len(task.units) > len(PHONES) else 0
    assert_allclose(weights[first:], twin.weights[first:], rtol=1e-4, atol=1e-4)
    assert_allclose(counts.transitions.values, twin.transitions.ravel(), rtol=1e-4, atol=1e-4)
    if first == 0 or len(twin.occupancy) == len(weights):
        skipped = first / len(twin.occupancy)
        for found, wanted in (
            (counts.gaussians.occupancy, twin.occupancy.ravel()),
            (counts.gaussians.sums, by_codebook(twin.sums)),
            (counts.gaussians.squares, by_codebook(twin.squares)),
        ):
            start = round(skipped * len(wanted))
            assert_allclose(found[start:], wanted[start:], rtol=2e-4, atol=2e-3)


@pytest.mark.parametrize("centred", [False, True], ids=["uncentred", "centred"])
@pytest.mark.parametrize(
    "model",
    [
        {},
        {"triphones": 0},
        {"states": 2},
        {"states": 5, "skips": True},
        {"densities": 11},
        {"tying": ".semi.", "svspec": "0-2/3-8", "densities": 9, "triphones": 0},
        {"tying": ".ptm.", "feat": "2,1:1", "triphones": 0},
        {"tying": ".ptm."},
        {"tying": 7, "triphones": 0},
        {"full": True},
        {"full": True, "svspec": "0-2/3-8"},
    ],
    ids=str,
)
def test_counts_equal_the_twins(tmp_path, model, centred):
    task = Task(tmp_path, SENTENCES[:4], ceplen=3, **model)
    assert_equals_twin(task, SENTENCES[:4], centred=centred)


@pytest.mark.parametrize("tying", [".cont.", ".semi.", ".ptm."])
@pytest.mark.parametrize("top_n", [1, 3])
def test_only_the_best_densities_count(tmp_path, tying, top_n):
    task = Task(tmp_path, SENTENCES[:2], ceplen=3, densities=10, tying=tying, triphones=0)
    assert_equals_twin(task, SENTENCES[:2], top_n=top_n)


@pytest.mark.parametrize("order", [1, -1], ids=["in order", "reversed"])
@pytest.mark.parametrize("frame", ["<s> {} </s>", "{}", "<s> {}", "{} </s>"])
@pytest.mark.parametrize("triphones", [0, 0.15, 1])
def test_multipron_is_the_weighted_sum_over_pronunciations(tmp_path, triphones, frame, order):
    sentences = [frame.format(sentence) for sentence in FORKED]
    task = Task(tmp_path, sentences, ceplen=2, triphones=triphones)
    words = {word: variants[::order] for word, variants in WORDS.items()}
    task.write("dict", dictionary_text(words))
    assert_equals_twin(task, sentences, multipron=True, words=words)


def test_multipron_equals_its_pronunciations_trained_one_at_a_time(tmp_path):
    task = Task(tmp_path, ["<s> BAD A </s>"], ceplen=2)
    [whole] = log_likelihoods(task.bw(**EXACT, multipron=True))
    task.write("list", task.read("list") * 6)
    task.write("text", "".join(f"<s> BAD({b}) A({a}) </s>\n" for b in "123" for a in "12"))
    each = log_likelihoods(task.bw(**EXACT))
    assert len(set(each)) == 6
    assert whole == pytest.approx(np.logaddexp.reduce(each) - math.log(6), rel=1e-6)


@pytest.mark.parametrize("sentence", ["<s> DAB </s>", "<s> DAB"])
def test_a_segmentation_picks_its_pronunciation(tmp_path, sentence):
    task = Task(tmp_path, [sentence], ceplen=2)
    task.bw(viterbi=True, outphsegdir="segments", outputfullpath=True)
    [among_two] = log_likelihoods(task.bw(phsegdir="segments", multipron=True))
    # Pinned, since without multipron an utterance's last phone backs off differently.
    task.write("text", sentence.replace("DAB", "DAB(1)"))
    [alone] = log_likelihoods(task.bw(phsegdir="segments", multipron=True))
    assert among_two == pytest.approx(alone - math.log(2), rel=1e-6)


def test_a_case_done_by_hand(tmp_path):
    """Nine frames of ±1 and two one-state phones, all unit normals that stay or leave evenly.

    As in SphinxTrain, no path leaves a phone in the first frame. That leaves seven paths, one per
    boundary, each of probability 1/2 to the ninth. So a later frame t is in the first phone with
    probability (8 - t) / 7.
    """
    task = Task(tmp_path, ["CAFÉ"], states=1, densities=1, triphones=0, ceplen=1, feat="1s_c")
    task.write_cepstra("speaker0/utt0", [1, 1, 1, 1, -1, -1, -1, -1, -1])
    for name, value in (("means", 0), ("variances", 1)):
        gaussians = Gaussians(GaussianShape(6, 1, (1,)), array("f", [value] * 6))
        task.write(f"model/{name}", encode_gaussians(gaussians))
    task.write("model/transition_matrices", encode_table(table(np.ones((6, 1, 2)))))

    [likelihood] = log_likelihoods(task.bw(cmn="none"))
    assert likelihood == pytest.approx(math.log(7 / 2**9) - 4.5 * (1 + math.log(2 * math.pi)))
    counts = load_counts(tmp_path / "counts")
    assert counts.weights.values.tolist() == pytest.approx([0, 4, 0, 5, 0, 0])
    assert counts.gaussians.sums.tolist() == pytest.approx([0, -22 / 7, 0, 15 / 7, 0, 0])
    assert counts.gaussians.squares.tolist() == pytest.approx([0, 4, 0, 5, 0, 0])
    assert counts.transitions.values[6:8].tolist() == pytest.approx([4, 1])


def test_viterbi_counts_one_whole_path(tmp_path):
    task = Task(tmp_path, ["<s> CAB </s>"], triphones=0, densities=1)
    task.bw(viterbi=True, outphsegdir="segments")
    visits = np.reshape(load_counts(tmp_path / "counts").weights.values, (len(PHONES), -1))
    rows = [line.split() for line in task.read("segments/utt0.phseg").splitlines()[1:]]
    assert [row[3] for row in rows] == ["SIL", "C", "A", "B", "SIL"]
    frames = [sum(int(r[1]) - int(r[0]) + 1 for r in rows if r[3] == phone) for phone in PHONES]
    assert_allclose(visits.sum(1), frames, rtol=1e-6)
    assert_allclose(visits, visits.round(), atol=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        {"densities": 1},
        {"densities": 5, "ceplen": 7},
        {"densities": 19, "tying": ".semi.", "feat": "s2_4x"},
        {"densities": 9, "tying": ".ptm.", "svspec": "0-12/13-25/26-38"},
        {"full": True, "ceplen": 3},
    ],
    ids=str,
)
def test_bytes_depend_on_neither_threads_nor_kernels(tmp_path, model):
    task = Task(tmp_path, SENTENCES * 3, cmn="live", cmninit="9", **model)
    expected = task.counts(multipron=True, nthreads=1)
    for kernels in usable_kernels():
        assert task.counts(multipron=True, nthreads=7, env={"CYTRAIN_KERNELS": kernels}) == expected


@pytest.mark.parametrize("search", [{}, {"viterbi": True}, {"outphsegdir": "counts"}], ids=str)
@pytest.mark.parametrize(
    "model",
    [
        {"densities": 5, "ceplen": 7},
        {"densities": 19, "tying": ".semi.", "feat": "s2_4x"},
        {"densities": 9, "tying": ".ptm.", "svspec": "0-12/13-25/26-38"},
    ],
    ids=str,
)
def test_sweeping_again_from_checkpoints_changes_no_byte(tmp_path, monkeypatch, model, search):
    task = Task(tmp_path, SENTENCES, **model)
    command = " ".join(["bw", *task.bw_flags(multipron=True, topn=3, **search)])
    results = []
    for cells in (10**6, 100, 1):
        monkeypatch.setattr(bw_run, "PassSettings", partial(PassSettings, trellis_cells=cells))
        results.append((programs.call(command, task.folder), contents(task.folder / "counts")))
    assert results[0][0][0] == 0
    assert results[1] == results[2] == results[0]


@pytest.mark.parametrize("size", [0, 1e-30, 1e-12, 1e-9])
def test_tiny_means_and_features_give_the_same_bytes_in_every_build(tmp_path, size):
    """One build scales distances down, which only means that are not tiny allow."""
    task = Task(tmp_path, SENTENCES, densities=5, ceplen=3)
    means = read_gaussians(str(tmp_path / "model/means"))
    np.asarray(means.values)[::3] *= size
    task.write("model/means", encode_gaussians(means))
    for name, cepstra in list(task.cepstra.items()):
        task.write_cepstra(name, cepstra * [size, 1, 1])
    results = [task.counts(env={"CYTRAIN_KERNELS": each}, topn=5) for each in usable_kernels()]
    assert results[1:] == results[:-1]
