"""The Python API, starting from the examples of docs/python.md."""

import ast
import doctest
import os
import re
import shutil
import sys
from array import array
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pocketsphinx
import pytest

import cytrain
from cytrain import (
    AcousticModel,
    AdaptSettings,
    Gaussians,
    InputError,
    Observer,
    PassSettings,
    Table,
    TrainSettings,
    adapt,
    align,
    find_corpus,
    load_config,
    reestimate,
    sentence_graph,
    train,
)
from cytrain.recipe.settings import SETTING_VARIABLES
from cytrain.recipe.setup import set_up_project
from cytrain.recipe.variables import VARIABLES
from projects import DEMO, RECORDED, configure, demo_project, digests, sphinxtrain
from support import ROOT, contents, execute, flags, run

MANUAL = (ROOT / "docs/python.md").read_text("utf-8")
DICTIONARY, TEXTS = DEMO / "etc/demo.dic", DEMO / "etc/demo_test.transcription"
TEST_SET = find_corpus(DEMO / "wav", TEXTS)
STOCK = Path(pocketsphinx.get_model_path()) / "en-us/en-us"
TRAINED = "model_parameters/demo.cd_cont_70"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The folder that the manual's examples ran in, where no Perl could be found."""
    folder = tmp_path_factory.mktemp("examples")
    shutil.copytree(DEMO / "etc", folder / "etc")
    (folder / "wav").symlink_to(DEMO / "wav")
    examples = doctest.DocTestParser().get_doctest(MANUAL, {}, "python.md", "docs/python.md", 0)
    report = []
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("PATH", str(folder))
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        results = runner.run(examples, out=report.append)
    assert results.attempted > 40 and not results.failed, "".join(report)
    return folder


@pytest.fixture
def model(project):
    return AcousticModel.load(project / TRAINED)


def test_settings_train_what_the_command_trains(project, tmp_path):
    sphinxtrain(demo_project(tmp_path), "run")
    patterns = [*RECORDED["cases"]["multipron"]["digests"], "result/*.match"]
    assert digests(project, patterns) == digests(tmp_path, patterns)
    assert contents(project / TRAINED) == contents(tmp_path / TRAINED)
    assert not (project / "etc/sphinx_train.cfg").exists()


def test_a_resumed_run_still_has_its_figures(project, monkeypatch):
    monkeypatch.chdir(project)
    settings = TrainSettings(project, "demo", senones=70, gaussians=2, language_model="etc/demo.lm")
    training = train(settings, resume=True)
    totals = (project / "result/demo.align").read_text()
    words, errors = re.search(r"TOTAL Words: (\d+) Correct: \d+ Errors: (\d+)", totals).groups()
    assert training.word_error == int(errors) / int(words)
    assert train(settings, stages="00").word_error is None


@pytest.mark.parametrize(
    ("chosen", "perl"),
    [
        ({}, {}),
        ({"model_type": ".semi."}, {"CFG_HMM_TYPE": "'.semi.'"}),
        (
            {"model_type": ".ptm.", "gaussians": 4},
            {
                "CFG_HMM_TYPE": "'.ptm.'",
                "CFG_INITIAL_NUM_DENSITIES": 4,
                "CFG_FINAL_NUM_DENSITIES": 4,
            },
        ),
        (
            {
                "context_dependent": False,
                "experiment": "b",
                "variables": {"CFG_LIST_DIR": Path("x")},
            },
            {"CFG_CD_TRAIN": "'no'", "CFG_EXPTNAME": "'b'", "CFG_LIST_DIR": "'x'"},
        ),
    ],
)
def test_settings_equal_the_template_as_perl_reads_it(tmp_path, chosen, perl):
    folder, name = tmp_path / 'a "$b" \\x41 @c; é\n', "${x} ___DB_NAME___"
    set_up_project(folder, name)
    configure(folder, **perl)
    expected = load_config(folder / "etc/sphinx_train.cfg").variables
    config = TrainSettings(folder, name, **chosen).config()
    if "variables" in chosen:  # That folder has no feat.params, so the package's is used.
        assert os.path.exists(config.variables.pop("CFG_FEATPARAMS"))
        del expected["CFG_FEATPARAMS"]
    assert config.variables == expected
    assert len(config.warnings) == 1 and "is not read" in config.warnings[0]


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"variables": {"CFG_CMM": "live"}}, "did you mean CFG_CMN"),
        ({"variables": {"CFG_CMN": ["live"]}}, "one value"),
        ({"variables": {"DEC_CFG_EXTRA_ARGS": "-lw 3"}}, "a list"),
        ({"senones": [70]}, "one value"),
        ({"senones": 70, "variables": {"CFG_N_TIED_STATES": 80}}, "only one"),
        ({"model_type": "cont"}, "did you mean .cont."),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, chosen, message):
    with pytest.raises(InputError, match=message):
        train(TrainSettings(tmp_path, "demo", **chosen))
    assert not list(tmp_path.iterdir())


