"""What the programs that make and reshape models share in reading and writing them."""

from __future__ import annotations

import os
from collections.abc import Mapping

from cytrain.errors import InputError
from cytrain.formats.gaussians import Gaussians
from cytrain.model.acoustic import write_model_files
from cytrain.tools.flags import Options
from cytrain.tools.program import info


def write_outputs(options: Options, contents: Mapping[str, bytes]) -> None:
    """Write files, all or none, given by the flags that name them."""
    flags: dict[str, str] = {}
    for flag in contents:
        other = flags.setdefault(os.path.realpath(options[flag]), flag)
        if other != flag:
            raise InputError(f"-{other} and -{flag} name the same file, {options[flag]}")
    write_model_files({options[flag]: data for flag, data in contents.items()})
    for flag in contents:
        info(f"Wrote {options[flag]}")


def check_full(gaussians: Gaussians, full: bool, path: str, remedy: str) -> None:
    """Refuse matrices where vectors are expected, and the reverse. In one dimension they agree."""
    if len(gaussians.values) != gaussians.shape.size(full):
        held = "full covariances" if gaussians.full else "vectors, not full covariances"
        raise InputError(f"{path} holds {held}; {remedy}")


def check_fullvar(variances: Gaussians, options: Options, flag: str) -> None:
    remedy = f"give -fullvar {'yes' if variances.full else 'no'}"
    check_full(variances, options["fullvar"], options[flag], remedy)
