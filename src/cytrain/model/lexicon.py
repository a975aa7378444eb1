"""The words of one or more dictionaries, and how a transcript's tokens are matched to them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, count, takewhile

from cytrain.errors import InputError, OnFault, refuse
from cytrain.formats.dictionary import NOTE_MARK, Entries, base_word, no_phones
from cytrain.limits import MAX_VARIANTS
from cytrain.model.definition import PhoneSet
from cytrain.records import NamedTuple

# A dictionary line: label, the text of its phones, line number, file.
_Entry = tuple[str, str, int, str]


class Pronunciation(NamedTuple):
    label: str  # As in the dictionary, such as READ(2).
    phones: tuple[int, ...]


def distinctly_labelled(variants: list[Pronunciation]) -> list[Pronunciation]:
    """Where a dictionary repeats a label for other phones, give the repeat a free number."""
    labels = {variant.label for variant in variants}
    if len(labels) == len(variants):
        return variants
    numbered = (f"{base_word(variants[0].label)}({number})" for number in count(2))
    free = (label for label in numbered if label not in labels)
    distinct: dict[str, tuple[int, ...]] = {}
    for label, phones in variants:
        distinct[next(free) if label in distinct else label] = phones
    return [Pronunciation(*entry) for entry in distinct.items()]


class Lexicon:
    def __init__(
        self, paths: Iterable[str], phones: PhoneSet | None = None, on_fault: OnFault = refuse
    ) -> None:
        """Read dictionaries. Without a phone set, the phones are whichever they use."""
        self._entries = Entries(paths, on_fault)
        self.phones = phones or self._used_phones()
        # Tokens that matched a word only loosely, with the word that each was taken for.
        self.respelled: dict[str, str] = {}
        self._words_by_loose_form: dict[str, list[str]] | None = None

    def words(self) -> Iterator[str]:
        return iter(self._entries)

    def variants(self, word: str) -> list[Pronunciation]:
        """Return the pronunciations of a word of `words()`, in dictionary order."""
        entries = self._entries[word]
        if len(entries) == 1:
            return [self._pronunciation(entries[0])]
        if len(entries) > MAX_VARIANTS:
            raise InputError(
                f"{entries[0][3]}: '{word}' has {len(entries)} pronunciations, and the limit is "
                f"{MAX_VARIANTS}"
            )
        return list(dict.fromkeys(map(self._pronunciation, entries)))

    def match(self, token: str, every_variant: bool) -> list[Pronunciation]:
        """Return what a transcript's token stands for, which is nothing if it is unknown.

        `WORD(2)` stands for that variant. `WORD` stands for every variant, or else the first.
        """
        typed = base_word(token)
        word = typed if typed in self._entries else self._respell(typed)
        if word is None:
            return []
        variants = self.variants(word)
        suffix = token[len(typed) :]
        if every_variant and not suffix:
            return variants
        named = [variant for variant in variants if variant.label == word + suffix]
        if not named and suffix in ("", "(1)"):
            named = [variant for variant in variants if variant.label == word] or variants
        return named[:1]

    def describe_respelling(self) -> str:
        """Say which tokens matched only loosely; "" if none did."""
        if not self.respelled:
            return ""
        token, word = next(iter(self.respelled.items()))
        return (
            f"{len(self.respelled)} words match the dictionary only but for letter case or Unicode "
            f"composition, such as '{token}', which was read as '{word}'"
        )

    def describe_missing(self, counts: Mapping[str, int]) -> Iterator[str]:
        """Give a line for each unknown token, the commonest first."""
        for token, times in sorted(counts.items(), key=lambda item: -item[1]):
            cause = self._why_missing(token)
            line = f"'{token}' is not in the dictionary ({times} time{'s' * (times > 1)})"
            yield f"{line}; likely cause: {cause}" if cause else line

    def _why_missing(self, token: str) -> str:
        """Guess why a token matches nothing; "" if nothing suggests itself."""
        if base_word(token) in self._entries:
            return "the word has no such variant"
        if len(self._loose_matches(token)) > 1:
            return "several words differ from it only in case"
        if self._loose_matches("".join(c for c in token if c.isalnum() or c == "'")):
            return "punctuation"
        if self._loose_matches(token.rstrip("012")):
            return "stress digits"
        if any("\udc80" <= character <= "\udcff" for character in token):
            return "encoding: it is not UTF-8"
        return ""

    def _respell(self, token: str) -> str | None:
        matches = self._loose_matches(token)
        if len(matches) != 1:
            return None
        self.respelled[token] = matches[0]
        return matches[0]

    def _loose_matches(self, token: str) -> list[str]:
        """Find the words that equal a token but for letter case or Unicode composition."""
        from unicodedata import normalize

        if self._words_by_loose_form is None:
            self._words_by_loose_form = {}
            for word in self._entries:
                form = normalize("NFD", word).casefold()
                self._words_by_loose_form.setdefault(form, []).append(word)
        matches = self._words_by_loose_form.get(normalize("NFD", token).casefold(), [])
        same_case = [word for word in matches if normalize("NFD", word) == normalize("NFD", token)]
        return same_case or matches

    def _pronunciation(self, entry: _Entry) -> Pronunciation:
        label, text, number, path = entry
        ids = self.phones.ids
        names = text.split()
        if NOTE_MARK in text:
            names = list(takewhile(lambda name: name in ids or name[0] != NOTE_MARK, names))
        if not names:
            raise no_phones(label, f"{path} line {number}")
        try:
            return Pronunciation(label, tuple(map(ids.__getitem__, names)))
        except KeyError as error:
            name = error.args[0]
            hint = "; remove the stress digits" if name.rstrip("012") in ids else ""
            raise InputError(
                f"{path} line {number}: '{label}' uses the phone {name}, which is not in the "
                f"phone set{hint}"
            ) from None

    def _used_phones(self) -> PhoneSet:
        texts = (entry[1] for word in self._entries for entry in self._entries[word])
        names = (takewhile(lambda name: name[0] != NOTE_MARK, text.split()) for text in texts)
        return PhoneSet(sorted(set(chain.from_iterable(names))))
