"""From audio files to feature files, on threads."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from cytrain.errors import InputError
from cytrain.executor import Executor
from cytrain.features.front_end import FrontEnd
from cytrain.formats.audio import RawFormat, one_channel, open_audio, resample
from cytrain.formats.cepstra import encode_cepstra
from cytrain.formats.files import STANDARD_STREAM, unreadable, write_file
from cytrain.parallel import run_in_order
from cytrain.records import NamedTuple

_FAULTS_SHOWN = 10


class AudioOptions(NamedTuple):
    adapt: bool = True  # Resample and mix down, instead of refusing another rate or channel count.
    raw: bool | None = False  # Whether files with no header are read. None reads them with a note.
    byte_order: str = "little"  # Of those files.
    channels: int = 1
    channel: int = 0  # The one to keep, counted from 1, or 0 to mix them.


class Features(NamedTuple):
    values: memoryview  # Frames x width floats, flat.
    notes: list[str]  # What was done to the audio, in words that are the same for every file.
    seconds: float = 0.0  # The length of the audio, if there was any.


_ADAPTING = AudioOptions()


def audio_features(path: str, front_end: FrontEnd, options: AudioOptions = _ADAPTING) -> Features:
    """Compute the features of one file."""
    settings, notes = front_end.settings, []
    raw = RawFormat(settings.samprate, options.channels, options.byte_order)
    audio = open_audio(path, None if options.raw is False else raw)
    if not (audio.has_header or options.raw):
        notes.append("Read as raw 16-bit samples, for want of a header")
    if not settings.fits_rate(audio.rate):
        raise InputError(
            f"{path}: its rate of {audio.rate:g} Hz is too low for filters up to "
            f"{settings.upperf:g} Hz; set the sampling rate and the filters to suit the audio"
        )
    if options.channel > audio.channels:
        raise InputError(f"{path}: it has no channel {options.channel}, only {audio.channels}")
    if audio.channels != options.channels:
        if not options.adapt:
            raise InputError(
                f"{path}: it has {audio.channels} channels, but -nchans is {options.channels}"
            )
        if audio.channels > 1 and not options.channel:
            notes.append(f"Mixed down from {audio.channels} channels")
    if audio.channels > 1:
        audio = one_channel(audio, options.channel)
    if audio.rate != settings.samprate:
        if not options.adapt:
            raise InputError(
                f"{path}: its rate is {audio.rate:g} Hz, but -samprate is {settings.samprate:g}; "
                "change that, or resample with -sox yes"
            )
        notes.append(f"Resampled from {audio.rate:g} to {settings.samprate:g} Hz")
        audio = resample(audio, settings.samprate)
    samples = audio.read()
    if not samples:
        notes.append("No samples, and so no frames")
    try:
        return Features(front_end.compute(samples), notes, len(samples) / audio.rate)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def convert_audio(
    paths: Iterable[tuple[str, str]],
    front_end: FrontEnd,
    threads: int,
    options: AudioOptions = _ADAPTING,
    progress: Callable[[str], object] | None = None,
    encode: Callable[[memoryview], bytes] = encode_cepstra,
    executor: Executor | None = None,
) -> list[str]:
    """Write a feature file for each (audio path, feature path). See `convert_files`."""
    return convert_files(
        paths,
        partial(audio_features, front_end=front_end, options=options),
        1 if front_end.settings.dither else threads,
        progress,
        encode,
        None if front_end.settings.dither else executor,
    )


def convert_files(
    paths: Iterable[tuple[str, str]],
    compute: Callable[[str], Features],
    threads: int,
    progress: Callable[[str], object] | None = None,
    encode: Callable[[memoryview], bytes] = encode_cepstra,
    executor: Executor | None = None,
) -> list[str]:
    """Write `compute(source)` for each distinct (source, target), and return notes to say once.

    `progress` gets each source, in order, when it is done. Missing sources are refused before any
    work. Unusable ones are refused together, after the others are converted.
    """
    pairs = list(dict.fromkeys(paths))
    _check_paths(pairs)
    faults: list[str] = []
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}

    def record(result: tuple[str, list[str] | InputError]) -> None:
        source, outcome = result
        if isinstance(outcome, InputError):
            faults.append(str(outcome))
            return
        for note in outcome:
            counts[note] += 1
            examples.setdefault(note, source)
        if progress:
            progress(source)

    executor = executor or Executor(threads)
    executor.run(partial(_convert, compute, encode), executor.divide(pairs), record)
    _refuse(faults, len(pairs))
    return [
        f"{note}: {count} of {len(pairs)} files, such as {examples[note]}"
        for note, count in counts.items()
    ]


def _convert(
    compute: Callable[[str], Features],
    encode: Callable[[memoryview], bytes],
    pairs: Sequence[tuple[str, str]],
    threads: int,
    commit: Callable[[tuple[str, list[str] | InputError]], object],
) -> None:
    def convert(pair: tuple[str, str]) -> tuple[str, list[str] | InputError]:
        source, target = pair
        try:
            values, notes, _ = compute(source)
        except InputError as fault:
            return source, fault.with_traceback(None)
        write_file(target, encode(values))
        return source, notes

    run_in_order(pairs, convert, commit, max(1, min(threads, len(pairs))))


def _check_paths(pairs: list[tuple[str, str]]) -> None:
    faults, sources = [], set()
    for source, _ in pairs:
        try:
            if source != STANDARD_STREAM:
                sources.add(_identity(source))
        except OSError as error:
            faults.append(str(unreadable(source, error)))
    claimed: dict[str, str] = {}
    for source, target in pairs:
        if claimed.setdefault(target, source) != source:
            faults.append(f"{target}: it would be made from both {claimed[target]} and {source}")
        elif os.path.isfile(target) and _identity(target) in sources:
            faults.append(f"{target}: it is an input too; choose another folder or extension")
    _refuse(faults, len(pairs))


def _identity(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


def _refuse(faults: list[str], total: int) -> None:
    if len(faults) == 1:
        raise InputError(faults[0])
    if faults:
        heading = f"{len(faults)} of {total} files cannot be converted, among them:"
        raise InputError("\n  ".join([heading, *faults[:_FAULTS_SHOWN]]))
