"""The accurate preset and its ingredients, on the demo corpus."""

import shutil
from array import array

import numpy as np
import pytest
import soundfile
from pocketsphinx import Decoder

from cytrain.adaptation.smoothing import smooth_variances
from cytrain.formats.feat_params import read_feat_params
from cytrain.formats.gaussians import Gaussians, GaussianShape
from cytrain.formats.mdef import POSITIONS, read_mdef
from cytrain.formats.tables import Table
from cytrain.model.acoustic import AcousticModel
from cytrain.recipe.config import load_config
from cytrain.recipe.decode import decoder_settings
from cytrain.recipe.preset import senones_for_text
from projects import DEMO, RECORDED, configure, demo_project, sphinxtrain, stopped

SET_UP = ("-t", "demo", "setup", "--preset", "accurate")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("accurate")
    shutil.copytree(DEMO / "etc", folder / "etc")
    (folder / "wav").symlink_to(DEMO / "wav")
    sphinxtrain(folder, *SET_UP)
    configure(folder, DEC_CFG_LANGUAGEMODEL=RECORDED["settings"]["DEC_CFG_LANGUAGEMODEL"])
    return folder, sphinxtrain(folder, "run").stdout


def test_the_preset_gives_both_passes_and_records_its_front_end(trained):
    folder, said = trained
    assert said.count("WORD ERROR RATE") == 2 and "WARNING" not in said
    first, second = (
        (folder / f"result/demo{end}").read_text().splitlines()
        for end in ("-1-1.matchseg", ".adapted.matchseg")
    )
    assert [line.split()[0] for line in first] == [line.split()[0] for line in second]
    assert first != second  # The scores show that the transforms were used.
    (model,) = folder.glob("model_parameters/demo.cd_cont_150")
    assert (model / "feature_transform").exists()
    recorded = read_feat_params(str(model / "feat.params"))
    assert (float(recorded["upperf"]), recorded["remove_noise"]) == (7800, "no")


def test_the_model_works_from_audio_in_plain_pocketsphinx(trained):
    folder, _ = trained
    decoder = Decoder(
        hmm=str(folder / "model_parameters/demo.cd_cont_150"),
        lm=str(DEMO / "etc/demo.lm"),
        dict=str(DEMO / "etc/demo.dic"),
        **decoder_settings(load_config(folder / "etc/sphinx_train.cfg")).search,
    )
    samples, _ = soundfile.read(DEMO / "wav/m6/m6_00.wav", dtype="int16")
    decoder.start_utt()
    decoder.process_raw(samples.tobytes(), full_utt=True)
    decoder.end_utt()
    said = (DEMO / "etc/demo_test.transcription").read_text()
    assert f"<s> {decoder.hyp().hypstr} </s> (m6_00)" in said


def test_a_one_phone_word_has_the_same_senones_whatever_follows(tmp_path):
    def senones_by_left_context(switch):
        configure(tmp_path, CFG_ONE_PHONE_WORDS_AS_DECODED=switch)
        sphinxtrain(tmp_path, "-s", "000,20,30,40,45", "run", "--resume")
        mdef = read_mdef(str(tmp_path / "model_architecture/demo.150.mdef"))
        found = {}
        contexts, senones = (
            np.reshape(each, (len(mdef.matrices), -1)) for each in (mdef.contexts, mdef.senones)
        )
        for (phone, left, right, position), own in zip(
            contexts.tolist(), senones.tolist(), strict=True
        ):
            if position == POSITIONS.index("s"):
                found.setdefault((phone, left), {})[right] = tuple(own)
        assert all(len(by_right) > 1 for by_right in found.values())
        return {len(set(by_right.values())) for by_right in found.values()}

    demo_project(tmp_path, CFG_N_TIED_STATES=150)
    dictionary = tmp_path / "etc/demo.dic"
    word, phone, *_ = dictionary.read_text().split()
    dictionary.write_text(f"{dictionary.read_text()}{word}(9) {phone}\n")
    assert max(senones_by_left_context("'no'")) > 1
    assert senones_by_left_context("'yes'") == {1}


def test_variances_are_drawn_to_the_average_by_their_want_of_frames():
    shape = GaussianShape(3, 1, (1,))
    variances = Gaussians(shape, array("f", [1, 5, 0]))
    frames = Table(shape.table, array("f", [30, 10, 0]))  # So the average is 2.
    model = AcousticModel(None, None, variances, variances, frames, None)
    assert smooth_variances(model, 10).variances.values.tolist() == [1.25, 3.5, 2]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"CFG_VARIANCE_SMOOTHING": -1}, "0 or more"),
        ({"CFG_VARIANCE_SMOOTHING": 30, "CFG_FULLVAR": "'yes'"}, "without $CFG_FULLVAR"),
        ({"DEC_CFG_SECOND_PASS": "'yes'; @DEC_CFG_EXTRA_ARGS = (-mllr => 'x')"}, "sets -mllr"),
    ],
)
def test_ingredients_that_cannot_work_are_refused(tmp_path, settings, message):
    assert message in stopped(demo_project(tmp_path, **settings), "-s", "000,20,81", "run")


