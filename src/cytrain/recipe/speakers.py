"""Stage 80: an MLLR transform for each speaker of the test set, from what the decoder heard."""

from __future__ import annotations

import os
from glob import escape, glob

from cytrain.alignment.outputs import file_list_line
from cytrain.alignment.words import edges
from cytrain.errors import InputError
from cytrain.features.extractor import FeatureExtractor
from cytrain.formats.file_list import Recording
from cytrain.formats.files import encode_text
from cytrain.formats.mllr import encode_mllr
from cytrain.formats.transcripts import Transcript
from cytrain.graph.builder import GraphBuilder
from cytrain.model.acoustic import AcousticModel
from cytrain.model.mllr import ONE_CLASS, codebook_classes
from cytrain.recipe.project import Lists
from cytrain.recipe.workspace import Texts, Workspace
from cytrain.training.accumulate import Accumulator, Outcome, PassSettings
from cytrain.training.corpus import prepare_utterances
from cytrain.training.tally import Tally
from cytrain.trellis.search import Search

_SUFFIXES = ("fileids", "transcription", "mllr")
_ONLY_SPEAKER = "user"  # As the scorer calls the speaker of recordings that are in no folder.


def speaker_of(recording: Recording) -> str:
    return os.path.basename(os.path.dirname(recording.path)) or _ONLY_SPEAKER


def adapt_to_speakers(work: Workspace) -> None:
    project, config = work.project, work.config
    results = f"{config.path('DEC_CFG_RESULT_DIR')}/{config.required('DEC_CFG_EXPTNAME')}"
    if not os.path.exists(f"{results}.match"):
        raise InputError(f"{results}.match is missing; run the decode stage first")
    file_list = project.test_lists.file_list
    work.use_listed(file_list, project.test_feature_folder)
    speakers: dict[str, Texts] = {}
    for recording, heard in work.texts(Lists(file_list, f"{results}.match")):
        speakers.setdefault(speaker_of(recording), []).append((recording, _between_silences(heard)))

    solver = _Solver(work)
    files = {}
    for done, (speaker, texts) in enumerate(speakers.items(), 1):
        stem = f"{results}.spk/{speaker}"
        listed = (file_list_line(recording, parity=False) for recording, _ in texts)
        files[f"{stem}.fileids"] = encode_text("".join(listed))
        lines = (f"{heard.text} ({recording.name})\n" for recording, heard in texts)
        files[f"{stem}.transcription"] = encode_text("".join(lines))
        if transform := solver.solve(texts):
            files[f"{stem}.mllr"] = transform
        else:
            work.warn(f"{speaker} has no transform, since none of the utterances could be used")
        work.observer.advance(done / len(speakers))
    work.report_losses(solver.tally, solver.lost)
    if not solver.tally.utterances:
        raise InputError("no utterance of the test set could be used")
    earlier = [path for end in _SUFFIXES for path in glob(f"{escape(results)}.spk/*.{end}")]
    work.write(files, stale=earlier)
    made = sum(path.endswith(".mllr") for path in files)
    work.result(f"Wrote the transforms of {made} speakers to {os.path.relpath(results)}.spk")


def _between_silences(heard: Transcript) -> Transcript:
    start, end = edges(words := heard.words)
    return heard._replace(text=" ".join([*start, *words, *end]) if words else "")


class _Solver:
    def __init__(self, work: Workspace) -> None:
        project, config = work.project, work.config
        self.work, self.tally = work, Tally()
        self.lost: list[str] = []
        folder = f"{project.models_folder}/{config.required('DEC_CFG_MODEL_NAME')}"
        self.model: AcousticModel = work.load_model(folder)
        lexicon = work.lexicon(self.model.definition.phones)
        self.graphs = GraphBuilder(lexicon, project.graph_settings)
        densities = self.model.means.shape.densities
        self.settings = PassSettings(
            Search(1e-90, 1e-10, viterbi=config.switch("CFG_CD_VITERBI")),
            top_n=config.integer("CFG_CD_TOPN", 1) if config.text("CFG_CD_TOPN") else densities,
            transition_floor=1e-5,
            variance_floor=1e-4,
            weights=False,
            transitions=False,
            variances=False,
        )

    def solve(self, texts: Texts) -> bytes | None:
        # The table of stages imports this module, and most runs need no numpy.
        from cytrain.adaptation.regression import SAFE_PRIOR, RegressionSettings, solve_transforms

        work, model, features = self.work, self.model, self.work.project.feature_settings
        accumulator = Accumulator(model, FeatureExtractor(features), self.settings)
        utterances = prepare_utterances(
            ((recording, heard.words) for recording, heard in texts),
            self.graphs.triphone_graph,
            work.project.test_feature_folder,
            features,
        )
        accumulator.add(utterances, work.threads, self._note)
        counts = accumulator.statistics.gaussians
        if counts is None or not accumulator.tally.utterances:
            return None
        classes = codebook_classes(ONE_CLASS, model.means.shape.codebooks)
        settings = RegressionSettings(prior_frames=0 if work.parity else SAFE_PRIOR)
        solved = solve_transforms(model.means, model.variances, counts, classes, settings)
        if solved.undetermined:
            work.warn("Some speakers have too little speech for a whole transform")
        return encode_mllr(solved.transforms)

    def _note(self, outcome: Outcome) -> None:
        if outcome.problem:
            self.tally.lose(outcome.utterance.frames, outcome.problem)
            self.lost.append(f"{outcome.utterance.recording.path}: {outcome.problem}")
        else:
            self.tally.use(outcome.utterance.frames)
