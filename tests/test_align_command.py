"""`sphinxtrain align`, with PocketSphinx's stock model on the demo corpus."""

import csv
import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pocketsphinx
import pytest
import soundfile
import soxr
import textgrid
from click.testing import CliRunner

from cytrain.alignment.discovery import find_corpus
from cytrain.commands.align import align
from cytrain.errors import InputError
from cytrain.features.conversion import audio_features
from cytrain.features.front_end import FrontEnd
from cytrain.features.front_end_settings import FrontEndSettings
from support import AN4, MODELS, ROOT, contents, needs_shared

STOCK = Path(pocketsphinx.get_model_path()) / "en-us/en-us"
DEMO = ROOT / "tests/demo"
RECORDING, TEXT = DEMO / "wav/m2/m2_01.wav", "EIGHT THREE NINE EITHER AGAIN"
EVERY_FORMAT = [f"--format={name}" for name in ("textgrid", "ctm", "json", "senones")]


def run_align(out, *more, model=STOCK, dictionary=DEMO / "etc/demo.dic"):
    arguments = ["--model", model, "--dict", dictionary, "--out", out, *more]
    result = CliRunner().invoke(align, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()[1:], delimiter="\t"))


def marks(path, tier):
    intervals = textgrid.TextGrid.fromFile(str(path)).getFirst(tier)
    return [(each.minTime, each.maxTime, each.mark) for each in intervals if each.mark]


