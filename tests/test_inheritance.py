"""Senones that inherit their mixtures down the trees."""

import shutil
from array import array

import numpy as np
import pytest

from cytrain.adaptation.inheritance import (
    MEAN_PRIOR,
    VARIANCE_PRIOR,
    WEIGHT_PRIOR,
    Family,
    inherit,
)
from cytrain.formats.gaussian_counts import read_gaussian_counts
from cytrain.formats.gaussians import Gaussians
from cytrain.formats.tables import Table, packed
from cytrain.formats.trees import Tree, parse_question, read_trees, tree_names
from cytrain.model.acoustic import AcousticModel
from cytrain.recipe.config import load_config
from cytrain.recipe.observer import Observer
from cytrain.recipe.runner import run_stages
from cytrain.recipe.stages import choose_stages
from projects import configure, demo_project, digest, sphinxtrain, stopped

SETTINGS = {
    "CFG_INHERIT_MIXTURES": "'yes'",
    "CFG_SIMPLE_TREES": "'yes'",
    "CFG_VARIANCE_SMOOTHING": 30,
    "CFG_FINAL_NUM_DENSITIES": 4,
    "CFG_N_TIED_STATES": 200,
}
STAGES = ("-s", "000,00,20,30,40,45,48,50")
MODEL = "model_parameters/demo.cd_cont_200"


def model_of(frames, means, variances):
    """`frames` is senone x density. The others have an array for each stream."""
    weights = np.stack([frames] * len(means), 1)
    return AcousticModel(
        None,
        None,
        Gaussians.from_numpy(*means),
        Gaussians.from_numpy(*variances),
        Table(weights.shape, packed(weights)),
        None,
    )


def family(*no):
    return Family(0, 1, Tree(None, array("i", no), None, None, None))


def posterior(samples, mean, variance):
    """One Gaussian's estimate, from the frames themselves."""
    new = (samples.sum(0) + MEAN_PRIOR * mean) / (len(samples) + MEAN_PRIOR)
    scatter = ((samples - new) ** 2).sum(0) + MEAN_PRIOR * (new - mean) ** 2
    return new, (scatter + VARIANCE_PRIOR * variance) / (len(samples) + VARIANCE_PRIOR)


def test_each_node_is_estimated_from_its_frames_under_its_parent():
    random = np.random.default_rng(1)
    a, b, c = (random.normal(n / 10, 2, (n, 5)) for n in (3, 40, 17))
    ci = np.full(5, 0.5), np.full(5, 3.0)
    means = np.array([ci[0], *(each.mean(0) for each in (a, b, c))])[:, None]
    variances = np.array([ci[1], *(each.var(0) for each in (a, b, c))])[:, None]
    streams = (np.split(each, [2], axis=2) for each in (means, variances))
    model = model_of([[60], [3], [40], [17]], *streams)

    new = inherit(model, model, [family(4, 3, 0, 0, 0)])  # ((a, b), c)

    root = posterior(np.vstack([a, b, c]), *ci)
    inner = posterior(np.vstack([a, b]), *root)
    expected = np.array([ci, posterior(a, *inner), posterior(b, *inner), posterior(c, *root)])
    for found, wanted in zip((new.means, new.variances), expected.swapaxes(0, 1), strict=True):
        np.testing.assert_allclose(np.concatenate(found.streams(), 2)[:, 0], wanted, rtol=1e-5)
    assert new.weights == model.weights


def test_what_was_never_seen_is_the_parents_and_weights_stay_counts():
    frames = [[30, 10], [0, 0], [WEIGHT_PRIOR, 0]]
    means, variances = [[[1], [7]], [[0], [0]], [[1], [0]]], [[[2], [5]], [[0], [0]], [[2], [0]]]
    model = model_of(frames, [means], [variances])
    new = inherit(model, model, [family(2, 0, 0)])
    assert new.means.streams()[0].tolist() == [[[1], [7]]] * 3
    assert new.variances.streams()[0].tolist() == [[[2], [5]]] * 3
    # The second Gaussian's share halves at each step that has the prior's number of frames.
    shares = [[30, 10], [7 / 8, 1 / 8], [WEIGHT_PRIOR * 15 / 16, WEIGHT_PRIOR / 16]]
    assert new.weights.numpy()[:, 0].tolist() == shares


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = demo_project(tmp_path_factory.mktemp("inheritance"), **SETTINGS)
    return folder, sphinxtrain(folder, *STAGES, "run").stdout


