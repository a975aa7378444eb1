"""agg_seg, kmeans_init, delint and mk_ts2cb. The digests are of what SphinxTrain e0caeeec wrote."""

import hashlib
import random
from array import array

import numpy as np
import pytest

from cytrain.cpu import usable_kernels
from cytrain.formats.frame_dump import encode_frame_dump, read_frame_dump
from cytrain.formats.gaussians import read_gaussians
from cytrain.formats.maps import read_map
from cytrain.formats.mdef import read_mdef
from cytrain.formats.tables import Table, read_table
from cytrain.model.statistics import Statistics
from programs import call, with_flags
from support import contents, refusal
from synthetic import Task

DUMP = "agg_seg -segtype all -ctlfn list -cepdir feat -segdmpfn out/dump"
KMEANS = "kmeans_init -gthobj single -feat 2,1 -ceplen 3 -segdmpfn cloud -stride 1 -ndensity 9"
KMEANS += " -meanfn out/means -varfn out/variances"
DELINT = "delint -moddeffn model/mdef -accumdirs a,b -mixwfn out/weights"
MAP = "mk_ts2cb -moddeffn model/mdef -ts2cbfn out/map"

CASES = {
    "dump": (f"{DUMP} -feat s2_4x -cmn batch", "c1dbe74be822003a"),
    "dump, strided": (
        f"{DUMP} -stride 7 -svspec 0-12/26-38 -nskip 1 -runlen 4",
        "2a6294b3ee839796",
    ),
    "dump, a part": (f"{DUMP} -feat 1s_c -cmn none -agc max -part 2 -npart 2", "a5bd99c6457a238b"),
    "k-means": (f"{KMEANS} -reest no -mixwfn out/weights -nthreads 3", "db7c481c62fd66ef"),
    "k-means, full": (f"{KMEANS} -fullvar yes -stride 4 -ntrial 2 -maxiter 3", "b85ff4feca7d90ff"),
    "k-means, one": (f"{KMEANS} -ndensity 1", "6c3245636cb9a7fb"),
    "k-means, ties and restarts": (
        f"{KMEANS} -segdmpfn grid -ndensity 4 -minratio 0",
        "ad6f3b310c8fdf37",
    ),
    "k-means, far from zero": (
        f"{KMEANS} -segdmpfn far -ntrial 1 -minratio 0.001",
        "5f7f650d6c688a89",
    ),
    "delint": (f"{DELINT} -maxiter 4000 -nthreads 3", "49761a60f48247c0"),
    "delint, four parts": (
        f"{DELINT} -accumdirs a,b,c,d -maxiter 2 -cilambda 0.37",
        "007fa92c238fd72e",
    ),
    "map, semi": (MAP, "4576e8f72540b858"),
    "map, cont": (f"{MAP} -tyingtype cont", "799b451a532bef2a"),
}


def prepare(folder):
    Task(folder, ceplen=13, triphones=0.1)
    draw = random.Random(1).random
    dumps = {
        "cloud": [draw() + draw() for _ in range(3 * 20_000)],
        "grid": [int(6 * draw()) for _ in range(3 * 300)],
        "far": [1000 + draw() for _ in range(3 * 500)],
    }
    for name, values in dumps.items():
        (folder / name).write_bytes(encode_frame_dump(array("f", values), 3))
    senones = read_mdef(str(folder / "model/mdef")).senone_count
    for name in "abcd":
        counts = array("f", (50 * draw() * (draw() < 0.6) for _ in range(senones * 2 * 37)))
        unseen = (senones - ord(name) % 3 - 1) * 2 * 37
        counts[unseen : unseen + 2 * 37] = array("f", bytes(4 * 2 * 37))
        Statistics(Table((senones, 2, 37), counts)).save(str(folder / name))


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tied")
    prepare(folder)
    return folder


@pytest.fixture
def folder(prepared, tmp_path):
    for path in prepared.iterdir():
        (tmp_path / path.name).symlink_to(path)
    return tmp_path


def digest(folder, output):
    return hashlib.sha256(ascii((contents(folder / "out"), output)).encode()).hexdigest()[:16]


@pytest.mark.parametrize("kernels", usable_kernels())
@pytest.mark.parametrize("case", CASES)
def test_recorded_digest(folder, monkeypatch, case, kernels):
    monkeypatch.setenv("CYTRAIN_KERNELS", kernels)
    status, output, log = call(CASES[case][0], folder)
    assert status == 0, log
    assert digest(folder, output) == CASES[case][1]


