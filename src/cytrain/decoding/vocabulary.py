"""Which words a decoder can recognise: those in both the dictionary and the language model."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import count, islice

from cytrain.errors import InputError
from cytrain.formats.language_model import read_language_model
from cytrain.formats.transcripts import SENTENCE_END, SENTENCE_START
from cytrain.model.definition import PhoneSet
from cytrain.model.lexicon import Lexicon, Pronunciation

BUILT_IN_FILLERS = frozenset({SENTENCE_START, SENTENCE_END, "<sil>"})
_EXAMPLES = 5


def some_of(words: Collection[str]) -> str:
    shown = ", ".join(f"'{word}'" for word in islice(words, _EXAMPLES))
    return shown + ", ..." * (len(words) > _EXAMPLES)


def check_language_model(path: str, dictionary: str, fillers: str | None = None) -> list[str]:
    """Refuse a language model whose words are not the dictionary's. Return lesser warnings."""
    filler_words = list(Lexicon([fillers]).words()) if fillers else []
    words = read_language_model(path).words
    return compare_words(words, Lexicon([dictionary]), filler_words, path, dictionary)


def compare_words(
    words: Collection[str], lexicon: Lexicon, fillers: Iterable[str], path: str, dictionary: str
) -> list[str]:
    """Do the work of `check_language_model` on files already read, which the last two name."""
    for mark in (SENTENCE_START, SENTENCE_END):
        if mark not in words:
            raise InputError(
                f"{path}: it lacks {mark}; build it from sentences that are wrapped in "
                f"{SENTENCE_START} and {SENTENCE_END}"
            )
    unspoken = {*BUILT_IN_FILLERS, *fillers, "<unk>", "<UNK>"}
    spoken = [word for word in words if word not in unspoken]
    known = set(lexicon.words())
    missing = [word for word in spoken if word not in known]
    near = {word: found[0].label for word in missing if (found := lexicon.match(word, False))}
    hint = ""
    if near:
        word, label = next(iter(near.items()))
        hint = (
            f"; {len(near)} differ only in letter case or Unicode composition, such as '{word}' "
            f"and '{label}', so spell both files alike"
        )
    problem = (
        f"{len(missing)} of the {len(spoken)} words of {path} are not in {dictionary}, and cannot "
        f"be recognised: {some_of(missing)}{hint}"
    )
    # Either file may rightly have far more words than the other, so the share missing says little.
    if len(spoken) - len(missing) <= len(near):
        raise InputError(problem)
    return [problem] if missing else []


def spell_out(
    lexicon: Lexicon, words: Iterable[str], phones: PhoneSet, path: str
) -> tuple[str, list[str]]:
    """Write words as the strict dictionary that PocketSphinx needs. Return it, and warnings.

    Pronunciations that use a phone outside `phones` are left out. `path` names the lexicon.
    """
    # With the model's phones added, one whose name starts with # is not taken for a note.
    lexicon.phones = PhoneSet(sorted({*lexicon.phones.names, *phones.names}))
    names = lexicon.phones.names
    foreign = {phone for phone, name in enumerate(names) if name not in phones.ids}
    lines = []
    lost: list[Pronunciation] = []
    for word in words:
        variants = lexicon.variants(word)
        usable = [variant for variant in variants if foreign.isdisjoint(variant.phones)]
        lost += [variant for variant in variants if variant not in usable]
        for label, variant in _label_strictly(word, usable).items():
            lines.append(f"{label} {' '.join(names[phone] for phone in variant.phones)}\n")
    if not lost:
        return "".join(lines), []
    absent = sorted({names[phone] for variant in lost for phone in foreign & {*variant.phones}})
    problem = (
        f"{path}: {len(lost)} pronunciations ({some_of([variant.label for variant in lost])}) use "
        f"phones that the model lacks ({some_of(absent)})"
    )
    if len(lost) > len(lines):
        raise InputError(f"{problem}; use a dictionary with the phones that it was trained on")
    return "".join(lines), [f"{problem}, and are left out"]


def _label_strictly(word: str, variants: list[Pronunciation]) -> dict[str, Pronunciation]:
    """The plain word must come first, and no label twice. Labels are kept where they can be."""
    taken = {variant.label for variant in variants}
    spare = (label for number in count(2) if (label := f"{word}({number})") not in taken)
    labelled: dict[str, Pronunciation] = {}
    for variant in sorted(variants, key=lambda variant: variant.label != word):
        label = variant.label if labelled else word
        labelled[next(spare) if label in labelled else label] = variant
    return labelled
