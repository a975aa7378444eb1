"""Stages 05 and 90, which only semi-continuous and PTM models have."""

from __future__ import annotations

import os

from cytrain.errors import InputError
from cytrain.features.extractor import FeatureExtractor
from cytrain.features.settings import FeatureSettings
from cytrain.formats.files import read_bytes
from cytrain.formats.gaussians import Gaussians, GaussianShape, encode_gaussians, read_gaussians
from cytrain.formats.mdef import read_mdef
from cytrain.formats.tables import Table, encode_table, read_table
from cytrain.model.acoustic import CONTINUOUS, PHONE_TIED, SEMI_CONTINUOUS, check_variances
from cytrain.model.statistics import FILE_NAMES
from cytrain.recipe.config import Config
from cytrain.recipe.store import Part
from cytrain.recipe.training import OPTIONAL_FILES, buffer_folders, packed_weights, parts_of
from cytrain.recipe.workspace import Workspace
from cytrain.training.codebook import MAX_DENSITIES, KMeansSettings, make_codebook, sample_frames
from cytrain.training.interpolation import interpolate, read_halves

_UTTERANCES_PER_STRIDE = 2500  # A larger corpus is sampled down to about so many.
_CI_SHARE = 0.9
_MOST_ROUNDS = 4000
_UNCHANGED_FILES = ("mdef", "means", "variances", "transition_matrices", "noisedict", "feat.params")


def tying_of(config: Config) -> str:
    return config.choice("CFG_HMM_TYPE", (CONTINUOUS, PHONE_TIED, SEMI_CONTINUOUS))


def has_tied_mixtures(config: Config) -> bool:
    return tying_of(config) != CONTINUOUS


def codebook_size(config: Config) -> int:
    size = config.integer("CFG_INITIAL_NUM_DENSITIES", 1, MAX_DENSITIES)
    if config.integer("CFG_FINAL_NUM_DENSITIES") != size:
        raise config.bad_value("CFG_FINAL_NUM_DENSITIES", f"{size}, since codebooks do not grow")
    return size


def checked_extractor(work: Workspace, features: FeatureSettings) -> FeatureExtractor:
    extractor = FeatureExtractor(features)
    streams = len(extractor.stream_lengths)
    if work.config.integer("CFG_NUM_STREAMS") != streams:
        raise work.config.bad_value("CFG_NUM_STREAMS", f"{streams} for the features")
    return extractor


def quantise(work: Workspace) -> None:
    """Stage 05."""
    project, config = work.project, work.config
    settings = KMeansSettings(codebook_size(config), config.switch("CFG_FULLVAR"))
    features = project.feature_settings
    extractor = checked_extractor(work, features)
    folder = work.use_listed(project.given_lists.file_list, project.feature_folder)
    corpus = Part(work.store, work.texts(project.given_lists), folder, features)
    stride = max(1, len(corpus) // _UTTERANCES_PER_STRIDE)
    frames, tally = sample_frames(corpus, features, stride)
    taken = f"{len(frames) // extractor.dimensions} frames of {tally.utterances} utterances"
    work.log("vq.agg_seg", f"INFO: {taken}", *(f"WARN: {line}" for line in tally.describe_losses()))
    codebook = make_codebook(
        frames, extractor.stream_lengths, settings, work.threads, work.observer.advance
    )
    files = {"means": codebook.means, "variances": codebook.variances}
    # Stages 10 and 20 overwrite the place where SphinxTrain has it, so they read a lasting copy.
    for suffix in ("flatinitial", "codebook"):
        kept = project.model_folder("ci", suffix)
        contents = {f"{kept}/{name}": encode_gaussians(part) for name, part in files.items()}
        work.write(contents, product=suffix == "codebook")
    work.log("kmeans", f"INFO: sqerr = {codebook.error:e}")
    work.observer.detail(f"{settings.densities} Gaussians a stream from {taken}")


def read_codebook(work: Workspace) -> tuple[Gaussians, Gaussians]:
    """Return the means and variances that stage 05 made."""
    config, folder = work.config, work.project.model_folder("ci", "codebook")
    means_path, variances_path = work.use(f"{folder}/means"), work.use(f"{folder}/variances")
    if not os.path.exists(means_path):
        raise InputError(f"{means_path} is missing; run stage 05 first")
    means = read_gaussians(means_path, "means")
    variances = read_gaussians(variances_path, "variances")
    check_variances(variances, means, variances_path, means_path)
    shape = GaussianShape(
        1,
        codebook_size(config),
        checked_extractor(work, work.project.feature_settings).stream_lengths,
    )
    full = config.switch("CFG_FULLVAR")
    if means.shape != shape or len(variances.values) != shape.size(full):
        raise InputError(
            f"{folder} has {means.shape.describe()}{' with full covariances' * variances.full}, "
            f"but {config.source} asks for {shape.describe()}{' with full covariances' * full}; "
            "run stage 05 again"
        )
    return means, variances


def mixture_counts(work: Workspace) -> list[str]:
    """List the files that stage 50 leaves for stage 90."""
    return [f"{folder}/{FILE_NAMES['weights']}" for folder in buffer_folders(work)]


def tied_stage_parts(work: Workspace) -> int:
    """Deleted interpolation needs two halves. Of too many parts, all but the last would be empty."""
    if not has_tied_mixtures(work.config):
        return parts_of(work.config)
    return max(min(parts_of(work.config), len(work.texts(work.project.training_lists)) - 1), 2)


def _check_are_counts_of(path: str, halves: tuple[Table, Table], ci_senones: int) -> None:
    """A model's weights are its last pass's counts, but for the prior on CI senones."""
    import numpy as np  # It is slow to import.

    weights, first, second = (
        np.reshape(table.values, table.shape)[ci_senones:]
        for table in (read_table(path, "mixture weights"), *halves)
    )
    if weights.shape != first.shape or not np.allclose(weights, first + second, rtol=1e-3):
        raise InputError(f"the saved counts are not those that {path} was made from")


def smooth_weights(work: Workspace) -> None:
    """Stage 90."""
    project, config = work.project, work.config
    senones = config.integer("CFG_N_TIED_STATES", 1)
    source = project.model_folder("cd", str(senones))
    names = [name for name in OPTIONAL_FILES if os.path.exists(work.use(f"{source}/{name}"))]
    names += _UNCHANGED_FILES
    files = {name: read_bytes(work.use(f"{source}/{name}")) for name in names}
    mdef = read_mdef(f"{source}/mdef")
    counts = mixture_counts(work)
    try:
        halves = read_halves([os.path.dirname(work.use(path)) for path in counts], mdef)
        _check_are_counts_of(work.use(f"{source}/mixture_weights"), halves, mdef.ci_senone_count)
    except InputError as error:
        raise InputError(f"{error}. Run stage 50 again, which leaves these counts") from None
    result = interpolate(mdef, halves, _CI_SHARE, _MOST_ROUNDS, work.threads)
    for warning in result.warnings():
        work.warn(warning)
    files["mixture_weights"] = encode_table(result.weights)
    files |= packed_weights(result.weights, work.parity)
    folder = project.model_folder("cd", f"{senones}_delinterp")
    work.write(
        {f"{folder}/{name}": data for name, data in files.items()},
        stale=[f"{folder}/{name}" for name in OPTIONAL_FILES],
    )
    work.log(f"deletedintrep-{senones}", *result.summary())
    work.result(f"The model with smoothed weights is in {folder}")
