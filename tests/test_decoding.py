"""pocketsphinx_batch and the library under it, on a few of AN4's test utterances."""

import gzip
import math
import os
import shutil
import signal
import subprocess
import sys
import time
from array import array
from pathlib import Path

import pocketsphinx
import pytest

from cytrain.decoding.batch import decode_recordings
from cytrain.decoding.settings import DecoderSettings
from cytrain.decoding.vocabulary import check_language_model
from cytrain.errors import InputError
from cytrain.formats.cepstra import encode_cepstra, read_cepstra
from cytrain.formats.file_list import Recording
from cytrain.formats.language_model import read_language_model
from cytrain.training.corpus import Folder
from support import AN4, MODELS, ROOT, flags, needs_shared, refusal, run

pytestmark = needs_shared

DICTIONARY, ARPA, DMP = (AN4 / f"etc/an4.{ending}" for ending in ("dic", "lm", "lm.DMP"))
MODEL = MODELS / "an4-cd8"
NAMES = [f"an4test_clstk/fcaw/an40{number}-fcaw-b" for number in (6, 7, 8)]
GRAMMAR = "#JSGF V1.0;\ngrammar codes;\n"


def decode(model=MODEL, names=NAMES, folder=AN4 / "feat", workers=2, progress=max, **changes):
    arguments = {"dict": DICTIONARY, "lm": DMP, "cmn": "batch"} | changes
    settings = DecoderSettings.parse({name: str(text) for name, text in arguments.items() if text})
    recordings = [Recording(name) for name in names]
    features = Folder(str(folder), "mfc")
    return decode_recordings(recordings, features, str(model), settings, progress, workers)


def heard(decoding):
    return [(hypothesis.text, hypothesis.score) for hypothesis in decoding.hypotheses]


def command(**changes):
    files = {"hmm": MODEL, "dict": DICTIONARY, "lm": DMP, "ctl": AN4 / "etc/an4_test.fileids"}
    return flags(**files | {"cepdir": AN4 / "feat", "cmn": "batch"} | changes)


