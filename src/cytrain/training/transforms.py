"""Linear transforms of the features, from the full covariances of a model's Gaussians.

A transform is outputs x inputs. Neither criterion depends on the sign or the length of a row.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from cytrain.errors import InputError
from cytrain.formats.gaussian_counts import GaussianCounts

Floats = NDArray[np.float64]

# A class with fewer frames than dimensions has a singular covariance, along which MLLT's
# likelihood grows without bound. This share of the pooled covariance is added to each class's.
_SMOOTHING = 1e-5
_LEAST_GAIN = 1e-8  # In log likelihood a frame, for MLLT to sweep over its rows once more.
_MOST_SWEEPS = 5000
# Below this eigenvalue of the correlations, a direction holds only float32's rounding.
_LEAST_SPREAD = 1e-6


class Classes(NamedTuple):
    """The Gaussians that have frames."""

    frames: Floats
    means: Floats  # Classes x dimensions.
    covariances: Floats  # Classes x dimensions x dimensions.

    @staticmethod
    def from_counts(counts: GaussianCounts) -> Classes:
        assert counts.full and counts.centred
        (length,) = counts.shape.stream_lengths
        frames = np.array(counts.occupancy, float)
        seen = frames > 0
        sums = np.array(counts.sums, float).reshape(-1, length)[seen]
        squares = np.array(counts.squares, float).reshape(-1, length, length)[seen]
        frames = frames[seen]
        return Classes(frames, sums / frames[:, None], squares / frames[:, None, None])

    @property
    def shares(self) -> Floats:
        return self.frames / float(self.frames.sum())

    def pooled_covariance(self) -> Floats:
        """Refuse one that is singular, since neither transform is defined then."""
        pooled: Floats = np.tensordot(self.shares, self.covariances, 1)
        spread = np.sqrt(np.diag(pooled))
        if not (
            spread.all()
            and np.linalg.eigvalsh(pooled / np.outer(spread, spread))[0] > _LEAST_SPREAD
        ):
            raise InputError(
                "some dimensions of the features are constant or follow from the others, so no "
                "transform can be learned; use more speech, or fewer coefficients"
            )
        return pooled


class Mllt(NamedTuple):
    transform: Floats
    gain: float  # In log likelihood a frame, over no transform.
    sweeps: int
    has_converged: bool


class _Fit(NamedTuple):
    rows: Floats
    variances: Floats  # Classes x rows.
    likelihood: float


def _one_thread() -> threadpool_limits:
    """BLAS rounds by how it divides its work among threads."""
    return threadpool_limits(1, user_api="blas")


def estimate_lda(classes: Classes) -> tuple[Floats, Floats]:
    """Return Fisher's discriminants, best first, and their variances between classes over within.

    Rows have length 1, as SphinxTrain's do, and their largest element is positive.
    """
    with _one_thread():
        offsets = classes.means - classes.shares @ classes.means
        between = (offsets.T * classes.shares) @ offsets
        # Whitening makes the problem symmetric, so that its solutions are real.
        whiten = np.linalg.inv(np.linalg.cholesky(classes.pooled_covariance()))
        ratios, vectors = np.linalg.eigh(whiten @ between @ whiten.T)
        rows = vectors.T[::-1] @ whiten
    largest = np.take_along_axis(rows, np.abs(rows).argmax(1, keepdims=True), 1)
    return rows * np.sign(largest) / np.linalg.norm(rows, axis=1, keepdims=True), ratios[::-1]


def estimate_mllt(classes: Classes, earlier: Floats) -> Mllt:
    """Find a square transform under which diagonal Gaussians fit the classes best, locally.

    The classes are of features that `earlier` has transformed, and the result does both.
    """
    with _one_thread():
        shares, length = classes.shares, classes.means.shape[1]
        covariances = classes.covariances + _SMOOTHING * classes.pooled_covariance()

        def fit_of(rows: Floats) -> _Fit:
            variances = ((covariances @ rows.T) * rows.T).sum(1)
            likelihood = np.linalg.slogdet(rows)[1] - shares @ np.log(variances).sum(1) / 2
            return _Fit(rows, variances, float(likelihood))

        first = fit = fit_of(np.eye(length))
        swept, sweeps, streak, gain = first.rows, 0, 0, np.inf
        while gain >= _LEAST_GAIN and sweeps < _MOST_SWEEPS:
            weighted = np.tensordot(shares / fit.variances.T, covariances, 1)
            before, swept = swept, _sweep(fit.rows, weighted)
            # Sweeps alone crawl for thousands of steps, so Nesterov's momentum carries them on for
            # as long as that gains.
            better = fit_of(swept + streak / (streak + 3) * (swept - before))
            streak += 1
            if better.likelihood < fit.likelihood + _LEAST_GAIN:
                better, streak = fit_of(swept), 0
            fit, gain, sweeps = better, better.likelihood - fit.likelihood, sweeps + 1
        transform = fit.rows @ earlier[:length]
    return Mllt(transform, fit.likelihood - first.likelihood, sweeps, gain < _LEAST_GAIN)


def _sweep(rows: Floats, weighted_covariances: Floats) -> Floats:
    """Gales's update: with the variances and other rows fixed, the best row has a closed form."""
    rows = rows.copy()
    inverse = np.linalg.inv(rows)  # Its columns are the rows' cofactors, up to a factor.
    for index, covariance in enumerate(weighted_covariances):
        cofactors = inverse[:, index]
        direction = np.linalg.solve(covariance, cofactors)
        row = direction / np.sqrt(direction @ cofactors)
        # Sherman and Morrison's formula for the inverse after one row has changed.
        inverse -= np.outer(cofactors, (row - rows[index]) @ inverse / (row @ cofactors))
        rows[index] = row
    return rows
