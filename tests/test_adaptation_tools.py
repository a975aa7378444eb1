"""The programs of adaptation: against Debian's, against arithmetic by hand, and on bad input."""

import shutil
from array import array
from pathlib import Path

import numpy as np
import pocketsphinx
import pytest

from cytrain.formats.gaussian_counts import (
    GaussianCounts,
    encode_gaussian_counts,
    read_gaussian_counts,
)
from cytrain.formats.gaussians import Gaussians, GaussianShape, encode_gaussians, read_gaussians
from cytrain.formats.maps import IndexMap, encode_map, read_map
from cytrain.formats.mdef import encode_mdef, read_mdef
from cytrain.formats.mllr import MeanTransform, encode_mllr, read_mllr
from cytrain.formats.sendump import read_sendump
from cytrain.formats.tables import Table, encode_table, read_table
from programs import call, with_flags
from support import DEBIAN, contents, execute, needs_debian, refusal, run
from synthetic import Task

STOCK = Path(pocketsphinx.get_model_path()) / "en-us/en-us"
GAUSSIANS = "-meanfn model/means -varfn model/variances -accumdir counts"
MAP = f"map_adapt {GAUSSIANS} -mixwfn model/mixture_weights -mapmeanfn out/means"
MAP_ALL = f"{MAP} -moddeffn model/mdef -tmatfn model/transition_matrices -mapvarfn out/variances"
MAP_ALL += " -mapmixwfn out/mixture_weights -maptmatfn out/transition_matrices"
SOLVE = f"mllr_solve {GAUSSIANS} -outmllrfn out/mllr"
TRANSFORM = "mllr_transform -mllrmat mllr -inmeanfn model/means -outmeanfn out/means"
MIX = (
    "mixw_interp -SImixwfn model/mixture_weights -SDmixwfn counts/mixw_counts -outmixwfn out/mixed"
)
PACK = "mk_s2sendump -pocketsphinx yes -moddeffn model/mdef -mixwfn model/mixture_weights"
PACK += " -sendumpfn out/sendump"
MATRIX, BIAS = np.array([[1.1, 0.4], [-0.2, 0.9]]), np.array([0.5, -2.0])


def floats(values):
    return array("f", np.ravel(values))


def ours(line, folder):
    shutil.rmtree(folder / "out", ignore_errors=True)
    status, _, log = call(line, folder)
    assert status == 0, log
    return contents(folder / "out")


def theirs(line, folder):
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "out").mkdir()
    program, *arguments = line.split()
    execute([DEBIAN / program, *arguments], cwd=folder)
    return contents(folder / "out")


def vectors(path):
    return np.array(read_gaussians(str(path)).values).reshape(-1, 2)


@pytest.fixture(scope="module", params=[".cont.", ".ptm.", ".semi."])
def task(request, tmp_path_factory):
    task = Task(
        tmp_path_factory.mktemp("adaptation"),
        tying=request.param,
        densities=16,
        ceplen=2,
        svspec="0-1/2-5",
    )
    task.bw(topn=16)
    task.tying = request.param
    return task


@pytest.fixture
def moved(tmp_path):
    """Ten Gaussians of variance 4, each with 50 frames of variance 1 about a transformed mean."""
    shape, means = GaussianShape(10, 1, (2,)), np.random.default_rng(0).normal(3, 4, (10, 2))
    centres = means @ MATRIX.T + BIAS
    sums, squares = floats(50 * centres), floats(50 * (centres**2 + 1))
    transform = MeanTransform(floats(MATRIX), floats(BIAS))
    files = {
        "model/means": encode_gaussians(Gaussians(shape, floats(means))),
        "model/variances": encode_gaussians(Gaussians(shape, floats([4] * 20))),
        "model/mixture_weights": encode_table(Table(shape.table, floats([1] * 10))),
        "counts/gauden_counts": encode_gaussian_counts(
            GaussianCounts(shape, floats([50] * 10), sums, squares, False, False)
        ),
        "mllr": encode_mllr([[transform]]),
    }
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    return tmp_path


