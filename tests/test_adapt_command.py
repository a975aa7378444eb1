"""`sphinxtrain adapt` and `decode`, the tutorial's commands and stage 80, on the demo corpus."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pocketsphinx
import pytest
import soundfile
from click.testing import CliRunner

from cytrain.adaptation.job import AdaptSettings, adapt
from cytrain.alignment.discovery import find_corpus
from cytrain.cli import main
from cytrain.formats.gaussians import read_gaussians
from cytrain.formats.mllr import read_mllr
from cytrain.recipe.stages import choose_stages
from projects import DEMO, demo_project, sphinxtrain, stopped
from support import ROOT, contents, execute

STOCK = Path(pocketsphinx.get_model_path()) / "en-us/en-us"
DICTIONARY, LM = DEMO / "etc/demo.dic", DEMO / "etc/demo.lm"
LINES = [
    line
    for line in (DEMO / "etc/demo_train.transcription").read_text().splitlines()
    if "(m2_" in line
]
RECORDING, TEXT = DEMO / "wav/m2/m2_01.wav", "EIGHT THREE NINE EITHER AGAIN"

# The command lines of https://cmusphinx.github.io/wiki/tutorialadapt/
TUTORIAL = """
sphinx_fe -argfile en-us/feat.params -samprate 16000 -c arctic20.fileids \
    -di . -do . -ei wav -eo mfc -mswav yes
pocketsphinx_mdef_convert -text en-us/mdef en-us/mdef.txt
./bw -hmmdir en-us -moddeffn en-us/mdef.txt -ts2cbfn .ptm. -feat 1s_c_d_dd \
    -svspec 0-12/13-25/26-38 -cmn current -agc none -dictfn cmudict-en-us.dict \
    -ctlfn arctic20.fileids -lsnfn arctic20.transcription -accumdir .
./mllr_solve -meanfn en-us/means -varfn en-us/variances -outmllrfn mllr_matrix -accumdir .
cp -a en-us en-us-adapt
./map_adapt -moddeffn en-us/mdef.txt -ts2cbfn .ptm. -meanfn en-us/means -varfn en-us/variances \
    -mixwfn en-us/mixture_weights -tmatfn en-us/transition_matrices -accumdir . \
    -mapmeanfn en-us-adapt/means -mapvarfn en-us-adapt/variances \
    -mapmixwfn en-us-adapt/mixture_weights -maptmatfn en-us-adapt/transition_matrices
./mk_s2sendump -pocketsphinx yes -moddeffn en-us-adapt/mdef.txt \
    -mixwfn en-us-adapt/mixture_weights -sendumpfn en-us-adapt/sendump
"""


def command(name, folder, *more, lines=LINES, model=STOCK, status=0):
    (folder / "text").write_text("".join(f"{line}\n" for line in lines))
    arguments = [name, "--model", model, "--dict", DICTIONARY, "--audio", DEMO / "wav/m2"]
    arguments += ["--transcription", folder / "text", *more]
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def heard(model, **more):
    """Decode with PocketSphinx alone."""
    decoder = pocketsphinx.Decoder(hmm=str(model), lm=str(LM), dict=str(DICTIONARY), **more)
    decoder.start_utt()
    decoder.process_raw(soundfile.read(RECORDING, dtype="int16")[0].tobytes(), full_utt=True)
    decoder.end_utt()
    return decoder.hyp().hypstr


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    """The output folder starts with another model's files."""
    folder = tmp_path_factory.mktemp("adapt")
    shutil.copytree(STOCK, folder / "stock")
    shutil.copytree(STOCK, folder / "out")
    (folder / "out/feature_transform").write_text("stale")
    output = command("adapt", folder, "--out", folder / "out", "--lm", LM, model=folder / "stock")
    return folder, output


def test_the_adapted_folder_is_whole_and_the_model_is_untouched(adapted):
    folder, _ = adapted
    assert contents(folder / "stock") == contents(STOCK)
    assert set(contents(folder / "out")) == set(contents(STOCK)) - {"sendump"} | {"mixture_weights"}
    assert heard(folder / "out") == TEXT


def test_the_users_own_readme_stays(tmp_path):
    (tmp_path / "README").write_text("mine")
    command("adapt", tmp_path, "--out", tmp_path, lines=LINES[:1])
    assert (tmp_path / "README").read_text() == "mine"
    assert (tmp_path / "README.model").read_bytes() == (STOCK / "README").read_bytes()