def test_a_misspelt_setting_is_an_error():
    assert set(SETTING_VARIABLES.values()) <= set(VARIABLES)
    with pytest.raises(TypeError, match="senone"):
        TrainSettings(".", "demo", senone=70)
    with pytest.raises(AttributeError):
        TrainSettings(".", "demo").senone = 70


def test_an_observer_can_stop_a_run_and_warnings_are_returned(project, tmp_path):
    class Stopper(Observer):
        def begin(self, title):
            raise LookupError(title)

    etc = {
        name: DEMO / f"etc/demo{ending}"
        for name, ending in (("dictionary", ".dic"), ("file_list", "_train.fileids"))
    }
    settings = TrainSettings(tmp_path, "demo", audio=DEMO / "wav", **etc)
    with pytest.raises(LookupError, match="MODULE: 000"):
        train(settings, stages="000", observer=Stopper())
    set_up_project(tmp_path, "demo")
    (warning,) = train(replace(settings, experiment="again"), stages="000").warnings
    assert "sphinx_train.cfg is not read" in warning
    assert contents(tmp_path / "feat").items() < contents(project / "feat").items()


def test_a_saved_model_has_the_bytes_that_were_loaded(project, model, tmp_path):
    for stale in ("sendump", "senmgau", "feature_transform"):
        (tmp_path / stale).write_text("old")
    model.save(tmp_path)
    original = contents(project / TRAINED)
    del original["prons.txt"]
    assert contents(tmp_path) == original
    broader = AcousticModel.load(str(project / "broader"))
    assert np.array_equal(broader.variances.numpy(), model.variances.numpy() * np.float32(1.5))


def test_an_unusual_tying_is_saved_with_the_model(model, tmp_path):
    reordered = model._replace(codebook_of=model.codebook_of[::-1])
    reordered.save(tmp_path)
    assert AcousticModel.load(tmp_path).codebook_of == reordered.codebook_of


def test_a_model_of_several_streams_is_saved_whole(tmp_path):
    model = AcousticModel.load(STOCK)
    assert [each.shape for each in model.means.streams()] == [(42, 128, 13)] * 3
    with pytest.raises(InputError, match="3 streams"):
        model.means.numpy()
    model.save(tmp_path)
    assert {"README", "noisedict", "feat.params", "mixture_weights"} < contents(tmp_path).keys()
    assert AcousticModel.load(tmp_path)[1:6] == model[1:6]


@pytest.mark.parametrize("full", [False, True])
def test_streams_are_views_in_the_order_of_the_file(tmp_path, full):
    random = np.random.default_rng(0)
    streams = [random.random((2, 3, *[length] * (1 + full)), np.float32) for length in (4, 2)]
    gaussians = Gaussians.from_numpy(*streams)
    gaussians.streams()[1][1, 2] = streams[1][1, 2] = 7
    gaussians.save(tmp_path / "file")
    loaded = Gaussians.load(tmp_path / "file")
    assert (loaded.shape, loaded.full) == ((2, 3, (4, 2)), full)
    assert loaded.values.tolist() == [x for book in (0, 1) for s in streams for x in s[book].flat]


@pytest.mark.parametrize(
    "shapes", [[], [(2, 3)], [(2, 3, 4), (2, 2, 4)], [(2, 3, 4, 5)], [(0, 3, 4)]]
)
def test_arrays_of_the_wrong_axes_are_refused(shapes):
    with pytest.raises(InputError, match="shapes"):
        Gaussians.from_numpy(*map(np.ones, shapes))
    with pytest.raises(InputError, match="three axes"):
        Table.from_numpy(np.ones((2, 3)))


def poke(part, value):
    def damage(model):
        getattr(model, part).numpy()[1, 0, 0] = value
        return model

    return damage


def swap(part, change):
    return lambda model: model._replace(**{part: change(getattr(model, part))})


DAMAGE = [
    (poke("means", np.nan), "means: .*NaN"),
    (poke("variances", np.inf), "variances: .*infinite"),
    (poke("variances", -0.5), r"negative, such as -0.5 at \(1, 0, 0\)"),
    (poke("weights", -1), "weights: .*negative"),
    (poke("transitions", np.nan), "transitions: .*NaN"),
    (swap("means", lambda old: Gaussians.from_numpy(old.numpy()[:, :1])), "1 densities"),
    (swap("means", lambda old: Gaussians.from_numpy(old.numpy()[:9])), "there are 9"),
    (swap("means", lambda old: old._replace(values=old.values[:5])), "there are 5 values"),
    (swap("means", lambda old: old._replace(values=old.numpy())), "from_numpy"),
    (swap("means", Gaussians.numpy), "from_numpy"),
    (swap("weights", lambda old: Table.from_numpy(old.numpy()[:9])), "9 x 1 x 2"),
    (swap("codebook_of", lambda old: old[:9]), "codebook_of has 9"),
    (swap("codebook_of", lambda old: array("i", [-1]) * len(old)), "from -1"),
]