def corpus(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(RECORDING, folder / f"{name}.wav")
        (folder / f"{name}.txt").write_text(text, "utf-8")
    return folder


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("aligned")
    transcription = DEMO / "etc/demo_train.transcription"
    run_align(out, "--audio", DEMO / "wav", "--transcription", transcription, *EVERY_FORMAT)
    return out


def test_the_formats_tell_one_story(demo):
    path = demo / "m2/m2_01.TextGrid"
    assert [label for *_, label in marks(path, "words")] == TEXT.split()
    duration = textgrid.TextGrid.fromFile(str(path)).maxTime
    assert duration == pytest.approx(soundfile.info(RECORDING).duration, abs=1e-5)

    document = json.loads((demo / "m2/m2_01.json").read_text())
    phones = [(p["start"], p["end"], p["phone"]) for w in document["words"] for p in w["phones"]]
    assert marks(path, "phones") == [phone for phone in phones if phone[2] != "SIL"]
    for tier, expected in (("words", marks(path, "words")), ("phones", phones)):
        lines = map(str.split, (demo / f"{tier}.ctm").read_text().splitlines())
        assert expected == [
            (float(start), round(float(start) + float(length), 2), label)
            for name, _, start, length, label in lines
            if name == "m2_01"
        ]

    arrays = np.load(demo / "senones.npz")
    archive = [line.split() for line in (demo / "senones.ark").read_text().splitlines()]
    assert [line[0] for line in archive] == sorted(arrays) and len(archive) == 50
    assert all(arrays[key].tolist() == list(map(int, labels)) for key, *labels in archive)
    table = {int(row["senone"]): row for row in rows(demo / "senones.tsv")}
    assert len(arrays["m2_01"]) == document["frames"]
    for start, end, phone in phones:
        found = [table[senone] for senone in arrays["m2_01"][round(start * 100) : round(end * 100)]]
        assert {row["phone"] for row in found} == {phone}
        assert (found[0]["state"], found[-1]["state"]) == ("0", "2")


def test_the_spoken_variants_are_found_and_no_noises(demo):
    spoken, right = json.loads((DEMO / "spoken.json").read_text())["train"], 0
    for document in (json.loads(path.read_text()) for path in demo.rglob("*.json")):
        chosen = [word["variant"] for word in document["words"] if word["word"][0] != "<"]
        said = spoken[document["id"]].replace("<sil>", "").split()
        right += sum(one == other for one, other in zip(chosen, said, strict=True))
    assert right >= 235  # Of 250.
    assert [row["suspect"] for row in rows(demo / "scores.tsv")] == ["0"] * 50


@needs_shared
def test_swapped_transcripts_come_first(tmp_path):
    lines = (AN4 / "etc/an4_test.transcription").read_text().splitlines()
    texts, ids = zip(*(line.rstrip(")").rsplit("(", 1) for line in lines), strict=True)
    swaps = {0: 20, 20: 0, 40: 60, 60: 40}
    text = "".join(f"{texts[swaps.get(n, n)]} ({name})\n" for n, name in enumerate(ids))
    (tmp_path / "text").write_text(text)
    (tmp_path / "params").write_text("-cmn batch\n")
    said = run_align(
        tmp_path,
        *("--features", AN4 / "feat", "--transcription", tmp_path / "text"),
        *("--feat-params", tmp_path / "params"),
        model=MODELS / "an4-cd8",
        dictionary=AN4 / "etc/an4.dic",
    )
    suspects = [row["id"] for row in rows(tmp_path / "scores.tsv") if row["suspect"] == "1"]
    assert set(suspects[:4]) == {ids[n] for n in swaps} and len(suspects) <= 8
    assert said.index(suspects[0]) < said.index(suspects[3])


def test_files_as_users_have_them(tmp_path):
    folder = corpus(
        tmp_path / "in",
        {
            "plain": TEXT,
            "a b/file": f"\ufeff{TEXT.lower().replace(' ', chr(10))} (file)\r\n",
            "stereo": TEXT,
            "quoted": TEXT.replace("NINE", 'N"INE'),
            "empty": "",
            "unknown": f"{TEXT} (laughs)",
            "silent": TEXT,
        },
    )
    samples = soxr.resample(soundfile.read(RECORDING)[0], 16000, 44100)
    (folder / "stereo.wav").unlink()
    soundfile.write(folder / "stereo.flac", np.stack([samples, samples], 1), 44100)
    soundfile.write(folder / "silent.wav", np.zeros(16000), 16000)
    (folder / "._plain.wav").write_bytes(b"macOS")
    (folder / "loop").symlink_to(folder)
    dictionary = tmp_path / "dict"
    dictionary.write_text((DEMO / "etc/demo.dic").read_text() + 'N"INE N AY N\n')
    out = tmp_path / "out"
    out.mkdir()
    (out / "unknown.TextGrid").write_text("from an earlier run")

    said = run_align(out, "--audio", folder, *EVERY_FORMAT, "--threads=3", dictionary=dictionary)
    assert said.count("Resampled") == said.count("Mixed down") == 1
    assert "Skipped 3 of 7" in said and "'(laughs)' is not in the dictionary" in said
    assert {row["id"]: row["reason"] for row in rows(out / "skipped.tsv")} == {
        "empty": "the transcript is empty",
        "silent": "digital silence",
        "unknown": "a word is missing from the dictionary",
    }
    plain = marks(out / "plain.TextGrid", "words")
    assert marks(out / "a b/file.TextGrid", "words") == plain
    assert marks(out / "quoted.TextGrid", "words")[2] == (*plain[2][:2], 'N"INE')
    starts = [start for start, *_ in marks(out / "stereo.TextGrid", "words")]
    assert starts == pytest.approx([start for start, *_ in plain], abs=0.03)
    assert (out / "words.ctm").read_text().startswith("a%20b/file 1 ")
    run_align(
        tmp_path / "1", "--audio", folder, *EVERY_FORMAT, "--threads=1", dictionary=dictionary
    )
    assert contents(tmp_path / "1") == contents(out)


def test_a_numbered_token_is_binding_only_if_verbatim(tmp_path):
    folder = corpus(tmp_path / "in", {"a": TEXT.replace("EITHER", "EITHER(2)")})
    for flags, variant in (([], "EITHER"), (["--verbatim-tokens"], "EITHER(2)")):
        run_align(tmp_path, "--audio", folder, "--format=json", *flags)
        words = json.loads((tmp_path / "a.json").read_text())["words"]
        assert [word["variant"] for word in words if word["token"] == 3] == [variant]


def test_times_follow_the_samples_between_frames(tmp_path, demo):
    """At -frate 90 they are 178 samples apart, which is not a ninetieth of a second."""
    (tmp_path / "params").write_text((STOCK / "feat.params").read_text() + "\n-frate 90\n")
    folder = corpus(tmp_path / "in", {"a": TEXT})
    run_align(tmp_path, "--audio", folder, "--format=ctm", "--feat-params", tmp_path / "params")
    starts = np.loadtxt(tmp_path / "words.ctm", usecols=2)
    assert starts * 16000 / 178 == pytest.approx((starts * 16000 / 178).round(), abs=1e-3)
    usual = [start for start, *_ in marks(demo / "m2/m2_01.TextGrid", "words")]
    assert starts == pytest.approx(usual, abs=0.05)


def test_bad_audio_is_refused_before_anything_is_written(tmp_path):
    folder = corpus(tmp_path / "in", {"a": TEXT, "z": TEXT})
    (folder / "z.wav").write_bytes(RECORDING.read_bytes()[:9000])
    with pytest.raises(InputError, match=r"z\.wav: it is truncated"):
        run_align(tmp_path / "out", "--audio", folder)
    assert contents(tmp_path / "out") == {}


def test_a_run_that_aligns_nothing_fails(tmp_path):
    with pytest.raises(InputError, match="no utterance could be aligned"):
        run_align(tmp_path / "out", "--audio", corpus(tmp_path / "in", {"a": "UNKNOWN"}))
    assert contents(tmp_path / "out") == {}


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("x/a", ("x/a", "x/a")),
        ("y\\a.wav", ("y/a", "y/a")),
        ("B", ("b", "x/b")),
        ("../../wav/x/b", ("x/b", "x/b")),
    ],
)
def test_ids_find_their_recordings(tmp_path, name, found):
    corpus(tmp_path, dict.fromkeys(["x/a", "y/a", "x/b"], TEXT))
    (tmp_path / "text").write_text(f"GO ({name})\n")
    (entry,) = find_corpus(str(tmp_path), str(tmp_path / "text")).entries
    assert (entry.id, entry.stem) == found


