"""Stages 11 and 21: align the corpus, and train from then on with what the alignment found."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from cytrain.alignment import outputs
from cytrain.alignment.aligner import AlignSettings, Outcome
from cytrain.alignment.corpus import Speech
from cytrain.alignment.result import Alignment
from cytrain.alignment.sharing import AlignmentTask
from cytrain.errors import InputError, UnusableUtterance
from cytrain.formats.dictionary import base_word, read_dictionary
from cytrain.formats.file_list import Recording
from cytrain.formats.files import encode_text, remove_file, write_files
from cytrain.formats.transcripts import SENTENCE_END, SENTENCE_START, Transcript
from cytrain.model.lexicon import Lexicon
from cytrain.recipe.workspace import Texts, Workspace, has_lost_most
from cytrain.training.corpus import Folder
from cytrain.training.tally import Tally

_SILENCE = re.compile("SIL[be]?", re.IGNORECASE)

Writers = Sequence[tuple[outputs.OutputFolder, Callable[[Alignment], bytes]]]


class Aligned(NamedTuple):
    recording: Recording
    frames: int
    line: str  # Of a transcript file: the words that were found, or else those that were given.
    score: int = 0
    problem: UnusableUtterance | None = None


def aligner_folder(work: Workspace) -> str:
    if work.config.text("CFG_FORCE_ALIGN_MODELDIR"):
        return work.config.path("CFG_FORCE_ALIGN_MODELDIR")
    return work.project.model_folder("falign_ci")


def force_align(work: Workspace) -> None:
    """Stage 11."""
    project, config = work.project, work.config
    job = Realignment(work, aligner_folder(work), default_beam=1e-100, given_dictionaries=True)
    parts = job.parts()
    transcripts = "".join(job.align(parts, job.segment_writers(), "1.falign"))
    file_list = "".join(outputs.file_list_line(each, False) for part in parts for each, _ in part)
    files = {
        project.alignment_file("aligninput"): job.input_text(),
        project.aligned_lists.file_list: file_list,
        project.aligned_lists.transcripts: transcripts,
    }
    if config.switch("CFG_FORCE_ALIGN_SPD"):
        files[project.alignment_file("spdict")] = _commonest_variants(job.lexicon, transcripts)
        files[project.alignment_file("sptranscripts")] = re.sub(r"(?<=\S)\(\d+\)", "", transcripts)
    work.write({path: encode_text(text) for path, text in files.items()})


def align_pronunciations(work: Workspace) -> None:
    """Stage 21."""
    project = work.project
    # Pinning each word to the variant that a young model likes best would keep the others from ever
    # being trained. So when training sums over the variants, only the pauses are taken.
    pins = not project.has_multipron_extras
    job = Realignment(work, project.model_folder("ci"), 1e-308, pins=pins)
    aligned = job.align([job.texts], (), "multipron_align")
    lines = []
    for line in aligned:
        text, _, name = line.rpartition(" (")
        words = text.split()
        while words[:1] == [SENTENCE_START]:
            del words[0]
        while words[-1:] == [SENTENCE_END]:
            del words[-1]
        lines.append(f"{' '.join([SENTENCE_START, *words, SENTENCE_END])} ({name}")
    stem = project.multipron_transcripts.removesuffix(".multipron.transcription")
    files = {
        f"{stem}.aligninput": job.input_text(),
        f"{stem}.multipron.outsent": "".join(aligned),
        project.multipron_transcripts: "".join(lines),
    }
    work.write({path: encode_text(text) for path, text in files.items()})


class Realignment:
    def __init__(
        self,
        work: Workspace,
        model_folder: str,
        default_beam: float,
        given_dictionaries: bool = False,
        pins: bool = True,
    ) -> None:
        project, config = work.project, work.config
        self.work, self.pins = work, pins
        self.model = work.load_model(model_folder)
        paths = [config.path("CFG_DICTIONARY"), project.filler_dictionary]
        given = [config.text(f"CFG_FORCE_ALIGN_{name}") for name in ("DICTIONARY", "FILLERDICT")]
        if given_dictionaries:
            paths = [own or usual for own, usual in zip(given, paths, strict=True)]
        self.lexicon = Lexicon(map(work.use, paths), self.model.definition.phones)
        fillers = {base_word(label): phones for label, phones, _ in read_dictionary(paths[1])}
        silences = [word for word, phones in fillers.items() if _SILENCE.fullmatch(phones)]
        # Noises are words that must be where the transcript has them, unless the user says otherwise.
        self.pauses = list(fillers) if given_dictionaries and given[1] else silences
        if given_dictionaries and any(given) and work.parity:
            silences = []
        self.texts = [
            (recording, self._without(silences, transcript))
            for recording, transcript in work.texts(project.given_lists)
        ]
        has_beam = config.text("CFG_FORCE_ALIGN_BEAM")
        self.beam = config.number("CFG_FORCE_ALIGN_BEAM") if has_beam else default_beam
        self.features = project.untransformed_features
        if os.path.exists(transform := work.use(f"{model_folder}/feature_transform")):
            length = 0 if self.features.svspec else self.model.means.shape.stream_lengths[0]
            self.features = self.features._replace(lda=transform, ldadim=length)
        if work.parity:  # sphinx3_align starts live normalisation from zero.
            self.features = self.features._replace(cmninit="0")

    def _without(self, silences: list[str], transcript: Transcript) -> Transcript:
        words = [word for word in transcript.words if word not in silences]
        return transcript._replace(text=" ".join(map(base_word, words) if self.pins else words))

    def parts(self) -> list[Texts]:
        if not self.work.parity:
            return [self.texts]
        # SphinxTrain's parts are all of one length, so it drops the rest of the list.
        count = self.work.config.integer("CFG_NPART", 1)
        length = max(len(self.texts) // count, 1)
        return [self.texts[part * length : (part + 1) * length] for part in range(count)]

    def input_text(self) -> str:
        return "".join(f"{text.text} ({recording.name})\n" for recording, text in self.texts)

    def segment_writers(self) -> Writers:
        config, definition = self.work.config, self.model.definition
        encoders: dict[str, tuple[str, Callable[[Alignment], bytes]]] = {
            "CFG_WDSEG_DIR": ("wdseg", outputs.encode_word_segments),
            "CFG_PHSEG_DIR": (
                "phseg",
                partial(outputs.encode_phone_segments, definition=definition),
            ),
            "CFG_STSEG_DIR": (
                "v8_seg",
                partial(outputs.encode_sphinx2_states, definition=definition, tied=True),
            ),
        }
        nested = self.texts[0][0].frames is None or "/" in self.texts[0][0].path
        writers = [
            (outputs.OutputFolder(config.path(name), extension, nested), encode)
            for name, (extension, encode) in encoders.items()
            if config.text(name)
        ]
        if config.text("CFG_STSEG_DIR"):
            outputs.check_sphinx2_senones(definition)
        for folder, _ in writers:
            folder.check_distinct(recording for recording, _ in self.texts)
        return writers

    def align(self, parts: Sequence[Texts], writers: Writers, log: str) -> list[str]:
        """Return a transcript for each utterance, and say how many were not aligned."""
        work = self.work
        results = self.results(parts, work.project.feature_folder, bool(writers), writers)
        path, tally = self.log(log, results), tally_of(results)
        summary = f"{tally.utterances} of {tally.seen} utterances aligned"
        if has_lost_most(tally):
            raise InputError(f"only {summary}; {path} has the reasons")
        if lost := tally.seen - tally.utterances:
            work.warn(f"{lost} utterances were not aligned and keep their words; see {path}")
        work.observer.detail(summary)
        return [each.line for each in results]

    def log(self, name: str, results: Sequence[Aligned]) -> str:
        lost = problems_of(results)
        summary = f"INFO: {len(results) - len(lost)} of {len(results)} utterances aligned"
        return self.work.log(name, *(f"ERROR: {line}" for line in lost), summary)

    def results(
        self,
        parts: Sequence[Texts],
        folder: Folder,
        relative_scores: bool,
        writers: Writers = (),
        turn: tuple[int, int] = (0, 1),
    ) -> list[Aligned]:
        """`turn` is the place of this alignment among the stage's, and their number."""
        work = self.work
        settings = AlignSettings(
            self.beam,
            verbatim_tokens=not self.pins,
            relative_scores=relative_scores,
            weight_floor=1e-8,
            parity=work.parity,
        )
        work.use_listed(work.project.given_lists.file_list, folder)
        results = []

        def report(speech: Speech, outcome: Outcome) -> None:
            recording = speech.recording
            name = outputs.utterance_name(recording) if settings.parity else recording.name
            if isinstance(outcome, UnusableUtterance):
                for out, _ in writers:
                    remove_file(out.file_of(recording))  # It would be an earlier run's.
                line = outputs.fallback_line(speech.transcript, name, settings.parity)
                results.append(Aligned(recording, speech.frames, line, problem=outcome))
            else:
                write_files({out.file_of(recording): encode(outcome) for out, encode in writers})
                line = outputs.transcript_line(self._worded(speech, outcome), name)
                results.append(Aligned(recording, speech.frames, line, outcome.score))
            work.observer.advance((turn[0] + len(results) / len(self.texts)) / turn[1])

        task = AlignmentTask(self.model, self.lexicon, self.pauses, settings, folder, self.features)
        task.run(work.executor, parts, report)
        return results

    def _worded(self, speech: Speech, alignment: Alignment) -> Alignment:
        if self.pins:
            return alignment
        typed = speech.transcript.words
        words = [
            word if word.place is None else word._replace(label=typed[word.place])
            for word in alignment.words
        ]
        return alignment._replace(words=words)


def tally_of(results: Iterable[Aligned]) -> Tally:
    tally = Tally()
    for each in results:
        if each.problem:
            tally.lose(each.frames, each.problem)
        else:
            tally.use(each.frames)
    return tally


def problems_of(results: Iterable[Aligned]) -> list[str]:
    return [f"{each.recording.path}: {each.problem}" for each in results if each.problem]


def _commonest_variants(lexicon: Lexicon, transcripts: str) -> str:
    """Make a dictionary in which each word has only the variant that was said most."""
    said = Counter(transcripts.split())
    lines = []
    for word in sorted(lexicon.words()):
        best = max(lexicon.variants(word), key=lambda variant: said[variant.label])
        lines.append(
            f"{word}\t\t{' '.join(lexicon.phones.names[phone] for phone in best.phones)}\n"
        )
    return "".join(lines)
