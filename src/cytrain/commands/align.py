"""`sphinxtrain align`"""

from __future__ import annotations

import os

import click

from cytrain.alignment.exports import FORMATS, SCORES, SKIPPED, Exporter
from cytrain.alignment.job import AlignmentJob, corpus_cepstra
from cytrain.alignment.suspects import find_suspects
from cytrain.commands.corpus_options import (
    FOLDER,
    CorpusOptions,
    corpus_options,
    note,
    note_words,
    say,
    verbatim_option,
)
from cytrain.errors import InputError
from cytrain.formats.files import check_writable

_SHOWN = 10


@click.command()
@click.option("--model", required=True, type=FOLDER, help="The model folder.")
@corpus_options
@click.option("--out", required=True, type=click.Path(file_okay=False), help="The output folder.")
@click.option(
    "--format",
    "formats",
    type=click.Choice(FORMATS, case_sensitive=False),
    multiple=True,
    default=FORMATS[:1],
    show_default=True,
    help="What to write. Repeat it for several.",
)
@verbatim_option
@click.option(
    "--insert-noises",
    is_flag=True,
    help="Allow fillers such as [NOISE] between words, as well as silence.",
)
def align(
    model: str,
    options: CorpusOptions,
    out: str,
    formats: tuple[str, ...],
    verbatim_tokens: bool,
    insert_noises: bool,
) -> None:
    """Find the times of the words and phones in transcribed recordings."""
    dictionary, corpus = options.required_dictionary(), options.find_corpus()
    job = AlignmentJob(
        options.load_model(model),
        dictionary,
        corpus,
        verbatim_tokens=verbatim_tokens,
        inserts_noises=insert_noises,
        scores_fit=True,
    )
    note_words(job)
    check_writable(out)
    with corpus_cepstra(corpus, job.folder, options.threads) as cepstra:
        note(*cepstra.notes)
        exporter = Exporter(job, out, formats, cepstra.seconds)
        job.run(cepstra, options.threads, exporter.add)

    tally = job.aligner.tally
    note(*tally.describe_losses())
    if not tally.utterances:
        note(*(f"  {entry.id}: {problem}" for entry, problem in exporter.skipped[:_SHOWN]))
        raise InputError("no utterance could be aligned, so nothing was written")
    exporter.finish()
    if exporter.skipped:
        note(f"They are listed in {os.path.join(out, SKIPPED)}")
    say(f"Aligned {tally.utterances} of {tally.seen} utterances into {out}")
    if suspects := find_suspects(exporter.misfits):
        say(
            f"Transcripts that may be wrong: {len(suspects)}, listed in {os.path.join(out, SCORES)}"
        )
        for name in suspects[:_SHOWN]:
            misfit = exporter.misfits[name]
            say(f"  {name}: misfit {misfit.nats:.1f} at {misfit.start:.2f} s")
