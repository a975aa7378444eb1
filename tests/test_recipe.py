"""`sphinxtrain run` from end to end, on the demo corpus."""

import os
import pty
import re
import shutil
import subprocess
import sys

import pytest

from cytrain.features.conversion import audio_features
from cytrain.features.front_end import FrontEnd
from cytrain.features.front_end_settings import FrontEndSettings
from cytrain.formats.cepstra import read_cepstra
from cytrain.formats.feat_params import read_feat_params
from projects import (
    DEMO,
    RECORDED,
    TRAINING,
    configure,
    demo_project,
    digests,
    sphinxtrain,
    stopped,
)
from support import ROOT, SHARED, contents, execute, needs_debian, needs_shared

MODEL = "model_parameters/demo.cd_cont_70"
DEBIAN_SCRIPTS = next(iter(sorted(ROOT.parents[-1].glob("usr/lib/*/sphinxtrain/scripts"))), None)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = demo_project(tmp_path_factory.mktemp("demo"))
    return folder, sphinxtrain(folder, "run").stdout


@pytest.mark.parametrize("case", RECORDED["cases"])
def test_the_recipe_writes_sphinxtrains_bytes(tmp_path, case):
    recorded = RECORDED["cases"][case]
    demo_project(tmp_path, **recorded["settings"])
    parity = "yes" if recorded["parity"] else "no"
    sphinxtrain(tmp_path, "-s", TRAINING, "run", env={"SPHINXTRAIN_PARITY": parity})
    assert digests(tmp_path, recorded["digests"]) == recorded["digests"]


@needs_shared
@pytest.mark.skipif(sys.version_info < (3, 11), reason="the cases' runner needs tomllib")
@pytest.mark.parametrize(
    "case",
    ["tool-*", "recipe-linear*", "recipe-parity", "recipe-parity-arctic", "recipe-parity-forced*"],
)
def test_reference_cases(tmp_path, case):
    path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"
    command = [sys.executable, SHARED / "parity/check", ROOT / "bin", case]
    result = execute(command, env={"PATH": path, "TMPDIR": str(tmp_path)}, check=False)
    assert result.stdout.endswith(" passed, 0 failed\n"), result.stdout + result.stderr


@needs_debian
def test_debians_perl_stages_run_on_our_programs(tmp_path):
    recorded = RECORDED["cases"]["linear"]
    demo_project(tmp_path)
    template = (DEBIAN_SCRIPTS.parent / "etc/sphinx_train.cfg").read_text()
    values = {"DB_NAME": "demo", "BASE_DIR": tmp_path, "SPHINXTRAIN_BIN_DIR": ROOT / "bin"}
    values["SPHINXTRAIN_DIR"] = DEBIAN_SCRIPTS.parent
    filled = re.sub(r"___(\w+?)___", lambda found: str(values[found[1]]), template)
    (tmp_path / "etc/sphinx_train.cfg").write_text(filled)
    shutil.copy(DEBIAN_SCRIPTS.parent / "etc/feat.params", tmp_path / "etc")
    configure(tmp_path, **RECORDED["settings"])
    path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"
    for script in (
        "000.comp_feat/slave_feat.pl",
        "20.ci_hmm/slave_convg.pl",
        "30.cd_hmm_untied/slave_convg.pl",
        "40.buildtrees/slave.treebuilder.pl",
        "45.prunetree/slave.state-tying.pl",
        "50.cd_hmm_tied/slave_convg.pl",
        "decode/slave.pl",
    ):
        environment = {"PERL5LIB": ".", "PATH": path}
        result = execute(["perl", DEBIAN_SCRIPTS / script], cwd=tmp_path, env=environment)
    assert digests(tmp_path, recorded["digests"]) == recorded["digests"]
    assert "WORD ERROR RATE" in result.stdout


def test_a_run_ends_with_the_word_error_and_leaves_the_stock_layout(trained):
    folder, screen = trained
    last = re.fullmatch(
        r"SENTENCE ERROR: .* WORD ERROR RATE: .*% \((\d+)/50\)", screen.splitlines()[-1]
    )
    assert int(last[1]) <= 5
    assert f"The model is in {folder}/{MODEL}" in screen
    assert set(contents(folder / MODEL)) >= {"mdef", "means", "feat.params", "noisedict"}
    log = (folder / "logdir/50.cd_hmm_tied/demo.2.1-1.bw.log").read_text()
    assert log.count("utt>") == 50 and "overall> stats" in log and "Counts saved to" in log
    assert (folder / "result/demo.align").exists()
    assert set(contents(folder / "bwaccumdir/demo_buff_1")) >= {"gauden_counts", "mixw_counts"}


def test_the_models_feat_params_reproduces_its_training_features(tmp_path):
    demo_project(tmp_path, CFG_NUM_FILT=30, CFG_CD_TRAIN="'no'")
    with open(tmp_path / "etc/feat.params", "a") as template:
        template.write("-remove_noise no\n-nfilt 12\n")
    sphinxtrain(tmp_path, "-s", "000,20", "run")
    stored = read_feat_params(str(tmp_path / "model_parameters/demo.ci_cont/feat.params"))
    assert (stored["nfilt"], stored["remove_noise"], stored["cmn"]) == ("30", "no", "batch")
    name = (DEMO / "etc/demo_train.fileids").read_text().split()[0]
    front_end = FrontEnd(FrontEndSettings.from_feat_params(stored))
    again = audio_features(str(DEMO / f"wav/{name}.wav"), front_end).values
    assert bytes(again) == read_cepstra(str(tmp_path / f"feat/{name}.mfc"), 13).tobytes()


