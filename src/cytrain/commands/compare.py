"""`sphinxtrain compare`"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import click

from cytrain.alignment.agreement import Agreement, Choices, choices_of
from cytrain.alignment.aligner import Outcome
from cytrain.alignment.discovery import Entry
from cytrain.alignment.job import AlignmentJob, Cepstra, corpus_cepstra
from cytrain.commands.corpus_options import (
    FOLDER,
    CorpusOptions,
    corpus_options,
    note,
    say,
    verbatim_option,
)
from cytrain.errors import InputError, UnusableUtterance
from cytrain.model.differences import compare_folders

_WORDS_SHOWN = 20
_DIFFERENT, _TROUBLE = 1, 2  # Exit statuses, as cmp's.


@click.command()
@click.argument("first", type=FOLDER)
@click.argument("second", type=FOLDER)
@corpus_options
@verbatim_option
def compare(first: str, second: str, options: CorpusOptions, verbatim_tokens: bool) -> None:
    """Compare two models, or two folders of counts.

    With a corpus, tell how often the models choose different pronunciations. Without one, compare
    the files; the exit status is then 0 if the bytes agree, 1 if not, and 2 for an error.
    """
    if options.any_given() or verbatim_tokens:
        _compare_choices((first, second), options, verbatim_tokens)
    else:
        click.get_current_context().exit(_compare_bytes(first, second))


def _compare_bytes(first: str, second: str) -> int:
    try:
        differences = compare_folders(first, second)
    except (InputError, OSError) as error:
        note(f"Error: {error}")
        return _TROUBLE
    for name, lines in differences.items():
        say(*(f"{name}: {line}" for line in lines or ["identical"]))
    differing = sum(map(bool, differences.values()))
    say(f"{differing} of {len(differences)} files differ" if differing else "The bytes agree")
    return _DIFFERENT if differing else 0


def _compare_choices(models: Sequence[str], options: CorpusOptions, verbatim_tokens: bool) -> None:
    dictionary, corpus = options.required_dictionary(), options.find_corpus()
    jobs = [
        AlignmentJob(options.load_model(model), dictionary, corpus, verbatim_tokens=verbatim_tokens)
        for model in models
    ]
    note(*dict.fromkeys(jobs[0].notes + jobs[1].notes))
    with (
        corpus_cepstra(corpus, jobs[0].folder, options.threads) as first,
        corpus_cepstra(corpus, jobs[1].folder, options.threads) as second,
    ):
        note(*dict.fromkeys(first.notes + second.notes))
        agreement = Agreement(
            _choices(models[0], jobs[0], first, options.threads),
            _choices(models[1], jobs[1], second, options.threads),
        )
    if not agreement.tokens:
        raise InputError("no word was aligned by both models, so there is nothing to compare")
    _say_agreement(agreement, len(corpus.entries))


def _choices(model: str, job: AlignmentJob, cepstra: Cepstra, threads: int) -> dict[str, Choices]:
    choices = {}

    def record(entry: Entry, outcome: Outcome) -> None:
        if isinstance(outcome, UnusableUtterance):
            note(f"{model}: {entry.id} was not aligned: {outcome}")
        else:
            choices[entry.id] = choices_of(outcome, job.fillers)

    job.run(cepstra, threads, record)
    note(*(f"{model}: {line}" for line in job.aligner.tally.describe_losses()))
    return choices


def _say_agreement(agreement: Agreement, listed: int) -> None:
    def share(count: int) -> str:
        return f"{count} ({count / agreement.tokens:.1%})"

    def spell(variants: Counter[str]) -> str:
        return ", ".join(f"{label} {count}" for label, count in sorted(variants.items()))

    disagreeing = f"{agreement.disagreeing_utterances} / {agreement.utterances}"
    _say_table(
        ("Utterances aligned (both models)", f"{agreement.utterances} / {listed}"),
        ("Content-word tokens compared", agreement.tokens),
        ("Same variant chosen", share(agreement.same)),
        ("Different variant chosen", share(agreement.different)),
        ("Base-word mismatches", agreement.mismatches),
        ("Utterances with a disagreement", disagreeing),
    )
    rows = [
        (
            word,
            f"{agreement.different_of(word)} / {agreement.tokens_of(word)}",
            *(spell(agreement.variants_of(word, model)) for model in (0, 1)),
        )
        for word in agreement.most_different()[:_WORDS_SHOWN]
    ]
    if rows:
        say("")
        _say_table(("Word", "Different", "First model", "Second model"), *rows)


def _say_table(*rows: Sequence[object]) -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(map(str.ljust, map(str, row), widths)).rstrip())
