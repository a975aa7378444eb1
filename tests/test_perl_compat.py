"""The stage scripts and modules, used as users' own Perl uses them."""

import os
from pathlib import Path

import pytest

from cytrain.recipe.config import load_config
from cytrain.recipe.installation import perl_folder
from cytrain.recipe.project import Project
from cytrain.recipe.setup import filled_feat_params, set_up_project
from support import execute

SCRIPTS = Path(perl_folder(), "scripts")
CFG = "etc/sphinx_train.cfg"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my $work; 'x'"
    set_up_project(folder, "db")
    configure(folder, '$CFG_BIN_DIR = "$CFG_BASE_DIR/bin";')
    return folder


def configure(folder, perl):
    cfg = folder / CFG
    cfg.write_text(cfg.read_text().replace("$CFG_DONE =", f"{perl}\n$CFG_DONE ="))


def program(path, shell):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{shell}\n")
    path.chmod(0o755)


def script(folder, name, body):
    header = f"use strict; use lib '{SCRIPTS}/lib'; use SphinxTrain::Config; use SphinxTrain::Util;"
    (folder / name).write_text(f"{header}\n{body}\n")


def run_script(folder, body, **options):
    script(folder, "mine.pl", body)
    return execute(["perl", "mine.pl"], cwd=folder, **options)


def test_each_entry_point_runs_its_stage_and_passes_on_the_status(folder):
    program(folder / "bin/sphinxtrain", r'printf "%s\n" "$@"; exit 7')
    entries = sorted(SCRIPTS.glob("*/*.pl"))
    assert len(entries) == 26
    for entry in entries:
        result = execute(["perl", entry], cwd=folder, check=False)
        stage = entry.parent.name.split(".")[0]
        assert result.stdout.split() == ["--cfg", CFG, "-s", stage, "run"]
        assert result.returncode == 7


def test_an_entry_point_takes_a_cfg_and_nothing_else(folder, tmp_path):
    program(tmp_path / "on_path/sphinxtrain", 'printf %s "$2"')
    env = {"PATH": f"{tmp_path}/on_path:{os.environ['PATH']}"}
    command = ["perl", SCRIPTS / "20.ci_hmm/slave_convg.pl", "-cfg", folder / CFG]
    assert execute(command, env=env).stdout == str(folder / CFG)
    refused = execute([*command, "3"], env=env, check=False)
    assert refused.returncode and "not '3'" in refused.stderr


def test_messages_reach_the_screen_and_stay_text_on_the_page(folder):
    result = run_script(
        folder,
        """Log("MODULE: 99 $ST::CFG_EXPTNAME\\n"); Log('Phase 1'); Log(Trim(" ok\\n"), 'result');
        LogWarning('<s> is odd'); LogError('bad');""",
    )
    assert (
        result.stdout == "MODULE: 99 db\n    Phase 1\n        ok\nWARNING: <s> is odd\nERROR: bad\n"
    )
    page = (folder / "db.html").read_text()
    assert "s&#62; is odd" in page and "<s>" not in page


@pytest.mark.parametrize(("ending", "status"), [("exit 0", 0), ("exit 3", 3), ("kill -9 $$", 137)])
def test_run_tool_logs_and_returns_the_status(folder, ending, status):
    program(folder / "bin/tool", f'echo "utt> $1"; echo "utt> 2" >&2; {ending}')
    result = run_script(folder, "exit RunTool('tool', 'logs/t.log', 2, '$HOME; x');", check=False)
    assert result.returncode == status
    assert (folder / "logs/t.log").read_text() == "utt> $HOME; x\nutt> 2\n"
    assert "90% 100%" in result.stdout


def test_run_tool_reports_a_missing_program(folder):
    result = run_script(folder, "exit RunTool('no_such_tool', 't.log', 0);", check=False)
    assert result.returncode == 127
    assert "no_such_tool cannot be run" in result.stdout


@pytest.mark.parametrize("queue", ["Queue", "Queue::POSIX"])
def test_launched_scripts_run_in_order_and_failures_are_seen(folder, queue):
    configure(folder, f"$CFG_QUEUE_TYPE = '{queue}';")
    script(
        folder,
        "job.pl",
        """select undef, undef, undef, 0.1 if $ARGV[0];
        open my $out, '>>', 'order'; print $out "$ST::CFG_EXPTNAME$ARGV[0] "; exit $ARGV[0];""",
    )
    result = run_script(
        folder,
        """my $first = LaunchScript('a', ['job.pl', 5]);
        my $second = LaunchScript('b', ['job.pl', 0], [$first]);
        print WaitForScript($second), WaitForScript($first, $second);""",
    )
    assert result.stdout == "05"
    assert (folder / "order").read_text() == "db5 db0 "


@pytest.mark.parametrize(
    "switch", ["MULTIPRON", "FORCEDALIGN", "VTLN", "FORCE_ALIGN_SPD", "G2P_MODEL"]
)
def test_perl_and_python_agree_on_the_files_in_use(folder, switch):
    configure(folder, f"$CFG_MULTIPRON = 'no'; $CFG_{switch} = 'yes';")
    project = Project(load_config(folder / CFG))
    (folder / "multipron_align").mkdir()
    Path(project.multipron_transcripts).touch()
    found = run_script(folder, r'print join "\n", GetDict(), GetLists();').stdout.splitlines()
    assert found == [project.dictionary, *project.training_lists]


def test_perl_and_python_fill_in_feat_params_alike(folder):
    run_script(folder, "SubstParams($ST::CFG_FEATPARAMS, 'filled');")
    settings = filled_feat_params(load_config(folder / CFG))
    assert (folder / "filled").read_text() == "".join(f"-{k} {v}\n" for k, v in settings.items())


def test_a_script_stops_on_a_broken_or_missing_cfg(folder):
    (folder / CFG).write_text("$A = 1;\n$B = = 2;\n")
    assert "sphinx_train.cfg line 2" in run_script(folder, "", check=False).stderr
    (folder / CFG).unlink()
    assert "No configuration" in run_script(folder, "", check=False).stderr