@needs_debian
@pytest.mark.parametrize(
    "more", ["", "-bayesmean no", "-fixedtau yes -tau 3.3 -bayesmean no -mwfloor 0.01"]
)
def test_map_under_parity_has_debians_bytes(task, more):
    line = f"{MAP_ALL} -ts2cbfn {task.tying} {more}"
    assert ours(f"{line} -parity yes", task.folder) == theirs(line, task.folder)


@needs_debian
@pytest.mark.parametrize("line", [MIX, f"{MIX} -SIlambda 0.3", PACK, f"{PACK} -mwfloor 1e-7"])
def test_weights_have_debians_bytes(task, line):
    assert ours(line, task.folder) == theirs(line, task.folder)


@needs_debian
@pytest.mark.parametrize("more", ["", "-mllrmult no", "-varfloor 1"])
def test_mllr_agrees_with_debians(task, more):
    mine, peers = (each(f"{SOLVE} {more}", task.folder)["mllr"] for each in (ours, theirs))
    assert mine.count(b"\n") == peers.count(b"\n")
    np.testing.assert_allclose(
        *(np.array(text.split(), float) for text in (mine, peers)), atol=1e-3
    )
    task.write("mllr", peers)
    assert ours(TRANSFORM, task.folder) == theirs(TRANSFORM, task.folder)


def test_map_variances_are_about_the_new_mean(moved):
    ours(f"{MAP} -mapvarfn out/variances -fixedtau yes -tau 50 -bayesmean no", moved)
    means = vectors(moved / "model/means")
    gap = means @ MATRIX.T + BIAS - means
    np.testing.assert_allclose(vectors(moved / "out/means"), means + gap / 2, atol=1e-5)
    # An even mixture of the prior and the speech.
    np.testing.assert_allclose(vectors(moved / "out/variances"), 2.5 + gap**2 / 4, rtol=1e-4)
    ours(f"{MAP} -mapvarfn out/variances -fixedtau yes -varfloor 1000", moved)
    assert (vectors(moved / "out/variances") == 1000).all()


def test_an_estimated_tau_is_raised_for_the_variances(moved):
    (moved / "counts/mixw_counts").write_bytes(encode_table(Table((10, 1, 1), floats([50] * 10))))
    line = f"{MAP} -mapvarfn out/variances -tau 50"
    assert ours(line, moved) == ours(f"{line} -fixedtau yes", moved)


def test_a_trace_of_one_frame_does_not_pull_a_mean_onto_it(moved):
    counts = read_gaussian_counts(str(moved / "counts/gauden_counts"))
    trace = counts._replace(
        occupancy=floats([1 / 64] * 10), sums=floats([1] * 20), squares=floats([64] * 20)
    )
    (moved / "counts/gauden_counts").write_bytes(encode_gaussian_counts(trace))
    ours(MAP, moved)
    assert abs(vectors(moved / "out/means") - vectors(moved / "model/means")).max() < 1.5
    ours(f"{MAP} -parity yes", moved)
    np.testing.assert_allclose(vectors(moved / "out/means"), 64)

    variances = read_gaussians(str(moved / "model/variances"))._replace(values=floats([0] * 20))
    (moved / "model/variances").write_bytes(encode_gaussians(variances))
    assert "NaN means" in call(f"{MAP} -parity yes", moved)[2]
    ours(MAP, moved)
    assert abs(vectors(moved / "out/means") - vectors(moved / "model/means")).max() < 1.5


def test_map_transitions_are_floored_probabilities(task):
    ours(f"{MAP_ALL} -ts2cbfn {task.tying} -tpfloor 0.9", task.folder)
    table = read_table(str(task.folder / "out/transition_matrices"), "")
    rows = np.array(table.values).reshape(-1, table.shape[2])
    np.testing.assert_allclose(rows.sum(axis=1), 1, rtol=1e-6)
    assert rows[rows > 0].min() > 0.47 and (rows == 0).any()


