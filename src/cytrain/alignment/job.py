"""A corpus aligned with a model folder, from its audio or its feature files."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from cytrain.alignment.aligner import Aligner, AlignSettings, Outcome
from cytrain.alignment.corpus import read_speech
from cytrain.alignment.discovery import Corpus, Entry, find_corpus
from cytrain.alignment.model_folder import ModelFolder
from cytrain.alignment.words import SILENCES, read_filler_words
from cytrain.arguments import StrPath
from cytrain.errors import InputError
from cytrain.features.conversion import AudioOptions, Features, audio_features, convert_files
from cytrain.features.extractor import FeatureExtractor
from cytrain.features.front_end import FrontEnd
from cytrain.formats.file_list import Recording
from cytrain.formats.scratch import scratch_folder
from cytrain.model.lexicon import Lexicon
from cytrain.records import NamedTuple
from cytrain.training.corpus import Folder, check_features
from cytrain.training.tally import Tally

# Feature files are named by their whole paths.
ANYWHERE = Folder(None, "")
# sphinx3_align's beam of 1e-64 now and then misses the best path, even with a right transcript.
_SETTINGS = AlignSettings(beam=1e-120, wider_beams=(1e-300, 0.0), all_ci=True)
_LOSSES_SHOWN = 10

Pairs = Sequence[tuple[Entry, Recording]]  # Each entry with its feature file.


@dataclass(kw_only=True)
class Usage:
    """What became of a corpus's utterances."""

    tally: Tally = field(default_factory=Tally)
    skipped: dict[str, str] = field(default_factory=dict)  # Why, by utterance id.
    notes: list[str] = field(default_factory=list)  # Such as the words that the dictionary lacks.

    def refuse_if_empty(self, heading: str) -> None:
        if not self.tally.utterances:
            examples = [f"  {name}: {why}" for name, why in self.skipped.items()][:_LOSSES_SHOWN]
            lines = [heading, *self.notes, *self.tally.describe_losses(), *examples]
            raise InputError("\n".join(lines))


def corpus_of(given: Corpus | StrPath) -> Corpus:
    """A path is a folder of recordings, each with its text beside it."""
    return given if isinstance(given, Corpus) else find_corpus(given)


class Cepstra(NamedTuple):
    """A corpus's feature files."""

    recordings: list[Recording]  # By entry.
    seconds: dict[str, float]  # The length of each audio file, by path.
    notes: list[str]  # What was done to the audio.


@contextmanager
def corpus_cepstra(corpus: Corpus, folder: ModelFolder, threads: int) -> Iterator[Cepstra]:
    """Check the feature files, or compute temporary ones, so that every bad file is refused first."""
    sources = [entry.path for entry in corpus.entries]
    if not corpus.is_audio:
        recordings = [Recording(path) for path in sources]
        for recording in recordings:
            check_features(recording, ANYWHERE, folder.features.ceplen)
        yield Cepstra(recordings, {}, [])
        return

    settings, seconds = folder.front_end, {}
    if settings.width != folder.features.ceplen:
        raise InputError(
            f"the model's feat.params makes {settings.width} coefficients a frame, but its -ceplen "
            f"is {folder.features.ceplen}; make -ncep and -ceplen agree"
        )
    shared = FrontEnd(settings)

    def compute(path: str) -> Features:
        # Dither that starts afresh for each file does not depend on the threads' order.
        front_end = FrontEnd(settings) if settings.dither else shared
        options = AudioOptions(raw=None if path.lower().endswith(".raw") else False)
        features = audio_features(path, front_end, options)
        seconds[path] = features.seconds
        return features

    with scratch_folder() as scratch:
        targets = [f"{scratch}/{number}" for number in range(len(sources))]
        notes = convert_files(zip(sources, targets, strict=True), compute, threads)
        yield Cepstra([Recording(path) for path in targets], seconds, notes)


class AlignmentJob:
    """Making one refuses a bad model or dictionary; `run` does the long work."""

    def __init__(
        self,
        folder: ModelFolder,
        dictionary: str,
        corpus: Corpus,
        *,
        verbatim_tokens: bool = False,
        inserts_noises: bool = False,
        scores_fit: bool = False,
    ) -> None:
        """With `scores_fit`, a frame's score is measured from the best that any sound would get."""
        self.folder, self.corpus = folder, corpus
        fillers = read_filler_words(folder.fillers) if folder.fillers else []
        self.fillers = {*SILENCES, *fillers}
        if inserts_noises and self.fillers == set(SILENCES):
            raise InputError(
                "there are no noises to insert; give a filler dictionary that has some"
            )
        paths = filter(None, [dictionary, folder.fillers])
        lexicon = Lexicon(paths, folder.model.definition.phones)
        self.aligner = Aligner(
            folder.model,
            FeatureExtractor(folder.features),
            lexicon,
            fillers if inserts_noises else [],
            _SETTINGS._replace(verbatim_tokens=verbatim_tokens, relative_scores=scores_fit),
        )
        missing = self.aligner.graphs.missing_words(
            each.transcript.words for each in corpus.entries
        )
        self.notes = list(
            filter(None, [lexicon.describe_respelling(), *lexicon.describe_missing(missing)])
        )

    def run(
        self, cepstra: Cepstra, threads: int, report: Callable[[Entry, Outcome], object]
    ) -> None:
        """`report` is called for each entry in order."""
        transcripts = (entry.transcript for entry in self.corpus.entries)
        texts = zip(cepstra.recordings, transcripts, strict=True)
        entries = iter(self.corpus.entries)
        self.aligner.align_all(
            read_speech(texts, ANYWHERE, self.folder.features),
            threads,
            lambda _, outcome: report(next(entries), outcome),
        )
