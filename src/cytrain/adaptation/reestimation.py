"""One pass of training on a model in memory: what bw and norm do together."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import partial

import numpy as np

from cytrain.adaptation.counting import CorpusCounter
from cytrain.alignment.discovery import Corpus
from cytrain.alignment.job import Usage, corpus_cepstra, corpus_of
from cytrain.alignment.model_folder import ModelFolder
from cytrain.arguments import Progress, StrPath, chosen_threads, no_progress
from cytrain.errors import InputError
from cytrain.formats.gaussians import Gaussians
from cytrain.graph.builder import GraphSettings
from cytrain.graph.sentence import MULTIPRON
from cytrain.model.acoustic import AcousticModel
from cytrain.model.statistics import Statistics
from cytrain.training.accumulate import PassSettings
from cytrain.training.update import updated_model

_AS_BW = PassSettings()


@dataclass(kw_only=True)
class Reestimation(Usage):
    """The tally's likelihood is that of the model that was given."""

    model: AcousticModel
    statistics: Statistics


def reestimate(
    model: AcousticModel | StrPath,
    dictionary: StrPath,
    corpus: Corpus | StrPath,
    settings: PassSettings = _AS_BW,
    *,
    graphs: GraphSettings = MULTIPRON,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Reestimation:
    """Return the model after one pass. Gaussians that the corpus never reaches stay as they were."""
    _check(settings)
    folder, corpus, threads = ModelFolder.load(model), corpus_of(corpus), chosen_threads(threads)
    if folder.model.variances.full:
        settings = settings._replace(full_covariances=True)
    counter = CorpusCounter(
        folder, os.fspath(dictionary), settings, graphs, verbatim_tokens=True, threads=threads
    )
    usage = Usage(notes=counter.notes_on_words(corpus.entries))
    with corpus_cepstra(corpus, folder, threads) as cepstra:
        usage.notes += cepstra.notes
        pairs = list(zip(corpus.entries, cepstra.recordings, strict=True))
        counts = counter.count(folder.model, pairs, usage, partial(progress, "Counting"))
    usage.refuse_if_empty("no utterance could be used")
    old = folder.model
    if settings.full_covariances and settings.variances and not old.variances.full:
        matrices = (each[..., None] * np.eye(each.shape[2]) for each in old.variances.streams())
        old = old._replace(variances=Gaussians.from_numpy(*matrices))
    new = updated_model(old, counts.statistics, parity=graphs.parity, keeps_unseen=True)
    return Reestimation(model=new, statistics=counts.statistics, **vars(usage))


def _check(settings: PassSettings) -> None:
    """The kernels trust these, since for the programs the flags' ranges have checked them."""
    if settings.keeps_posteriors or settings.timed or settings.search.keeps_best_path:
        raise InputError("keeps_posteriors, timed and keeps_best_path serve only bw's own outputs")
    shares = {
        **{
            name: getattr(settings.search, name)
            for name in ("forward_beam", "backward_beam", "floor")
        },
        **{name: getattr(settings, name) for name in ("weight_floor", "transition_floor")},
    }
    for name, value in shares.items():
        if not 0 <= value <= 1:
            raise InputError(f"{name} is {value}, but must be from 0 to 1")
    for name in ("top_n", "trellis_cells", "variance_floor"):
        if not getattr(settings, name) > 0:
            raise InputError(f"{name} is {getattr(settings, name)}, but must be above 0")
