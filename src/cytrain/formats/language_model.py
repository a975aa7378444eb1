"""N-gram language models: ARPA text, and PocketSphinx's trie (.bin) and older .DMP forms.

Only the words are read here. The probabilities are the decoder's business.
"""

from __future__ import annotations

import bz2
import gzip
import math
import re
import struct
import zlib
from collections.abc import Callable
from typing import NamedTuple

from cytrain.errors import InputError
from cytrain.formats.files import decode_text, encode_text, read_bytes

_TRIE_MARK = b"Trie Language Model"
_DMP_MARK = b"Darpa Trigram LM\0"
_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "gz": gzip.decompress,
    "bz2": bz2.decompress,
}
_LONGEST_WORD = 1024
_UNIGRAM_COUNT = re.compile(r"^\s*\\data\\\s+ngram\s+1=\s*(\d{1,10})", re.MULTILINE)
_UNIGRAMS = re.compile(r"^[ \t]*\\1-grams:(.*?)^[ \t]*\\", re.MULTILINE | re.DOTALL)


Ngram = tuple[str, ...]


class Ngrams(NamedTuple):
    probabilities: dict[Ngram, float]  # Of the last word after the others.
    backoffs: dict[Ngram, float]  # For each history, the weight of words that never followed it.


class ArpaModel(NamedTuple):
    words: list[str]
    text: str

    def encode(self, respell: Callable[[str], str]) -> bytes:
        return encode_text(respell(self.text))


class BinaryModel(NamedTuple):
    """Both binary forms end with a count of bytes and then the words, each ended by a zero."""

    words: list[str]
    numbers: bytes  # All that comes before that count.
    byte_order: str

    def encode(self, respell: Callable[[str], str]) -> bytes:
        table = encode_text(respell("".join(f"{word}\0" for word in self.words)))
        return self.numbers + struct.pack(f"{self.byte_order}I", len(table)) + table


def encode_arpa(model: Ngrams) -> bytes:
    def logarithm(probability: float) -> str:
        return f"{math.log10(probability):.5f}" if probability else "-99"

    orders: dict[int, list[str]] = {}
    for ngram, probability in sorted(model.probabilities.items()):
        backoff = f" {logarithm(model.backoffs[ngram])}" if ngram in model.backoffs else ""
        line = f"{logarithm(probability)} {' '.join(ngram)}{backoff}"
        orders.setdefault(len(ngram), []).append(line)
    lines = ["\\data\\", *(f"ngram {order}={len(orders[order])}" for order in sorted(orders))]
    for order in sorted(orders):
        lines += ["", f"\\{order}-grams:", *orders[order]]
    return encode_text("\n".join([*lines, "", "\\end\\", ""]))


def read_language_model(path: str) -> ArpaModel | BinaryModel:
    data = read_bytes(path)
    try:
        if decompress := _DECOMPRESSORS.get(path.rpartition(".")[2].lower()):
            data = decompress(data)
        if data.startswith(_TRIE_MARK):
            (count,) = struct.unpack_from("<I", data, len(_TRIE_MARK) + 1)
            return _split_off_words(data, count, "<")
        if data.startswith(_DMP_MARK, 4):
            byte_order = "<" if data[0] else ">"
            return _split_off_words(data, _dmp_word_count(data, byte_order), byte_order)
        return _parse_arpa(decode_text(data, path).replace("\xa0", " "))
    except (struct.error, EOFError):
        raise InputError(f"{path}: not a usable language model: it is truncated") from None
    except (ValueError, OSError, zlib.error) as error:
        raise InputError(f"{path}: not a usable language model: {error}") from None


def _parse_arpa(text: str) -> ArpaModel:
    count = _UNIGRAM_COUNT.search(text)
    if not count:
        raise ValueError("it is not in ARPA, .bin or .DMP format")
    unigrams = _UNIGRAMS.search(text, count.end())
    if not unigrams or text.rfind("\\end\\") < unigrams.start():
        raise ValueError("it lacks \\1-grams: or \\end\\, so it may be truncated")
    rows = (re.findall(r"[^ \t]+", line) for line in unigrams[1].split("\n"))
    words = [row[1] for row in rows if len(row) > 1 and not row[0].startswith("#")]
    if len(words) != int(count[1]):
        raise ValueError(f"it has {len(words)} unigrams, but its header says {count[1]}")
    return ArpaModel(words, text)


def _dmp_word_count(data: bytes, byte_order: str) -> int:
    place = 0

    def take_number() -> int:
        nonlocal place
        place += 4
        return int(struct.unpack_from(f"{byte_order}i", data, place - 4)[0])

    def skip_string() -> bool:
        nonlocal place
        length = max(take_number(), 0)
        place += length
        return length > 0

    skip_string()  # The mark.
    skip_string()  # The name of the ARPA file.
    if (count := take_number()) > 0:
        return count  # Later versions have their negated number here, a date and a description.
    take_number()
    while skip_string():
        pass
    return take_number()


def _split_off_words(data: bytes, count: int, byte_order: str) -> BinaryModel:
    # No zero need come before the first word, so it is found by the count of bytes that does.
    first_word_end = len(data.rsplit(b"\0", max(count, 0))[0])
    for start in range(first_word_end - 1, max(first_word_end - _LONGEST_WORD, 4), -1):
        if struct.unpack_from(f"{byte_order}I", data, start - 4)[0] == len(data) - start:
            words = data[start:-1].decode("utf-8", "surrogateescape").split("\0")
            return BinaryModel(words, data[: start - 4], byte_order)
    raise ValueError("it does not end with its words, so it may be truncated")
