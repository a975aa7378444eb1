"""MAP: each parameter moves from its prior toward the speech, as far as its own counts warrant.

The estimates are those of Gauvain and Lee (1994). Tau is the prior's weight, in frames. All is in
single precision and in SphinxTrain's order.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cytrain.adaptation.arrays import Floats, row_sums
from cytrain.errors import InputError
from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.gaussians import Gaussians
from cytrain.formats.tables import Table, packed
from cytrain.model.parameters import probabilities

_NO_EVIDENCE = np.float64(1e-5)
_TAU_WITHOUT_EVIDENCE = 1000


def fixed_tau(means: Gaussians, tau: float) -> Floats:
    return np.full(means.shape.table, tau, np.float32)


def prior_weights(weights: Table, floor: float) -> Floats:
    floored: Floats = np.maximum(weights.numpy(), np.float32(floor))
    return floored / row_sums(floored)


def by_codebook(weights: Floats, codebook_of: Sequence[int], codebooks: int) -> Floats:
    """Average the mixture weights of the senones that share each codebook."""
    owners = np.array(codebook_of)
    rows = (weights[owners == codebook] for codebook in range(codebooks))
    return np.array([row.sum(axis=0) / max(len(row), 1) for row in rows], np.float32)


class GaussianPosterior:
    """Taus, weights and their counts are codebook x stream x density."""

    def __init__(
        self,
        means: Gaussians,
        variances: Gaussians,
        counts: GaussianCounts,
        variance_floor: float = 1e-5,
        parity: bool = False,
    ) -> None:
        assert counts.sums is not None
        self._shape = shape = means.shape
        self.occupancy = Table(shape.table, counts.occupancy).numpy()
        self._centred, self._floor, self._parity = (
            counts.centred,
            np.float32(variance_floor),
            parity,
        )
        self._means = means.streams()
        self._variances = variances.streams()
        self._sums = Gaussians(shape, counts.sums).streams()
        self._squares = Gaussians(shape, counts.squares).streams() if counts.squares else []

    def _frames(self, stream: int) -> Floats:
        return self.occupancy[:, stream, :, None]

    def _per_frame(self, totals: Floats, stream: int, unseen: Floats) -> Floats:
        frames = self._frames(stream)
        return np.divide(totals, frames, out=unseen.copy(), where=frames > 0)

    def estimate_tau(self, weights: Floats, weight_counts: Floats) -> Floats:
        """The further the speech lies from a mean, the less its prior is trusted."""
        tau = np.full_like(self.occupancy, _TAU_WITHOUT_EVIDENCE)
        for stream, prior in enumerate(self._means):
            gap = self._per_frame(self._sums[stream], stream, prior) - prior
            spread = weights[:, stream, :, None] * self._variances[stream]
            distance = row_sums(self._frames(stream) * gap * spread * gap)[..., 0]
            evidence = prior.shape[-1] * weight_counts[:, stream]
            is_known = np.minimum(distance, evidence).astype(float) > _NO_EVIDENCE
            np.divide(evidence, distance, out=tau[:, stream], where=is_known)
        return tau

    def means(self, tau: Floats) -> Gaussians:
        parts = []
        for stream, prior in enumerate(self._means):
            trust, frames = tau[:, stream, :, None], self._frames(stream)
            totals = trust * prior + self._sums[stream]
            parts.append(np.divide(totals, trust + frames, out=prior.copy(), where=frames > 0))
        return Gaussians.from_numpy(*parts)

    def bayesian_means(self) -> Gaussians:
        """Weigh the prior's mean and the speech's by their precisions, with no need of tau."""
        parts = []
        for stream, prior in enumerate(self._means):
            frames, prior_variance = self._frames(stream), self._variances[stream]
            mean = self._per_frame(self._sums[stream], stream, prior)
            variance = self._per_frame(self._squares[stream], stream, prior_variance)
            if not self._centred:
                variance -= mean * mean
            variance[variance < 0] = self._floor
            if not self._parity:
                # One frame has no spread, which would pull the mean all the way onto it.
                prior_variance = np.maximum(prior_variance, self._floor)
                variance = (frames * variance + prior_variance) / (frames + 1)
            pull = frames * prior_variance
            totals, weights = pull * mean + variance * prior, pull + variance
            is_known = (frames > 0) & ((weights != 0) | self._parity)
            with np.errstate(all="ignore"):  # SphinxTrain divides by variances of zero.
                parts.append(np.divide(totals, weights, out=prior.copy(), where=is_known))
        return Gaussians.from_numpy(*parts)

    def variances(self, tau: Floats, new_means: Gaussians) -> Gaussians:
        """The counts must not be centred."""
        parts = []
        for stream, mean in enumerate(new_means.streams()):
            trust, frames = tau[:, stream, :, None], self._frames(stream)
            prior, scatter = self._variances[stream], self._squares[stream]
            if self._parity:  # SphinxTrain takes the squares about zero for those about the mean.
                weights = trust + 1 - 1 + frames
            else:
                centre = mean.astype(float)
                scatter = np.maximum(
                    scatter + centre * (frames * centre - 2 * self._sums[stream]), 0
                )
                weights = trust + frames
            shift = self._means[stream] - mean
            totals = trust * prior + scatter + trust * shift * shift
            variance = np.divide(totals, weights, out=prior.astype(totals.dtype), where=weights > 0)
            parts.append(np.maximum(variance, self._floor))
        return Gaussians.from_numpy(*parts)


def posterior_weights(
    prior: Floats, counts: Table, tau: Floats, codebook_of: Sequence[int], floor: float
) -> Table:
    """A mixture's prior weighs as much as the taus of its codebook together."""
    seen = counts.numpy()
    dirichlet = prior * row_sums(tau)[np.array(codebook_of)] + 1
    totals = row_sums(dirichlet) - prior.shape[-1] + row_sums(seen)
    weights = np.divide(dirichlet - 1 + seen, totals, out=prior.copy(), where=totals > 0)
    return Table(counts.shape, packed(np.maximum(weights, np.float32(floor))))


def posterior_transitions(prior: Table, counts: Table, floor: float, parity: bool) -> Table:
    """Add the counts to the stored ones. SphinxTrain scales rows otherwise, which readers undo."""
    totals = prior.numpy() + counts.numpy()
    if parity:
        scale = 2 * row_sums(prior.numpy())
        return Table(prior.shape, packed(np.divide(totals, scale, out=totals, where=scale > 0)))
    return Table(prior.shape, probabilities(Table(prior.shape, packed(totals)), floor, True))


def interpolate_weights(general: Table, special: Table, share: float) -> Table:
    """Mix two sets of mixture weights or their counts. `share` goes to the general one."""

    def scaled(table: Table, total: float) -> Floats:
        sums = row_sums(table.numpy()).astype(float)
        factors = np.divide(total, sums, out=np.zeros_like(sums), where=sums != 0)
        return np.asarray(table.numpy() * factors.astype(np.float32))

    share = float(np.float32(share))
    try:
        with np.errstate(over="raise"):
            mixed = scaled(general, share) + scaled(special, 1 - share)
    except FloatingPointError:
        raise InputError(
            "the weights are so large or small that they would be NaN or infinite"
        ) from None
    return Table(general.shape, packed(mixed))
