"""Stage 81: adapt the model to each speaker of the test set, and decode that speaker again."""

from __future__ import annotations

import os

from cytrain.errors import InputError
from cytrain.recipe.speakers import adapt_to_speakers, speaker_of
from cytrain.recipe.workspace import Workspace


def check_second_pass(work: Workspace) -> None:
    if "-mllr" in work.config.array("DEC_CFG_EXTRA_ARGS"):
        raise InputError(
            f"{work.config.source}: @DEC_CFG_EXTRA_ARGS sets -mllr, which $DEC_CFG_SECOND_PASS is "
            "to estimate; take out one of them"
        )


def decode_adapted(work: Workspace) -> None:
    """The first pass's results stay. These go beside them, as NAME.adapted.*."""
    # These are slow to import.
    from cytrain.decoding.batch import decode_recordings
    from cytrain.decoding.hypotheses import Hypothesis, encode_match, encode_segments
    from cytrain.decoding.scoring import encode_alignments
    from cytrain.recipe import decode

    adapt_to_speakers(work)
    project, config = work.project, work.config
    settings, results = decode.decoder_settings(config), decode.results_stem(config)
    for path in (settings.language, settings.dictionary, project.test_lists.transcripts):
        work.use(path)
    recordings, references = decode.read_test_set(project)
    places: dict[str, list[int]] = {}
    for place, recording in enumerate(recordings):
        places.setdefault(speaker_of(recording), []).append(place)

    heard: dict[int, Hypothesis] = {}
    for speaker, own in places.items():
        transform = f"{results}.spk/{speaker}.mllr"
        decoding = decode_recordings(
            [recordings[place] for place in own],
            project.test_feature_folder,
            decode.decoded_model(project),
            settings._replace(mllr=transform if os.path.exists(transform) else None),
            executor=work.executor,
        )
        heard.update(zip(own, decoding.hypotheses, strict=True))
        for warning in decoding.warnings:
            work.warn(warning)
        work.observer.advance(len(heard) / len(recordings))

    hypotheses = [heard[place] for place in range(len(recordings))]
    score = decode.score_test_set(config, references, hypotheses)
    work.write(
        {
            f"{results}.adapted.match": encode_match(hypotheses),
            f"{results}.adapted.matchseg": encode_segments(hypotheses),
            f"{results}.adapted.align": encode_alignments(score),
        }
    )
    work.result(f"Adapted to each speaker: {score.summary(work.parity)}")
