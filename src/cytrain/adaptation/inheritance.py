"""Senones that borrow from their kin in the decision tree (structural MAP; Shinoda and Lee, 2001).

The senones of one tree all start from one mixture, so their Gaussians correspond by number. Each node
pools the frames of its leaves, and moves from its parent's mixture only as far as those justify. A
senone with a second of speech can then have 16 Gaussians: those that it hardly saw stay its parent's.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cytrain.adaptation.arrays import Floats
from cytrain.formats.gaussians import Gaussians
from cytrain.formats.tables import Table, packed
from cytrain.formats.trees import Tree
from cytrain.model.acoustic import AcousticModel

# How many frames a parent counts for: in each mean and each variance, and in all weights together.
# On held-out speech, many speakers do a little better with more, and one speaker with less.
MEAN_PRIOR, VARIANCE_PRIOR, WEIGHT_PRIOR = 10.0, 100.0, 40.0


class Family(NamedTuple):
    """The senones of one state of one phone."""

    ci_senone: int
    first_senone: int  # That of the first leaf. The others follow in the tree's order.
    tree: Tree


class _Mixture(NamedTuple):
    frames: Floats  # Density x 1.
    means: Floats  # Density x dimension.
    variances: Floats


def inherit(
    model: AcousticModel, elders: AcousticModel, families: Sequence[Family]
) -> AcousticModel:
    """Return `elders` with the senones of the trees estimated anew, under its CI senones.

    `model` is continuous and diagonal, and as a plain update leaves it: its weights are counts.
    """
    weights = elders.weights.numpy().copy()
    means = [each.copy() for each in elders.means.streams()]
    variances = [each.copy() for each in elders.variances.streams()]
    for stream, own in enumerate(
        zip(model.means.streams(), model.variances.streams(), strict=True)
    ):
        plain = model.weights.numpy()[:, stream, :, None], *own
        new = weights[:, stream, :, None], means[stream], variances[stream]
        for ci_senone, first, tree in families:
            leaves = [_mixture(plain, first + leaf) for leaf in range(tree.leaves)]
            estimates = _descend(tree, leaves, _mixture(new, ci_senone))
            for senone, estimate in enumerate(estimates, first):
                for table, values in zip(new, estimate, strict=True):
                    table[senone] = values
    return elders._replace(
        weights=Table(elders.weights.shape, packed(weights)),
        means=Gaussians.from_numpy(*means),
        variances=Gaussians.from_numpy(*variances),
    )


def _mixture(tables: Sequence[Floats], senone: int) -> _Mixture:
    return _Mixture(*(table[senone].astype(float) for table in tables))


def _descend(tree: Tree, leaves: list[_Mixture], elder: _Mixture) -> Iterator[_Mixture]:
    """Yield the estimate of each leaf. In preorder, a node's children come after it."""
    pooled: dict[int, _Mixture] = {}
    for node, no in reversed(list(enumerate(tree.no))):
        pooled[node] = _pool(pooled[node + 1], pooled[no]) if no else leaves.pop()
    parents = {0: elder}
    for node, no in enumerate(tree.no):
        estimate = _between(pooled.pop(node), parents.pop(node))
        if no:
            parents[node + 1] = parents[no] = estimate
        else:
            yield estimate


def _pool(one: _Mixture, other: _Mixture) -> _Mixture:
    frames = one.frames + other.frames
    share = other.frames / np.where(frames > 0, frames, 1)
    gap = other.means - one.means
    variances = (1 - share) * (one.variances + share * gap**2) + share * other.variances
    return _Mixture(frames, one.means + share * gap, variances)


def _between(own: _Mixture, parent: _Mixture) -> _Mixture:
    gap = own.means - parent.means
    trust = own.frames / (own.frames + MEAN_PRIOR)
    scatter = own.frames * np.maximum(own.variances, 0) + MEAN_PRIOR * trust * gap**2
    variances = (scatter + VARIANCE_PRIOR * parent.variances) / (own.frames + VARIANCE_PRIOR)
    # The weights stay counts, which adaptation and the report read as such.
    frames = _scaled(own.frames + _scaled(parent.frames, WEIGHT_PRIOR), max(own.frames.sum(), 1))
    return _Mixture(frames, parent.means + trust * gap, variances)


def _scaled(frames: Floats, total: float) -> Floats:
    return frames * (total / (float(frames.sum()) or 1))