def test_every_senone_stays_nearest_to_its_own_phones_state(trained):
    folder, said = trained
    model = AcousticModel.load(folder / MODEL)
    mdef, (means,), (variances,) = (
        model.definition.mdef,
        model.means.streams(),
        model.variances.streams(),
    )
    assert means.shape[:2] == (mdef.ci_senone_count + 200, 4)
    senones = np.reshape(mdef.senones, (-1, mdef.states))
    ancestors = np.arange(mdef.senone_count)
    ancestors[senones] = senones[mdef.contexts[::4]]
    used = np.unique(senones[len(mdef.phones) :])
    gaps = means[used, None] - means[: mdef.ci_senone_count]
    nearest = (gaps**2 / variances[used, None]).sum((2, 3)).argmin(1)
    assert (nearest == ancestors[used]).mean() > 0.95
    assert variances[used].min() > 0 and "minutes of speech is little" not in said


def test_simple_trees_ask_one_question_a_split_and_some_are_of_one_phone(trained):
    folder, _ = trained
    names = tree_names(AcousticModel.load(folder / MODEL).definition.mdef)
    trees = read_trees(str(folder / "trees/demo.200"), names).values()
    asked = [parse_question(text) for tree in trees for text in tree.questions if text]
    assert {tuple(map(len, paths)) for paths in asked} == {(1,)}
    assert any(paths[0][0].name.startswith("PHONE") for paths in asked)


def test_one_thread_writes_the_same_bytes(trained, tmp_path):
    sphinxtrain(demo_project(tmp_path, **SETTINGS), *STAGES, "run", "--threads", 1)
    assert digest(tmp_path, f"{MODEL}/*") == digest(trained[0], f"{MODEL}/*")


def test_a_stage_that_was_stopped_resumes_to_the_same_bytes(trained, tmp_path):
    demo_project(tmp_path, **SETTINGS)

    class StopsInSecondPass(Observer):
        def detail(self, text):
            if (tmp_path / "logdir/50.cd_hmm_tied/demo.4.2-1.bw.log").exists():
                raise KeyboardInterrupt

    config = load_config(tmp_path / "etc/sphinx_train.cfg")
    with pytest.raises(KeyboardInterrupt):
        run_stages(config, choose_stages(STAGES[1]), StopsInSecondPass(), 2)
    assert (
        "Going on after pass 1 with 4" in sphinxtrain(tmp_path, *STAGES, "run", "--resume").stdout
    )
    assert digest(tmp_path, f"{MODEL}/*") == digest(trained[0], f"{MODEL}/*")


def test_leftovers_of_other_settings_are_refused(tmp_path):
    demo_project(tmp_path, **SETTINGS)
    sphinxtrain(tmp_path, "-s", "000,20,30,40,45", "run")
    assert "run stage 48 first" in stopped(tmp_path, "-s", "50", "run")
    sphinxtrain(tmp_path, "-s", "48", "run")
    configure(tmp_path, CFG_FINAL_NUM_DENSITIES=8)
    assert "run stage 48 again" in stopped(tmp_path, "-s", "50", "run")
    shutil.copytree(
        tmp_path / "trees/demo.unpruned", tmp_path / "trees/demo.200", dirs_exist_ok=True
    )
    assert "run stage 45 again" in stopped(tmp_path, "-s", "50", "run")


def test_a_ci_model_that_has_mixtures_is_not_grown_again(tmp_path):
    demo_project(tmp_path, **SETTINGS, CFG_CI_MGAU="'yes'")
    sphinxtrain(tmp_path, "-s", "000,20", "run")
    configure(tmp_path, CFG_CI_MGAU="'no'")
    assert "again from stage 20" in stopped(tmp_path, "-s", "48", "run")


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"CFG_CD_TRAIN": "'no'"}, "$CFG_INHERIT_MIXTURES has no effect"),
        ({"CFG_VARIANCE_SMOOTHING": 0}, "minutes of speech is little"),
    ],
)
def test_what_weakens_it_is_warned_of(tmp_path, change, warning):
    demo_project(tmp_path, **SETTINGS | change)
    assert warning in sphinxtrain(tmp_path, "-s", "000,00", "run").stdout


def test_variances_are_counted_around_the_frames_own_means(trained):
    """Around the inherited means, the distance between the two would be added twice."""
    counts = read_gaussian_counts(str(trained[0] / "bwaccumdir/demo_buff_1/gauden_counts"))
    assert not counts.centred


@pytest.mark.parametrize("name", ["CFG_FULLVAR", "CFG_CROSS_PHONE_TREES", "CFG_CI_MGAU"])
def test_what_it_cannot_go_with_is_refused_before_any_work(tmp_path, name):
    demo_project(tmp_path, **SETTINGS, **{name: "'yes'"})
    assert f"'no' with ${name}" in stopped(tmp_path, *STAGES, "run")
    assert not (tmp_path / "feat").exists()
