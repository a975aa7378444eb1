"""Finding a corpus in a folder: its recordings, and the transcript of each."""

from __future__ import annotations

import os
from collections.abc import Iterator
from unicodedata import normalize

from cytrain.arguments import StrPath
from cytrain.errors import InputError
from cytrain.formats.file_list import split_extension
from cytrain.formats.files import read_lines, unreadable
from cytrain.formats.transcripts import Transcript, parse_transcript, read_transcripts
from cytrain.records import NamedTuple

_FEATURES = ".mfc"
_TEXTS = (".txt", ".lab")
_FAULTS_SHOWN = 10

# Files by stem: the path within the folder, without the extension.
_Files = dict[str, list[str]]


class Entry(NamedTuple):
    id: str  # Unique: as much of the end of `stem` as the transcript's id spells out.
    stem: str  # It comes from the folder, never from an id, so it cannot lead outside another.
    path: str
    transcript: Transcript


class Corpus(NamedTuple):
    entries: list[Entry]
    is_audio: bool  # Otherwise the paths are of feature files.
    unused: int  # Recordings that the transcription file does not mention.


def find_corpus(
    folder: StrPath, transcription: StrPath | None = None, is_audio: bool = True
) -> Corpus:
    """Find the recordings that a transcription file names, or else all, with the texts beside them.

    All faults are refused together.
    """
    folder = os.fspath(folder)
    recordings: _Files = {}
    texts: _Files = {}
    for name in _walk(folder, "", ()):
        stem, extension = os.path.splitext(name)
        if extension.lower() in _TEXTS:
            texts.setdefault(stem, []).append(os.path.join(folder, name))
        elif split_extension(name)[1] and (extension.lower() != _FEATURES) == is_audio:
            recordings.setdefault(stem, []).append(os.path.join(folder, name))
    if not recordings:
        kind = "audio files, such as .wav or .flac" if is_audio else f"{_FEATURES} files"
        raise InputError(f"{folder}: it holds no {kind}")

    faults: list[str] = []
    if transcription:
        found = _by_id(recordings, os.fspath(transcription), folder, faults)
    else:
        found = _beside(recordings, texts, faults)
    entries = []
    for name, stem, transcript in found:
        path, *others = recordings[stem]
        if others:
            faults.append(f"{path} and {others[0]} have one id; move or rename one of them")
        entries.append(Entry(name, stem, path, transcript._replace(id=name)))
    if len(faults) > 1:
        heading = f"the corpus has {len(faults)} faults, among them:"
        raise InputError("\n  ".join([heading, *faults[:_FAULTS_SHOWN]]))
    if faults or not entries:
        raise InputError(faults[0] if faults else f"{transcription}: it holds no transcripts")
    # In one order whatever the transcripts' is, since live normalisation learns as it goes.
    entries.sort(key=lambda entry: entry.stem)
    return Corpus(entries, is_audio, len(recordings) - len(entries))


def _walk(root: str, prefix: str, parents: tuple[str, ...]) -> Iterator[str]:
    """Yield the files that are not hidden. Links are followed, but not round a loop."""
    folder = os.path.join(root, prefix)
    if (real := os.path.realpath(folder)) in parents:
        return
    try:
        children = sorted(os.scandir(folder), key=lambda child: child.name)
    except OSError as error:
        raise unreadable(folder, error) from None
    for child in children:
        if child.name.startswith("."):
            continue
        if child.is_dir():
            yield from _walk(root, f"{prefix}{child.name}/", (*parents, real))
        else:
            yield prefix + child.name


def _loose(name: str) -> str:
    return normalize("NFD", name).casefold()


def _endings(name: str) -> list[str]:
    """Give a/b/c, b/c and c."""
    parts = name.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _by_id(
    recordings: _Files, path: str, folder: str, faults: list[str]
) -> Iterator[tuple[str, str, Transcript]]:
    by_ending: dict[str, list[str]] = {}
    by_whole: dict[str, list[str]] = {}
    for stem in recordings:
        by_whole.setdefault(_loose(stem), []).append(stem)
        for ending in _endings(_loose(stem)):
            by_ending.setdefault(ending, []).append(stem)

    def matches(name: str) -> list[str]:
        whole, *shorter = _endings(_loose(name))
        stems = by_whole.get(whole) or by_ending.get(whole)
        # An id may also begin with folders above the one that was given.
        stems = stems or next((by_whole[each] for each in shorter if each in by_whole), [])
        return [stem for stem in stems if f"/{stem}".endswith(f"/{name}")] or stems

    taken: dict[str, list[str]] = {}
    for transcript in read_transcripts(path):
        if transcript.id is None:
            faults.append(f"{path}: '{transcript.text[:60]}' has no id; end the line with (id)")
            continue
        name = split_extension(transcript.id)[0].removeprefix("./")
        stems = matches(name)
        if not stems:
            faults.append(f"{path}: there is no recording of ({transcript.id}) under {folder}")
        elif len(stems) > 1:
            faults.append(
                f"{path}: ({transcript.id}) could be {stems[0]} or {stems[1]}; give the id its folder"
            )
        elif stems[0] not in taken:
            taken[stems[0]] = transcript.words
            yield "/".join(stems[0].split("/")[-1 - name.count("/") :]), stems[0], transcript
        elif taken[stems[0]] != transcript.words:
            faults.append(f"{path}: it has two different transcripts of {stems[0]}; remove one")


def _beside(
    recordings: _Files, texts: _Files, faults: list[str]
) -> Iterator[tuple[str, str, Transcript]]:
    for stem, paths in recordings.items():
        try:
            found = [_read_text(path, stem) for path in texts.get(stem, [])]
        except InputError as fault:
            faults.append(str(fault))
            continue
        if not found:
            faults.append(
                f"{paths[0]} has no .txt or .lab beside it; add one, or give --transcription"
            )
        elif any(other.words != found[0].words for other in found):
            faults.append(f"{' and '.join(texts[stem])} differ; remove one of them")
        else:
            yield stem, stem, found[0]


def _read_text(path: str, stem: str) -> Transcript:
    is_empty = os.path.isfile(path) and not os.path.getsize(path)
    text = "" if is_empty else " ".join(line for _, line in read_lines(path))
    parsed = parse_transcript(text)
    # A last word in parentheses, such as (laughs), is an id only if it names this recording.
    name = _endings(_loose(split_extension(parsed.id or "")[0]))[-1]
    return Transcript(stem, parsed.text if name == _endings(_loose(stem))[-1] else text)
