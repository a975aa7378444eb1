"""The fallback prior against its formula, and the library's update against norm's bytes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cytrain.model.acoustic import AcousticModel, ModelFiles
from cytrain.training.update import updated_model
from support import contents, flags, refusal
from synthetic import FILLERS, Task, load_counts
from twin import pronunciation_sequences, units_of

SENTENCES = ["<s> CAB ++UM++ CAFÉ </s>", "<s> DAB </s>"]
NAMES = ModelFiles.in_folder("")
NEW = dict(
    zip(("meanfn", "varfn", "mixwfn", "tmatfn"), ModelFiles.in_folder("new")[1:], strict=True)
)
OLD = dict(
    zip(("inmeanfn", "invarfn", "inmixwfn"), ModelFiles.in_folder("model")[1:4], strict=True)
)


def load_model(task):
    return AcousticModel.load(ModelFiles.in_folder(str(task.folder / "model")))


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("centred", [False, True])
def test_the_prior_is_one_count_of_each_senone_that_stood_in(tmp_path, centred, full):
    task = Task(tmp_path, SENTENCES, ceplen=2, triphones=0.2, full=full)
    task.bw(multipron=True, fallback_prior=True, _2passvar=centred)
    counts = load_counts(tmp_path / "counts")
    stood_in = {
        senone
        for sentence in SENTENCES
        for sequence, _ in pronunciation_sequences(sentence, True)
        for unit in units_of(task, sequence)
        if unit[1] == "-" and unit[0] not in FILLERS.values()
        for senone in task.units[unit]
    }
    assert 0 < len(stood_in) < 12  # Other CI senones have counts too, from their triphones.
    assert set(map(int, counts.fallbacks)) == stood_in

    means, variances = task.means[0].astype(float), task.variances[0].astype(float)
    mass = task.weights[:, 0] / task.weights[:, 0].sum(1, keepdims=True)
    mass[[senone not in stood_in for senone in range(len(mass))]] = 0
    occupancy = np.reshape(counts.gaussians.occupancy, mass.shape) + mass
    seen = occupancy > 1e-3

    def average(sums, prior):
        axes = (..., *[None] * (prior.ndim - 2))
        return (np.reshape(sums, prior.shape) + mass[axes] * prior)[seen] / occupancy[seen][axes]

    def square(values):
        return 0 if centred else values[..., None] * values[..., None, :] if full else values**2

    new_means = average(counts.gaussians.sums, means)
    spread = average(counts.gaussians.squares, variances + square(means)) - square(new_means)
    new = updated_model(load_model(task), counts)
    assert_allclose(np.reshape(new.means.values, means.shape)[seen], new_means, atol=1e-4)
    assert_allclose(np.reshape(new.variances.values, variances.shape)[seen], spread, atol=1e-3)
    assert_allclose(np.subtract(new.weights.values, counts.weights.values), mass.ravel(), atol=1e-4)


@pytest.mark.parametrize(
    ("model", "prior"),
    [({}, False), ({}, True), ({"tying": ".ptm."}, True), ({"svspec": "0-1/2-5"}, True)],
    ids=str,
)
def test_the_library_updates_to_norms_bytes(tmp_path, model, prior):
    task = Task(tmp_path, SENTENCES, ceplen=2, triphones=0.2, **model)
    task.bw(multipron=True, fallback_prior=prior)
    task.run(
        "norm", *flags(accumdir="counts", fallback_prior=prior, **NEW, **(OLD if prior else {}))
    )
    new = updated_model(load_model(task), load_counts(tmp_path / "counts"))
    assert new.encode_parameters(NAMES) == contents(tmp_path / "new")


@pytest.mark.parametrize("triphones", [0, 1])
def test_without_back_off_there_is_no_prior(tmp_path, triphones):
    task = Task(tmp_path, SENTENCES, ceplen=2, triphones=triphones)
    task.bw(multipron=True, fallback_prior=True)
    counts, model = load_counts(tmp_path / "counts"), load_model(task)
    assert counts.fallbacks == {}
    plain = updated_model(model, counts._replace(fallbacks=None), keeps_unseen=True)
    assert updated_model(model, counts)[2:] == plain[2:]


def test_the_prior_is_refused_without_what_it_needs(tmp_path):
    task = Task(tmp_path, SENTENCES, ceplen=2)
    task.bw(multipron=True)
    arguments = flags(accumdir="counts", fallback_prior=True, **NEW)
    assert "-inmeanfn is required" in task.refusal("norm", *arguments)
    arguments += flags(**OLD)
    assert "run bw with -fallback_prior yes" in task.refusal("norm", *arguments)
    assert "needs -parity no" in task.refusal("norm", *arguments, "-parity", "yes")
    task.write("counts/fallback_counts", "cytrain-counts 1\n1 999\nend\n")
    assert "a senone beyond" in task.refusal("norm", *arguments)


@pytest.mark.parametrize("centred", [False, True])
def test_finite_counts_that_overflow_are_refused(tmp_path, centred):
    task = Task(tmp_path, SENTENCES, ceplen=2)
    task.bw(_2passvar=centred)
    counts = load_counts(tmp_path / "counts")
    counts.gaussians.occupancy[0] = 1e-3
    # Uncentred, it is the square of a finite mean that overflows.
    (counts.gaussians.squares if centred else counts.gaussians.sums)[0] = 3e38 if centred else 1e25
    counts.save(str(tmp_path / "counts"))
    assert "new variances overflow" in refusal(
        "norm", *flags(accumdir="counts", **NEW), cwd=tmp_path
    )
    assert not (tmp_path / "new").exists()
