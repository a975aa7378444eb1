"""LDA and MLLT. SphinxTrain's figures are from its own run on the demo corpus, in two parts."""

import re
import shutil
from array import array

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from cytrain.errors import InputError
from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.gaussians import GaussianShape
from cytrain.formats.tables import read_transform
from cytrain.training.transforms import Classes, estimate_lda, estimate_mllt
from projects import configure, demo_project, digests, sphinxtrain, stopped
from support import contents

STOCK_DIGESTS = {
    "model_parameters/demo.ci_lda_flatinitial/*": "96c27a6830d39e2d887259f8",
    "model_parameters/demo.ci_lda/*": "65f5ffdcaf4361d0b851e8f4",
    "bwaccumdir/*/*": "b4414710ad033c64b44742cb",
}
# The largest magnitude in each row of its LDA.
# fmt: off
STOCK_LDA_PEAKS = [
    0.911285, 0.596531, 0.685086, 0.374598, 0.723364, 0.510026, 0.356791, 0.580192,
    0.706427, 0.599830, 0.613941, 0.619016, 0.555673, 0.402725, 0.506440, 0.441217,
    0.313913, 0.343661, 0.408369, 0.544134, 0.359048, 0.401497, 0.396166, 0.409760,
    0.424216, 0.359481, 0.345274, 0.478849, 0.349947, 0.375861, 0.468931, 0.458477,
    0.411555, 0.430338, 0.427174, 0.344474, 0.374313, 0.399588, 0.358361,
]
# fmt: on
STOCK_MLLT_GAIN = 2.7468


def random_classes(length, count=12):
    """Return classes whose covariances one matrix makes diagonal, and that matrix."""
    random = np.random.default_rng(1)
    mixing = np.eye(length) + 0.3 * random.normal(size=(length, length)) / length**0.5
    covariances = (mixing * random.uniform(0.2, 5, (count, 1, length))) @ mixing.T
    means = random.normal(size=(count, length))
    return Classes(random.uniform(100, 900, count), means, covariances), np.linalg.inv(mixing)


def transform_in(project, ending):
    table = read_transform(str(project / f"model_parameters/demo.{ending}"))
    return np.reshape(table.values, table.shape[1:])


def test_lda_of_two_classes_is_fishers_direction():
    covariance = np.array([[2.0, 1], [1, 3]])
    means = np.array([[0.0, 0], [1, 0]])
    rows, ratios = estimate_lda(Classes(np.ones(2), means, np.array([covariance] * 2)))
    assert rows[0] == pytest.approx(np.array([3, -1]) / 10**0.5)
    assert ratios == pytest.approx([0.15, 0])


def test_mllt_finds_the_matrix_that_makes_every_covariance_diagonal():
    classes, unmixing = random_classes(6)
    product = np.abs(estimate_mllt(classes, np.eye(6)).transform @ np.linalg.inv(unmixing))
    assert np.sort(product / product.max(1, keepdims=True))[:, -2].max() < 1e-3


def test_a_class_of_one_frame_does_not_capture_mllt():
    classes, _ = random_classes(6)
    usual = estimate_mllt(classes, np.eye(6))
    classes = Classes(*(np.concatenate([field, np.ones_like(field[:1])]) for field in classes))
    mllt = estimate_mllt(classes, np.eye(6))
    assert mllt.has_converged
    assert mllt.gain == pytest.approx(usual.gain, abs=0.01)


def test_a_state_without_frames_is_no_class():
    moments = (array("f", values) for values in ([2, 0], [6, 0], [8, 0]))
    classes = Classes.from_counts(GaussianCounts(GaussianShape(2, 1, (1,)), *moments, True, True))
    assert [field.ravel().tolist() for field in classes] == [[2], [3], [4]]


@pytest.mark.parametrize("covariance", [[[1, 0], [0, 0]], [[1, 2], [2, 4]]])
def test_redundant_dimensions_are_refused(covariance):
    with pytest.raises(InputError, match="constant or follow from the others"):
        estimate_lda(Classes(np.ones(2), np.eye(2), np.array([covariance] * 2, float)))


def test_the_threads_of_blas_change_no_bit():
    classes, _ = random_classes(300)
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.append(estimate_lda(classes)[0].tobytes())
    assert results[0] == results[1]


def test_the_stages_agree_with_sphinxtrain(tmp_path):
    demo_project(tmp_path, CFG_LDA_MLLT="'yes'", CFG_PARITY="'yes'", CFG_NPART=2)
    sphinxtrain(tmp_path, "-s", "000,01", "run")
    assert digests(tmp_path, STOCK_DIGESTS) == STOCK_DIGESTS
    assert transform_in(tmp_path, "lda").max(1) == pytest.approx(STOCK_LDA_PEAKS, abs=1e-5)
    said = sphinxtrain(tmp_path, "-s", "02", "run").stdout
    gain = float(re.search(r"MLLT gains (\S+)", said)[1])
    assert gain == pytest.approx(STOCK_MLLT_GAIN, rel=0.01)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = demo_project(tmp_path_factory.mktemp("lda"), CFG_LDA_MLLT="'yes'")
    return folder, sphinxtrain(folder, "run").stdout


@pytest.fixture
def project(trained, tmp_path):
    """A new project with the trained one's features and models."""
    demo_project(tmp_path, CFG_LDA_MLLT="'yes'")
    for name in ("feat", "model_parameters", "model_architecture"):
        shutil.copytree(trained[0] / name, tmp_path / name)
    return tmp_path


def test_the_finished_model_carries_its_transform_and_decodes(trained):
    folder, said = trained
    assert transform_in(folder, "mllt").shape == (29, 39)
    models = contents(folder / "model_parameters")
    assert models["demo.cd_cont_70/feature_transform"] == models["demo.mllt"]
    assert float(re.search(r"WORD ERROR RATE: (\S+)%", said)[1]) < 30


def test_a_resumed_run_repeats_nothing(trained):
    said = sphinxtrain(trained[0], "run", "--resume").stdout
    assert said.count("Nothing has changed") == said.count("MODULE")


def test_threads_full_covariances_and_an_old_transform_change_no_byte(project):
    before = contents(project / "model_parameters")
    configure(project, CFG_FULLVAR="'yes'")
    sphinxtrain(project, "-s", "01,02", "run", "--threads", "1")
    assert contents(project / "model_parameters") == before


def test_a_transform_is_not_used_once_it_is_switched_off(project):
    configure(project, CFG_LDA_MLLT="'no'")
    result = sphinxtrain(project, "-s", "20", "run")
    assert "demo.mllt is not used" in result.stdout + result.stderr
    assert not (project / "model_parameters/demo.ci_cont/feature_transform").exists()


def test_a_model_under_another_transform_is_not_built_on(project):
    configure(project, CFG_MAX_ITERATIONS=2)
    assert "another feature transform" in stopped(project, "-s", "02,30", "run")


@pytest.mark.parametrize(
    ("dimension", "lost", "stage", "cause"),
    [
        (40, None, "01", "from 0 to 39"),
        (30, None, "20", "has 29 dimensions"),
        (29, "lda", "02", "run stage 01 first"),
        (29, "mllt", "20", "run stages 01 and 02"),
    ],
)
def test_a_missing_or_unfit_transform_is_refused(project, dimension, lost, stage, cause):
    configure(project, CFG_LDA_DIMENSION=dimension)
    if lost:
        (project / f"model_parameters/demo.{lost}").unlink()
    assert cause in stopped(project, "-s", stage, "run")
