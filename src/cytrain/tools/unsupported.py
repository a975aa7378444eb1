"""SphinxTrain's programs that we lack. Their launchers refuse them, so that scripts stop."""

from __future__ import annotations

import sys

_CDCN = "CDCN is not supported; normalise with -cmn, and remove noise with sphinx_fe -remove_noise"
_REASONS = {
    "kdtree": "kd-trees are not supported; PocketSphinx no longer reads them",
    "cdcn_norm": _CDCN,
    "cdcn_train": _CDCN,
}


def refuse(name: str) -> None:
    sys.exit(f"FATAL: {name}: {_REASONS[name]}")
