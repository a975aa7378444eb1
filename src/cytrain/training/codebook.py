"""Vector quantisation: the one codebook from which semi-continuous and PTM models start."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, islice
from math import isfinite

from cytrain.cpu import import_kernels
from cytrain.errors import InputError
from cytrain.features.extractor import FeatureExtractor
from cytrain.features.layouts import frames_reached
from cytrain.features.settings import FeatureSettings
from cytrain.formats.gaussians import Gaussians, GaussianShape
from cytrain.formats.numbers import all_finite, single
from cytrain.formats.tables import Table
from cytrain.model.sizes import check_size
from cytrain.parallel import run_in_order
from cytrain.records import NamedTuple
from cytrain.training.tally import Tally

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cytrain.training.corpus import Utterance
    from cytrain.training.kmeans_simd import Clusters

MAX_DENSITIES = 65_536
_MAX_RESTARTS = 100  # Of one trial, after a cluster has become empty.
_SPAN = 8192  # Frames that a thread takes at once: a whole number of the kernel's blocks.


class KMeansSettings(NamedTuple):
    """The defaults are the stock recipe's, not kmeans_init's."""

    densities: int
    full: bool = False
    stride: int = 1
    trials: int = 1
    least_gain: float = 0.001  # As a share of the squared error.
    most_rounds: int = 100


class Codebook(NamedTuple):
    means: Gaussians
    variances: Gaussians
    weights: Table
    error: float  # Squared distances, summed over frames and streams.


class _Trial(NamedTuple):
    error: float
    centres: array[float]
    labels: array[int]
    sizes: list[int]


def sample_frames(
    utterances: Iterable[Utterance], features: FeatureSettings, stride: int
) -> tuple[array[float], Tally]:
    """Take every `stride`-th of the frames whose deltas do not reach past their utterance."""
    extractor, tally = FeatureExtractor(features), Tally()
    margin, width = frames_reached(features.feat, features.ceplen), extractor.dimensions
    frames, passed = array("f"), 0
    for utterance in utterances:
        if utterance.cepstra is not None:
            vectors = extractor.extract(utterance.cepstra)
            inner = range(margin, utterance.frames - margin)
            if stride == 1:
                frames += vectors[inner.start * width : (inner.start + len(inner)) * width]
            else:
                for frame in inner[-passed % stride :: stride]:
                    frames += vectors[frame * width : (frame + 1) * width]
            passed += len(inner)
            tally.use(utterance.frames)
        elif utterance.problem:
            tally.lose(utterance.frames, utterance.problem)
    if not frames:
        reasons = ", ".join(tally.lost_utterances) or "none is longer than its deltas reach"
        raise InputError(f"no utterance was usable: {reasons}")
    return frames, tally


def make_codebook(
    frames: array[float],
    stream_lengths: tuple[int, ...],
    settings: KMeansSettings,
    threads: int,
    advance: Callable[[float], object] = lambda _: None,
) -> Codebook:
    """Cluster each stream by k-means. `advance` is given the share of the streams done."""
    shape = GaussianShape(1, settings.densities, stream_lengths)
    check_size(shape.size(settings.full))
    step = sum(stream_lengths) * settings.stride
    if len(frames) // step < settings.densities:
        raise InputError(
            f"{len(frames) // step} frames are too few for {settings.densities} Gaussians; use "
            "more speech, fewer Gaussians or a smaller stride"
        )
    kernels, draws = import_kernels("cytrain.training.kmeans_simd"), _drand48()
    streams: list[tuple[Clusters, _Trial]] = []
    for offset, length in zip(accumulate((0, *stream_lengths)), stream_lengths, strict=False):
        clusters = kernels.Clusters(frames, step, offset, length, settings.densities)
        trials = (_run_trial(clusters, settings, draws, threads) for _ in range(settings.trials))
        streams.append((clusters, min(trials, key=lambda trial: trial.error)))
        advance(len(streams) / len(stream_lengths))

    # As in SphinxTrain, the last stream's clusters decide every stream's variances and weights,
    # and the weights add up from stream to stream. The first pass of training replaces both.
    _, last = streams[-1]
    labels, sizes = last.labels, last.sizes
    means, variances, weights = array("f"), array("f"), array("f")
    for number, (clusters, trial) in enumerate(streams, 1):
        means += trial.centres
        variances += clusters.spreads(trial.centres, labels, sizes, settings.full)
        weights.extend(single(number * size) / single(len(labels)) for size in sizes)
    if not (all_finite(means) and all_finite(variances)):
        raise InputError("the sums of the features overflowed; check the features' scale")
    return Codebook(
        Gaussians(shape, means),
        Gaussians(shape, variances, settings.full),
        Table(shape.table, weights),
        sum(trial.error for _, trial in streams),
    )


def _run_trial(
    clusters: Clusters, settings: KMeansSettings, draws: Iterator[float], threads: int
) -> _Trial:
    frames = clusters.frames
    # Frames that repeat, as in stretches of digital silence, spoil every start. SphinxTrain gives
    # up; our last start refills the clusters that become empty.
    for refills in [False] * _MAX_RESTARTS + [True]:
        places = (single(single(draw) * single(frames)) for draw in islice(draws, clusters.count))
        clusters.start_at([min(int(place), frames - 1) for place in places])
        if _converge(clusters, settings, refills, threads):
            return _Trial(single(clusters.error), *clusters.result())
    raise InputError(
        f"a stream has fewer than {clusters.count} different frames among its {frames}; use more "
        "speech or fewer Gaussians"
    )


def _converge(clusters: Clusters, settings: KMeansSettings, refills: bool, threads: int) -> bool:
    """Run rounds until they gain too little. Return False if a cluster is left empty."""
    frames, last_error = clusters.frames, single(3.4e38)
    spans = [range(start, min(start + _SPAN, frames)) for start in range(0, frames, _SPAN)]
    for rounds in range(settings.most_rounds + 1):
        if rounds and not clusters.move(refills):
            return False
        run_in_order(spans, clusters.assign, clusters.add, min(threads, len(spans)))
        error = single(clusters.error)
        if not isfinite(error):
            raise InputError("the distances between frames overflowed; check the features' scale")
        gain = single(single(last_error - error) / last_error) if last_error else 0
        if gain <= single(settings.least_gain):
            break
        last_error = error
    return True


def _drand48() -> Iterator[float]:
    """The numbers of glibc's drand48 when it is given no seed."""
    state = 0
    while True:
        state = (0x5DEECE66D * state + 11) % 2**48
        yield state / 2**48
