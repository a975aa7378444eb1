"""sphinxtrain -t NAME setup --audio DIR --dict FILE"""

import math
import re
import shutil

import pocketsphinx
import pytest
import soundfile
import soxr

from cytrain.decoding.ngrams import estimate_ngrams
from cytrain.errors import InputError
from cytrain.formats.language_model import encode_arpa
from cytrain.formats.transcripts import read_transcripts
from cytrain.recipe.config import load_config
from cytrain.recipe.new_project.builder import Sources, set_up_from_audio
from cytrain.recipe.new_project.spelling import Speller
from cytrain.recipe.new_project.split import hold_out
from cytrain.recipe.setup import set_up_project
from cytrain.recipe.sizing import front_end_for, gaussians_for, model_size_for, senones_for
from projects import DEMO, configure, sphinxtrain, stopped
from support import contents

DICTIONARY = DEMO / "etc/demo.dic"
TEXTS = {
    each.id: " ".join(word for word in each.words if word[0] != "<")
    for kind in ("train", "test")
    for each in read_transcripts(str(DEMO / f"etc/demo_{kind}.transcription"))
}
CMUDICT = """\
;;; A comment
"QUOTE  K W OW1 T
DON'T  D OW1 N T
'EM  AH0 M
IN  IH0 N
IN(1)  IH1 N
IN.  IH1 N CH
U.S.  Y UW2 EH1 S
WELL  W EH1 L # a note
KNOWN  N OW1 N
READ(1)  R IY1 D
READ  R EH1 D
NOISE  N OY1 Z
50  F IH1 F T IY0
"""


def recordings(folder):
    """Copy the demo's audio, a folder a voice, with a text beside each recording."""
    shutil.copytree(DEMO / "wav", folder)
    for path in folder.glob("*/*.wav"):
        path.with_suffix(".txt").write_text(TEXTS[path.stem])
    return folder


def resampled(path, target, rate, channels=1):
    samples = soxr.resample(soundfile.read(path)[0], 16000, rate)
    path.unlink()
    soundfile.write(target, samples.repeat(channels).reshape(-1, channels) * 0.9, rate)


def set_up(folder, dictionary=DICTIONARY, **options):
    return set_up_from_audio(folder, "db", Sources(str(folder / "wav"), str(dictionary), **options))


def word_error(folder):
    return float(re.search(r"WORD ERROR RATE: ([\d.]+)", sphinxtrain(folder, "run").stdout)[1])


def test_a_real_folder_trains_and_decodes_untouched(tmp_path):
    audio = recordings(tmp_path / 'my "talks" $x')
    names = ["take 1 2", "#one", " a (b", "x.wav", "it's é", "same", "1 2 go"]
    for voice in sorted(audio.iterdir()):
        for place, (path, name) in enumerate(zip(sorted(voice.glob("*.wav")), names, strict=False)):
            extension, rate, channels = [("flac", 44100, 2), ("WAV", 16000, 1), ("ogg", 22050, 1)][
                place % 3
            ]
            resampled(path, voice / f"{name}.{extension}", rate, channels)
            path.with_suffix(".txt").unlink()
            text = TEXTS[path.stem].capitalize().replace(" ", ", ", 1)
            (voice / f"{name}.txt").write_text(f"\ufeff“{text}.”\r\n")
    (audio / "m1/same.txt").write_text("Go, zebra!")
    with open(audio / "m2/same.txt", "a") as text:
        text.write("[door slams]")
    stressed = re.sub(r" ([AEIOU]\w)\b", r" \g<1>1", DICTIONARY.read_text())
    (tmp_path / "cmu").write_text(f";;; comment\n{stressed}UNUSED ZH UH1 # note\n")
    before = contents(audio)
    (project := tmp_path / "project").mkdir()

    said = sphinxtrain(project, "-t", "db", "setup", "--audio", audio, "--dict", "../cmu").stdout
    assert "'zebra' is not in the dictionary (1 time)" in said and "1 of 60 recordings" in said
    assert "m1/same.ogg: the dictionary lacks zebra" in (project / "etc/db.left_out").read_text()
    assert (project / "etc/db.dic").read_text() == DICTIONARY.read_text()
    phones = (DEMO / "etc/demo.phone").read_text().split()
    assert (project / "etc/db.phone").read_text().split() == sorted(["+NSN+", *phones])
    assert word_error(project) < 25
    assert len(list(project.glob("feat/*/*.mfc"))) == 59
    assert contents(audio) == before


