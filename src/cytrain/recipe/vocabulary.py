"""Stage 00a: the dictionary cut down to a vocabulary."""

from __future__ import annotations

import os

from cytrain.errors import InputError
from cytrain.formats.dictionary import base_word
from cytrain.formats.files import encode_text, read_lines, write_files
from cytrain.formats.transcripts import read_transcripts
from cytrain.model.lexicon import Lexicon
from cytrain.recipe.config import Config
from cytrain.recipe.project import Project
from cytrain.records import NamedTuple


class Vocabulary(NamedTuple):
    dictionary: str  # The file written.
    unused_list: str  # The file that lists the words left out.
    kept: int
    unused: int
    missing: list[str]  # Wanted words that neither dictionary has.


def write_vocabulary_dictionary(config: Config) -> Vocabulary:
    """Keep the words of etc/NAME.vocab or, without that file, those of the transcripts."""
    project = Project(config)
    source, target = config.path("CFG_DICTIONARY"), config.path("CFG_VOCAB_DICTIONARY")
    if os.path.realpath(source) == os.path.realpath(target):
        raise config.bad_value("CFG_VOCAB_DICTIONARY", "another file than $CFG_DICTIONARY")
    lexicon, fillers = Lexicon([source]), Lexicon([project.filler_dictionary])
    kept, missing = set(), []
    for word in sorted({base_word(token) for token in _wanted_tokens(project)}):
        if variants := lexicon.match(word, every_variant=True):
            kept.add(base_word(variants[0].label))
        elif not fillers.match(word, every_variant=True):
            missing.append(word)
    if not kept:
        raise InputError(f"{source} has none of the vocabulary's words")
    entries = [
        " ".join([label, *(lexicon.phones.names[phone] for phone in phones)])
        for word in sorted(kept)
        for label, phones in lexicon.variants(word)
    ]
    unused = sorted(set(lexicon.words()) - kept)
    unused_list = _unused_list(target)
    write_files({target: _encode_lines(entries), unused_list: _encode_lines(unused)})
    return Vocabulary(target, unused_list, len(kept), len(unused), missing)


def _wanted_tokens(project: Project) -> set[str]:
    listed = f"{project.config.path('CFG_LIST_DIR')}/{project.name}.vocab"
    if os.path.exists(listed):
        return {line for _, line in read_lines(listed)}
    paths = [project.given_lists.transcripts]
    if (test := project.config.text("DEC_CFG_TRANSCRIPTFILE")) and os.path.exists(test):
        paths.append(test)
    return {token for path in paths for text in read_transcripts(path) for token in text.words}


def _unused_list(dictionary: str) -> str:
    folder, name = os.path.split(dictionary)
    name = name.replace(".dic", ".unused") if ".dic" in name else f"{name}.unused"
    return os.path.join(folder, name)


def _encode_lines(lines: list[str]) -> bytes:
    return encode_text("".join(f"{line}\n" for line in lines))