def test_a_dump_leaves_out_the_frames_at_the_edges(tmp_path):
    task = Task(tmp_path, ceplen=2)
    assert call(f"{DUMP} -ceplen 2 -feat 1s_c_d -cmn none", tmp_path)[0] == 0
    frames = np.reshape(read_frame_dump(str(tmp_path / "out/dump"), 4), (-1, 4))
    inner = np.concatenate([cepstra[2:-2] for cepstra in task.cepstra.values()])
    assert np.array_equal(frames[:, :2], inner.astype("f"))


def test_k_means_finds_two_clumps(tmp_path):
    (tmp_path / "cloud").write_bytes(encode_frame_dump(array("f", [0, 100, 2, 104, 7]), 1))
    assert call(f"{KMEANS} -feat 1s_c -ceplen 1 -ndensity 2", tmp_path)[0] == 0
    means, variances = (read_gaussians(str(tmp_path / "out" / n)) for n in ("means", "variances"))
    found = sorted(zip(means.values, variances.values, strict=True))
    assert found == [(3, pytest.approx(26 / 3)), (102, 4)]


def test_frames_that_repeat_do_not_defeat_k_means(tmp_path):
    (tmp_path / "cloud").write_bytes(encode_frame_dump(array("f", [0] * 500 + [*range(9)]), 1))
    assert call(f"{KMEANS} -feat 1s_c -ceplen 1", tmp_path)[0] == 0
    assert sorted(read_gaussians(str(tmp_path / "out/means")).values) == [*range(9)]


def test_an_odd_folder_joins_the_first_half(folder):
    Statistics.total([str(folder / "a"), str(folder / "c")], ["weights"]).save(str(folder / "ac"))
    call(f"{DELINT} -accumdirs ac,b -mixwfn summed", folder)
    _, _, log = call(f"{DELINT} -accumdirs a,b,c", folder)
    assert (folder / "out/weights").read_bytes() == (folder / "summed").read_bytes()
    assert "1 of " in log and "missing from one half" in log
    assert min(read_table(str(folder / "summed"), "weights").values) > 0


def test_a_map_by_phone(folder):
    assert call(f"{MAP} -tyingtype pd", folder)[0] == 0
    mdef, mapping = read_mdef(str(folder / "model/mdef")), read_map(str(folder / "out/map"), "map")
    assert [mapping.targets[s] for s in mdef.senones[:: mdef.states]] == list(mdef.contexts[::4])


@pytest.mark.parametrize(
    ("line", "changes", "message"),
    [
        (DUMP, {"segtype": "st"}, "give -segtype all"),
        (DUMP, {"segidxfn": "index"}, "dumps by state or phone are not supported"),
        (DUMP, {"stride": 0}, "-stride is '0'"),
        (KMEANS, {"gthobj": "state"}, "give -gthobj single"),
        (KMEANS, {"method": "fnkm"}, "only rkm"),
        (KMEANS, {"mixwfn": "out/weights"}, "give -reest no"),
        (KMEANS, {"feat": "1s_c_d"}, "20000 frames of 6 dimensions"),
        (KMEANS, {"feat": "1s_c", "ceplen": 2}, "20000 frames of 2 dimensions"),
        (KMEANS, {"segdmpfn": "model/means"}, "not a usable frame dump"),
        (KMEANS, {"stride": 5000}, "4 frames are too few for 9 Gaussians"),
        (KMEANS, {"segdmpfn": "grid", "ndensity": 40}, "fewer than 40 different frames"),
        (KMEANS, {"segdmpfn": "huge", "ndensity": 1}, "overflowed"),
        (DELINT, {"accumdirs": "a"}, "at least two parts"),
        (DELINT, {"accumdirs": "a,./a"}, "listed twice"),
        (DELINT, {"accumdirs": "a,nowhere"}, "nowhere/mixw_counts"),
        (DELINT, {"accumdirs": "a,other"}, "must come from one pass"),
        (MAP, {"pclassfn": "classes"}, "not supported"),
    ],
)
def test_refusal(folder, line, changes, message):
    (folder / "huge").write_bytes(encode_frame_dump(array("f", [3e38] * 3 + [-3e38] * 3), 3))
    Statistics(Table((1, 1, 1), array("f", [1]))).save(str(folder / "other"))
    status, _, log = call(with_flags(line, **changes), folder)
    assert status == 1 and message in log.splitlines()[-1]
    assert not (folder / "out").exists()


@pytest.mark.parametrize("program", ["kdtree", "cdcn_norm", "cdcn_train"])
def test_programs_that_we_lack(program):
    line = refusal(program, "-input", "x")
    assert line.startswith(f"FATAL: {program}: ") and "not supported" in line
