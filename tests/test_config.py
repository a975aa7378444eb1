"""Reading sphinx_train.cfg, starting a project, and finding its files."""

import re
import subprocess
from pathlib import Path

import pytest

from cytrain.errors import InputError
from cytrain.recipe.config import Config, load_config
from cytrain.recipe.project import Project
from cytrain.recipe.setup import filled_feat_params, set_up_project
from cytrain.recipe.variables import VARIABLES
from support import needs_debian


@pytest.fixture
def cfg(tmp_path):
    set_up_project(tmp_path, "db")
    return tmp_path / "etc/sphinx_train.cfg"


def load_with(cfg, perl):
    cfg.write_text(cfg.read_text().replace("$CFG_DONE =", f"{perl}\n$CFG_DONE ="))
    return load_config(cfg)


def debian_files(pattern):
    listed = subprocess.check_output(["dpkg", "-L", "sphinxtrain"], text=True).splitlines()
    return [Path(path) for path in listed if re.search(pattern, path)]


def test_a_new_project_loads_cleanly_and_names_our_installation(cfg):
    config = load_config(cfg)
    assert config.warnings == []
    assert set(config.variables) <= set(VARIABLES)
    assert config.text("DEC_CFG_MODEL_NAME") == "db.cd_cont_200"
    assert config.number("CFG_FORCE_ALIGN_BEAM") == 1e-60
    assert config.text("CFG_CD_TOPN") is None
    assert Path(config.path("CFG_BIN_DIR"), "bw").is_file()
    assert Path(config.path("CFG_SCRIPT_DIR"), "decode/slave.pl").is_file()


@needs_debian
def test_debians_template_loads_and_shares_our_defaults(cfg):
    ours = load_config(cfg)
    (template,) = debian_files("etc/sphinx_train.cfg$")
    text = template.read_text().replace("___DB_NAME___", "db")
    cfg.write_text(text.replace("___BASE_DIR___", str(cfg.parent.parent)))
    theirs = load_config(cfg)
    assert theirs.warnings == []
    differing = {name for name, value in theirs.variables.items() if ours.text(name) != value}
    assert differing == {"CFG_BIN_DIR", "CFG_SCRIPT_DIR", "CFG_SPHINXTRAIN_DIR"}
    assert not theirs.switch("CFG_MULTIPRON")


@needs_debian
def test_the_table_has_every_variable_that_debians_stages_read():
    scripts = "".join(path.read_text("latin-1") for path in debian_files(r"scripts/[\dd].*\.pl$"))
    read = set(re.findall(r"ST::((?:DEC_)?CFG_\w+)", scripts))
    assert len(read) > 80
    assert read - set(VARIABLES) == set()


def test_perl_is_evaluated_and_what_it_prints_is_kept_apart(cfg):
    config = load_with(
        cfg,
        r"""print "\$CFG_NPART\0009\n"; system "echo hello"; $, = $\ = "!";
        $CFG_NPART = 2 * 3; $CFG_SVSPEC = join '/', '0-12', "13\n";
        @DEC_CFG_EXTRA_ARGS = (-topn => 2, '');""",
    )
    assert config.integer("CFG_NPART") == 6
    assert config.text("CFG_SVSPEC") == "0-12/13\n"
    assert config.array("DEC_CFG_EXTRA_ARGS") == ["-topn", "2", ""]
    assert any(line.endswith("printed: hello") for line in config.warnings)