@pytest.mark.parametrize(
    ("text", "extra", "message"),
    [
        ("GO (a)", None, "could be x/a or y/a"),
        ("GO (c)", None, r"no recording of \(c\)"),
        ("GO", None, "has no id"),
        ("GO (x/a)\nBACK (x/a.wav)", None, "two different transcripts"),
        (None, "x/a.flac", "have one id"),
        (None, "x/a.lab", "differ"),
        (None, "c.wav", "has no .txt or .lab"),
    ],
)
def test_an_ambiguous_corpus_is_refused(tmp_path, text, extra, message):
    corpus(tmp_path, dict.fromkeys(["x/a", "y/a"], TEXT))
    (tmp_path / (extra or "text")).write_text(text or "GO")
    with pytest.raises(InputError, match=message):
        find_corpus(str(tmp_path), text and str(tmp_path / "text"))


def test_noises_are_inserted_only_on_request(tmp_path):
    folder = corpus(tmp_path / "in", {"a": TEXT.replace("NINE", "")})
    (tmp_path / "fillers").write_text("[NINE] N AY N\n")
    for flags, count in (([], 0), (["--insert-noises"], 1)):
        fillers = ["--filler-dict", tmp_path / "fillers"]
        run_align(tmp_path, "--audio", folder, "--format=ctm", *fillers, *flags)
        assert (tmp_path / "words.ctm").read_text().count("[NINE]") == count


def test_long_stereo_audio_is_never_held_whole(tmp_path):
    path = tmp_path / "long.wav"
    soundfile.write(path, np.zeros((300 * 48000, 2), np.int16), 48000)
    tracemalloc.start()
    features = audio_features(str(path), FrontEnd(FrontEndSettings()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert features.seconds == 300 and peak < path.stat().st_size / 2
