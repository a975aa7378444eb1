"""--help, --version, and the reference page that comes from the same tables."""

import re
import sys
from importlib import import_module

import pytest
from click.testing import CliRunner

from cytrain import __version__
from cytrain.cli import main
from cytrain.tools.program import run_program
from cytrain.tools.unsupported import REASONS
from support import ROOT, execute, run

PROGRAMS = sorted(path.name for path in (ROOT / "bin").iterdir() if path.name != "sphinxtrain")
COMMANDS = main.list_commands(None)


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_program_has_help_and_a_version(name, capsys):
    version = f"{name} (cytrain {__version__})\n"
    assert run(name, "--version").stdout == version
    if name in REASONS:
        assert "not supported" in run(name, "--help").stdout
        return
    assert run_program(name, ["--help"]) == 0
    text = capsys.readouterr().out
    assert text.startswith(version)
    program = import_module(f"cytrain.tools.{name}").PROGRAM
    assert program.summary.strip() in text and name in program.example
    assert set(re.findall(r"^-(\S+) ", text, re.MULTILINE)) > {flag.name for flag in program.flags}
    assert [flag.name for flag in program.flags if not (flag.refusal or flag.help)] == []


@pytest.mark.parametrize("words", [[], *([name] for name in COMMANDS)], ids=str)
def test_every_command_has_help_and_a_version(words):
    def output(option):
        result = CliRunner().invoke(main, [*words, option], prog_name="sphinxtrain")
        assert result.exit_code == 0, result.output
        return result.output

    assert output("--version") == f"sphinxtrain (cytrain {__version__})\n"
    text = output("--help")
    assert text == output("-h") and text.count("--version") == 1
    assert text.startswith(" ".join(["Usage: sphinxtrain", *words]))
    command = main.get_command(None, words[0]) if words else main
    options = [each for each in command.params if each.param_type_name == "option"]
    assert command.help and [option.name for option in options if not option.help] == []


def test_the_reference_is_current():
    script = "import runpy, sys; print(runpy.run_path(sys.argv[1])['reference'](), end='')"
    current = execute([sys.executable, "-c", script, ROOT / "docs/write_reference.py"]).stdout
    is_current = (ROOT / "docs/reference.md").read_text("utf-8") == current
    assert is_current, "run python docs/write_reference.py"
