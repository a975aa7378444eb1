"""MLLR: one linear map of the means for each class of codebooks (Leggetter and Woodland, 1995)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cytrain.adaptation.arrays import Floats
from cytrain.errors import InputError
from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.gaussians import Gaussians
from cytrain.formats.maps import IndexMap
from cytrain.formats.mllr import MeanTransform, Transforms
from cytrain.formats.tables import Table, packed
from cytrain.model.parameters import transform_means
from cytrain.records import NamedTuple

# Frames of prior that make a transform safe with a few seconds of speech; see docs/adapting.md.
SAFE_PRIOR = 300.0
_PRECISION_OF_UNSEEN = 0.5  # SphinxTrain's, for a variance that is not above zero.
_SINGULAR = 1e-7  # Counts are single precision, so a smaller eigenvalue is rounding.


class RegressionSettings(NamedTuple):
    scales: bool = True
    shifts: bool = True
    variance_floor: float = 1e-3
    prior_frames: float = 0.0  # So many frames are imagined to lie on the means as they are.


class Regression(NamedTuple):
    transforms: Transforms
    undetermined: int  # Rows that the counts could not settle, which change nothing.


def solve_transforms(
    means: Gaussians,
    variances: Gaussians,
    counts: GaussianCounts,
    classes: IndexMap,
    settings: RegressionSettings,
) -> Regression:
    assert counts.sums is not None
    shape, class_of = means.shape, np.array(classes.targets)
    occupancy = Table(shape.table, counts.occupancy).numpy()
    transforms: Transforms = [[] for _ in range(classes.target_count)]
    undetermined = 0
    for stream, (centres, spreads, sums) in enumerate(
        zip(
            means.streams(),
            variances.diagonals(),
            Gaussians(shape, counts.sums).streams(),
            strict=True,
        )
    ):
        for number, of_class in enumerate(transforms):
            own = class_of == number
            rows, failures = _solve_stream(
                centres[own], spreads[own], occupancy[own, stream], sums[own], settings
            )
            of_class.append(MeanTransform(packed(rows[:, :-1]), packed(rows[:, -1])))
            undetermined += failures
    return Regression(transforms, undetermined)


def _solve_stream(
    means: Floats, variances: Floats, occupancy: Floats, sums: Floats, settings: RegressionSettings
) -> tuple[Floats, int]:
    """Return the matrix with the bias as its last column, and how many rows were left as they were.

    Each row is a weighted least-squares fit of how far the speech lies from the means.
    """
    length = means.shape[-1]
    trained = np.asarray((variances > settings.variance_floor).all(axis=-1))
    imagined = trained * (settings.prior_frames / max(trained.sum(), 1))
    used = (occupancy > 0) | (imagined > 0)
    means, variances, sums = (each[used].astype(float) for each in (means, variances, sums))
    seen = occupancy[used, None]
    precisions = np.full_like(variances, _PRECISION_OF_UNSEEN)
    np.divide(1, np.maximum(variances, settings.variance_floor), precisions, where=variances > 0)

    free = np.array([settings.scales] * length + [settings.shifts])
    inputs = np.hstack([means, np.ones_like(seen)])[:, free]
    weights = precisions * (seen + imagined[used, None])
    targets = (precisions * (sums - seen * means)).T @ inputs
    rows, failures = np.eye(length, length + 1), 0
    for row, weight, target in zip(rows, weights.T, targets, strict=True):
        gram = (inputs.T * weight) @ inputs
        scale = np.sqrt(gram.diagonal())
        if scale.all() and np.linalg.eigvalsh(gram / np.outer(scale, scale))[0] > _SINGULAR:
            row[free] += np.linalg.solve(gram, target)
        else:
            failures += 1
    return rows, failures


def inverted(transforms: Transforms, path: str) -> Transforms:
    """`path` names them in errors."""

    def invert(transform: MeanTransform) -> MeanTransform:
        matrix = np.array(transform.matrix, float).reshape(len(transform.bias), -1)
        if np.linalg.cond(matrix) * _SINGULAR > 1:
            raise InputError(f"{path}: one of its matrices is singular, so it has no inverse")
        inverse = np.linalg.inv(matrix)
        return MeanTransform(packed(inverse), packed(-inverse @ np.array(transform.bias)))

    return [[invert(transform) for transform in of_class] for of_class in transforms]


def transform_sums(
    counts: GaussianCounts, transforms: Transforms, classes: Sequence[int], parity: bool
) -> GaussianCounts:
    """Give the sums that transformed frames would have. SphinxTrain adds the bias only once."""
    assert counts.sums is not None
    shape = counts.shape
    sums = transform_means(Gaussians(shape, counts.sums), transforms, classes)
    if not parity:
        biases = transform_means(
            Gaussians(shape, packed(np.zeros(shape.size()))), transforms, classes
        )
        occupancy = Table(shape.table, counts.occupancy).numpy()
        pairs = enumerate(zip(sums.streams(), biases.streams(), strict=True))
        sums = Gaussians.from_numpy(
            *(once + (occupancy[:, n, :, None] - 1) * b for n, (once, b) in pairs)
        )
    return counts._replace(sums=sums.values)
