"""`sphinxtrain align`"""

from __future__ import annotations

import os

import click

from cytrain.alignment import batch
from cytrain.alignment.exports import FORMATS, SCORES, SKIPPED
from cytrain.commands.corpus_options import (
    FOLDER,
    CorpusOptions,
    corpus_options,
    note,
    progress_bar,
    say,
    verbatim_option,
)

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
    with progress_bar() as progress:
        result = batch.align(
            model,
            dictionary,
            corpus,
            out,
            formats=formats,
            fillers=options.filler_dict,
            feat_params=options.feat_params,
            verbatim_tokens=verbatim_tokens,
            insert_noises=insert_noises,
            threads=options.threads,
            progress=progress,
        )

    tally = result.tally
    note(*result.notes, *tally.describe_losses())
    if result.skipped:
        note(f"They are listed in {os.path.join(out, SKIPPED)}")
    say(f"Aligned {tally.utterances} of {tally.seen} utterances into {out}")
    if suspects := result.suspects:
        say(
            f"Transcripts that may be wrong: {len(suspects)}, listed in {os.path.join(out, SCORES)}"
        )
        for name in suspects[:_SHOWN]:
            misfit = result.misfits[name]
            say(f"  {name}: misfit {misfit.nats:.1f} at {misfit.start:.2f} s")