def test_telephone_speech_gets_its_own_front_end(tmp_path):
    for path in recordings(tmp_path / "wav").glob("*/*.wav"):
        resampled(path, path, 8000)
    set_up(tmp_path)
    assert word_error(tmp_path) < 25
    settings = (tmp_path / "model_parameters/db.ci_cont/feat.params").read_text()
    assert "-samprate 8000\n" in settings and "-upperf 3500\n" in settings


def test_one_narrow_recording_is_named_and_a_useless_or_damaged_one_refused(tmp_path):
    path = recordings(tmp_path / "wav") / "m1/m1_00.wav"
    resampled(path, path, 8000)
    assert re.search(r"telephone speech.*m1_00", "".join(set_up(tmp_path).notes))
    before = contents(tmp_path / "etc")
    resampled(path, path, 4000)
    with pytest.raises(InputError, match=r"m1_00\.wav: its rate of 4000"):
        set_up(tmp_path)
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(InputError, match=r"m1_00\.wav: it is truncated"):
        set_up(tmp_path)
    assert contents(tmp_path / "etc") == before


def test_the_language_model_does_not_depend_on_the_test_text(tmp_path):
    audio = recordings(tmp_path / "wav")
    set_up(tmp_path)
    before = contents(tmp_path / "etc")
    train, test = (before[f"db_{kind}.fileids"].decode().split() for kind in ("train", "test"))
    assert len(train) + len(test) == 60 and 6 <= len(test) <= 15
    assert {path[:2] for path in train}.isdisjoint(path[:2] for path in test)
    for path in test:
        (audio / f"{path}.txt").write_text("tent tent go tent")
    (tmp_path / "dic").write_text(DICTIONARY.read_text() + "TENT T EH N T\n")
    assert "75.0% of the test's words" in "".join(set_up(tmp_path, tmp_path / "dic").notes)
    after = contents(tmp_path / "etc")
    changed = {name for name in after if after[name] != before[name]}
    assert changed == {"db.dic", "db_test.transcription"}
    set_up(tmp_path, tmp_path / "dic", seed=1)
    assert contents(tmp_path / "etc")["db_test.fileids"] != before["db_test.fileids"]


def test_users_files_are_never_overwritten(tmp_path):
    recordings(tmp_path / "wav")
    set_up_project(tmp_path, "db")
    own = tmp_path / "etc/db.dic"
    own.write_text(mine := f";;; mine\n{DICTIONARY.read_text()}")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"would overwrite \S*db\.dic,"):
        set_up(tmp_path)
    assert contents(tmp_path) == before

    cfg = tmp_path / "etc/sphinx_train.cfg"
    assert set_up(tmp_path, own).kept == []
    assert own.read_text() == mine
    assert load_config(cfg).path("CFG_DICTIONARY") == f"{tmp_path}/etc/db.corpus.dic"
    configure(tmp_path, CFG_NPART=2)
    result = set_up(tmp_path, own)
    assert result.kept == [str(cfg)] and "set these" in result.notes[-1]
    assert load_config(cfg).integer("CFG_NPART") == 2
    (tmp_path / "etc/db.lm").write_text("better")
    with pytest.raises(InputError, match=r"would overwrite \S*db\.lm,"):
        set_up(tmp_path, own)


def test_the_wrong_dictionary_and_half_of_the_options_are_refused(tmp_path):
    recordings(tmp_path / "wav")
    (tmp_path / "dic").write_text(CMUDICT)
    said = stopped(tmp_path, "-t", "db", "setup", "--audio", "wav", "--dict", "dic")
    assert "60 of 60 recordings" in said and "'ROUTE' is not in the dictionary" in said
    assert "both --audio and --dict" in stopped(tmp_path, "-t", "db", "setup", "--seed", "0")
    assert not (tmp_path / "etc").exists()