def test_given_features_keep_their_front_end_and_a_missing_corpus_is_said(tmp_path):
    (tmp_path / "feat").mkdir()
    assert "no etc/demo_train.transcription" in sphinxtrain(tmp_path, *SET_UP).stdout
    config = load_config(tmp_path / "etc/sphinx_train.cfg")
    assert (config.number("CFG_HI_FILT"), config.text("CFG_REMOVE_NOISE")) == (6800, None)
    assert config.switch("CFG_LDA_MLLT") and not config.warnings


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        (44100, (16000, 25, 40, 7800)),
        (14000, (16000, 25, 130, 6800)),
        (11025, (8000, 20, 40, 3800)),
        (8000, (8000, 20, 40, 3800)),
        (7000, (8000, 15, 200, 3500)),
    ],
)
def test_the_front_end_follows_the_audio(tmp_path, rate, expected):
    for folder in ("etc", "wav"):
        (tmp_path / folder).mkdir()
    for part in ("train", "test"):
        (tmp_path / f"etc/demo_{part}.fileids").write_text("one\n")
    soundfile.write(tmp_path / "wav/one.wav", np.sin(np.arange(rate)) / 2, rate, "PCM_16")
    assert f"{rate} Hz" in sphinxtrain(tmp_path, *SET_UP).stdout
    config = load_config(tmp_path / "etc/sphinx_train.cfg")
    names = ("WAVFILE_SRATE", "NUM_FILT", "LO_FILT", "HI_FILT")
    assert tuple(config.number(f"CFG_{name}") for name in names) == expected
    sphinxtrain(tmp_path, "-s", "000", "run")
    assert (tmp_path / "feat/one.mfc").exists()


def test_the_lowest_rate_decides_wherever_it_is_listed_and_whatever_the_format(tmp_path):
    for folder in ("etc", "wav"):
        (tmp_path / folder).mkdir()
    (tmp_path / "etc/demo_train.fileids").write_text("wide\nnarrow\n")
    for name, rate in (("wide", 16000), ("narrow", 8000)):
        soundfile.write(tmp_path / f"wav/{name}.sph", np.zeros(rate), rate, "PCM_16", format="NIST")
    assert "1 of the 2 recordings, at 8000 Hz, such as" in sphinxtrain(tmp_path, *SET_UP).stdout
    config = load_config(tmp_path / "etc/sphinx_train.cfg")
    assert (config.number("CFG_WAVFILE_SRATE"), config.text("CFG_WAVFILE_EXTENSION")) == (
        8000,
        "sph",
    )


def test_without_audio_to_go_by_the_front_end_is_the_usual_and_that_is_said(tmp_path):
    assert "16000 Hz or more, since" in sphinxtrain(tmp_path, *SET_UP).stdout
    assert load_config(tmp_path / "etc/sphinx_train.cfg").number("CFG_HI_FILT") == 7800


def test_an_earlier_cfg_is_kept_with_a_warning(tmp_path):
    before = (cfg := demo_project(tmp_path) / "etc/sphinx_train.cfg").read_text()
    assert "The preset is not in effect" in sphinxtrain(tmp_path, *SET_UP).stdout
    assert cfg.read_text() == before


def test_the_preset_goes_with_a_project_from_recordings(tmp_path):
    sources = ["--audio", DEMO / "wav", "--dict", DEMO / "etc/demo.dic"]
    sphinxtrain(
        tmp_path, *SET_UP, *sources, "--transcription", DEMO / "etc/demo_train.transcription"
    )
    config = load_config(tmp_path / "etc/sphinx_train.cfg")
    assert (config.number("CFG_HI_FILT"), config.number("CFG_VARIANCE_SMOOTHING")) == (7800, 30)
    assert config.switch("CFG_CD_TRAIN") and not config.switch("CFG_CI_MGAU")  # Small as it is.


def test_senones_grow_with_the_vocabulary_and_the_text():
    def senones(words, repeats):
        return senones_for_text([["<s>", *map(str, range(words)), "</s>"]] * repeats)

    assert senones(1, 1) == 150 < senones(100, 50) < senones(2500, 2) < senones(2500, 50)
    assert senones(50_000, 20) == 8000
