"""The first model: every senone alike, so that the transcripts alone decide the first alignment."""

from __future__ import annotations

from array import array
from collections.abc import Iterable

from cytrain.errors import InputError
from cytrain.features.extractor import FeatureExtractor
from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.gaussians import Gaussians
from cytrain.formats.mdef import Mdef
from cytrain.formats.numbers import all_finite, single, single_sum
from cytrain.formats.tables import Table, lifted
from cytrain.formats.topology import Topology
from cytrain.model.acoustic import CONTINUOUS, SEMI_CONTINUOUS, AcousticModel, senone_map
from cytrain.model.definition import ModelDefinition
from cytrain.model.sizes import check_size
from cytrain.records import NamedTuple
from cytrain.training.frame_sums import FrameSums
from cytrain.training.seeding import seed_model
from cytrain.training.tally import Tally
from cytrain.training.update import estimate_means, estimate_variances

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cytrain.training.corpus import Utterance


class FlatStart(NamedTuple):
    model: AcousticModel
    mean: Gaussians  # The corpus's own, which the recipe keeps as globalmean and globalvar.
    variance: Gaussians
    tally: Tally


def flat_start(
    definition: ModelDefinition,
    topology: Topology,
    utterances: Iterable[Utterance],
    extractor: FeatureExtractor,
    full: bool = False,
    parity: bool = False,
) -> FlatStart:
    """Make a continuous model whose every Gaussian has the corpus's mean and variance.

    `utterances` is iterated twice. All that have cepstra count, whether or not they have a graph.
    """
    sums, tally = _sum_corpus(utterances, FrameSums(extractor, 1), parity)
    mean = estimate_means(sums)
    squares, again = _sum_corpus(utterances, FrameSums(extractor, 1, mean, full), parity)
    if again.frames != tally.frames:
        raise InputError("the corpus changed between the two passes of the flat start")
    variance = estimate_variances(squares)
    model = codebook_start(definition, topology, mean, variance, CONTINUOUS)
    return FlatStart(model, mean, variance, tally)


def codebook_start(
    definition: ModelDefinition,
    topology: Topology,
    means: Gaussians,
    variances: Gaussians,
    tying: str,
) -> AcousticModel:
    """Make a model with even weights, whose every codebook is a copy of the one given."""
    shape = means.shape
    if shape.codebooks != 1 or variances.shape != shape or means.full:
        raise InputError(
            f"a flat start needs one codebook, but the means have {shape.describe()} and the "
            f"variances {variances.shape.describe()}"
        )
    shared = AcousticModel(
        definition,
        senone_map(definition, SEMI_CONTINUOUS).targets,
        means,
        variances,
        flat_weights(definition.mdef, len(shape.stream_lengths), shape.densities),
        flat_transitions(definition.mdef, topology),
    )
    return seed_model(shared, definition, tying)


def flat_weights(mdef: Mdef, streams: int, densities: int) -> Table:
    size = check_size(mdef.senone_count * streams * densities)
    return Table((mdef.senone_count, streams, densities), array("f", [1 / densities]) * size)


def flat_transitions(mdef: Mdef, topology: Topology) -> Table:
    """Give every matrix the topology, with rows that are normalised in single precision."""
    if len(topology) != mdef.states:
        raise InputError(
            f"the topology has {len(topology)} emitting states, and the model definition "
            f"{mdef.states}"
        )
    matrix = array("f")
    for row in topology:
        total = single_sum(row)
        matrix.extend(single(weight) / total for weight in row)
    shape = mdef.matrix_count, mdef.states, mdef.states + 1
    return Table(shape, lifted(matrix) * mdef.matrix_count)


def finish_sums(sums: FrameSums, tally: Tally, parity: bool) -> GaussianCounts:
    """Return the counts, unless there are none or they are not finite."""
    if not tally.utterances:
        reasons = ", ".join(tally.lost_utterances) or "the list is empty"
        raise InputError(f"no utterance was usable: {reasons}")
    counts = sums.counts(parity)
    if not all(all_finite(values) for values in (counts.sums, counts.squares) if values):
        raise InputError("the sums of the features overflowed; check the features' scale")
    return counts


def _sum_corpus(
    utterances: Iterable[Utterance], sums: FrameSums, parity: bool
) -> tuple[GaussianCounts, Tally]:
    tally = Tally()
    for utterance in utterances:
        if utterance.cepstra is not None:
            sums.add(utterance.cepstra)
            tally.use(utterance.frames)
        elif utterance.problem:
            tally.lose(utterance.frames, utterance.problem)
    return finish_sums(sums, tally, parity), tally