def save(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def copy_model(folder):
    shutil.copytree(MODEL, folder, copy_function=shutil.copyfile).chmod(0o755)
    return folder


def decoder_processes(scratch):
    """The decoder works in a temporary folder, which tells its processes from other tests'."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(process / "cwd").startswith(str(scratch)):
                found.append(int(process.name))
        except OSError:
            pass
    return found


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


@pytest.fixture(scope="module")
def clean():
    return decode()


def test_results_are_those_of_pocketsphinx_on_the_same_files(clean):
    decoder = pocketsphinx.Decoder(hmm=MODEL, dict=DICTIONARY, lm=DMP, cmn="batch")
    expected = []
    for name in NAMES:
        decoder.start_utt()
        decoder.process_cep(bytes(read_cepstra(f"{AN4}/feat/{name}.mfc", 13)), full_utt=True)
        decoder.end_utt()
        expected.append((decoder.hyp().hypstr, round(math.log(decoder.hyp().score, 1.0001))))
    assert heard(clean) == expected
    assert expected[0][0].startswith("RUBOUT G")


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        ("an4-cd8", {"cmn": "live", "agc": "emax"}),
        ("an4-ptm", {"feat": "s2_4x"}),
        ("an4-semi", {"feat": "s2_4x"}),
        ("an4-lda", {"ldadim": 29}),
    ],
)
def test_workers_never_change_the_result(model, changes):
    one, three = (decode(MODELS / model, workers=count, **changes) for count in (1, 3))
    assert one.hypotheses == three.hypotheses
    assert any(hypothesis.text for hypothesis in one.hypotheses)


def test_program_decodes_its_slice(clean, tmp_path):
    hyp, hypseg = tmp_path / "new/hyp", tmp_path / "hypseg"
    run("pocketsphinx_batch", *command(ctloffset=1, ctlcount=2, hyp=hyp, hypseg=hypseg))
    text, score = heard(clean)[1]
    assert hyp.read_text() == f"{text} ({NAMES[1]} {score})\n{clean.hypotheses[2].line}"
    name, *fields, end = hypseg.read_text().splitlines()[0].split()
    assert (name, fields[:8:2], fields[11]) == (NAMES[1], ["S", "T", "A", "L"], "<s>")
    assert int(fields[3]) == sum(map(int, fields[9::4] + fields[10::4]))
    assert int(end) == clean.hypotheses[1].segments[-1].last_frame


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"adcin": True}, "unknown flag -adcin"),
        ({"beam": "wide"}, "-beam is 'wide'"),
        ({"jsgf": "a.jsgf"}, "exactly one of -lm"),
        ({"cepdir": "nowhere"}, "nowhere/an4test_clstk"),
        ({"feat": "s2_4x"}, "has streams of lengths"),
    ],
)
def test_refusal_leaves_the_old_result(tmp_path, changes, cause):
    old = save(tmp_path / "hyp", "old")
    assert cause in refusal("pocketsphinx_batch", *command(hyp=old, **changes))
    assert old.read_text() == "old"


def test_files_as_users_save_them(tmp_path):
    lines = DICTIONARY.read_text().splitlines()
    lines = [line.replace("RUBOUT ", "RUBOUT(1)\xa0") + " # note" for line in lines]
    text = "\r\n".join(["\ufeff;;; mine", *lines, lines[0], "<s> SIL"])
    arpa = "\ufeff\\data\\" + ARPA.read_text().rpartition("\\data\\")[2].replace("\n", "\r\n")
    lm = save(tmp_path / "my $(model).lm.gz", gzip.compress(arpa.encode()))
    assert heard(decode(dict=save(tmp_path / "dic", text), lm=lm)) == heard(decode(lm=ARPA))


@pytest.mark.parametrize("lm", [ARPA, DMP])
def test_latin_1_words_come_back_unchanged(clean, tmp_path, lm):
    files = {
        name: save(tmp_path / name, path.read_bytes().replace(b"RUBOUT", b"RUB\xd6UT"))
        for name, path in (("dict", DICTIONARY), ("lm", lm))
    }
    (hypothesis,) = decode(names=NAMES[:1], **files).hypotheses
    assert hypothesis.text == clean.hypotheses[0].text.replace("RUBOUT", "RUB\udcd6UT")


def test_pronunciation_with_an_unknown_phone_is_left_out(clean, tmp_path):
    decoding = decode(dict=save(tmp_path / "dic", DICTIONARY.read_text() + "RUBOUT(7) R QQ\n"))
    assert heard(decoding) == heard(clean)
    assert any("'RUBOUT(7)'" in warning and "'QQ'" in warning for warning in decoding.warnings)


def test_grammars(tmp_path):
    save(tmp_path / "digits.gram", "#JSGF V1.0;\ngrammar digits;\npublic <d> = THREE | NINE;\n")
    rule = "import <digits.d>;\npublic <code> = RUBOUT G M E F <digits.d>+;\n"
    jsgf = save(tmp_path / "codes.jsgf", GRAMMAR + rule)
    said = "RUBOUT G M E F THREE NINE"
    arcs = "".join(f"TRANSITION {i} {i + 1} 1.0 {word}\n" for i, word in enumerate(said.split()))
    head = "FSG_BEGIN code\nNUM_STATES 8\nSTART_STATE 0\nFINAL_STATE 7\n"
    fsg = save(tmp_path / "code.fsg", f"{head}{arcs}FSG_END\n")
    for language in ({"jsgf": jsgf}, {"fsg": fsg}):
        assert heard(decode(names=NAMES[:1], lm=None, **language))[0][0] == said


@pytest.mark.parametrize(
    ("rule", "cause"),
    [("public <a> = rubout;", "'rubout' is missing"), ("public <a = ;", "syntax")],
)
def test_bad_grammar(tmp_path, rule, cause):
    with pytest.raises(InputError, match=f"bad.jsgf.*{cause}"):
        decode(lm=None, jsgf=save(tmp_path / "bad.jsgf", GRAMMAR + rule))


def test_mllr_moves_the_means(clean, tmp_path):
    def transform(bias):
        rows = [*([int(i == j) for j in range(39)] for i in range(39)), [bias] * 39, [1] * 39]
        return "1\n1\n39\n" + "".join(" ".join(map(str, row)) + "\n" for row in rows)

    same, moved = (decode(mllr=save(tmp_path / "mllr", transform(bias))) for bias in (0, 1))
    assert heard(same) == heard(clean) != heard(moved)


def test_feat_params_prevails_and_says_so(clean, tmp_path):
    model = copy_model(tmp_path / "model")
    save(model / "feat.params", "-nfilt 25\n-cmn current\n")
    decoding = decode(model, cmn="none")
    assert heard(decoding) == heard(clean)
    assert "-cmn none is overruled" in decoding.warnings[0]


@pytest.mark.parametrize("name", ["mdef", "means", "transition_matrices"])
def test_truncated_model(tmp_path, name):
    model = copy_model(tmp_path / "model")
    save(model / name, (MODEL / name).read_bytes()[:1000])
    with pytest.raises(InputError, match=f"model/{name}"):
        decode(model)


def test_undecodable_utterances_are_counted(tmp_path):
    speech = read_cepstra(f"{AN4}/feat/{NAMES[0]}.mfc", 13)
    files = {"empty": speech[:0], "flat": array("f", [1] * 1300), "short": speech[:26]}
    for name, values in (files | {"speech": speech}).items():
        save(tmp_path / f"{name}.mfc", encode_cepstra(values))
    calls = []
    decoding = decode(
        names=[*files, "speech"], folder=tmp_path, progress=lambda *c: calls.append(c)
    )
    assert [bool(text) for text, _ in heard(decoding)] == [False, False, False, True]
    assert all(f"'{name}'" in "".join(decoding.warnings) for name in files)
    assert calls == [(1, 4), (2, 4), (3, 4), (4, 4)]


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="finds processes through /proc")
@pytest.mark.parametrize(
    ("victim", "sent", "status"),
    [("program", signal.SIGINT, 130), ("program", signal.SIGKILL, -9), ("all", signal.SIGKILL, 1)],
)
def test_no_process_survives(tmp_path, victim, sent, status):
    arguments = command(ctl=AN4 / "etc/an4_train.fileids", nthreads=2, hyp=tmp_path / "hyp")
    with subprocess.Popen(
        [sys.executable, ROOT / "bin/pocketsphinx_batch", *arguments],
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # Background jobs ignore it.
    ) as program:
        wait_until(lambda: len(decoder_processes(tmp_path)) > 2)
        if victim == "program":
            program.send_signal(sent)
        else:
            os.killpg(os.getpgid(min(decoder_processes(tmp_path))), sent)
        assert b"Traceback" not in program.communicate()[1]
    assert program.returncode == status
    wait_until(lambda: not decoder_processes(tmp_path))
    assert not (tmp_path / "hyp").exists()


def test_every_form_of_language_model_has_the_same_words(tmp_path):
    trie = str(tmp_path / "an4.lm.bin")
    pocketsphinx.NGramModel.readfile(str(ARPA)).write(trie)
    assert Path(trie).read_bytes().startswith(b"Trie")
    words = read_language_model(str(ARPA)).words
    assert len(words) == 107
    for path in (str(ARPA), str(DMP), trie):
        assert read_language_model(path).words == words
        (warning,) = check_language_model(path, str(DICTIONARY))
        assert warning.startswith("5 of the 104 words")
        with pytest.raises(InputError, match="truncated"):
            read_language_model(str(save(tmp_path / "cut", Path(path).read_bytes()[:-20])))


@pytest.mark.parametrize("lm", [ARPA, DMP])
def test_language_model_in_another_case_is_refused(tmp_path, lm):
    entries = (line.split(None, 1) for line in DICTIONARY.read_text().splitlines())
    lower = save(tmp_path / "dic", "".join(f"{word.lower()} {rest}\n" for word, rest in entries))
    with pytest.raises(InputError, match=r"letter case.*'A' and 'a'"):
        check_language_model(str(lm), str(lower))
