"""Flat starts, seeding, splitting, copying, counting and printing."""

import struct
import sys
from array import array

import numpy as np
import pytest

from cytrain.errors import InputError
from cytrain.features.extractor import FeatureExtractor
from cytrain.features.settings import FeatureSettings
from cytrain.formats.file_list import Recording
from cytrain.formats.gaussians import Gaussians, GaussianShape, encode_gaussians, read_gaussians
from cytrain.formats.mdef import encode_mdef
from cytrain.formats.tables import Table, encode_table
from cytrain.formats.topology import encode_topology, left_to_right, read_topology
from cytrain.model.definition import ModelDefinition
from cytrain.training.corpus import Folder, prepare_utterances
from cytrain.training.flat_start import codebook_start, flat_start
from cytrain.training.frame_sums import SINGLE_PRECISION_FRAMES, FrameSums
from cytrain.training.inventory import every_triphone, phone_set, untied_mdef
from cytrain.training.seeding import seed_model
from cytrain.training.splitting import split_gaussians
from cytrain.training.update import estimate_means
from support import (
    AN4,
    MODELS,
    contents,
    execute,
    flags,
    needs_debian,
    needs_shared,
    refusal,
    run,
    run_debian,
)

SETTINGS = FeatureSettings(cmn="batch")
PROGRAMS = "mk_mdef_gen mk_flat init_gau cp_parm init_mixw inc_comp param_cnt printp"


def definition_of(names, states=3, triphones=False):
    phones = phone_set(names)
    return ModelDefinition(untied_mdef(phones, every_triphone(phones) if triphones else (), states))


