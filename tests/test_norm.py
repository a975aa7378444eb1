"""norm's estimates, and the counts that it refuses."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cytrain.formats.gaussians import read_gaussians
from cytrain.formats.tables import zeros
from support import contents, flags
from synthetic import Task, load_counts

OUTPUTS = {
    "meanfn": "new/means",
    "varfn": "new/variances",
    "mixwfn": "new/mixture_weights",
    "tmatfn": "new/transition_matrices",
}


def norm(task, accumdir="counts", **changes):
    result = task.run("norm", *flags(accumdir=accumdir, **{**OUTPUTS, **changes}))
    # SphinxTrain's Perl would take these words as verdicts.
    assert not any(word in result.stderr for word in ("failed", "Aborting", "COMPLETE"))
    return result


def written(task, name):
    return np.array(read_gaussians(str(task.folder / "new" / name)).values)


@pytest.fixture
def task(tmp_path):
    task = Task(tmp_path, ceplen=2)
    task.bw()
    return task


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize("full", [False, True])
def test_one_gaussian_gets_the_moments_of_the_corpus(tmp_path, full, centred):
    task = Task(tmp_path, ceplen=2, tying=".semi.", densities=1, full=full)
    for part in (1, 2):
        task.bw(accumdir=f"part{part}", part=part, npart=2, _2passvar=centred)
    norm(task, "part1,part2", fullvar=full)
    vectors = np.concatenate([task.vectors(name) for name in task.cepstra])
    assert_allclose(written(task, "means"), vectors.mean(0), atol=1e-4)
    gaps = vectors - (task.means[0][0, 0] if centred else vectors.mean(0))
    covariance = gaps.T @ gaps / len(gaps)
    expected = covariance.ravel() if full else covariance.diagonal()
    assert_allclose(written(task, "variances"), expected, rtol=1e-4, atol=1e-4)


def test_variances_alone_are_the_same_variances(task):
    norm(task)
    expected = written(task, "variances")
    norm(task, meanfn=None)
    assert_allclose(written(task, "variances"), expected, rtol=0)


def test_tied_variances_pool_the_spread_around_each_mean(task):
    norm(task)
    means, variances = written(task, "means"), written(task, "variances").reshape(-1, 6)
    pooled = np.average(variances, 0, load_counts(task.folder / "counts").gaussians.occupancy)
    norm(task, tiedvar=True)
    assert_allclose(written(task, "variances"), np.tile(pooled, len(variances)), rtol=1e-4)
    assert_allclose(written(task, "means"), means, rtol=0)


@pytest.mark.parametrize("full", [False, True])
def test_unseen_gaussians_are_zero_or_keep_their_old_values(tmp_path, full):
    task = Task(tmp_path, ceplen=2, full=full)
    task.bw(runlen=1)
    unseen = np.array(load_counts(tmp_path / "counts").gaussians.occupancy) == 0
    assert 0 < unseen.sum() < len(unseen)

    log = norm(task, fullvar=full, inmeanfn="model/means").stderr
    assert f"{unseen.sum()} of {len(unseen)} Gaussians were never observed" in log
    assert "means keep the old values; their variances are written as zeros" in log
    assert not written(task, "variances").reshape(len(unseen), -1)[unseen].any()

    norm(task, fullvar=full, inmeanfn="model/means", invarfn="model/variances")
    for name, [old] in (("means", task.means), ("variances", task.variances)):
        kept = (written(task, name) == old.ravel()).reshape(len(unseen), -1).all(1)
        assert kept.tolist() == unseen.tolist()


def test_added_counts_give_the_same_model(task):
    task.bw(accumdir="more", nskip=3)
    norm(task, "counts,more")
    expected = contents(task.folder / "new")
    task.run("norm", "-accumdir", "counts,more", "-oaccumdir", "sum")
    norm(task, "sum")
    assert contents(task.folder / "new") == expected


def test_new_weights_leave_no_stale_sendump(task):
    stale = task.write("new/sendump", "old weights")
    norm(task, mixwfn=None)
    assert stale.exists()
    norm(task)
    assert not stale.exists()


def test_counts_of_an_earlier_pass_do_not_linger(task):
    assert list(task.counts(meanreest=False, varreest=False)) == ["mixw_counts", "tmat_counts"]


def write_zeros(task):
    counts = load_counts(task.folder / "other")
    for values in counts.arrays():
        values[:] = zeros(len(values))
    counts.save(str(task.folder / "other"))


def count_another_model(task):
    Task(task.folder / "big", ceplen=2, densities=3).bw(accumdir="../other")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda task: shutil.rmtree(task.folder / "other"), "other/mixw_counts: cannot be read"),
        (lambda task: task.write("other/tmat_counts", ""), "other/tmat_counts: the file is empty"),
        (lambda task: task.write("other/ckpt", "x"), "other: its counts are unfinished"),
        (lambda task: task.bw(accumdir="other", _2passvar=True), "-2passvar yes cannot be added"),
        (lambda task: task.bw(accumdir="other", varreest=False), "other does not match counts"),
        (write_zeros, "other: its counts are all zero"),
        (count_another_model, "54 x 1 x 3"),
    ],
)
def test_faulty_counts_are_refused(task, damage, message):
    shutil.copytree(task.folder / "counts", task.folder / "other")
    task.write("new/means", "old")
    damage(task)
    assert message in task.refusal("norm", *flags(accumdir="counts,other", **OUTPUTS))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"accumdir": "counts,./counts/"}, "listed twice"),
        ({"fullvar": True}, "give -fullvar no"),
        ({"varfn": "new/means"}, "two outputs have the same name"),
        ({"tmatfn": "dict/matrices"}, "dict/matrices: cannot be written"),
        ({"regmatfn": "x"}, "norm makes no MLLR transforms"),
        ({"mmie": True}, "not yet supported"),
        (dict.fromkeys(OUTPUTS), "nothing to write"),
    ],
)
def test_faulty_flags_are_refused(task, changes, message):
    assert message in task.refusal("norm", *flags(**{"accumdir": "counts", **OUTPUTS, **changes}))
