"""Stages 00 and 00a."""

import hashlib
import math
import shutil
from array import array
from pathlib import Path

import pytest

from cytrain.errors import InputError
from cytrain.formats.cepstra import encode_cepstra
from cytrain.recipe.config import Config, load_config
from cytrain.recipe.setup import set_up_project
from cytrain.recipe.verify import verify_corpus
from cytrain.recipe.vocabulary import write_vocabulary_dictionary
from support import AN4, needs_shared

IDS = [f"u{number}" for number in range(8)]


class Corpus:
    def __init__(self, folder):
        self.folder = folder
        set_up_project(folder, "db")
        self.write(".phone", "A", "B", "SIL")
        self.write(".dic", "AB A B", "AB(2) B", "BA B A")
        self.write(".filler", "<s> SIL", "</s> SIL")
        self.write("_train.fileids", *IDS)
        self.say(*["AB BA"] * len(IDS))
        (folder / "feat").mkdir()
        for name in IDS:
            self.record(name, 40)

    def write(self, ending, *lines):
        (self.folder / f"etc/db{ending}").write_text("".join(f"{line}\n" for line in lines))

    def say(self, *texts):
        lines = [f"<s> {text} </s> ({name})" for text, name in zip(texts, IDS, strict=False)]
        self.write("_train.transcription", *lines)

    def record(self, name, frames, value=lambda place: 2 + math.sin(place)):
        path = self.folder / f"feat/{name}.mfc"
        path.write_bytes(encode_cepstra(array("f", map(value, range(frames * 13)))))
        return path

    def config(self, **changes):
        loaded = load_config(self.folder / "etc/sphinx_train.cfg").variables
        return Config({**loaded, "CFG_CD_TRAIN": "no", **changes})

    def verify(self, **changes):
        return verify_corpus(self.config(**changes))


@pytest.fixture
def corpus(tmp_path):
    return Corpus(tmp_path)


@pytest.fixture
def an4(tmp_path):
    shutil.copytree(AN4 / "etc", tmp_path / "etc", copy_function=shutil.copyfile)
    (tmp_path / "etc").chmod(0o755)
    (tmp_path / "feat").symlink_to(AN4 / "feat")
    set_up_project(tmp_path, "an4")
    return load_config(tmp_path / "etc/sphinx_train.cfg")


def cases(findings, words):
    (found,) = [finding.cases for finding in findings if words in finding.summary]
    return found


def test_a_clean_corpus_has_no_findings_and_nothing_is_printed(corpus, capfd):
    found = corpus.verify()
    assert (found.errors, found.warnings) == ([], [])
    found.refuse_if_faulty("report")
    assert capfd.readouterr() == ("", "")


def test_a_small_corpus_is_only_warned_about(corpus):
    found = corpus.verify(CFG_CD_TRAIN="yes")
    assert found.errors == []
    assert cases(found.warnings, "minutes of speech") == []


def test_all_faults_are_found_in_one_run(corpus):
    corpus.write(".phone", "A", "B", "B", "C")
    corpus.write(".dic", "AB A B", "BA B A", "BA A", "BAD X", "WORSE A1", "IDLE Z", "NONE", "NIL")
    corpus.say("AB BA", "BAD", "WORSE", "AB,", "AB", "AB")
    (corpus.folder / "feat/u1.mfc").unlink()
    cut = corpus.record("u4", 40)
    cut.write_bytes(cut.read_bytes()[:-52])
    found = corpus.verify()
    assert len(cases(found.errors, "no phones")) == 2
    assert len(cases(found.errors, "no transcript")) == 2
    assert len(cases(found.errors, "the transcripts use")) == 2
    missing, truncated = cases(found.errors, "Feature files")
    assert "u1.mfc: cannot be read" in missing and "u4.mfc: its header" in truncated
    assert cases(found.warnings, "more than once") == ["B"]
    assert cases(found.warnings, "lacks the phone SIL") == []
    assert cases(found.warnings, "entered again") == ["BA"]
    assert "'IDLE' uses the phone Z" in cases(found.warnings, "entries that no transcript")[0]
    assert "punctuation" in cases(found.warnings, "Words missing")[0]
    with pytest.raises(InputError, match=r"'NONE' has no phones.*listed in report"):
        found.refuse_if_faulty("report")


def test_unreadable_files_do_not_hide_each_other(corpus):
    for name in ("etc/db.phone", "etc/db.dic", "etc/db_train.transcription", "feat/u0.mfc"):
        (corpus.folder / name).unlink()
    assert len(corpus.verify().errors) == 4


def test_unused_phones_are_named(corpus):
    corpus.write(".phone", "A", "B", "C", "D", "SIL")
    corpus.write(".dic", "AB A B", "BA B A", "SEE C")
    assert cases(corpus.verify().warnings, "untrained") == [
        "C",
        "D, which is in no dictionary either",
    ]


def test_what_training_skips_is_a_warning_until_over_half_is_lost(corpus):
    corpus.say("WHO", *["AB BA"] * 7)
    corpus.record("u1", 40, lambda place: 0)
    corpus.record("u2", 40, lambda place: math.nan)
    corpus.record("u3", 14)  # The shortest path has five phones of three states.
    corpus.record("u4", 15)
    corpus.record("u5", 100)
    found = corpus.verify()
    assert found.errors == []
    assert [case[:2] for case in cases(found.warnings, "will skip")] == IDS[:4]
    assert "  and 1 more" in found.screen_lines()
    assert "u3: the transcript is too long" in found.full_report()
    corpus.record("u4", 3)
    assert cases(corpus.verify().errors, "More than half") == []


@needs_shared
def test_an4_passes_unless_it_has_too_many_senones(an4):
    found = verify_corpus(an4)
    assert (found.errors, found.warnings) == ([], [])
    assert found.notes[0] == "948 utterances, 0.70 hours"
    found = verify_corpus(Config({**an4.variables, "CFG_N_TIED_STATES": 4000}))
    assert cases(found.warnings, "4000 senones are many") == []


@needs_shared
def test_the_vocabulary_dictionary_has_sphinxtrains_bytes(an4, tmp_path):
    (tmp_path / "etc/an4.vocab").write_text("ZERO\nA\nENTER\nTWENTY\nNOSUCH\n")
    made = write_vocabulary_dictionary(an4)
    both = Path(made.dictionary).read_bytes() + (tmp_path / "etc/an4.vocab.unused").read_bytes()
    assert hashlib.sha256(both).hexdigest()[:16] == "a73cca9ba4eb3bf2"
    assert made.missing == ["NOSUCH"]


def test_without_a_vocabulary_file_the_transcripts_give_the_words(corpus):
    corpus.write(".dic", "C A", "BA B A", "AB A B", "AB(2) B", "D B")
    corpus.say("ab(2) WHO")
    corpus.write("_test.transcription", "C (t)")
    made = write_vocabulary_dictionary(corpus.config(CFG_VOCAB_DICTIONARY=corpus.folder / "small"))
    assert Path(made.dictionary).read_text() == "AB A B\nAB(2) B\nC A\n"
    assert Path(made.unused_list).read_text() == "BA\nD\n"
    assert made.missing == ["WHO"]
    with pytest.raises(InputError, match="another file"):
        write_vocabulary_dictionary(
            corpus.config(CFG_VOCAB_DICTIONARY=corpus.folder / "etc/db.dic")
        )
