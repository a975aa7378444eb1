import pytest

from cytrain.errors import InputError
from cytrain.recipe.config import load_config
from cytrain.recipe.decode import check_decode_inputs, decode
from cytrain.recipe.setup import set_up_project
from support import AN4, MODELS, contents, needs_shared

pytestmark = needs_shared


@pytest.fixture
def configure(tmp_path):
    """Make a project with five test utterances. Give a function that adds Perl to its cfg."""
    set_up_project(tmp_path, "an4")
    for name in ("an4.dic", "an4.filler", "an4.lm.DMP", "an4_test.transcription"):
        (tmp_path / "etc" / name).symlink_to(AN4 / "etc" / name)
    names = (AN4 / "etc/an4_test.fileids").read_text().splitlines(keepends=True)
    (tmp_path / "etc/an4_test.fileids").write_text("".join(reversed(names[:5])))
    (tmp_path / "feat").symlink_to(AN4 / "feat")
    (tmp_path / "model_parameters").mkdir()
    (tmp_path / "model_parameters/an4.cd_cont_200").symlink_to(MODELS / "an4-cd8")
    path = tmp_path / "etc/sphinx_train.cfg"
    template = path.read_text()

    def with_perl(perl=""):
        path.write_text(template.replace("$CFG_DONE =", f"{perl}\n$CFG_DONE ="))
        return load_config(path)

    return with_perl


def test_stage_writes_the_stock_layout_and_prints_nothing(configure, tmp_path, capfd):
    calls = []
    score = decode(configure("$DEC_CFG_NPART = 2;"), lambda *call: calls.append(call))
    assert capfd.readouterr() == ("", "")
    assert calls[-1] == (5, 5)
    assert score.totals.error_rate < 0.35  # The transcripts, in another order, are paired by id.
    results = contents(tmp_path / "result")
    parts = [f"an4-{part}-2.{ending}" for part in (1, 2) for ending in ("match", "matchseg")]
    assert list(results) == [*parts, "an4.align", "an4.match"]
    assert [results[name].count(b"\n") for name in parts] == [2, 2, 3, 3]
    assert results["an4.match"].endswith(b" (an406-fcaw-b)\n")
    assert list(contents(tmp_path / "logdir/decode")) == ["an4-1-2.log", "an4-2-2.log"]


def test_grammar_and_extra_arguments(configure, tmp_path):
    rules = "#JSGF V1.0;\ngrammar g;\npublic <a> = YES+;\npublic <b> = NO+;\n"
    (tmp_path / "g.jsgf").write_text(rules)
    for rule, word in (("a", "YES"), ("b", "NO")):
        config = configure(
            f'$DEC_CFG_GRAMMAR = "$CFG_BASE_DIR/g.jsgf"; @DEC_CFG_EXTRA_ARGS = (-toprule => "g.{rule}");'
        )
        assert {heard for _, heard in decode(config, max).confusions} - {None} == {word}


@pytest.mark.parametrize(
    ("perl", "cause"),
    [
        ("$DEC_CFG_LANGUAGEMODEL = 'absent.lm';", "absent.lm: cannot be read"),
        ("$DEC_CFG_FSG = 'absent.fsg';", "absent.fsg: cannot be read"),
        ("$DEC_CFG_SCRIPT = 's3decode.pl';", "DEC_CFG_SCRIPT"),
        ("$DEC_CFG_BEAMWIDTH = 80;", "-beam is '80'"),
        ("@DEC_CFG_EXTRA_ARGS = (-outlatdir => 'x');", "no setting -outlatdir"),
        ("@DEC_CFG_EXTRA_ARGS = ('-topn');", "pairs"),
        ("@DEC_CFG_EXTRA_ARGS = (-lm => 'x');", "may not name a language model"),
    ],
)
def test_faults_are_found_before_training(configure, perl, cause):
    with pytest.raises(InputError, match=cause):
        check_decode_inputs(configure(perl))


def test_settings_that_have_no_effect_are_named(configure):
    (usual,) = check_decode_inputs(configure())
    assert "5 of the 104 words" in usual
    perl = "$DEC_CFG_DICTIONARY = 'other.dic'; $DEC_CFG_ALIGN = 'sclite';"
    scorer, dictionary, _ = check_decode_inputs(configure(perl))
    assert "$DEC_CFG_ALIGN" in scorer
    assert "$DEC_CFG_DICTIONARY" in dictionary