def test_a_file_saved_on_windows_reads_the_same(cfg):
    clean = load_config(cfg).variables
    cfg.write_bytes(b"\xef\xbb\xbf" + cfg.read_bytes().replace(b"\n", b"\r\n"))
    assert load_config(cfg).variables == clean


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"$A = 1;\n\n$B = = 2;\n", r"syntax error at \S+ line 3"),
        (b"$A = 1;\ndie 'no good';", r"no good at \S+ line 2"),
        (b"$A = 1;\n", "CFG_DONE"),
        (b"exit 0; $CFG_DONE = 1;", "CFG_DONE"),
        (b"", "empty"),
        ("$CFG_DONE = 1;".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_broken_file_is_refused(cfg, content, cause):
    cfg.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load_config(cfg)


def test_a_missing_file_or_perl_is_named(cfg, monkeypatch):
    with pytest.raises(InputError, match="NAME setup"):
        load_config(cfg.with_name("other.cfg"))
    monkeypatch.setenv("PATH", str(cfg.parent))
    with pytest.raises(InputError, match="perl cannot be run"):
        load_config(cfg)


def test_absent_variables_mean_what_they_did_to_sphinxtrain():
    config = Config({"CFG_BASE_DIR": "/p"})
    assert config.switch("CFG_CD_TRAIN")
    assert not config.switch("CFG_MULTIPRON_TRAINING")
    assert (config.text("CFG_TRANSFORM"), config.integer("CFG_LIFTER")) == ("legacy", 0)
    assert config.path("CFG_LATTICE_DIR") == "/p/lattice"


@pytest.mark.parametrize(
    ("accessor", "value"),
    [
        ("integer", "2.5"),
        ("integer", "-1"),
        ("integer", "many"),
        ("number", "0,1"),
        ("number", "inf"),
        ("switch", "maybe"),
        ("path", ""),
        ("path", None),
    ],
)
def test_a_bad_value_names_its_variable(accessor, value):
    with pytest.raises(InputError, match=r"sphinx_train.cfg.*\$CFG_N_TIED_STATES"):
        getattr(Config({"CFG_N_TIED_STATES": value}), accessor)("CFG_N_TIED_STATES")


@pytest.mark.parametrize(
    ("in_file", "in_environment", "on"),
    [("no", "", False), ("yes", "no", True), ("no", "yes", True)],
)
def test_either_switch_turns_parity_on(monkeypatch, in_file, in_environment, on):
    monkeypatch.setenv("SPHINXTRAIN_PARITY", in_environment)
    assert Config({"CFG_PARITY": in_file}).switch("CFG_PARITY") == on


def test_only_near_misses_are_warned_about():
    config = Config({"CFG_N_TIED_STATE": 1, "DEC_CFG_NPARTS": 1, "CFG_MY_CORPUS": 1, "npart": 1})
    assert [line.split()[-1] for line in config.warnings] == [
        "$CFG_N_TIED_STATES?",
        "$DEC_CFG_NPART?",
    ]


@pytest.mark.parametrize(
    "name", ['a "b" $c @d', "it's;\\n", "@{[die]}", "___BASE_DIR___", "é\udce9\nx"]
)
def test_names_and_folders_stay_text(tmp_path, name):
    set_up_project(tmp_path / name, name)
    config = load_config(tmp_path / name / "etc/sphinx_train.cfg")
    assert config.path("CFG_DICTIONARY") == f"{tmp_path}/{name}/etc/{name}.dic"


def test_a_second_setup_keeps_edits(cfg, tmp_path):
    assert set_up_project(tmp_path, "db").kept == []
    edited = cfg.read_bytes() + b"# mine\n"
    cfg.write_bytes(edited)
    assert set_up_project(tmp_path, "db").kept == [str(cfg)]
    assert cfg.read_bytes() == edited
    with pytest.raises(InputError, match="name"):
        set_up_project(tmp_path, "../db")


def test_feat_params_are_filled_in(cfg):
    settings = filled_feat_params(load_config(cfg))
    assert (settings["nfilt"], settings["cmn"]) == ("25", "batch")
    assert "svspec" not in settings
    config = load_with(cfg, "$CFG_SVSPEC = '0-38'; $CFG_MINE = 7;")
    template = cfg.with_name("feat.params")
    template.write_text("-svspec __CFG_SVSPEC__\n-seed __CFG_MINE__\n-dither yes\n")
    assert filled_feat_params(config) == {"svspec": "0-38", "seed": "7", "dither": "yes"}
    template.write_text("-nfilt __CFG_NUMFILT__\n")
    with pytest.raises(InputError, match="CFG_NUMFILT"):
        filled_feat_params(config)


def test_the_project_follows_the_files_that_stages_write(cfg, tmp_path):
    project = Project(load_config(cfg))
    assert project.training_lists == project.given_lists
    chosen = tmp_path / "multipron_align/db.multipron.transcription"
    chosen.parent.mkdir()
    chosen.touch()
    assert project.training_lists.transcripts == str(chosen)
    assert project.model_folder("cd", "200") == f"{tmp_path}/model_parameters/db.cd_cont_200"
    assert project.tree_folder() == f"{tmp_path}/trees/db.unpruned"