def scalars(*values, codebooks=1):
    return Gaussians(GaussianShape(codebooks, len(values) // codebooks, (1,)), array("f", values))


def row(*values):
    return Table((1, 1, len(values)), array("f", values))


@pytest.fixture
def corpus(tmp_path):
    """Two utterances of noise around one of digital silence."""
    noise = np.random.default_rng(1).normal(5, 2, (2, 30, 13))
    for name, frames in {"a": noise[0], "quiet": np.full((20, 13), -40), "b": noise[1]}.items():
        header = struct.pack("<i", frames.size)
        (tmp_path / f"{name}.mfc").write_bytes(header + frames.astype("<f4").tobytes())
    (tmp_path / "list").write_text("a\nquiet\nb\n")
    return flags(ctlfn=tmp_path / "list", cepdir=tmp_path, cmn="batch", accumdir=tmp_path / "acc")


@pytest.mark.parametrize("full", [False, True])
def test_flat_start_skips_silence_and_equals_the_programs(tmp_path, corpus, full):
    texts = [(Recording(name), None) for name in ("a", "quiet", "b")]
    folder, extractor = Folder(str(tmp_path), "mfc"), FeatureExtractor(SETTINGS)
    utterances = list(prepare_utterances(texts, lambda _: None, folder, SETTINGS))
    definition, topology = definition_of("AB", 5), left_to_right(5, skips=True)
    start = flat_start(definition, topology, utterances, extractor, full)

    assert start.tally.lost_utterances == {"digital silence": 1}
    frames = np.concatenate([extractor.extract(u.cepstra) for u in utterances[::2]]).reshape(-1, 39)
    spread = np.cov(frames.T, bias=True).ravel() if full else frames.var(axis=0)
    assert np.allclose(start.model.means.values, np.tile(frames.mean(axis=0), 15), atol=1e-4)
    assert np.allclose(start.model.variances.values, np.tile(spread, 15), atol=1e-4)

    (tmp_path / "mdef").write_bytes(encode_mdef(definition.mdef))
    (tmp_path / "topo").write_bytes(encode_topology(topology))
    (tmp_path / "copies").write_text("".join(f"{senone} 0\n" for senone in range(15)))
    kind = "fullgau" if full else "gau"
    assert "digital silence: 1 of 3" in run("init_gau", *corpus).stderr
    for program, line in [
        ("norm", flags(accumdir="acc", meanfn="mean")),
        ("init_gau", corpus + flags(meanfn="mean", fullvar=full)),
        ("norm", flags(accumdir="acc", varfn="var", fullvar=full)),
        ("cp_parm", flags(cpopsfn="copies", ncbout=15, **{f"i{kind}fn": "var", f"o{kind}fn": "v"})),
        ("mk_flat", flags(moddeffn="mdef", topo="topo", tmatfn="t")),
        ("mk_flat", flags(moddeffn="mdef", mixwfn="w", nstream=1, ndensity=1)),
    ]:
        run(program, *line, cwd=tmp_path)
    assert [(tmp_path / name).read_bytes() for name in ("mean", "v", "t", "w")] == [
        encode_gaussians(start.mean),
        encode_gaussians(start.model.variances),
        encode_table(start.model.transitions),
        encode_table(start.model.weights),
    ]


def test_corpus_of_silence_writes_no_counts(tmp_path, corpus):
    (tmp_path / "list").write_text("quiet\n")
    assert "digital silence" in refusal("init_gau", *corpus)
    assert not contents(tmp_path / "acc")


def test_mean_of_more_frames_than_single_precision_counts():
    sums = FrameSums(FeatureExtractor(FeatureSettings(feat="1s_c", ceplen=1)), 1)
    for value in (1, 1, 4):
        sums.add(array("f", [value]) * (SINGLE_PRECISION_FRAMES // 2))
    assert list(estimate_means(sums.counts(parity=False)).values) == [2]
    assert list(estimate_means(sums.counts(parity=True)).values) == [3]


def test_topology():
    assert left_to_right(3, skips=False) == [[3, 1, 0, 0], [0, 3, 1, 0], [0, 0, 3, 1]]
    assert left_to_right(3, skips=True) == [[3, 1, 1, 0], [0, 3, 1, 1], [0, 0, 3, 1]]


@pytest.mark.parametrize(
    "text", ["0.2 2 1 1", "0.1 1", "0.1 2 1", "0.1 2 0 0", "0.1 2 -1 2", "0.1 2 nan 1", "0.1 2 a 1"]
)
def test_faulty_topology(tmp_path, text):
    (tmp_path / "topo").write_text(text)
    with pytest.raises(InputError, match="not a usable topology"):
        read_topology(str(tmp_path / "topo"))


def test_seeding_matches_phones_by_name_and_covers_new_ones():
    source = codebook_start(
        definition_of("B", 1), left_to_right(1, False), scalars(0, 0), scalars(1, 1), ".cont."
    )
    source = source._replace(
        means=scalars(1, 2, 3, 4, codebooks=2), weights=Table((2, 1, 2), array("f", [5, 6, 7, 8]))
    )
    model = seed_model(source, definition_of("AB", 1, triphones=True), ".ptm.")
    assert list(model.means.values) == [0, 0, 1, 2, 3, 4]
    by_phone = np.array([[0.5, 0.5], [5, 6], [7, 8]])
    assert list(model.weights.values) == list(by_phone[model.definition.mdef.matrices].ravel())
    assert list(model.transitions.values) == [0.75, 0.25] * 3
    with pytest.raises(InputError, match="1 states a phone, and the new one 3"):
        seed_model(source, definition_of("B"), ".cont.")


def test_splitting_takes_the_most_used_first_and_never_the_unseen():
    weights = row(2, 0, 6)
    means, variances, weights = split_gaussians(
        scalars(10, 20, 30), scalars(25, 1, 100), weights, weights, 7
    )
    assert list(means.values) == [11, 20, 32, 28, 9, 10]
    assert list(variances.values) == [25, 1, 100, 100, 25, 25]
    assert list(weights.values) == [1, 0, 3, 3, 1, 0]


def test_splitting_a_variance_below_zero_makes_no_nan():
    means, _, _ = split_gaussians(scalars(3), scalars(-1e-6), row(1), row(1), 1)
    assert list(means.values) == [3, 3]


def test_splitting_refuses_parts_of_different_models():
    with pytest.raises(InputError, match="not of one model"):
        split_gaussians(scalars(3), scalars(1), row(1), row(1, 1), 1)


@pytest.mark.parametrize(
    ("copies", "cause"),
    [("0 1", "row 1 of 1"), ("1 0", "-ncbout is 1"), ("0", "pairs"), ("0 -1", "line 1")],
)
def test_faulty_copies(tmp_path, copies, cause):
    (tmp_path / "old").write_bytes(encode_gaussians(scalars(1)))
    (tmp_path / "copies").write_text(copies)
    line = flags(cpopsfn="copies", igaufn="old", ogaufn="new", ncbout=1)
    assert cause in refusal("cp_parm", *line, cwd=tmp_path)


def test_counts_by_state_segmentation(tmp_path, corpus):
    (tmp_path / "mdef").write_bytes(encode_mdef(definition_of("A", 2).mdef))
    (tmp_path / "dict").write_text("X A\n<s> SIL\n")
    (tmp_path / "text").write_text("<s> X (a)\nX (b)\n")
    (tmp_path / "list").write_text("a\nb\n")
    codes = [0x8000 + 19, 19, 20, 0x8000, *[1] * 26]
    for name, order in (("a", ">"), ("b", "<")):
        (tmp_path / f"{name}.v8_seg").write_bytes(struct.pack(f"{order}i30H", 30, *codes))
    line = flags(moddeffn="mdef", dictfn="dict", lsnfn="text")

    result = run("param_cnt", *line, *flags(ctlfn="list", segdir="."), cwd=tmp_path)
    assert result.stdout == "0 1\n1 26\n2 2\n3 1\n"
    assert "other phones than the transcript: 1 of 2" in result.stderr
    result = run("param_cnt", *line, *flags(ctlfn="list", paramtype="phone"), cwd=tmp_path)
    assert result.stdout == "A - - - 2\nSIL - - - 1\n"

    run("init_gau", *corpus, *line, *flags(segdir=".", cmn="none"), cwd=tmp_path)
    run("norm", *flags(accumdir="acc", meanfn="means"), cwd=tmp_path)
    means = np.reshape(read_gaussians(str(tmp_path / "means")).values, (4, 39))
    cepstra = np.fromfile(tmp_path / "a.mfc", "<f4", offset=4).reshape(30, 13)
    spans = cepstra[3:4], cepstra[4:], cepstra[:2], cepstra[2:3]
    assert np.allclose(means[:, :13], [span.mean(axis=0) for span in spans])


def test_programs_start_without_slow_imports():
    imports = "".join(f"import cytrain.tools.{name};" for name in PROGRAMS.split())
    script = f"import sys; old = set(sys.modules); {imports} print(*set(sys.modules) - old)"
    loaded = execute([sys.executable, "-c", script]).stdout.split()
    assert not {"numpy", "click", "typing", "re", "dataclasses"} & set(loaded)


@needs_shared
@needs_debian
def test_same_bytes_as_debian(tmp_path):
    files = {"meanfn": "means", "varfn": "variances", "mixwfn": "mixture_weights"}
    model = {"moddeffn": "mdef", "tmatfn": "transition_matrices", **files}
    seeding = {f"src_{flag}": MODELS / "an4-untied" / name for flag, name in model.items()}
    seeding |= {f"dest_{flag}": name for flag, name in model.items()}
    seeding |= {"dest_moddeffn": MODELS / "an4-cd8/mdef"}
    splitting = {f"in{flag}": MODELS / "an4-cd8" / name for flag, name in files.items()}
    splitting |= {f"out{flag}": f"split_{name}" for flag, name in files.items()}
    listing = flags(ctlfn=AN4 / "etc/an4_train.fileids", cepdir=AN4 / "feat", part=2, npart=20)
    features = listing + flags(feat="s2_4x", accumdir=".")
    steps = [
        ("init_mixw", flags(**seeding, src_ts2cbfn=".cont.", dest_ts2cbfn=".ptm.")),
        ("inc_comp", flags(**splitting, ninc=3, dcountfn=splitting["inmixwfn"])),
        ("init_gau", features),
        ("norm", flags(accumdir=".", meanfn="mean")),
        ("printp", flags(gaucntfn="gauden_counts", gaufn="mean", tmatfn="transition_matrices")),
        ("printp", flags(mixwfn="split_mixture_weights", mixws=3, mixwe=9, sigfig=9)),
        ("init_gau", features + flags(meanfn="mean")),
    ]
    results = []
    for program in (run, run_debian):
        folder = tmp_path / program.__name__
        folder.mkdir()
        printed = [(name, program(name, *line, cwd=folder).stdout) for name, line in steps]
        results.append((contents(folder), [text for name, text in printed if name == "printp"]))
    assert results[0] == results[1]
