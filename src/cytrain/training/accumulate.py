"""One pass over a corpus: the expectation step of training."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from cytrain.crew import run_jobs
from cytrain.errors import InputError
from cytrain.features.extractor import FeatureExtractor
from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.tables import Table, zeros
from cytrain.model.acoustic import AcousticModel
from cytrain.model.parameters import probabilities
from cytrain.model.statistics import Statistics
from cytrain.records import NamedTuple
from cytrain.training.corpus import Utterance
from cytrain.training.counting import Counter
from cytrain.training.counting import Outcome as Outcome
from cytrain.training.tally import Tally
from cytrain.trellis.gaussians import MixtureModel
from cytrain.trellis.search import Search

_FRAMES_AHEAD = 20_000  # For each thread.


class PassSettings(NamedTuple):
    search: Search = Search()
    top_n: int = 4
    weight_floor: float = 1e-5
    transition_floor: float = 1e-4
    variance_floor: float = 1e-5
    # What to count for.
    weights: bool = True
    transitions: bool = True
    means: bool = True
    variances: bool = True
    centred: bool = False
    full_covariances: bool = False
    diagonal_scores: bool = False  # Score full covariances by their diagonals alone.
    keeps_posteriors: bool = False
    timed: bool = False
    pronunciations: bool = False  # Count the variants that are said.
    fallbacks: bool = False  # Record the senones that the fallback prior is for.
    trellis_cells: int = 1 << 23  # A thread keeps so many live states, at 12 to 16 bytes each.


def empty_statistics(model: AcousticModel, settings: PassSettings) -> Statistics:
    shape = model.means.shape
    gaussians = None
    if settings.means or settings.variances:
        gaussians = GaussianCounts(
            shape,
            Table.zeros(shape.table).values,
            zeros(shape.size()) if settings.means else None,
            zeros(shape.size(settings.full_covariances)) if settings.variances else None,
            settings.centred,
            settings.full_covariances and settings.variances,
        )
    return Statistics(
        Table.zeros(model.weights.shape) if settings.weights else None,
        Table.zeros(model.transitions.shape) if settings.transitions else None,
        gaussians,
        {} if settings.pronunciations else None,
        {} if settings.fallbacks else None,
    )


class Accumulator:
    """Adds utterances to `statistics` and `tally`."""

    def __init__(
        self, model: AcousticModel, extractor: FeatureExtractor, settings: PassSettings
    ) -> None:
        if extractor.stream_lengths != model.means.shape.stream_lengths:
            raise InputError(
                f"the features have streams of length {extractor.stream_lengths}, but the model's "
                f"are {model.means.shape.stream_lengths}; check -feat, -ceplen, -svspec and -lda"
            )
        if settings.fallbacks and model.means.shape.codebooks == len(model.codebook_of):
            _require_own_codebooks(model)
        self.model = model
        self.settings = settings
        self.statistics = empty_statistics(model, settings)
        self.tally = Tally()
        self._extractor = extractor
        self._mixtures = MixtureModel(
            model,
            settings.top_n,
            settings.weight_floor,
            settings.variance_floor,
            settings.diagonal_scores,
        )
        self._transitions = probabilities(model.transitions, settings.transition_floor, True)
        self._counters: list[Counter] = []

    def add(
        self, utterances: Iterable[Utterance], threads: int, report: Callable[[Outcome], object]
    ) -> None:
        """`report` is called for each utterance in order. The statistics may be ahead of it."""
        definition, settings, tally = self.model.definition, self.settings, self.tally

        def conclude(outcome: Outcome) -> None:
            outcome.conclude(self.statistics, definition)
            if outcome.problem is not None:
                tally.lose(outcome.utterance.frames, outcome.problem)
            elif outcome.summary is not None:
                tally.use(outcome.utterance.frames, outcome.summary.log_likelihood)
                tally.rescued += outcome.rescued_by is not None
            report(outcome)

        shared = definition, self._transitions, self._mixtures, self._extractor
        while len(self._counters) < threads:
            self._counters.append(Counter(*shared, settings, self.statistics))
        outcomes = (Outcome(utterance, settings) for utterance in utterances)
        run_jobs(outcomes, self._counters[:threads], conclude, _FRAMES_AHEAD * threads)


def _require_own_codebooks(model: AcousticModel) -> None:
    """The update sees only shapes, and takes a codebook per senone to mean a continuous model."""
    if model.codebook_of.tolist() != list(range(len(model.codebook_of))):
        raise InputError("the fallback prior cannot follow a map that reorders the codebooks")
