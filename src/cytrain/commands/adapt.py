"""`sphinxtrain adapt`"""

from __future__ import annotations

import click

from cytrain.adaptation.job import AdaptSettings, HeldOut, adapt
from cytrain.adaptation.update import METHODS
from cytrain.commands.corpus_options import (
    FILE,
    FOLDER,
    CorpusOptions,
    corpus_options,
    note,
    progress_bar,
    say,
    verbatim_option,
)


@click.command("adapt")
@click.option("--model", required=True, type=FOLDER, help="The model folder. It is not changed.")
@corpus_options
@click.option(
    "--out", required=True, type=click.Path(file_okay=False), help="The new model folder."
)
@click.option("--lm", type=FILE, help="A language model, to report held-out word error too.")
@click.option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    default=AdaptSettings.method,
    show_default=True,
    help="MLLR, MAP, or one after the other.",
)
@verbatim_option
def adapt_model(
    model: str, options: CorpusOptions, out: str, lm: str | None, method: str, verbatim_tokens: bool
) -> None:
    """Fit a model to a speaker, an accent or a microphone, from transcribed recordings."""
    dictionary, corpus = options.required_dictionary(), options.find_corpus()
    settings = AdaptSettings(
        method,
        language_model=lm,
        feat_params=options.feat_params,
        fillers=options.filler_dict,
        verbatim_tokens=verbatim_tokens,
        threads=options.threads,
    )
    with progress_bar() as progress:
        result = adapt(model, dictionary, corpus, out, settings, progress)

    tally = result.tally
    note(*result.notes, *tally.describe_losses())
    note(*(f"    {name}: {why}" for name, why in result.skipped.items()))
    say(f"Adapted to {tally.utterances} of {tally.seen} utterances ({result.seconds:.0f} s): {out}")
    if result.held_out:
        _report(result.held_out)
    else:
        note("There were too few utterances to hold one out, so the gain was not measured")


def _report(held_out: HeldOut) -> None:
    before, after = held_out.log_likelihood
    say(
        f"Held-out utterances: {held_out.utterances}",
        f"  log likelihood per frame: {before:.2f} before, {after:.2f} after",
    )
    if errors := held_out.word_error:
        say(f"  word error: {errors.before:.1%} before, {errors.after:.1%} after")
    if after < before:
        note("The held-out speech fits worse than before; check the transcripts, or add speech")
