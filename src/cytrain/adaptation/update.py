"""From the counts of a little speech to an adapted model."""

from __future__ import annotations

from typing import NamedTuple

from cytrain.adaptation.posterior import (
    GaussianPosterior,
    fixed_tau,
    posterior_transitions,
    posterior_weights,
    prior_weights,
)
from cytrain.adaptation.regression import SAFE_PRIOR, RegressionSettings, solve_transforms
from cytrain.formats.tables import packed
from cytrain.model.acoustic import AcousticModel
from cytrain.model.mllr import ONE_CLASS, codebook_classes
from cytrain.model.parameters import probabilities, transform_means
from cytrain.model.statistics import Statistics

METHODS = ("both", "mllr", "map")
WEIGHT_FLOOR, _TRANSITION_FLOOR = 1e-7, 1e-4  # PocketSphinx's.


class Priors(NamedTuple):
    """How many frames of speech the model is worth: in all, per Gaussian, and per state."""

    transform: float = SAFE_PRIOR
    mean: float = 7.0
    variance: float = 15.0
    mixture: float = 30.0
    transition: float = 100.0


def adapted_model(
    model: AcousticModel, statistics: Statistics, method: str, priors: Priors
) -> AcousticModel:
    """With both methods, the transformed model is MAP's prior."""
    counts, shape = statistics.gaussians, model.means.shape
    assert counts is not None and statistics.weights and statistics.transitions
    if method != "map":
        classes = codebook_classes(ONE_CLASS, shape.codebooks)
        settings = RegressionSettings(prior_frames=priors.transform)
        solved = solve_transforms(model.means, model.variances, counts, classes, settings)
        model = model._replace(
            means=transform_means(model.means, solved.transforms, classes.targets)
        )
    if method == "mllr":
        return model
    posterior = GaussianPosterior(model.means, model.variances, counts)
    means = posterior.means(fixed_tau(model.means, priors.mean))
    weights = posterior_weights(
        prior_weights(model.weights, WEIGHT_FLOOR),
        statistics.weights,
        fixed_tau(means, priors.mixture / shape.densities),
        model.codebook_of,
        WEIGHT_FLOOR,
    )
    variances = posterior.variances(fixed_tau(means, priors.variance), means)
    # Transitions are stored as counts of any size, so they are first scaled to the prior's weight.
    chances = model.transitions._replace(
        values=probabilities(model.transitions, _TRANSITION_FLOOR, True)
    )
    prior = chances._replace(values=packed(chances.numpy() * priors.transition))
    transitions = posterior_transitions(prior, statistics.transitions, _TRANSITION_FLOOR, False)
    return model._replace(
        means=means, variances=variances, weights=weights, transitions=transitions
    )
