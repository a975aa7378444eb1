"""Utterances made ready for a pass: their cepstra normalised and their graphs built."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Iterator

from cytrain.errors import InputError, UnusableUtterance
from cytrain.features.normaliser import Normaliser
from cytrain.features.settings import FeatureSettings
from cytrain.formats.cepstra import count_frames, read_cepstra
from cytrain.formats.file_list import Recording
from cytrain.graph.phones import PhoneGraph
from cytrain.limits import MAX_FRAMES
from cytrain.records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    Text = TypeVar("Text")

TOO_SHORT = "too few frames"
TOO_LONG = "longer than -maxuttlen"
_FEWEST_FRAMES = 9


class Folder(NamedTuple):
    """Where the files of one kind are. A flat folder has none of the file list's subfolders."""

    path: str | None
    extension: str
    flat: bool = False

    def file_of(self, recording: Recording) -> str:
        if self.flat:
            recording = recording._replace(path=recording.path.rpartition("/")[2])
        return recording.locate(self.path, self.extension)

    def file_by_id(self, recording: Recording) -> str:
        """Segmentations go by an utterance's own id, if it has one, since ranges share a path."""
        return self.file_of(Recording(recording.given_id) if recording.given_id else recording)


class Utterance(NamedTuple):
    recording: Recording
    frames: int
    cepstra: array[float] | None = None
    graph: PhoneGraph | None = None
    problem: UnusableUtterance | None = None  # If so, there are no cepstra and no graph.
    phones: array[int] | None = None  # For each frame, the phone that it is confined to, or -1.


def check_features(recording: Recording, folder: Folder, coefficients: int) -> int:
    """Return a recording's length in frames, refusing its file if the header shows a fault."""
    path = folder.file_of(recording)
    frames = len(_frames_of(recording, count_frames(path, coefficients), path))
    if frames > MAX_FRAMES:
        raise InputError(f"{path}: it has {frames} frames, and the limit is {MAX_FRAMES}; split it")
    return frames


def read_features(recording: Recording, folder: Folder, coefficients: int) -> array[float]:
    """Read a recording's cepstra, or the range of them that the file list gives."""
    path = folder.file_of(recording)
    cepstra = read_cepstra(path, coefficients)
    if recording.frames is None:
        return cepstra
    frames = _frames_of(recording, len(cepstra) // coefficients, path)
    return cepstra[frames.start * coefficients : frames.stop * coefficients]


def _frames_of(recording: Recording, available: int, path: str) -> range:
    if recording.frames is None:
        return range(available)
    first, last = recording.frames
    if first >= available or 0 <= last < first:
        raise InputError(
            f"{path}: the file list asks for frames {first} to {last} of its {available}"
        )
    return range(first, available if last < 0 else min(last + 1, available))


def prepare_utterances(
    texts: Iterable[tuple[Recording, Text]],
    graph_of: Callable[[Text], PhoneGraph | None],
    folder: Folder,
    features: FeatureSettings,
    max_frames: int = 0,
) -> Iterator[Utterance]:
    """Read one utterance at a time, in order, since live normalisation learns from each."""
    normaliser = Normaliser(features)
    for recording, text in texts:
        cepstra = read_features(recording, folder, features.ceplen)
        frames = len(cepstra) // features.ceplen
        try:
            if frames < _FEWEST_FRAMES:
                raise UnusableUtterance(TOO_SHORT, f"it has {frames}")
            if 0 < max_frames < frames:
                raise UnusableUtterance(TOO_LONG, f"it has {frames} frames")
            normaliser.normalise(cepstra)
            utterance = Utterance(recording, frames, cepstra, graph_of(text))
        except UnusableUtterance as problem:
            utterance = Utterance(recording, frames, problem=problem.with_traceback(None))
        yield utterance


def prepare_without_graphs(
    recordings: Iterable[Recording], folder: Folder, features: FeatureSettings
) -> Iterator[Utterance]:
    texts = ((recording, None) for recording in recordings)
    return prepare_utterances(texts, lambda _: None, folder, features)