def test_threads_and_the_memory_budget_change_no_byte(tmp_path, trained):
    demo_project(tmp_path, CFG_MEMORY_BUDGET=0)
    sphinxtrain(tmp_path, "-s", TRAINING, "run", "--threads", 5)
    assert contents(tmp_path / MODEL) == contents(trained[0] / MODEL)


def test_a_second_run_does_not_train_on_the_first_ones_alignments(tmp_path, trained):
    demo_project(tmp_path)
    for _ in range(2):
        sphinxtrain(tmp_path, "-s", TRAINING, "run")
    assert contents(tmp_path / MODEL) == contents(trained[0] / MODEL)


def test_a_stage_script_runs_its_stage(tmp_path):
    demo_project(tmp_path, CFG_BIN_DIR=f"'{ROOT / 'bin'}'")
    path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"
    for script in ("000.comp_feat/slave_feat.pl", "20.ci_hmm/slave_convg.pl"):
        execute(["perl", ROOT / "perl_compat/scripts" / script], cwd=tmp_path, env={"PATH": path})
    assert (tmp_path / "model_parameters/demo.ci_cont/means").exists()


def test_every_listed_stage_has_its_script(tmp_path):
    listed = sphinxtrain(tmp_path, "list").stdout.split()
    assert listed[0] == "000.comp_feat/slave_feat.pl"
    assert [name for name in listed if not (ROOT / "perl_compat/scripts" / name).exists()] == []


def test_forced_alignment_in_parts_keeps_the_whole_list(tmp_path):
    demo_project(tmp_path, CFG_FORCEDALIGN="'yes'", CFG_NPART=3, CFG_FORCE_ALIGN_SPD="'yes'")
    sphinxtrain(tmp_path, "-s", "000,10,11,20", "run")
    listed = (tmp_path / "falignout/demo.alignedfiles").read_text()
    assert listed == (DEMO / "etc/demo_train.fileids").read_text()
    chosen = (tmp_path / "falignout/demo.spdict").read_text()
    assert "(" not in chosen and len(chosen.splitlines()) == 15


def shares(folder):
    rows = map(str.split, (folder / MODEL / "prons.txt").read_text().splitlines())
    return {(row[0].partition("(")[0], *row[2:]): float(row[1]) for row in rows}


def likelihoods(screen):
    return [float(figure) for figure in re.findall(r": (-[\d.]+) a frame", screen)]


def test_the_finished_model_has_the_shares_that_were_spoken(trained):
    lines = (trained[0] / MODEL / "prons.txt").read_text().splitlines()
    learned = {label: float(share) for label, share, *_ in map(str.split, lines)}
    for word, spoken in {"EITHER": 0.7, "ROUTE": 0.5, "DATA": 0.3, "AGAIN": 1.0}.items():
        assert learned[word] == pytest.approx(spoken, abs=0.06)


def test_stage_21_finds_pauses_and_pins_no_variant(trained):
    found = (trained[0] / "multipron_align/demo.multipron.transcription").read_text()
    assert "<sil>" in found
    given = (DEMO / "etc/demo_train.transcription").read_text()
    assert found.replace("<sil> ", "") == given


def test_reversing_the_variants_changes_nothing_but_rounding(tmp_path, trained):
    demo_project(tmp_path)
    variants = {}
    for line in (DEMO / "etc/demo.dic").read_text().splitlines(keepends=True):
        label, phones = line.split(None, 1)
        variants.setdefault(label.partition("(")[0], []).insert(0, phones)
    (tmp_path / "etc/demo.dic").write_text(
        "".join(
            f"{word}{f'({number})' * (number > 1)} {phones}"
            for word, listed in variants.items()
            for number, phones in enumerate(listed, 1)
        )
    )
    screen = sphinxtrain(tmp_path, "-s", TRAINING, "run").stdout
    assert likelihoods(screen) == pytest.approx(likelihoods(trained[1]), abs=0.002)
    assert shares(tmp_path) == pytest.approx(shares(trained[0]), abs=1e-4)


def test_every_extra_together_and_a_pruned_dictionary(tmp_path):
    switches = ("OPTIONAL_FINAL_SILENCE", "OPTIONAL_PAUSES", "PRON_PROBS", "PRUNE_PRONS")
    demo_project(tmp_path, CFG_NPART=2, **{f"CFG_{name}": "'yes'" for name in switches})
    screen = sphinxtrain(tmp_path, "-s", TRAINING, "run").stdout
    assert "The likelihood fell" not in screen
    pruned = (tmp_path / MODEL / "pruned.dict").read_text()
    assert "EITHER(2)" in pruned and "AGAIN(2)" not in pruned
    configure(tmp_path, CFG_MULTIPRON_TRAINING="'no'")
    screen = sphinxtrain(tmp_path, "-s", TRAINING, "run").stdout
    assert "$CFG_PRON_PROBS has no effect" in screen
    assert {"prons.txt", "pruned.dict"}.isdisjoint(contents(tmp_path / MODEL))


