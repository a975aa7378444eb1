"""Stages 01 and 02: each trains a plain CI model, and learns a transform from its covariances."""

from __future__ import annotations

import os
from array import array
from typing import TYPE_CHECKING

from cytrain.errors import InputError
from cytrain.features.extractor import FeatureExtractor
from cytrain.features.settings import FeatureSettings
from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.tables import Table, encode_transform, read_transform
from cytrain.recipe.models import flat_model
from cytrain.recipe.training import Plan, parts_of, train_for_covariances
from cytrain.recipe.workspace import Workspace

if TYPE_CHECKING:  # The stages import it when they run, since numpy is slow to load.
    from cytrain.training.transforms import Floats


def check_dimension(work: Workspace) -> None:
    work.config.integer("CFG_LDA_DIMENSION", 0, FeatureExtractor(_whole_vectors(work)).dimensions)


def train_lda(work: Workspace) -> None:
    """Stage 01."""
    from cytrain.training.transforms import Classes, estimate_lda

    classes = Classes.from_counts(_count_covariances(work, "lda", _whole_vectors(work)))
    transform, ratios = estimate_lda(classes)
    work.write({work.project.lda_transform: _encode(transform)})
    work.log(
        "lda_train",
        f"INFO: {len(classes.frames)} states with {classes.frames.sum():.0f} frames",
        f"INFO: Variance between states over that within: {' '.join(f'{r:.4g}' for r in ratios)}",
        "LDA training complete",
    )


def train_mllt(work: Workspace) -> None:
    """Stage 02."""
    import numpy as np

    from cytrain.training.transforms import Classes, estimate_mllt

    path = work.use(work.project.lda_transform)
    if not os.path.exists(path):
        raise InputError(f"{path} is missing; run stage 01 first")
    dimension = work.config.integer("CFG_LDA_DIMENSION")
    features = _whole_vectors(work)._replace(lda=path, ldadim=dimension)
    classes = Classes.from_counts(_count_covariances(work, "mllt", features))
    lda = read_transform(path)
    mllt = estimate_mllt(classes, np.array(lda.values, float).reshape(lda.shape)[0])
    work.write({work.project.feature_transform: _encode(mllt.transform)})
    summary = f"MLLT gains {mllt.gain:.4f} a frame in {mllt.sweeps} sweeps"
    work.log("mllt_train", f"INFO: {summary}", "MLLT training complete")
    work.observer.detail(summary)
    if not mllt.has_converged:
        work.warn(f"MLLT was still gaining after {mllt.sweeps} sweeps; its last result is used")


def _whole_vectors(work: Workspace) -> FeatureSettings:
    """Subvectors are taken after the transform, and so have no part in learning it."""
    return work.project.untransformed_features._replace(svspec=None)


def _count_covariances(work: Workspace, kind: str, features: FeatureSettings) -> GaussianCounts:
    project = work.project
    folder = f"{project.models_folder}/{project.name}.ci_{kind}"
    start = f"{folder}_flatinitial"
    plan = Plan(
        folder=folder,
        start_folder=start,
        initial_folder=start,
        mdef=project.architecture_file("ci.mdef"),
        lists=project.given_lists,
        parts=parts_of(work.config),
        sizes=[],
        weight_floor=1e-5,
        transition_floor=1e-5,
        dictionary=project.dictionary_as_given,
        features=features,
        is_plain=True,
    )
    return train_for_covariances(work, plan, flat_model(work, plan))


def _encode(transform: Floats) -> bytes:
    outputs, inputs = transform.shape
    return encode_transform(Table((1, outputs, inputs), array("f", transform.flat)))