def test_mllr_finds_the_transform_and_a_prior_shrinks_it(moved):
    for prior, share in ((0, 1), (500, 0.5)):
        ours(f"{SOLVE} -priorframes {prior}", moved)
        ((matrix, bias),) = read_mllr(str(moved / "out/mllr"))[0]
        np.testing.assert_allclose(
            matrix, (share * MATRIX + (1 - share) * np.eye(2)).flat, atol=1e-5
        )
        np.testing.assert_allclose(bias, share * BIAS, atol=1e-5)


def test_without_a_bias_the_matrix_is_the_least_squares_one(moved):
    ours(f"{SOLVE} -mllradd no", moved)
    ((matrix, bias),) = read_mllr(str(moved / "out/mllr"))[0]
    means = vectors(moved / "model/means")
    fitted = np.linalg.lstsq(means, means @ MATRIX.T + BIAS, rcond=None)[0]
    np.testing.assert_allclose(matrix, fitted.T.flat, atol=1e-5)
    assert not any(bias)


def test_classes_are_solved_apart_and_one_without_data_changes_nothing(moved):
    text = "\ufeff" + "0\r\n" * 8 + "\r\n 1\r\n-1"
    run("mk_mllr_class", "-nmap", 10, "-nclass", 2, "-cb2mllrfn", "map", input=text, cwd=moved)
    assert read_map(str(moved / "map"), "") == (array("i", [0] * 8 + [1, -1]), 2)
    status, _, log = call(with_flags(SOLVE, cb2mllrfn="map", outmllrfn="mllr"), moved)
    assert status == 0 and "2 of 4 rows lack data" in log
    ours(f"{TRANSFORM} -cb2mllrfn map", moved)
    expected = vectors(moved / "model/means")
    expected[:8] = expected[:8] @ MATRIX.T + BIAS
    np.testing.assert_allclose(vectors(moved / "out/means"), expected, atol=1e-4)
    assert "give the map that mllr_solve had" in call(TRANSFORM, moved)[2]


@pytest.mark.parametrize(
    ("text", "cause"), [("0\n", "has 1 lines"), ("0\n2\n", "line 2"), ("0\nx\n", "line 2")]
)
def test_a_bad_list_of_classes_is_refused(tmp_path, text, cause):
    arguments = ["-nmap", 2, "-nclass", 2, "-cb2mllrfn", tmp_path / "map"]
    assert cause in refusal("mk_mllr_class", *arguments, input=text)


def test_the_inverse_undoes_the_transform_in_means_and_counts(moved):
    counts = "-ingaucntfn counts/gauden_counts -outgaucntfn out/counts"
    ours(f"{TRANSFORM} {counts} -inverse yes", moved)
    means = vectors(moved / "model/means")
    np.testing.assert_allclose(vectors(moved / "out/means") @ MATRIX.T + BIAS, means, atol=1e-5)
    sums = read_gaussian_counts(str(moved / "out/counts")).sums
    np.testing.assert_allclose(np.array(sums) / 50, means.flat, atol=1e-5)


