"""Question files, and finding questions."""

import numpy as np
import pytest

from cytrain.errors import InputError
from cytrain.formats.questions import encode_phone_questions, parse_questions
from cytrain.training.trees.discover import QuestionSettings, discover_questions, unseen_phones
from support import flags, needs_debian, run, run_debian
from tree_support import PHONES, SPEECH, random_model, save


def test_file_as_users_save_it():
    clean = parse_questions(b"WDBNDRY_B\nNASAL M N\n", "clean")
    saved = b"\xef\xbb\xbf# Mine\r\n WDBNDRY_B \r\n\r\nNASAL\tM  N\r\nNASAL N M"
    assert parse_questions(saved, "saved") == clean == [("WDBNDRY_B", ()), ("NASAL", ("M", "N"))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"WDBNDRY_X", "has no phones; did you mean WDBNDRY_"),
        (b"Q A\nQ B", "line 2: the question Q was defined with other phones"),
        (b"Q(2) A", "needs another name"),
        (b"# Nothing", "no questions"),
    ],
)
def test_ambiguous_file_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_questions(text, "questions")


def test_questions_for_cross_phone_trees():
    assert encode_phone_questions(["+UM+", "AH", "SIL"]) == b"QUESTION_AH\tAH\n"


def two_families(phones):
    """A semi-continuous model in which A, B and C favour one density, and the rest another."""
    model = random_model(1, states=1, densities=2, continuous=False, triphones=0, phones=phones)
    counts = np.asarray(model.weights.values).reshape(-1, 2)
    counts[:] = [(90, 10 + i) if name in "ABC" else (10 + i, 90) for i, name in enumerate(phones)]
    return model


def test_phones_before_the_first_filler_keep_their_weights():
    model = two_families([*SPEECH, "SIL"])
    right = discover_questions(model, QuestionSettings(per_state=1))
    assert {question.phones for question in right[5:]} == {tuple("ABC"), tuple("DEFTU")}
    theirs = discover_questions(model, QuestionSettings(per_state=1, parity=True))
    assert theirs[5].phones == ("A",)


def test_unseen_phone_is_left_out():
    model = random_model(2, triphones=0, lengths=(4, 2))
    model.weights.values[PHONES.index("C") * 6] = 0
    assert unseen_phones(model) == ["C"]
    named = {
        p for question in discover_questions(model, QuestionSettings()) for p in question.phones
    }
    assert named == {*SPEECH, "SIL"} - {"C"}


@needs_debian
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ({"lengths": (39,)}, {"npermute": 12, "niter": 1, "qstperstt": 20}),
        ({"densities": 3, "states": 5}, {}),
        ({"full": True}, {"fullvar": True, "npermute": 3, "niter": 2, "varfloor": 0.1}),
        ({"continuous": False, "densities": 16, "lengths": (1, 1)}, {"npermute": 5, "niter": 1}),
    ],
)
def test_same_bytes_as_debian(shape, options, tmp_path):
    model = random_model(3, triphones=0, phones=[*SPEECH, "SIL", *"VWXYZ", "+UM+"], **shape)
    common = flags(**save(tmp_path, model), **options, type=".cont." if model.means else ".semi.")
    run("make_quests", *common, "-questfn", tmp_path / "ours")
    run_debian("make_quests", *common, "-questfn", tmp_path / "theirs")
    assert (tmp_path / "ours").read_text() == (tmp_path / "theirs").read_text()
