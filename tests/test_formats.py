"""What is written is read back, and what is damaged is refused with an InputError."""

import struct
from array import array
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pocketsphinx import get_model_path

from cytrain.errors import InputError
from cytrain.formats.cepstra import encode_cepstra, read_cepstra
from cytrain.formats.feat_params import encode_feat_params, read_feat_params
from cytrain.formats.file_list import Recording, parse_recording
from cytrain.formats.files import write_files
from cytrain.formats.gaussian_counts import (
    GaussianCounts,
    encode_gaussian_counts,
    read_gaussian_counts,
)
from cytrain.formats.gaussians import Gaussians, GaussianShape, encode_gaussians, read_gaussians
from cytrain.formats.maps import IndexMap, encode_map, read_map
from cytrain.formats.mdef import encode_mdef, read_mdef
from cytrain.formats.phone_segments import (
    PhoneSegment,
    format_phone_segments,
    read_phone_segments,
)
from cytrain.formats.sendump import read_sendump
from cytrain.formats.tables import Table, encode_table, read_table
from cytrain.formats.transcripts import parse_transcript
from support import MODELS, contents, needs_shared
from synthetic import Task, floats

STOCK_MODEL = Path(get_model_path("en-us/en-us"))
sizes = st.integers(1, 4)
shapes = st.builds(
    GaussianShape, sizes, sizes, st.lists(st.integers(2, 5), min_size=1, max_size=3).map(tuple)
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("formats") / "file"

    def save(data):
        path.write_bytes(data)
        return str(path)

    return save


def numbers(count):
    return floats(np.random.default_rng(count).uniform(0.1, 9, count))


@given(shapes, st.booleans())
def test_gaussians(saved, shape, full):
    gaussians = Gaussians(shape, numbers(shape.size(full)), full)
    assert read_gaussians(saved(encode_gaussians(gaussians))) == gaussians


@given(shapes, st.booleans(), st.sampled_from([None, False, True]), st.booleans())
def test_gaussian_counts(saved, shape, has_sums, full, centred):
    sums = numbers(shape.size()) if has_sums else None
    squares = None if full is None else numbers(shape.size(full))
    counts = GaussianCounts(
        shape, numbers(np.prod(shape.table)), sums, squares, centred, bool(full)
    )
    assert read_gaussian_counts(saved(encode_gaussian_counts(counts))) == counts


@given(st.tuples(sizes, sizes, sizes))
def test_tables(saved, shape):
    table = Table(shape, numbers(np.prod(shape)))
    assert read_table(saved(encode_table(table)), "table") == table


@given(st.lists(st.integers(-1, 8), min_size=1))
def test_maps(saved, targets):
    mapping = IndexMap(array("i", targets), 9)
    assert read_map(saved(encode_map(mapping)), "map") == mapping


@given(st.integers(0, 30), sizes)
def test_cepstra(saved, frames, coefficients):
    values = numbers(frames * coefficients)
    assert read_cepstra(saved(encode_cepstra(values)), coefficients) == values


def test_segments_and_feat_params(saved):
    segments = [PhoneSegment(0, 9, 0, "SIL"), PhoneSegment(10, 123456, -(2**31), "A SIL B b")]
    assert read_phone_segments(saved(format_phone_segments(segments).encode())) == segments
    settings = {"svspec": "0-12/13-25", "cmninit": "-4,3"}
    assert read_feat_params(saved(encode_feat_params(settings))) == settings


@needs_shared
@pytest.mark.parametrize("model", ["an4-cd8", "an4-semi"])
def test_sphinxtrains_files_are_written_back_unchanged(model):
    for path in (MODELS / model).iterdir():
        data = path.read_bytes()
        if path.name == "mdef":
            assert data.endswith(encode_mdef(read_mdef(str(path))))
        elif path.name in ("means", "variances"):
            assert encode_gaussians(read_gaussians(str(path))) == data
        else:
            assert encode_table(read_table(str(path), "table")) == data


def test_pocketsphinxs_binary_mdef(saved):
    """The figures are those of pocketsphinx_mdef_convert's text for the same file."""
    mdef = read_mdef(str(STOCK_MODEL / "mdef"))
    text = encode_mdef(mdef)
    assert text.startswith(b"0.3\n42 n_base\n137053 n_tri\n548380 n_state_map\n5126 n_tied_state\n")
    assert text.split()[-10:] == b"ZH ZH W b n/a 41 5119 5121 5124 N".split()
    assert read_mdef(saved(text)) == mdef


def test_pocketsphinxs_sendump_holds_distributions():
    weights = read_sendump(str(STOCK_MODEL / "sendump"))
    assert weights.shape == (5126, 3, 128)
    totals = np.reshape(weights.values, weights.shape).sum(2)
    assert 0.9 < totals.min() < totals.max() < 1  # Its logarithms are rounded down.


def test_four_bit_sendump(saved):
    lines = b"feature_count 1,mixture_count 2,model_count 3,cluster_count 15,cluster_bits 4"
    header = b"".join(struct.pack("<I", len(line) + 1) + line + b"\0" for line in lines.split(b","))
    costs = bytes(range(0, 32, 2))
    weights = read_sendump(saved(header + bytes(4) + costs + bytes([0x10, 0x02, 0x43, 0x05])))
    assert weights.shape == (3, 1, 2)
    assert weights.values.tolist() == pytest.approx(1.0001 ** (-1024.0 * np.r_[0, 6, 2, 8, 4, 10]))


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("model/means", read_gaussians),
        ("model/mixture_weights", lambda path: read_table(path, "table")),
        ("counts/gauden_counts", read_gaussian_counts),
        ("ts2cb", lambda path: read_map(path, "map")),
    ],
)
def test_no_cut_or_changed_byte_goes_unnoticed(tmp_path, saved, name, read):
    task = Task(tmp_path, ceplen=1, states=1, tying=2, triphones=0)
    task.bw()
    data = (tmp_path / name).read_bytes()
    cut = [data[:end] for end in range(len(data))]
    body = range(data.index(b"endhdr"), len(data))
    changed = [data[:i] + bytes([data[i] ^ 0x81]) + data[i + 1 :] for i in body]
    for damaged in cut + changed:
        with pytest.raises(InputError):
            read(saved(damaged))


