"""`sphinxtrain decode`"""

from __future__ import annotations

import os
from functools import partial

import click

from cytrain.alignment.job import corpus_cepstra
from cytrain.commands.corpus_options import (
    FILE,
    FOLDER,
    CorpusOptions,
    corpus_options,
    note,
    progress_bar,
    say,
)
from cytrain.decoding.corpus import decode_entries
from cytrain.decoding.hypotheses import encode_hypotheses, encode_segments
from cytrain.decoding.scoring import encode_alignments
from cytrain.decoding.settings import SEARCH, DecoderSettings
from cytrain.formats.files import check_writable, write_files


@click.command()
@click.option("--model", required=True, type=FOLDER, help="The model folder.")
@corpus_options
@click.option("--lm", type=FILE, help="The language model: ARPA, .bin or .DMP.")
@click.option("--jsgf", type=FILE, help="A JSGF grammar, in place of --lm.")
@click.option("--fsg", type=FILE, help="A finite-state grammar, in place of --lm.")
@click.option("--mllr", type=FILE, help="A transform for the model, from mllr_solve.")
@click.option(
    "--set",
    "search",
    type=(click.Choice(list(SEARCH)), str),
    multiple=True,
    metavar="NAME VALUE",
    help="A search setting of PocketSphinx, such as lw 10. Repeat it for several.",
)
@click.option(
    "--out", type=click.Path(file_okay=False), help="A folder for the hypotheses and their errors."
)
def decode(
    model: str,
    options: CorpusOptions,
    search: tuple[tuple[str, str], ...],
    out: str | None,
    mllr: str | None,
    **languages: str | None,
) -> None:
    """Recognise transcribed recordings with PocketSphinx, and report the word error."""
    if sum(path is not None for path in languages.values()) != 1:
        raise click.UsageError("Give exactly one of --lm, --jsgf and --fsg.")
    files = {"dict": options.required_dictionary(), "fdict": options.filler_dict, "mllr": mllr}
    given = {name: path for name, path in (files | languages).items() if path}
    settings = DecoderSettings.parse(given | dict(search))
    corpus, folder = options.find_corpus(), options.load_model(model)
    settings = settings._replace(
        features={"ldadim": folder.features.ldadim}, feat_params=options.feat_params
    )
    if out:
        check_writable(out)
    with progress_bar() as progress, corpus_cepstra(corpus, folder, options.threads) as cepstra:
        pairs = list(zip(corpus.entries, cepstra.recordings, strict=True))
        hypotheses, score = decode_entries(
            pairs, model, settings, options.threads, partial(progress, "Decoding")
        )
    note(*cepstra.notes, *score.warnings)
    if out:
        contents = {
            "decode.match": encode_hypotheses(hypotheses),
            "decode.matchseg": encode_segments(hypotheses),
            "decode.align": encode_alignments(score),
        }
        write_files({os.path.join(out, name): data for name, data in contents.items()})
    say(score.summary())
