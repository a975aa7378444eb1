"""`sphinxtrain compare`"""

import re
import shutil

import pytest
from click.testing import CliRunner

from cytrain.alignment.agreement import Agreement
from cytrain.commands.compare import compare
from cytrain.formats.gaussian_counts import encode_gaussian_counts, read_gaussian_counts
from cytrain.formats.gaussians import Gaussians, GaussianShape, encode_gaussians
from cytrain.formats.tables import zeros
from support import AN4, MODELS, needs_shared, run
from synthetic import Task


def run_compare(*arguments):
    result = CliRunner().invoke(compare, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code, result.output


def test_a_tally_that_can_be_checked_by_hand():
    agreement = Agreement(
        {"a": {0: "TO", 1: "TO(2)", 2: "GO"}, "b": {0: "TO", 1: "UM"}, "lost": {0: "GO"}},
        {"a": {0: "TO(2)", 1: "TO(2)", 2: "GO"}, "b": {0: "TO"}},
    )
    assert (agreement.utterances, agreement.disagreeing_utterances) == (2, 1)
    assert (agreement.same, agreement.different, agreement.mismatches) == (3, 1, 1)
    assert agreement.most_different() == ["TO"]
    assert agreement.variants_of("TO", 1) == {"TO": 1, "TO(2)": 2}


@needs_shared
@pytest.mark.parametrize("second", ["an4-cd8", "an4-lda"])
def test_models_are_compared_on_feature_files(tmp_path, second):
    transcription = AN4 / "etc/an4_test.transcription"
    (tmp_path / "params").write_text("-cmn batch\n")
    status, said = run_compare(
        *(MODELS / "an4-cd8", MODELS / second, "--dict", AN4 / "etc/an4.dic"),
        *("--features", AN4 / "feat", "--transcription", transcription),
        *("--feat-params", tmp_path / "params"),
    )
    tokens = sum(word[0] not in "<(" for word in transcription.read_text().split())
    assert status == 0 and re.search(rf"tokens compared +{tokens}\n", said)
    different = int(re.search(r"Different variant chosen +(\d+)", said)[1])
    assert (different > 0) == (second != "an4-cd8")
    assert sum(map(int, re.findall(r"^[A-Z']+ +(\d+) / ", said, re.MULTILINE))) == different


def test_a_changed_mean_is_located(tmp_path):
    shape = GaussianShape(3, 2, (2, 4))
    for name, value in (("a", 1.0), ("b", 1.25)):
        values = zeros(shape.size())
        values[2 * 12 + 4 + 4 + 3] = value
        (tmp_path / name).mkdir()
        (tmp_path / name / "means").write_bytes(encode_gaussians(Gaussians(shape, values)))
        (tmp_path / name / "feat.params").write_text(f"-cmn batch\n-alpha {value}\n")
    (tmp_path / "b/noisedict").write_text("<s> SIL\n")
    assert run_compare(tmp_path / "a", tmp_path / "a")[0] == 0
    status, said = run_compare(tmp_path / "a", tmp_path / "b")
    assert status == 1
    assert "most at codebook 2, stream 1, density 1, dimension 3: 1 against 1.25, by 0.25" in said
    assert "the first being line 2" in said and "noisedict: only in" in said

    (tmp_path / "b/means").write_bytes(encode_gaussians(Gaussians(shape, zeros(shape.size(True)))))
    assert "means: the shapes differ" in run_compare(tmp_path / "a", tmp_path / "b")[1]
    (tmp_path / "b/means").write_bytes(b"damaged")
    assert run_compare(tmp_path / "a", tmp_path / "b")[0] == 2
    assert run_compare(tmp_path, tmp_path)[0] == 2


def test_a_changed_count_is_located(tmp_path):
    run("bw", *Task(tmp_path).bw_flags(), cwd=tmp_path)
    shutil.copytree(tmp_path / "counts", tmp_path / "other")
    counts = read_gaussian_counts(str(tmp_path / "counts/gauden_counts"))
    counts.occupancy[1] += 2
    (tmp_path / "other/gauden_counts").write_bytes(encode_gaussian_counts(counts))
    status, said = run_compare(tmp_path / "counts", tmp_path / "other")
    assert status == 1 and "mixw_counts: identical" in said and "sums" not in said
    assert "occupancies differ, most at codebook 0, stream 0, density 1" in said
