"""Utterances made ready for alignment."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator

from cytrain.errors import UnusableUtterance
from cytrain.features.layouts import feature_streams
from cytrain.features.normaliser import Normaliser
from cytrain.features.settings import FeatureSettings
from cytrain.formats.file_list import Recording
from cytrain.formats.transcripts import Transcript
from cytrain.records import NamedTuple
from cytrain.training.corpus import TOO_SHORT, Folder, check_features, read_features


class Speech(NamedTuple):
    recording: Recording
    transcript: Transcript
    frames: int
    cepstra: array[float] | None = None  # Normalised.
    problem: UnusableUtterance | None = None  # If so, there are no cepstra.
    first_frame: int = 0  # The cepstra may have frames around the utterance's, for its deltas.


def read_speech(
    texts: Iterable[tuple[Recording, Transcript]], folder: Folder, features: FeatureSettings
) -> Iterator[Speech]:
    """Read one utterance at a time, in order, since live normalisation learns from each."""
    normaliser = Normaliser(features)
    streams = feature_streams(features.feat, features.ceplen)
    reach = max(run.reach for stream in streams for run in stream)
    for recording, transcript in texts:
        if recording.frames is None:
            cepstra, lead = read_features(recording, folder, features.ceplen), 0
            frames = len(cepstra) // features.ceplen
        else:
            frames = check_features(recording, folder, features.ceplen)
            first = recording.frames[0]
            lead = min(first, reach)
            wider = recording._replace(frames=(first - lead, first + frames - 1 + reach))
            cepstra = read_features(wider, folder, features.ceplen)
        try:
            if frames:
                normaliser.normalise(cepstra)
            if frames <= 2 * reach:
                raise UnusableUtterance(TOO_SHORT, f"it has {frames}")
            speech = Speech(recording, transcript, frames, cepstra, first_frame=lead)
        except UnusableUtterance as problem:
            speech = Speech(recording, transcript, frames, problem=problem.with_traceback(None))
        yield speech
