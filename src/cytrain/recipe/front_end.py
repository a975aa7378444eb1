"""Stage 000, the feat.params that records its settings, and the checks that features match."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from itertools import count

from cytrain.errors import InputError
from cytrain.features.conversion import AudioOptions, convert_audio
from cytrain.features.front_end import FrontEnd
from cytrain.features.front_end_settings import FrontEndSettings
from cytrain.features.settings import FeatureSettings
from cytrain.formats.feat_params import encode_feat_params, read_feat_params
from cytrain.formats.file_list import read_file_list
from cytrain.recipe.journal import Journal, fingerprint, listed
from cytrain.recipe.setup import filled_feat_params
from cytrain.recipe.workspace import Workspace

FEATURES = "000.comp_feat"

_Job = tuple[str, str]  # An audio file, and the feature file to make from it.

_VARIABLES = {
    "samprate": "CFG_WAVFILE_SRATE",
    "lowerf": "CFG_LO_FILT",
    "upperf": "CFG_HI_FILT",
    "nfilt": "CFG_NUM_FILT",
    "transform": "CFG_TRANSFORM",
    "lifter": "CFG_LIFTER",
    "ncep": "CFG_VECTOR_LENGTH",
}


def front_end_settings(work: Workspace) -> FrontEndSettings:
    """The cfg's variables come first. etc/feat.params gives the rest, which SphinxTrain ignores."""
    config = work.config
    # Only what is written out in that file counts here, since the variables are read below.
    values = {} if work.parity else read_feat_params(work.use(config.path("CFG_FEATPARAMS")))
    values = {flag: text for flag, text in values.items() if "__" not in text}
    for flag, variable in _VARIABLES.items():
        text = config.required(variable)
        if variable in config.variables or flag not in values:
            values[flag] = text
    if config.text("CFG_REMOVE_NOISE"):
        values["remove_noise"] = "yes" if config.switch("CFG_REMOVE_NOISE") else "no"
    try:
        return FrontEndSettings.from_feat_params(values)
    except InputError as error:
        raise InputError(f"{config.source} or {config.path('CFG_FEATPARAMS')}: {error}") from None


def model_feat_params(work: Workspace, features: FeatureSettings) -> bytes:
    work.use(work.config.path("CFG_FEATPARAMS"))
    settings: dict[str, object] = {
        **filled_feat_params(work.config),
        **front_end_settings(work).as_feat_params(),
        "feat": features.feat,
        "ceplen": features.ceplen,
        "svspec": features.svspec,
        "agc": features.agc,
        "cmn": features.cmn,
        "varnorm": "yes" if features.varnorm else "no",
        "ldadim": features.ldadim or None,
    }
    return encode_feat_params(
        {name: value for name, value in settings.items() if value is not None}
    )


def compute_features(work: Workspace) -> None:
    project, config = work.project, work.config
    audio, features = project.audio_folder, project.feature_folder
    if not os.path.isdir(audio.path or ""):
        raise InputError(
            f"{audio.path} is not a folder; put the audio there or, if the project has features "
            "already, start at the next stage with 'sphinxtrain -f 00 run'"
        )
    file_lists = {"train": project.given_lists.file_list}
    if config.text("DEC_CFG_LISTOFFILES") and os.path.exists(
        work.use(project.test_lists.file_list)
    ):
        file_lists["test"] = project.test_lists.file_list
    jobs: dict[_Job, None] = {}
    for file_list in file_lists.values():
        work.use_listed(file_list, audio)
        for recording in read_file_list(file_list):
            jobs[audio.file_of(recording), features.file_of(recording)] = None

    settings = front_end_settings(work)
    runs = [(settings, list(jobs)), *_warped_runs(work, settings)]
    _check_apart(job for _, pairs in runs for job in pairs)
    options = AudioOptions(raw=config.text("CFG_WAVFILE_TYPE") == "raw")
    front_ends = [(FrontEnd(each, work.parity), pairs) for each, pairs in runs]
    done, total = count(1), sum(len(pairs) for _, pairs in runs)
    work.store.clear()
    notes, *_ = [  # The warped runs would repeat the first one's.
        convert_audio(
            pairs,
            front_end,
            work.threads,
            options,
            lambda _: work.observer.advance(next(done) / total),
            executor=work.executor,
        )
        for front_end, pairs in front_ends
    ]
    for note in notes:
        work.observer.note(note)
    summary = f"Features of {len(jobs)} recordings"
    work.observer.detail(summary)
    for kind, file_list in file_lists.items():
        work.produced(listed(file_list, features))
        work.log(f"{kind}-1-1", f"INFO: {settings}", *notes, f"INFO: {summary}, in both lists")
    for warp in project.warps:
        folder = project.warped_feature_folder(warp)
        work.produced(listed(file_lists["train"], folder))
        work.log(f"train-1-1-{warp}", f"INFO: Features with -warp_params {warp} in {folder.path}")


def _warped_runs(
    work: Workspace, settings: FrontEndSettings
) -> Iterator[tuple[FrontEndSettings, list[_Job]]]:
    """For VTLN, the training set is converted once more with each warp."""
    project = work.project
    if not project.warps:
        return
    if settings.warp_params:
        raise InputError(
            f"{work.config.path('CFG_FEATPARAMS')} sets -warp_params, which $CFG_VTLN is to choose; "
            "take out one of them"
        )
    audio, recordings = project.audio_folder, list(read_file_list(project.given_lists.file_list))
    for warp in project.warps:
        folder = project.warped_feature_folder(warp)
        jobs = [(audio.file_of(each), folder.file_of(each)) for each in recordings]
        yield settings._replace(warp_params=warp), jobs


def _check_apart(jobs: Iterable[_Job]) -> None:
    """A folder of the corpus may have the name of a warp."""
    sources: dict[str, str] = {}
    for source, target in jobs:
        if sources.setdefault(target, source) != source:
            raise InputError(
                f"{target}: it would be made from both {sources[target]} and {source}; rename one"
            )


def check_same_transform(work: Workspace, model_folder: str) -> None:
    """Refuse to go on from a model that was trained under another transform, or without one."""
    own, wanted = work.use(f"{model_folder}/feature_transform"), work.project.feature_settings.lda
    if fingerprint(own) != (fingerprint(work.use(wanted)) if wanted else ""):
        raise InputError(
            f"{model_folder} was trained with another feature transform than this run has "
            f"({wanted or 'none'}); train it again, or restore $CFG_LDA_MLLT and its transform"
        )


def check_features_are_current(work: Workspace, journal: Journal) -> None:
    """Refuse features that stage 000 made from other audio or settings, or did not finish.

    Features that some other program has written since are the user's to answer for.
    """
    record = journal.records.get(FEATURES)
    if record is None:
        return
    if not record.finished:
        cause = "stage 000 did not finish making them"
    elif any(fingerprint(thing) != old for thing, old in record.outputs.items()):
        return
    elif changed := journal.changed_setting(record):
        cause = f"${changed} has changed since they were made"
    elif any(fingerprint(thing) not in ("", old) for thing, old in record.inputs.items()):
        cause = "the audio or etc/feat.params has changed since they were made"
    else:
        return
    raise InputError(
        f"the features in {work.project.feature_folder.path} are out of date: {cause}; run "
        "'sphinxtrain -s 000 run' first"
    )
