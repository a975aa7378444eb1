"""Stages 11 and 21: align the corpus, and train from then on with what the alignment found."""

from __future__ import annotations

import re
from collections import Counter

from cytrain.alignment import outputs
from cytrain.formats.files import encode_text
from cytrain.formats.transcripts import SENTENCE_END, SENTENCE_START
from cytrain.model.lexicon import Lexicon
from cytrain.recipe.corpus_alignment import Realignment
from cytrain.recipe.workspace import Workspace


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
    file_list = "".join(
        outputs.file_list_line(each, parity=False) for part in parts for each, _ in part
    )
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
    job = Realignment(work, project.model_folder("ci"), default_beam=1e-308, pins_variants=pins)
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