@pytest.mark.parametrize(("damage", "message"), DAMAGE)
def test_a_damaged_model_is_neither_saved_nor_used(model, tmp_path, damage, message):
    model = damage(model)
    for use in (
        lambda: model.save(tmp_path),
        lambda: align(model, DICTIONARY, TEST_SET, tmp_path),
        lambda: adapt(model, DICTIONARY, TEST_SET, tmp_path),
        lambda: reestimate(model, DICTIONARY, TEST_SET),
    ):
        with pytest.raises(InputError, match=message):
            use()
    assert not list(tmp_path.iterdir())


def test_a_pass_gives_the_bytes_of_bw_and_norm(project, model, tmp_path):
    corpus = find_corpus(project / "feat", TEXTS, is_audio=False)
    result = reestimate(model, DICTIONARY, corpus, threads=2)
    result.model.save(tmp_path / "ours")
    (tmp_path / "list").write_text("".join(f"{entry.stem}\n" for entry in corpus.entries))
    theirs = shutil.copytree(project / TRAINED, tmp_path / "theirs")
    inputs = flags(hmmdir=theirs, dictfn=DICTIONARY, lsnfn=TEXTS, cepdir=project / "feat")
    run("bw", *inputs, *flags(ctlfn="list", multipron=True, accumdir="counts"), cwd=tmp_path)
    old = flags(inmeanfn="means", invarfn="variances", accumdir="../counts")
    new = flags(
        meanfn="means", varfn="variances", mixwfn="mixture_weights", tmatfn="transition_matrices"
    )
    run("norm", *old, *new, cwd=theirs)
    assert contents(tmp_path / "ours").items() < contents(theirs).items()
    assert result.model.means != model.means and result.tally.utterances == 10


def test_full_covariances_stay_full(model):
    full = reestimate(model, DICTIONARY, TEST_SET, PassSettings(full_covariances=True)).model
    assert reestimate(full, DICTIONARY, TEST_SET).model.variances.numpy().shape == (130, 2, 39, 39)


def test_changes_in_memory_are_used_and_losses_are_listed(model, tmp_path):
    for name, text in (("good", "NINE BACK AGAIN TWO DATA"), ("bad", "ZEBRA")):
        shutil.copy(DEMO / "wav/m6/m6_00.wav", tmp_path / f"{name}.wav")
        (tmp_path / f"{name}.txt").write_text(text)
    model.variances.numpy()[:] *= 9
    steps = []
    stored = align(model.folder, DICTIONARY, tmp_path)
    changed = align(model, DICTIONARY, tmp_path, progress=lambda *step: steps.append(step))
    assert changed.utterances["good"].score != stored.utterances["good"].score
    assert steps == [("Aligning", 1, 2), ("Aligning", 2, 2)]
    for result in (changed, reestimate(model, DICTIONARY, tmp_path)):
        assert "ZEBRA" in result.skipped["bad"] and "ZEBRA" in "".join(result.notes)


def test_adapting_a_model_in_memory_equals_adapting_its_folder(model, tmp_path):
    settings = AdaptSettings(language_model=DEMO / "etc/demo.lm", fillers=DEMO / "etc/demo.filler")
    in_memory = adapt(model, DICTIONARY, TEST_SET, tmp_path / "a", settings)
    stored = adapt(model.folder, str(DICTIONARY), TEST_SET, str(tmp_path / "b"), settings)
    assert in_memory.held_out == stored.held_out and stored.held_out.word_error
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_bad_arguments_are_refused(model, tmp_path):
    given = model, DICTIONARY, TEST_SET
    for message, call in {
        "threads is 0": lambda: align(*given, threads=0),
        "formats is 'ctm'": lambda: align(*given, tmp_path, formats="ctm"),
        "give out": lambda: align(*given, formats=["ctm"]),
        "features are unknown": lambda: align(model._replace(folder=None), *given[1:]),
        "only bw's": lambda: reestimate(*given, PassSettings(timed=True)),
        "top_n is 0": lambda: reestimate(*given, PassSettings(top_n=0)),
        "weight_floor is nan": lambda: reestimate(*given, PassSettings(weight_floor=np.nan)),
        "ZEBRA": lambda: sentence_graph("GO ZEBRA", DICTIONARY),
        "cannot be read": lambda: AcousticModel.load(tmp_path),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


def test_the_manual_names_real_formats():
    rows = re.findall(r"^\| [^`|]+ \| `(\w+)` \|(.*)$", MANUAL, re.MULTILINE)
    assert len(rows) > 20
    for module, functions in rows:
        assert set(re.findall(r"\w+", functions)) <= set(
            dir(import_module(f"cytrain.formats.{module}"))
        )


def test_type_checkers_see_the_names_that_python_does():
    stub = ast.parse((ROOT / "src/cytrain/__init__.pyi").read_text()).body
    declared = {name.name: each.module for each in stub for name in getattr(each, "names", ())}
    assert declared == {name: getattr(cytrain, name).__module__ for name in cytrain.__all__}
    assert all(name in MANUAL for name in declared)


def test_importing_the_package_loads_nothing_else():
    script = "import sys; old = set(sys.modules); import cytrain; print(*set(sys.modules) - old)"
    assert execute([sys.executable, "-c", script]).stdout.split() == ["cytrain"]
