"""Steadies the variances of Gaussians that have few frames, with a prior from the model itself."""

from __future__ import annotations

import numpy as np

from cytrain.formats.gaussians import Gaussians
from cytrain.model.acoustic import AcousticModel


def smooth_variances(model: AcousticModel, prior_frames: float) -> AcousticModel:
    """Imagine that each Gaussian had so many frames more, with the average variance of them all.

    The model is continuous and diagonal, and its weights are counts, as an update leaves them.
    """
    smoothed = []
    for stream, variances in enumerate(model.variances.streams()):
        frames = model.weights.numpy()[:, stream, :, None].astype(float)
        scatter = frames * np.maximum(variances, 0)
        average = scatter.sum((0, 1)) / frames.sum()
        smoothed.append((scatter + prior_frames * average) / (frames + prior_frames))
    return model._replace(variances=Gaussians.from_numpy(*smoothed))