@pytest.mark.parametrize(
    ("line", "name", "words"),
    [
        ("<s> A B </s> (x)", "x", "<s> A B </s>"),
        ("<s>A B</s>(7)", "7", "<s> A B </s>"),
        ("A B(2)", None, "A B(2)"),
        ("A B(2) (12)", "12", "A B(2)"),
        ("A ( take (1) )", "take (1)", "A"),
        ("(x)", "x", ""),
    ],
)
def test_transcript_lines(line, name, words):
    transcript = parse_transcript(line)
    assert (transcript.id, transcript.words) == (name, words.split())


@pytest.mark.parametrize(
    ("line", "recording"),
    [
        (r"a\b.WAV", Recording("a/b", ".WAV")),
        ("a/take 2", Recording("a/take 2")),
        ("a b 10 20", Recording("a b", "", (10, 20))),
        ("a 10 20 30", Recording("a", "", (10, 20), "30")),
        ("a.b 0 -1 id", Recording("a.b", "", (0, -1), "id")),
    ],
)
def test_file_list_lines(line, recording):
    assert parse_recording(line) == recording


def test_no_file_is_replaced_unless_all_can_be(tmp_path):
    (tmp_path / "first").write_bytes(b"old")
    with pytest.raises(InputError, match="first/second: cannot be written"):
        write_files({f"{tmp_path}/first": b"new", f"{tmp_path}/first/second": b"new"})
    assert contents(tmp_path) == {"first": b"old"}
