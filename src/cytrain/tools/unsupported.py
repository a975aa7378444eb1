"""SphinxTrain's programs that we lack. Their launchers refuse them, so that scripts stop."""

from __future__ import annotations

import sys

from cytrain import __version__

_CDCN = "CDCN is not supported; normalise with -cmn, and remove noise with sphinx_fe -remove_noise"
REASONS = {
    "kdtree": "kd-trees are not supported; PocketSphinx no longer reads them",
    "cdcn_norm": _CDCN,
    "cdcn_train": _CDCN,
}


def refuse(name: str) -> None:
    match sys.argv[1:]:
        case ["--version"]:
            print(f"{name} (cytrain {__version__})")
        case ["-h" | "-help" | "--help"]:
            print(f"{name} (cytrain {__version__})\n\n{REASONS[name]}")
        case _:
            sys.exit(f"FATAL: {name}: {REASONS[name]}")
