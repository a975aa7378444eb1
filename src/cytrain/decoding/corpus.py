"""A transcribed corpus decoded with a model folder, and scored."""

from __future__ import annotations

from collections.abc import Callable

from cytrain.alignment.job import ANYWHERE, Pairs
from cytrain.decoding.batch import decode_recordings
from cytrain.decoding.hypotheses import Hypothesis
from cytrain.decoding.scoring import Score, score_hypotheses
from cytrain.decoding.settings import DecoderSettings
from cytrain.formats.file_list import Recording


def decode_entries(
    pairs: Pairs,
    model: str,
    settings: DecoderSettings,
    threads: int,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> tuple[list[Hypothesis], Score]:
    recordings = [recording._replace(given_id=entry.id) for entry, recording in pairs]
    decoding = decode_recordings(recordings, ANYWHERE, model, settings, progress, threads)
    hypotheses = [
        hypothesis._replace(recording=Recording(entry.stem, given_id=entry.id))
        for (entry, _), hypothesis in zip(pairs, decoding.hypotheses, strict=True)
    ]
    score = score_hypotheses((entry.transcript for entry, _ in pairs), hypotheses, cased_ids=True)
    return hypotheses, score._replace(warnings=decoding.warnings)
