"""What stages 11, 12 and 21 share: aligning the training corpus as the cfg says."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from cytrain.alignment import outputs
from cytrain.alignment.aligner import AlignSettings, Outcome
from cytrain.alignment.corpus import Speech
from cytrain.alignment.model_folder import fit_transform
from cytrain.alignment.result import Alignment
from cytrain.alignment.sharing import AlignmentTask
from cytrain.errors import InputError, UnusableUtterance
from cytrain.formats.dictionary import base_word, read_dictionary
from cytrain.formats.file_list import Recording
from cytrain.formats.files import remove_file, write_files
from cytrain.formats.transcripts import Transcript
from cytrain.model.companions import TRANSFORM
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


class Realignment:
    """Aligns the training corpus with one model."""

    def __init__(
        self,
        work: Workspace,
        model_folder: str,
        default_beam: float,
        given_dictionaries: bool = False,
        pins_variants: bool = True,
    ) -> None:
        """`given_dictionaries` lets $CFG_FORCE_ALIGN_DICTIONARY and _FILLERDICT replace the usual.

        With `pins_variants` each word comes out as the variant that was heard, and else as typed.
        """
        project, config = work.project, work.config
        self.work, self.pins_variants = work, pins_variants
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
            silences = []  # SphinxTrain strips silences only when it makes the dictionaries itself.
        self.texts = [
            (recording, self._without(silences, transcript))
            for recording, transcript in work.texts(project.given_lists)
        ]
        has_beam = config.text("CFG_FORCE_ALIGN_BEAM")
        self.beam = config.number("CFG_FORCE_ALIGN_BEAM") if has_beam else default_beam
        self.features = project.untransformed_features
        if os.path.exists(transform := work.use(f"{model_folder}/{TRANSFORM}")):
            self.features = fit_transform(self.features._replace(lda=transform), self.model)
        if work.parity:  # sphinx3_align starts live normalisation from zero.
            self.features = self.features._replace(cmninit="0")

    def _without(self, silences: list[str], transcript: Transcript) -> Transcript:
        words = [word for word in transcript.words if word not in silences]
        return transcript._replace(
            text=" ".join(map(base_word, words) if self.pins_variants else words)
        )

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
            verbatim_tokens=not self.pins_variants,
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
                line = outputs.transcript_line(self._relabelled(speech, outcome), name)
                results.append(Aligned(recording, speech.frames, line, outcome.score))
            work.observer.advance((turn[0] + len(results) / len(self.texts)) / turn[1])

        task = AlignmentTask(self.model, self.lexicon, self.pauses, settings, folder, self.features)
        task.run(work.executor, parts, report)
        return results

    def _relabelled(self, speech: Speech, alignment: Alignment) -> Alignment:
        if self.pins_variants:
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
