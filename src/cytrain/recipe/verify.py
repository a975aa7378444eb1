"""Stage 00: every fault of a corpus in one run, found by the readers that training uses.

What training refuses is an error, and what it skips is a warning. A file that cannot be read at all
leaves out only the checks that need it.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from cytrain.errors import InputError, UnusableUtterance
from cytrain.formats.file_list import Recording, read_file_list
from cytrain.formats.phone_list import read_phone_list
from cytrain.formats.transcripts import read_transcripts
from cytrain.graph.builder import GraphBuilder
from cytrain.limits import MAX_STATES_PER_PHONE
from cytrain.model.definition import SILENCE, PhoneSet
from cytrain.model.lexicon import Lexicon
from cytrain.recipe.config import Config
from cytrain.recipe.findings import Findings
from cytrain.recipe.project import Project
from cytrain.recipe.sizing import FEWEST_HOURS_FOR_CONTEXTS
from cytrain.recipe.workspace import has_lost_most
from cytrain.training.corpus import check_features, prepare_utterances
from cytrain.training.inventory import phone_set
from cytrain.training.listing import pair
from cytrain.training.tally import Tally

Result = TypeVar("Result")
Texts = list[tuple[Recording, list[str]]]

_LONG_TRANSCRIPT = "the transcript is too long for the audio"

_FRAMES_AN_HOUR = 100 * 3600
_FEWEST_FRAMES_A_GAUSSIAN = 20
_LARGE_CORPUS_HOURS = 10
_FEWEST_SENONES_FOR_LARGE_CORPUS = 1000


def verify_corpus(config: Config) -> Findings:
    """Check the training corpus. Only a bad value in the configuration raises InputError."""
    return _Verifier(Project(config)).run()


class _Verifier:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.config = project.config
        self.findings = Findings()
        self.bad_features: dict[Recording, InputError] = {}

    def run(self) -> Findings:
        self._check_model_folder()
        phones = self._read_phones()
        lexicon = self._read_lexicon(phones)
        recordings = self._read_recordings()
        texts = self._read_texts(recordings)
        frames = self._measure_features(recordings)
        if lexicon:
            builder = GraphBuilder(lexicon, self.project.graph_settings)
            faulty_tokens = self._check_words(builder, texts)
            self._check_utterances(
                builder,
                (
                    (recording, words)
                    for recording, words in texts
                    if recording not in self.bad_features and faulty_tokens.isdisjoint(words)
                ),
            )
        self.findings.fail(
            "Feature files that cannot be used; stage 000 computes them", self.bad_features.values()
        )
        if frames and not self.bad_features:
            self._check_amount(len(recordings), frames)
        return self.findings

    def _attempt(self, read: Callable[[], Result]) -> Result | None:
        try:
            return read()
        except InputError as error:
            self.findings.fail(str(error))
            return None

    def _check_model_folder(self) -> None:
        folder = self.project.models_folder
        if os.path.realpath(self.config.path("CFG_MODEL_DIR")) != os.path.realpath(folder):
            self.findings.warn(
                f"As in SphinxTrain, models are written to {folder} whatever $CFG_MODEL_DIR says"
            )

    def _read_phones(self) -> PhoneSet | None:
        path = self.project.phone_list
        listed = self._attempt(lambda: read_phone_list(path))
        if listed is None:
            return None
        counts = Counter(listed.phones)
        self.findings.warn(
            f"Phones that {path} lists more than once, and that get one model each",
            (phone for phone, count in counts.items() if count > 1),
        )
        if SILENCE not in counts:
            self.findings.warn(f"{path} lacks the phone {SILENCE}, so training adds it for silence")
        return self._attempt(lambda: phone_set(counts))

    def _read_lexicon(self, phones: PhoneSet | None) -> Lexicon | None:
        # Not project.dictionary, which may be one that a later stage derives from this.
        paths = [self.config.path("CFG_DICTIONARY"), self.project.filler_dictionary]
        faults: list[InputError] = []
        lexicon = self._attempt(lambda: Lexicon(paths, phones, faults.append))
        self.findings.fail("Dictionary words with no phones", faults)
        return lexicon

    def _read_recordings(self) -> list[Recording]:
        path = self.project.given_lists.file_list
        recordings = self._attempt(lambda: list(read_file_list(path))) or []
        self.findings.warn(
            f"Utterances that {path} lists more than once, and so count more than once",
            (recording.path for recording, count in Counter(recordings).items() if count > 1),
        )
        return recordings

    def _read_texts(self, recordings: list[Recording]) -> Texts:
        path = self.project.given_lists.transcripts
        transcripts = self._attempt(lambda: read_transcripts(path))
        if transcripts is None or not recordings:
            return []
        faults: list[InputError] = []
        everything = range(len(recordings))
        paired = self._attempt(
            lambda: pair(recordings, transcripts, everything, path, faults.append)
        )
        texts = []
        for recording, transcript in paired or ():
            try:
                texts.append((recording, transcript.words))
            except InputError as error:
                faults.append(error)
        self.findings.fail("Utterances with no transcript that can be used", faults)
        return texts

    def _measure_features(self, recordings: list[Recording]) -> int:
        folder, coefficients = (
            self.project.feature_folder,
            self.project.untransformed_features.ceplen,
        )
        frames = 0
        for recording in recordings:
            try:
                frames += check_features(recording, folder, coefficients)
            except InputError as error:
                self.bad_features[recording] = error
        return frames

    def _check_words(self, builder: GraphBuilder, texts: Texts) -> set[str]:
        """Check the dictionaries against the transcripts. Return the tokens whose entry is faulty."""
        lexicon = builder.lexicon
        tokens = Counter(token for _, words in texts for token in words)
        faults: dict[str, str] = {}
        missing: dict[str, int] = {}
        spoken: set[int] = set()
        for token, count in tokens.items():
            try:
                slot = builder.slot(token)
            except InputError as error:
                faults[token] = str(error)
                continue
            if not slot:
                missing[token] = count
            spoken.update(phone for _, phones, _ in slot for phone in phones)
        refused = dict.fromkeys(faults.values())
        self.findings.fail("Faulty dictionary entries that the transcripts use", refused)
        self.findings.warn("Words missing from the dictionary", lexicon.describe_missing(missing))
        if note := lexicon.describe_respelling():
            self.findings.notes.append(note)
        written = self._check_entries(lexicon, refused)
        if texts and not faults:
            self.findings.warn(
                "Phones that no transcript uses, and whose models will stay untrained",
                (
                    name if phone in written else f"{name}, which is in no dictionary either"
                    for phone, name in enumerate(lexicon.phones.names)
                    if phone not in spoken
                ),
            )
        return set(faults)

    def _check_entries(self, lexicon: Lexicon, reported: Mapping[str, None]) -> set[int]:
        """Check every word, used or not, since the decoder reads all. Return the phones they use."""
        faults, repeated = [], []
        phones: set[int] = set()
        words = 0
        for word in lexicon.words():
            words += 1
            try:
                variants = lexicon.variants(word)
            except InputError as error:
                faults.append(str(error))
                continue
            labels = set()
            for variant in variants:
                phones.update(variant.phones)
                if variant.label in labels:
                    repeated.append(variant.label)
                labels.add(variant.label)
        self.findings.notes.append(f"{words} words and fillers, using {len(phones)} phones")
        self.findings.warn(
            "Faulty dictionary entries that no transcript uses",
            (fault for fault in faults if fault not in reported),
        )
        self.findings.warn(
            "Words entered again with other phones; number the variants, as in WORD(2)", repeated
        )
        return phones

    def _check_utterances(
        self, builder: GraphBuilder, texts: Iterable[tuple[Recording, list[str]]]
    ) -> None:
        folder, features = self.project.feature_folder, self.project.untransformed_features
        states = self.config.integer("CFG_STATESPERHMM", 1, MAX_STATES_PER_PHONE)
        frames_a_phone = 1 if self.config.switch("CFG_SKIPSTATE") else states
        tally, lost = Tally(), []
        for recording, words in texts:
            try:
                (utterance,) = prepare_utterances(
                    [(recording, words)], builder.phone_graph, folder, features
                )
            except InputError as error:
                self.bad_features[recording] = error
                continue
            problem = utterance.problem
            if not problem:
                fewest = sum(
                    min(len(phones) for _, phones, _ in builder.slot(token)) for token in words
                )
                if fewest * frames_a_phone > utterance.frames:
                    detail = f"{fewest} phones in {utterance.frames} frames"
                    problem = UnusableUtterance(_LONG_TRANSCRIPT, detail)
            if problem:
                tally.lose(utterance.frames, problem)
                lost.append(f"{recording.path}: {problem}")
            else:
                tally.use(utterance.frames)
        self.findings.notes += tally.describe_losses()
        self.findings.warn("Utterances that training will skip", lost)
        if has_lost_most(tally):
            commonest = max(tally.lost_utterances, key=tally.lost_utterances.__getitem__)
            self.findings.fail(
                f"More than half of the corpus would be skipped, most often because {commonest}"
            )

    def _check_amount(self, utterances: int, frames: int) -> None:
        hours = frames / _FRAMES_AN_HOUR
        self.findings.notes.insert(0, f"{utterances} utterances, {hours:.2f} hours")
        if not self.config.switch("CFG_CD_TRAIN"):
            return
        # With both priors, no Gaussian is the worse for having few frames.
        needs_frames = not (
            self.config.switch("CFG_INHERIT_MIXTURES")
            and self.config.number("CFG_VARIANCE_SMOOTHING")
        )
        senones = gaussians = self.config.integer("CFG_N_TIED_STATES", 1)
        if self.config.text("CFG_HMM_TYPE") == ".cont.":
            gaussians *= self.config.integer("CFG_FINAL_NUM_DENSITIES", 1)
        if needs_frames and hours < FEWEST_HOURS_FOR_CONTEXTS:
            self.findings.warn(
                f"{hours * 60:.1f} minutes of speech is little for a context-dependent model; "
                "$CFG_CD_TRAIN = 'no' may do better"
            )
        elif needs_frames and frames < gaussians * _FEWEST_FRAMES_A_GAUSSIAN:
            self.findings.warn(
                f"{senones} senones are many for {hours:.1f} hours of speech; lower "
                "$CFG_N_TIED_STATES or $CFG_FINAL_NUM_DENSITIES"
            )
        elif hours >= _LARGE_CORPUS_HOURS and senones < _FEWEST_SENONES_FOR_LARGE_CORPUS:
            self.findings.warn(
                f"{senones} senones are few for {hours:.0f} hours of speech; try a few thousand "
                "in $CFG_N_TIED_STATES"
            )
