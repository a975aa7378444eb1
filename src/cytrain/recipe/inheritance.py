"""$CFG_INHERIT_MIXTURES: what it asks of the cfg, and which senones are kin."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cytrain.errors import InputError
from cytrain.formats.mdef import Mdef
from cytrain.formats.trees import tree_names
from cytrain.model.acoustic import CONTINUOUS
from cytrain.recipe.workspace import Workspace

if TYPE_CHECKING:  # It needs numpy, which is slow to load.
    from cytrain.adaptation.inheritance import Family


def check_inheritance(work: Workspace) -> None:
    config = work.config
    if not config.switch("CFG_INHERIT_MIXTURES"):
        return
    if config.text("CFG_HMM_TYPE") != CONTINUOUS:
        raise config.bad_value("CFG_INHERIT_MIXTURES", "'no' unless the model is continuous")
    for name in ("CFG_FULLVAR", "CFG_CROSS_PHONE_TREES", "CFG_CI_MGAU"):
        if config.switch(name):
            raise config.bad_value("CFG_INHERIT_MIXTURES", f"'no' with ${name}")


def read_families(work: Workspace, mdef: Mdef, senones: int) -> list[Family]:
    """Read the trees that stage 45 pruned to so many senones, and tied `mdef` by."""
    from cytrain.adaptation.inheritance import Family

    folder, names = work.project.tree_folder(senones), tree_names(mdef)
    trees = work.load_trees(folder, names)
    families, first = [], mdef.ci_senone_count
    for name in names:
        ci_senone = mdef.senones[mdef.phones.index(name.phone) * mdef.states + name.state]
        families.append(Family(ci_senone, first, trees[name]))
        first += trees[name].leaves
    if first != mdef.senone_count:
        raise InputError(
            f"the trees of {folder} are not those of the tied model; run stage 45 again"
        )
    return families
