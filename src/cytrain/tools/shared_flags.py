"""Flags that several executables have, and what they mean to the library."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from cytrain.errors import InputError
from cytrain.features.settings import AGC_KINDS, CMN_KINDS, FeatureSettings
from cytrain.limits import MAX_FEATURE_LENGTH, MAX_THREADS
from cytrain.tools.flags import Flag, Options, boolean, choice, integer, number
from cytrain.tools.program import warn

# Every program loads this module, so its functions import the library only when they are called.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from cytrain.model.definition import PhoneSet
    from cytrain.model.lexicon import Lexicon
    from cytrain.training.corpus import Folder
    from cytrain.training.listing import Selection

NO_MMIE = "MMIE training is not yet supported"

PARITY = Flag(
    "parity",
    boolean,
    os.environ.get("SPHINXTRAIN_PARITY") or "no",
    "Write SphinxTrain's bytes even where its result is wrong; SPHINXTRAIN_PARITY sets the default",
)
THREADS = Flag(
    "nthreads",
    integer(1, MAX_THREADS),
    None,
    "Threads; by default the usable cores, divided by -npart. They never change the result",
)
DICTIONARIES = (
    Flag("dictfn", str, None, "The dictionary"),
    Flag("fdictfn", str, None, "The dictionary of fillers, such as <s> and ++COUGH++"),
)
MULTIPRON = Flag(
    "multipron", boolean, "no", "Use every pronunciation of a word, not just its first"
)

_DEFAULTS = FeatureSettings()
FEATURES = (
    Flag("feat", str, _DEFAULTS.feat, "The feature type"),
    Flag(
        "ceplen", integer(1, MAX_FEATURE_LENGTH), str(_DEFAULTS.ceplen), "Coefficients in a frame"
    ),
    Flag("cmn", choice(CMN_KINDS), _DEFAULTS.cmn, "Mean normalisation: live, batch or none"),
    Flag("cmninit", str, _DEFAULTS.cmninit, "The mean that live normalisation starts from"),
    Flag("varnorm", boolean, "no", "With -cmn batch, normalise each utterance's variance too"),
    Flag("agc", choice(AGC_KINDS), _DEFAULTS.agc, "Gain control of c0: none, max, emax or noise"),
    Flag("agcthresh", number(), str(_DEFAULTS.agcthresh), "How far above the least c0 is noise"),
    Flag("lda", str, None, "A linear transform for the features"),
    Flag("ldadim", integer(), "0", "Dimensions to keep after the transform; 0 for all"),
    Flag("svspec", str, None, "Subvectors to use as streams, such as 0-12/13-25/26-38"),
)
SLICE = (
    Flag("nskip", integer(), None, "Utterances to skip at the start of the file list"),
    Flag("runlen", integer(-1), "-1", "Utterances to process after those; -1 for all"),
    Flag("part", integer(), None, "Which part of the file list to process, from 1"),
    Flag("npart", integer(), None, "Into how many equal parts the file list is divided"),
)
CEPSTRA = (
    Flag("ctlfn", str, None, "The file list", required=True),
    Flag("cepdir", str, None, "The folder of feature files"),
    Flag("cepext", str, "mfc", "Their extension"),
)


def warn_if_idle(options: Options, **needs: str) -> None:
    """Name the flags that were set without the flag that each needs. Scripts often pass them."""
    for flag, needed in needs.items():
        if options.changed(flag) and not options[needed]:
            warn(f"-{flag} has no effect without -{needed}")


def warn_if_given(options: Options, flags: Iterable[str], circumstance: str) -> None:
    """Name the flags that were given, even with their defaults, where they have no effect."""
    for flag in filter(options.given, flags):
        warn(f"-{flag} has no effect {circumstance}")


def read_lexicon(options: Options, phones: PhoneSet | None = None) -> Lexicon:
    from cytrain.model.lexicon import Lexicon

    options.require("dictfn")
    return Lexicon(filter(None, [options["dictfn"], options["fdictfn"]]), phones)


def feature_settings(options: Options) -> FeatureSettings:
    settings = FeatureSettings(*(options[name] for name in FeatureSettings._fields))
    if settings.varnorm and settings.cmn == "none":
        warn("-varnorm yes has no effect with -cmn none")
    warn_if_idle(options, ldadim="lda")
    return settings


def supply_from_folder(options: Options, folder: str, names: Mapping[str, str]) -> None:
    """Give each flag that was left out the file of that name in a folder, if there is one."""
    paths = {flag: os.path.join(folder, name) for flag, name in names.items()}
    options.supply({flag: path for flag, path in paths.items() if os.path.exists(path)}, folder)


def supply_features(options: Options, path: str, *others: str) -> None:
    """Take the feature settings that the flags leave out, and any others, from a feat.params."""
    from cytrain.formats.feat_params import read_feat_params

    wanted = (*FeatureSettings._fields, *others)
    options.supply({k: v for k, v in read_feat_params(path).items() if k in wanted}, path)


def thread_count(options: Options, parts: int | None = None) -> int:
    """Parts of one job usually run side by side, so by default they share the cores."""
    from cytrain.parallel import usable_cores

    return int(options["nthreads"] or max(1, usable_cores() // (parts or 1)))


def chosen_slice(options: Options, total: int) -> range:
    """Return the places in a file list of `total` utterances that the SLICE flags select."""
    from cytrain.training.listing import part_of

    skip, length = options["nskip"] or 0, options["runlen"]
    part, parts = options["part"], options["npart"]
    if part or parts:
        if not 1 <= (part or 0) <= (parts or 0):
            raise InputError(f"-part {part} is not between 1 and -npart {parts}; give both")
        if parts > 1 and (skip or length >= 0):
            raise InputError("give either -part and -npart, or -nskip and -runlen, not both")
    if parts and parts > 1:
        wanted = part_of(total, part, parts)
    else:
        wanted = range(skip, total if length < 0 else min(total, skip + length))
    if not wanted:
        raise InputError(f"the chosen slice of the file list's {total} utterances is empty")
    return wanted


def chosen_recordings(options: Options) -> Selection:
    """Read the file list, and apply the SLICE flags."""
    from cytrain.formats.file_list import read_file_list
    from cytrain.training.listing import Selection

    listed = read_file_list(options["ctlfn"])
    return Selection(listed, chosen_slice(options, sum(1 for _ in listed)))


def checked_feature_folder(options: Options, chosen: Selection) -> Folder:
    """Refuse a missing or damaged feature file now, rather than when the work reaches it."""
    from cytrain.training.corpus import Folder, check_features

    folder, coefficients = Folder(options["cepdir"], options["cepext"]), options["ceplen"]
    for recording in chosen:
        check_features(recording, folder, coefficients)
    return folder
