import os
from pathlib import Path

import pytest

from cytrain.decoding.hypotheses import Hypothesis, encode_hypotheses, encode_match
from cytrain.decoding.scoring import Counts, encode_alignments, score_hypotheses
from cytrain.errors import InputError
from cytrain.formats.file_list import Recording
from cytrain.formats.transcripts import Transcript
from support import execute, needs_debian

# Each has only one best alignment, since jiwer and word_align.pl break ties differently.
CASES = [
    ("<s> one TWO(2) ++UM++ three <sil> </s>", "ONE TWO THREE"),
    ("U.S. NEW_YORK well-known PARIS:city +uh+ <noise>", "U S NEW YORK WELL KNOWN LONDON"),
    ("A B C D", "A C D E"),
    ("GONE", ""),
    ("<s> </s>", "EXTRA"),
    ("café 你好 世界", "CAFÉ 你好 时间"),
]


def hypotheses_of(cases):
    return [Hypothesis(Recording(f"set/Ann/u{n}"), heard, -n) for n, (_, heard) in enumerate(cases)]


def score_of(cases, **options):
    references = [Transcript(f"u{n}", said) for n, (said, _) in enumerate(cases)]
    return score_hypotheses(references, hypotheses_of(cases), **options)


def test_totals_and_confusions():
    score = score_of(CASES)
    assert score.totals == Counts(correct=14, substitutions=2, deletions=2, insertions=2)
    assert score.alignments[2].pairs == [
        ("A", "A"),
        ("B", None),
        ("C", "C"),
        ("D", "D"),
        (None, "E"),
    ]
    assert score.confusions["PARIS", "LONDON"] == score.confusions[None, "EXTRA"] == 1
    assert score.summary() == "SENTENCE ERROR: 83.3% (5/6)   WORD ERROR RATE: 33.3% (6/18)"


def test_only_parity_loses_an_error_to_rounding():
    score = score_of([("A B C", "A B D")])
    assert score.summary().endswith("33.3% (1/3)")
    assert score.summary(parity=True).endswith("33.3% (0/3)")


def test_no_words_is_refused():
    with pytest.raises(InputError, match="no words"):
        score_of([("<s> </s>", "A")])


@needs_debian
@pytest.mark.parametrize(
    ("cases", "by_character"), [(CASES, False), ([("ab 你好", "AB 你们"), ("xy", "XYZ")], True)]
)
def test_files_and_closing_line_are_sphinxtrains(tmp_path, cases, by_character):
    hypotheses = hypotheses_of(cases)
    (tmp_path / "t-1-1.match").write_bytes(encode_hypotheses(hypotheses))
    (tmp_path / "list").write_text("".join(f"{each.id}\n" for each in hypotheses))
    lines = (f"{said} (u{n})\n" for n, (said, _) in enumerate(cases))
    (tmp_path / "said").write_text("".join(lines), encoding="utf-8")
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/sphinx_train.cfg").write_text(
        "$CFG_BASE_DIR = $DEC_CFG_RESULT_DIR = '.'; $DEC_CFG_EXPTNAME = $CFG_EXPTNAME = 't';"
        "$DEC_CFG_NPART = $CFG_VERBOSE = 1; $DEC_CFG_ALIGN = 'builtin'; $CFG_QUEUE_TYPE = 'Queue';"
        "$CFG_DONE = 1; $DEC_CFG_LISTOFFILES = 'list'; $DEC_CFG_TRANSCRIPTFILE = 'said';"
        f"$DEC_CFG_ALIGN_CER = '{'yes' if by_character else 'no'}';"
    )
    script = next(Path("/usr/lib").glob("*/sphinxtrain/scripts/decode/slave.pl"))
    printed = execute(["perl", script, "-alignonly"], cwd=tmp_path, env={"PERL5LIB": os.curdir})

    score = score_of(cases, by_character=by_character)
    assert printed.stdout.splitlines()[-1].strip() == score.summary(parity=True)
    assert (tmp_path / "t.match").read_bytes() == encode_match(hypotheses)
    assert (tmp_path / "t.align").read_bytes() == encode_alignments(score)