def test_cdonly_spares_the_ci_senones_of_a_continuous_model(task):
    task.write("mllr", ours(SOLVE, task.folder)["mllr"])
    line = f"{TRANSFORM} -cdonly yes -moddeffn model/mdef"
    if task.tying != ".cont.":
        assert "needs a codebook for each" in call(line, task.folder)[2]
        return
    ours(line, task.folder)
    mdef = read_mdef(str(task.folder / "model/mdef"))
    same = vectors(task.folder / "out/means") == vectors(task.folder / "model/means")
    assert same.reshape(mdef.senone_count, -1).all(axis=1).sum() == mdef.ci_senone_count


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (with_flags(MAP, accumdir="counts,./counts"), "listed twice"),
        (with_flags(SOLVE, accumdir="model"), "gauden_counts: cannot be read"),
        (with_flags(MAP, varfn="model/means"), "means given in its place"),
        (f"{MAP} -mapmixwfn out/weights", "mixw_counts: cannot be read"),
        (with_flags(SOLVE, meanfn=STOCK / "means", varfn=STOCK / "variances"), "counts of 10"),
        (with_flags(MAP, mixwfn=STOCK / "sendump"), "has the shape 5126 x 3 x 128"),
        (with_flags(MIX, SDmixwfn=STOCK / "sendump"), "has the shape 10 x 1 x 1"),
        (with_flags(PACK, moddeffn=STOCK / "mdef"), "has 10 senones"),
        (with_flags(PACK, pocketsphinx="no"), "give -pocketsphinx yes"),
        (f"{SOLVE} -mllrmult no -mllradd no", "nothing to estimate"),
        (f"{SOLVE} -cb2mllrfn lone", "too few to determine"),
        (f"{TRANSFORM} -varfn model/variances", "variances are not transformed"),
        ("mllr_transform -mllrmat mllr", "give -inmeanfn"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(moved, line, cause):
    (moved / "lone").write_bytes(encode_map(IndexMap(array("i", [0] + [-1] * 9), 1)))
    status, _, log = call(line, moved)
    assert (status, contents(moved / "out")) == (1, {})
    assert cause in log


def test_packed_weights_are_within_a_step_and_within_pocketsphinxs_range(task):
    weights = read_table(str(task.folder / "model/mixture_weights"), "")
    values = np.array(weights.values).reshape(-1, 16)
    values[:, 0] = 0
    task.write("sparse", encode_table(Table(weights.shape, floats(values))))
    ours(with_flags(PACK, mixwfn="sparse", mwfloor=1e-20), task.folder)
    found = np.array(read_sendump(str(task.folder / "out/sendump")).values).reshape(-1, 16)
    np.testing.assert_allclose(
        found[:, 1:], (values / values.sum(axis=1)[:, None])[:, 1:], rtol=0.1
    )
    np.testing.assert_allclose(found[:, 0], 1.0001 ** (-159 * 1024), rtol=1e-5)


def test_the_stock_definition_survives_text_and_back(tmp_path):
    run("pocketsphinx_mdef_convert", "-text", STOCK / "mdef", tmp_path / "text")
    assert (tmp_path / "text").read_bytes().startswith(b"0.3\n42 n_base\n137053 n_tri\n")
    run("pocketsphinx_mdef_convert", tmp_path / "text", tmp_path / "binary")
    assert (tmp_path / "binary").read_bytes() == (STOCK / "mdef").read_bytes()


def test_a_definition_that_pocketsphinx_could_not_search_is_refused(task):
    mdef = read_mdef(str(task.folder / "model/mdef"))
    task.write("unsorted", encode_mdef(mdef._replace(phones=mdef.phones[::-1])))
    assert "not in the order" in task.refusal("pocketsphinx_mdef_convert", "-bin", "unsorted", "x")
    assert "-output is required" in task.refusal("pocketsphinx_mdef_convert", "-text", "unsorted")


def test_results_that_overflow_are_refused(tmp_path):
    huge = array("f", [3e38] * 2)
    (tmp_path / "weights").write_bytes(encode_table(Table((1, 1, 2), huge)))
    (tmp_path / "means").write_bytes(encode_gaussians(Gaussians(GaussianShape(1, 2, (1,)), huge)))
    (tmp_path / "mllr").write_bytes(encode_mllr([[MeanTransform(huge[:1], huge[:1])]]))
    for line in (
        "mixw_interp -SImixwfn weights -SDmixwfn weights -outmixwfn out",
        "mllr_transform -mllrmat mllr -inmeanfn means -outmeanfn out",
    ):
        assert "NaN or infinite" in refusal(*line.split(), cwd=tmp_path)
    assert not (tmp_path / "out").exists()
