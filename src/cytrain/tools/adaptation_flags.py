"""What map_adapt, mllr_solve and mllr_transform share."""

from __future__ import annotations

from array import array

from cytrain.errors import InputError
from cytrain.formats.gaussians import Gaussians
from cytrain.formats.maps import IndexMap
from cytrain.formats.mdef import read_mdef
from cytrain.model.mllr import ONE_CLASS
from cytrain.model.statistics import Statistics
from cytrain.tools.flags import Flag, Options, boolean, comma_list
from cytrain.tools.shared_flags import warn_if_idle

COUNTS_AND_MODEL = (
    Flag(
        "accumdir", comma_list, None, "Folders of bw's counts, with commas between", required=True
    ),
    Flag("meanfn", str, None, "The means that bw was given", required=True),
    Flag("varfn", str, None, "The variances", required=True),
)
CLASSES = (
    Flag("cb2mllrfn", str, ONE_CLASS, "The map from codebooks to classes, from mk_mllr_class"),
    Flag("cdonly", boolean, "no", "Leave out the CI senones of a continuous model"),
    Flag("moddeffn", str, None, "The model definition, for -cdonly"),
)


def read_counts(options: Options, means: Gaussians, *fields: str) -> Statistics:
    """Add up the Gaussians' counts, which must fit the means, and any further fields."""
    statistics = Statistics.total(options["accumdir"], ("gaussians", *fields))
    counts, folder = statistics.gaussians, options["accumdir"][0]
    assert counts is not None
    if counts.shape != means.shape:
        raise InputError(
            f"{folder} has counts of {counts.shape.describe()}, but {options['meanfn']} has "
            f"{means.shape.describe()}"
        )
    if counts.sums is None:
        raise InputError(f"{folder} has no counts for the means; run bw with -meanreest yes")
    return statistics


def without_ci_senones(classes: IndexMap, options: Options) -> IndexMap:
    """Apply -cdonly."""
    warn_if_idle(options, moddeffn="cdonly")
    if not options["cdonly"]:
        return classes
    options.require("moddeffn")
    mdef = read_mdef(options["moddeffn"])
    if mdef.senone_count != len(classes.targets):
        raise InputError(
            f"-cdonly needs a codebook for each of the {mdef.senone_count} senones of "
            f"{options['moddeffn']}, but the model has {len(classes.targets)}"
        )
    if mdef.ci_senone_count >= mdef.senone_count:
        raise InputError(f"-cdonly leaves nothing, since {options['moddeffn']} has only CI senones")
    skipped = array("i", [-1]) * mdef.ci_senone_count
    return classes._replace(targets=skipped + classes.targets[len(skipped) :])
