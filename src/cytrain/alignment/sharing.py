"""Aligning a corpus wherever an executor runs its jobs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cytrain.alignment.aligner import Aligner, AlignSettings, Outcome
from cytrain.alignment.corpus import Speech, read_speech
from cytrain.executor import Executor
from cytrain.features.extractor import FeatureExtractor
from cytrain.features.settings import FeatureSettings
from cytrain.formats.file_list import Recording
from cytrain.formats.transcripts import Transcript
from cytrain.model.acoustic import AcousticModel
from cytrain.model.lexicon import Lexicon
from cytrain.training.corpus import Folder

_Texts = Sequence[tuple[Recording, Transcript]]


@dataclass(frozen=True)
class AlignmentTask:
    model: AcousticModel
    lexicon: Lexicon
    fillers: list[str]
    settings: AlignSettings
    folder: Folder
    features: FeatureSettings

    def run(
        self,
        executor: Executor,
        parts: Sequence[_Texts],
        report: Callable[[Speech, Outcome], object],
    ) -> None:
        """Live normalisation starts afresh in each part. `report` gets speech without cepstra."""
        jobs = [job for part in parts for job in executor.divide(part, self.features.learns)]
        executor.run(self._align, jobs, lambda result: report(*result))

    def _align(
        self, texts: _Texts, threads: int, commit: Callable[[tuple[Speech, Outcome]], object]
    ) -> None:
        extractor = FeatureExtractor(self.features)
        Aligner(self.model, extractor, self.lexicon, self.fillers, self.settings).align_all(
            read_speech(texts, self.folder, self.features),
            threads,
            lambda speech, outcome: commit((speech._replace(cepstra=None), outcome)),
        )