def test_ctrl_c_ends_a_command_and_leaves_no_scratch_folder(tmp_path):
    arguments = ["decode", "--model", STOCK, "--dict", DICTIONARY, "--audio", DEMO / "wav"]
    arguments += ["--transcription", DEMO / "etc/demo_train.transcription", "--lm", LM]
    with subprocess.Popen(
        [sys.executable, ROOT / "bin/sphinxtrain", *arguments],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not any(tmp_path.glob("cytrain-*/*")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert process.stderr.read().endswith(b"Interrupted.\n")
    assert list(tmp_path.iterdir()) == []


def test_held_out_speech_fits_better(adapted):
    _, output = adapted
    assert "Adapted to 7 of 7 utterances" in output and "Held-out utterances: 1" in output
    before, after = map(float, re.search(r"frame: (\S+) before, (\S+) after", output).groups())
    assert after > before + 1
    assert re.search(r"word error: [\d.]+% before, [\d.]+% after", output)


def test_threads_order_case_and_sentence_marks_change_nothing(adapted, tmp_path):
    bare = [re.sub("</?s>", "", line).lower() for line in reversed(LINES)]
    command("adapt", tmp_path, "--out", tmp_path / "out", "--threads", 3, lines=bare)
    assert contents(tmp_path / "out") == contents(adapted[0] / "out")


def test_the_library_reports_progress_and_losses(tmp_path):
    (tmp_path / "text").write_text(f"{LINES[0]}\nZEBRA (m2_09)\n<s> </s> (m2_17)\n")
    corpus, steps = find_corpus(str(DEMO / "wav"), str(tmp_path / "text")), []
    arguments = str(STOCK), str(DICTIONARY), corpus, str(tmp_path / "out"), AdaptSettings("mllr")
    result = adapt(*arguments, lambda *step: steps.append(step))
    assert steps == [("Counting", done, 3) for done in (1, 2, 3)]
    assert result.held_out is None and result.tally.utterances == 1
    assert "ZEBRA" in result.skipped["m2_09"] and "empty" in result.skipped["m2_17"]
    for name, is_kept in (("means", False), ("variances", True)):
        new, old = (read_gaussians(str(each / name)) for each in (tmp_path / "out", STOCK))
        assert (new == old) == is_kept


def test_with_no_usable_utterance_nothing_is_written(tmp_path):
    output = command(
        "adapt", tmp_path, "--out", tmp_path / "out", lines=["ZEBRA (m2_01)"], status=1
    )
    assert "nothing was written" in output and "ZEBRA" in output
    assert not contents(tmp_path / "out")


@pytest.mark.parametrize("out", ["stock", "stock/new", "alias", "linked"])
def test_an_output_that_would_change_the_model_is_refused(tmp_path, out):
    model = shutil.copytree(STOCK, tmp_path / "stock")
    (tmp_path / "alias").symlink_to(model)
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/means").symlink_to(model / "means")
    assert "name another" in command(
        "adapt", tmp_path, "--out", tmp_path / out, model=model, status=1
    )
    assert contents(model) == contents(STOCK)


def test_decode_scores_a_model_and_takes_another_feat_params(adapted, tmp_path):
    model = shutil.copytree(adapted[0] / "out", tmp_path / "model")
    (model / "feat.params").write_text("-feat s2_4x\n")
    more = ["--lm", LM, "--feat-params", STOCK / "feat.params", "--out", tmp_path, "--set", "lw", 7]
    lines = [f"{TEXT} AGAIN (m2_01)"]
    output = command("decode", tmp_path, *more, lines=lines, model=model)
    assert "WORD ERROR RATE: 16.7% (1/6)" in output
    assert (tmp_path / "decode.match").read_text().startswith(f"{TEXT} (m2_01 ")
    assert "Deletions: 1" in (tmp_path / "decode.align").read_text()


def test_decode_refuses_bad_settings(tmp_path):
    assert "exactly one of --lm" in command("decode", tmp_path, status=2)
    assert "above 0" in command("decode", tmp_path, "--lm", LM, "--set", "lw", "x", status=1)


def test_the_tutorial_works_as_typed(tmp_path):
    shutil.copytree(STOCK, tmp_path / "en-us")
    shutil.copytree(DEMO / "wav/m2", tmp_path, dirs_exist_ok=True)
    shutil.copy(DICTIONARY, tmp_path / "cmudict-en-us.dict")
    (tmp_path / "arctic20.transcription").write_text("\n".join(LINES))
    (tmp_path / "arctic20.fileids").write_text("\n".join(re.findall(r"m2_\d+", " ".join(LINES))))
    for program in (ROOT / "bin").iterdir():
        (tmp_path / program.name).write_text(f"#!{sys.executable}\n{program.read_text()}")
        (tmp_path / program.name).chmod(0o755)
    execute(["sh", "-ec", f'PATH="$PWD:$PATH"\n{TUTORIAL}'], cwd=tmp_path)
    assert (tmp_path / "en-us-adapt/sendump").read_bytes() != (STOCK / "sendump").read_bytes()
    assert heard(tmp_path / "en-us-adapt") == TEXT
    assert heard(tmp_path / "en-us", mllr=str(tmp_path / "mllr_matrix")) == TEXT


def test_stage_80_runs_only_by_name():
    assert "80" not in [stage.number for stage in choose_stages() + choose_stages(first="50")]
    assert [stage.number for stage in choose_stages("mllr_adapt")] == ["80"]


def test_stage_80_writes_a_transform_for_each_test_speaker(tmp_path):
    project = demo_project(tmp_path)
    assert "run the decode stage first" in stopped(project, "-s", "80", "run")
    sphinxtrain(project, "run")
    (project / "result/demo.spk").mkdir()
    (project / "result/demo.spk/gone.mllr").write_text("stale")
    assert "transforms of 2 speakers" in sphinxtrain(project, "-s", "80", "run").stdout
    files = contents(project / "result/demo.spk")
    assert set(files) == {
        f"{speaker}.{end}"
        for speaker in ("f4", "m6")
        for end in ("fileids", "transcription", "mllr")
    }
    assert files["f4.mllr"] != files["m6.mllr"] and files["f4.fileids"].startswith(b"f4/f4_01\n")
    ((matrix, _),) = read_mllr(str(project / "result/demo.spk/f4.mllr"))[0]
    assert 0.5 < np.array(matrix).reshape(39, 39).diagonal().mean() < 1