@pytest.mark.parametrize(
    ("typed", "words", "missing"),
    [
        ("“Don’t,” ‘read’ 'em in.", "DON'T READ 'EM IN", ""),
        ('Well-known -- in/in... (well known) "U.S.",', "WELL KNOWN IN IN WELL KNOWN U.S.", ""),
        ("<s>read(1) <SIL> [noise], noise</s>", "READ <sil> ++NOISE++ NOISE", ""),
        (
            "50 50% 50,50 (noise) ill-read?",
            "50 50% 50,50 (noise) ill READ",
            "50% 50,50 (noise) ill",
        ),
    ],
)
def test_typed_text_becomes_the_dictionarys_words(tmp_path, typed, words, missing):
    (tmp_path / "dic").write_text(CMUDICT)
    speller = Speller(str(tmp_path / "dic"))
    assert speller.spell(typed) == words.split()
    assert list(speller.missing) == missing.split()


def test_stress_is_dropped_but_tones_and_bracket_letters_are_not(tmp_path):
    (tmp_path / "dic").write_text(CMUDICT)
    lines = Speller(str(tmp_path / "dic")).dictionary_lines(["IN", "READ", "WELL"])
    assert list(lines) == ["IN IH N", "READ R EH D", "READ(2) R IY D", "WELL W EH L"]
    (tmp_path / "dic").write_text("妈 m a1\n麻 m a2\n<lY i l\nbd> b d\n", "utf-8")
    speller = Speller(str(tmp_path / "dic"))
    assert speller.pronunciations("麻") == ["m a2"]
    assert speller.spell("<lY bd> 妈。") == ["<lY", "bd>", "妈"]


def test_training_keeps_every_phone():
    phones = {f"{n}": {"A", f"rare{n}"} for n in range(30)} | {"plain": {"A"}}
    assert hold_out(phones, 0) == ({"plain"}, False)
    with pytest.raises(InputError, match="none can be spared"):
        hold_out({"only": {"A"}}, 0)


def test_the_decoder_reads_a_language_model_that_sums_to_one(tmp_path):
    model = estimate_ngrams([["a", "b"], ["a", "a", "c"], ["b"]])
    # After <s>, two kinds of word came three times: a twice. In all, a is 3 tokens of 9.
    assert model.probabilities["<s>", "a"] == pytest.approx((2 + 2 * 3 / 9) / (3 + 2))
    (tmp_path / "lm").write_bytes(encode_arpa(model))
    read = pocketsphinx.NGramModel.readfile(str(tmp_path / "lm"))
    for latest_first in (["<s>"], ["a", "<s>"], ["a", "a"], ["b", "c"]):
        scores = (read.prob([word, *latest_first]) for word in ("a", "b", "c", "</s>"))
        assert math.fsum(1.0001**score for score in scores) == pytest.approx(1, abs=0.002)


def test_sizes_follow_the_hours_and_the_front_end_the_rate():
    sizes = [(n := senones_for(h, 40), gaussians_for(h, n)) for h in (0.5, 1, 10, 30, 100, 2000)]
    assert sizes == [(190, 8), (300, 8), (1340, 8), (2740, 16), (5990, 32), (8000, 32)]
    assert senones_for(0.5, 100) == 300
    assert model_size_for(0.001, 40)["CFG_FINAL_NUM_DENSITIES"] == "1"
    rates = [front_end_for(rate)["CFG_WAVFILE_SRATE"] for rate in (8000, 11025, 16000, 48000)]
    assert rates == ["8000.0", "8000.0", "16000.0", "16000.0"]


def test_a_template_is_written_with_variables_changed(tmp_path):
    set_up_project(tmp_path, "db", {"CFG_FINAL_NUM_DENSITIES": "32", "CFG_PRON_PROBS": "'yes'"})
    config = load_config(tmp_path / "etc/sphinx_train.cfg")
    assert config.integer("CFG_FINAL_NUM_DENSITIES") == 32 and config.switch("CFG_PRON_PROBS")
    with pytest.raises(KeyError, match="CFG_PRON_PROB"):
        set_up_project(tmp_path, "db", {"CFG_PRON_PROB": "'yes'"})
