"""Which utterances a run covers, and which transcript belongs to each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

from cytrain.errors import InputError, OnFault, refuse
from cytrain.formats.file_list import Recording, split_extension
from cytrain.formats.files import Repeatable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from cytrain.formats.graphs import StoredGraph
    from cytrain.formats.transcripts import Transcript

    Text = TypeVar("Text", Transcript, StoredGraph)


class Selection:
    """The recordings at some places of a file list. It can be iterated again and again."""

    def __init__(self, listed: Iterable[Recording], places: range) -> None:
        self.listed, self.places = listed, places

    def __iter__(self) -> Iterator[Recording]:
        return islice(self.listed, self.places.start, self.places.stop)

    def paired_with(self, texts: Iterable[Text], path: str) -> Iterable[tuple[Recording, Text]]:
        return pair(self.listed, texts, self.places, path)


def part_of(total: int, part: int, parts: int) -> range:
    """Return the places of one of `parts` equal parts, counted from 1. The last takes the rest."""
    length = (total - 1) // parts  # SphinxTrain counts the list's lines after reading the first.
    return range((part - 1) * length, total if part == parts else part * length)


def pair(
    recordings: Iterable[Recording],
    texts: Iterable[Text],
    wanted: range,
    path: str,
    on_fault: OnFault = refuse,
) -> Iterable[tuple[Recording, Text]]:
    """Pair the wanted recordings with their texts: by id, or by position if there are no ids.

    Both lists must be iterable more than once, and so is the result. `path` names the texts.
    """
    paired = named = 0
    respelled = set()  # Ids that are not in their recording's letter case.
    for recording, text in zip(recordings, texts, strict=False):
        if text.id is not None and text.id != recording.name:
            if not _is_named(recording, text.id):
                return list(_pair_by_id(recordings, texts, wanted, path, on_fault))
            if _last_part(text.id) != _last_part(recording.name):
                respelled.add(_last_part(text.id))
        paired += 1
        named += text.id is not None
    if respelled and any(_last_part(recording.name) in respelled for recording in recordings):
        return list(_pair_by_id(recordings, texts, wanted, path, on_fault))
    if not named:
        listed, written = sum(1 for _ in recordings), sum(1 for _ in texts)
        if listed != written:
            raise InputError(
                f"{path} has {written} transcripts for {listed} utterances, and no ids to pair them "
                "by; end each line with (id), or make the two lists agree"
            )
    elif paired < wanted.stop:
        return list(_pair_by_id(recordings, texts, wanted, path, on_fault))
    return Repeatable(
        lambda: islice(zip(recordings, texts, strict=False), wanted.start, wanted.stop)
    )


def _names(recording: Recording) -> Iterator[str]:
    """Yield what a transcript may call a recording, the most specific first."""
    if recording.given_id:
        yield _canonical(recording.given_id)
    folders = _canonical(recording.path).split("/")
    for start in range(len(folders)):
        yield "/".join(folders[start:])


def _canonical(name: str) -> str:
    return split_extension(name)[0].removeprefix("./").casefold()


def _last_part(name: str) -> str:
    return split_extension(name)[0].rpartition("/")[2]


def _is_named(recording: Recording, name: str) -> bool:
    name = _canonical(name)
    return name in _names(recording) or name.endswith(f"/{_canonical(recording.path)}")


def _pair_by_id(
    recordings: Iterable[Recording],
    texts: Iterable[Text],
    wanted: range,
    path: str,
    on_fault: OnFault,
) -> Iterator[tuple[Recording, Text]]:
    by_id: dict[str, list[Text]] = {}
    by_ending: dict[str, list[Text]] = {}  # For ids with more folders than the file list has.
    for text in texts:
        if text.id is not None:
            name = _canonical(text.id)
            by_id.setdefault(name, []).append(text)
            while name := name.partition("/")[2]:
                by_ending.setdefault(name, []).append(text)

    owners: dict[int, Recording] = {}
    for place, recording in enumerate(recordings):
        found = next((by_id[name] for name in _names(recording) if name in by_id), None)
        found = found or by_ending.get(_canonical(recording.path), [])
        exact = [text for text in found if _last_part(text.id or "") == _last_part(recording.name)]
        found = exact or found
        if not found:
            if place in wanted:
                on_fault(
                    InputError(
                        f"{path} has no transcript for {recording.path}; add one that ends in "
                        f"({recording.name}), or take it out of the file list"
                    )
                )
            continue
        owner = owners.setdefault(id(found[0]), recording)
        if (place in wanted and any(text != found[0] for text in found)) or owner != recording:
            on_fault(
                InputError(
                    f"{path}: the id {found[0].id} is not unique, and the transcripts are not in the "
                    "order of the file list; put them in that order, or give ids their folders"
                )
            )
        elif place in wanted:
            yield recording, found[0]
