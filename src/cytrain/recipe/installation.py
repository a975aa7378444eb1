"""Where the parts of this installation that are not Python modules are."""

from __future__ import annotations

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
_CHECKOUT = _PACKAGE.parent.parent


def perl_folder() -> str:
    """A wheel has perl_compat/ inside the package; a checkout has it at the top."""
    packaged = _PACKAGE / "perl_compat"
    return str(packaged if packaged.is_dir() else _CHECKOUT / "perl_compat")


def programs_folder() -> str:
    """Return where the installer put bw and the rest, or the bin/ of a checkout never installed."""
    from importlib.metadata import distributions

    for distribution in distributions(name="cytrain"):
        for file in distribution.files or ():
            # An installed program is outside site-packages; a source listing's bin/bw is not.
            if file.name == "bw" and (file.parts[0] == ".." or file.is_absolute()):
                return str(Path(str(file.locate())).parent.resolve())
    return str(_CHECKOUT / "bin")