def test_given_questions_and_the_vocabulary_stage(tmp_path):
    demo_project(tmp_path, CFG_MAKE_QUESTS="'no'", CFG_QUESTION_SET="'q'", CFG_VOCAB_DICT="'yes'")
    (tmp_path / "q").write_text("PAUSE SIL\nFRONT IY EY\n")
    sphinxtrain(tmp_path, "-s", "000,00a,20,30,40", "run")
    trees = b"".join(contents(tmp_path / "trees").values()).decode()
    assert set(re.findall(r"[A-Z]+", trees)) == {"PAUSE", "FRONT"}
    assert (tmp_path / "etc/demo.vocab.dic").exists()


@pytest.mark.parametrize(
    ("settings", "arguments", "cause"),
    [
        ({"CFG_MMIE": "'yes'"}, ["run"], "stage 60 (Making lattices), which is not supported yet"),
        ({"CFG_QUEUE_TYPE": "'Queue::SLURM'"}, ["run"], "Queue::Slurm"),
        ({"DEC_CFG_LANGUAGEMODEL": "'absent.lm'"}, ["run"], "absent.lm: cannot be read"),
        ({"CFG_NPART": "(2"}, ["run"], "syntax error"),
        ({"DEC_CFG_MODEL_NAME": "'other'"}, ["run"], "such as demo.cd_cont_70"),
        ({}, ["-s", "000,ci_hm", "run"], "did you mean ci_hmm?"),
        ({}, ["rnu"], "did you mean run?"),
    ],
)
def test_a_run_that_cannot_finish_stops_before_any_work(tmp_path, settings, arguments, cause):
    demo_project(tmp_path, **settings)
    assert cause in stopped(tmp_path, *arguments)
    assert not (tmp_path / "feat").exists()


def test_a_language_model_of_the_wrong_case_is_found_before_training(tmp_path):
    demo_project(tmp_path)
    model = tmp_path / "etc/demo.lm"
    model.write_text(model.read_text().lower())
    assert "case" in stopped(tmp_path, "run")
    assert not (tmp_path / "feat").exists()


def test_a_failing_stage_shows_its_own_cause(tmp_path):
    demo_project(tmp_path)
    (tmp_path / "etc/demo_train.fileids").write_text("absent/recording\n")
    said = stopped(tmp_path, "run")
    assert "stage 000" in said and "absent/recording.wav" in said


def test_losses_are_counted_and_over_half_stops_the_run(tmp_path):
    demo_project(tmp_path)
    path = tmp_path / "etc/demo_train.transcription"
    lines = path.read_text().splitlines(keepends=True)

    def spoil(count):
        path.write_text(
            "".join([line.replace("<s>", "<s> XYZZY") for line in lines[:count]] + lines[count:])
        )

    spoil(2)
    screen = sphinxtrain(tmp_path, "-s", "000,20", "run").stdout
    assert "a word is missing from the dictionary: 2 of 50 utterances" in screen
    assert (tmp_path / "logdir/20.ci_hmm/demo.skipped.log").read_text().count("XYZZY") == 2
    before = contents(tmp_path / "model_parameters/demo.ci_cont")
    spoil(30)
    assert "over half of the corpus was lost" in stopped(tmp_path, "-s", "20", "run")
    assert contents(tmp_path / "model_parameters/demo.ci_cont") == before


def test_files_as_windows_saves_them_train_the_same_model(tmp_path, trained):
    demo_project(tmp_path)
    for path in (tmp_path / "etc").glob("demo*"):
        lines = path.read_text().splitlines()
        if path.suffix == ".transcription":
            lines.reverse()
        if path.suffix == ".fileids":
            lines = [line.replace("/", "\\") + ".wav" for line in lines]
        if path.suffix != ".lm":
            path.write_text("\ufeff" + "\r\n\r\n".join(lines), encoding="utf-8")
    screen = sphinxtrain(tmp_path, "run").stdout
    assert screen.splitlines()[-1] == trained[1].splitlines()[-1]
    assert contents(tmp_path / MODEL)["means"] == contents(trained[0] / MODEL)["means"]


def test_a_terminal_gets_bars_with_the_likelihood(tmp_path):
    demo_project(tmp_path)
    ours, theirs = pty.openpty()
    command = [sys.executable, ROOT / "bin/sphinxtrain", "-s", "000,20", "run"]
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "120"}
    process = subprocess.Popen(command, cwd=tmp_path, stdout=theirs, env=environment)
    os.close(theirs)
    shown = b""
    try:
        while chunk := os.read(ours, 65536):
            shown += chunk
    except OSError:
        pass  # Linux reports the end of a terminal as an error.
    os.close(ours)
    assert process.wait() == 0
    assert re.search(r"20 Training the CI model.*━.*\d\d:\d\d.*Gaussian: -\d+\.\d+", shown.decode())
