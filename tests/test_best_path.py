"""The aligner against a slow, obvious Viterbi search, on small made-up models."""

from array import array
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cytrain.alignment.aligner import Aligner, AlignSettings
from cytrain.errors import InputError, UnusableUtterance
from cytrain.features.extractor import FeatureExtractor
from cytrain.features.settings import FeatureSettings
from cytrain.formats.gaussians import Gaussians, GaussianShape
from cytrain.formats.mdef import Mdef
from cytrain.formats.tables import Table
from cytrain.graph.states import StateGraph
from cytrain.model.acoustic import AcousticModel, senone_map
from cytrain.model.definition import ModelDefinition
from cytrain.model.lexicon import Lexicon
from cytrain.trellis.best_path import TOO_MANY_PATHS, BestPath
from cytrain.trellis.log_scorer import LogScorer

PHONES = ["A", "B", "C", "SIL"]
STATES, DENSITIES, WIDTH = 3, 3, 2
ENTRIES = {"X": "A", "X(2)": "B C", "Y": "C A", "Y(2)": "B", "Y(3)": "A B"}
LEFT_TO_RIGHT = [[3, 1, 0, 0], [0, 2, 1, 0], [0, 0, 1, 1]]
SKIPPING = [[3, 1, 1, 0], [0, 2, 1, 1], [0, 0, 1, 1]]
EXTRACTOR = FeatureExtractor(FeatureSettings(feat="1s_c", ceplen=WIDTH))


def floats(values):
    return array("f", np.ravel(values))


def make_model(seed=0, tying=".cont.", matrix=LEFT_TO_RIGHT):
    random, senones = np.random.default_rng(seed), len(PHONES) * STATES
    contexts = array("i", [field for phone in range(len(PHONES)) for field in (phone, -1, -1, 4)])
    matrices, states = array("i", [0]) * len(PHONES), array("i", range(senones))
    attributes = ["n/a", "n/a", "n/a", "filler"]
    definition = ModelDefinition(
        Mdef(PHONES, attributes, contexts, matrices, states, senones, senones, 1)
    )
    codebook_of, codebooks = senone_map(definition, tying)
    shape = GaussianShape(codebooks, DENSITIES, (WIDTH,))
    return AcousticModel(
        definition,
        codebook_of,
        Gaussians(shape, floats(random.normal(0, 3, shape.size()))),
        Gaussians(shape, floats(random.uniform(0.5, 2, shape.size()))),
        Table((senones, 1, DENSITIES), floats(random.uniform(1, 9, senones * DENSITIES))),
        Table((1, STATES, STATES + 1), floats(matrix)),
    )


@pytest.fixture(scope="module")
def make_aligner(tmp_path_factory):
    path = tmp_path_factory.mktemp("words") / "dictionary"
    path.write_text("".join(f"{word} {phones}\n" for word, phones in ENTRIES.items()))

    def make(model, **settings):
        lexicon = Lexicon([str(path)], model.definition.phones)
        return Aligner(model, EXTRACTOR, lexicon, [], AlignSettings(**settings))

    return make


def noise(frames, seed=0):
    return floats(np.random.default_rng(seed).normal(0, 3, frames * WIDTH))


def senone_scores(model, cepstra, top_n):
    """Return frame x senone."""
    means, variances = (
        np.reshape(part.values, (-1, DENSITIES, WIDTH))[list(model.codebook_of)]
        for part in (model.means, model.variances)
    )
    distances = np.reshape(cepstra, (-1, 1, 1, WIDTH)).astype(float) - means
    logs = -0.5 * (distances**2 / variances + np.log(2 * np.pi * variances)).sum(-1)
    logs[logs < np.sort(logs)[..., -top_n, None]] = -np.inf
    weights = np.reshape(model.weights.values, (-1, DENSITIES))
    return np.logaddexp.reduce(logs + np.log(weights / weights.sum(1, keepdims=True)), axis=-1)


def best_score(labels, scores, matrix):
    """Score one choice of pronunciations and pauses."""
    phones = [PHONES.index(name) for label in labels for name in ENTRIES.get(label, "SIL").split()]
    senones = [phone * STATES + state for phone in phones for state in range(STATES)]
    moves = np.zeros((len(senones), len(senones) + 1))
    for start in range(0, len(senones), STATES):
        moves[start : start + STATES, start : start + STATES + 1] = matrix
    with np.errstate(divide="ignore"):
        moves = np.log(moves / moves.sum(1, keepdims=True))
    entering = np.array([0] + [-np.inf] * len(senones))
    for frame in scores[:, senones]:
        entering = ((entering[:-1] + frame)[:, None] + moves).max(0)
    return entering[-1]


@given(
    seed=st.integers(0, 1000),
    tying=st.sampled_from([".cont.", ".ptm.", ".semi."]),
    matrix=st.sampled_from([LEFT_TO_RIGHT, SKIPPING]),
    frames=st.integers(12, 40),
)
def test_the_path_is_the_best_of_all_pronunciations_and_pauses(
    make_aligner, seed, tying, matrix, frames
):
    model, cepstra = make_model(seed, tying, matrix), noise(frames, seed)
    aligner = make_aligner(model, beam=0, top_n=2, log_base=1.00001)
    alignment = aligner.align(cepstra, ["X", "Y"])

    scores = senone_scores(model, cepstra, DENSITIES if tying == ".cont." else 2)
    pause = ["", "<sil>"]
    choices = product(["<s>"], pause, ["X", "X(2)"], pause, ["Y", "Y(2)", "Y(3)"], pause, ["</s>"])
    best = max(best_score(filter(None, labels), scores, matrix) for labels in choices)
    chosen = [word.label for word in alignment.words]
    assert best_score(chosen, scores, matrix) == pytest.approx(best, abs=0.01)
    leaving = matrix[alignment.places[-1]]
    last_move = np.log(leaving[-1] / sum(leaving))
    nats = alignment.score * aligner.log_model.nats_per_unit
    assert nats + last_move == pytest.approx(best, abs=0.01)

    assert [word.place for word in alignment.words if word.label[0] != "<"] == [0, 1]
    for segments in (alignment.words, alignment.phones(), alignment.states()):
        covered = [f for s in segments for f in range(s.first_frame, s.last_frame + 1)]
        assert covered == list(range(frames))
        assert sum(segment.score for segment in segments) == sum(alignment.scores)


def test_a_numbered_token_stands_for_all_variants_unless_verbatim(make_aligner):
    def chosen(token, **settings):
        return (
            make_aligner(make_model(), inserts_pauses=False, **settings)
            .align(noise(40), [token])
            .words[1]
            .label
        )

    tokens = ["Y(1)", "Y(2)", "Y(3)"]
    assert [chosen(token, verbatim_tokens=True) for token in tokens] == ["Y", "Y(2)", "Y(3)"]
    assert {chosen(token) for token in tokens} == {chosen("Y", verbatim_tokens=True)}


def test_sentence_marks_are_doubled_only_under_parity(make_aligner):
    def labels(parity):
        aligner = make_aligner(make_model(), inserts_pauses=False, parity=parity)
        return [(w.label, w.place) for w in aligner.align(noise(40), ["<s>", "</s>"]).words]

    assert labels(False) == [("<s>", 0), ("</s>", 1)]
    assert labels(True) == [("<s>", None), ("<s>", 0), ("</s>", 1), ("</s>", None)]


def test_a_lost_utterance_is_tried_with_wider_beams(make_aligner):
    model, words = make_model(), ["X", "Y", "X"]
    with pytest.raises(UnusableUtterance, match="no alignment"):
        make_aligner(model, beam=0.9).align(noise(20), words)
    retried = make_aligner(model, beam=0.9, wider_beams=(0,)).align(noise(20), words)
    assert retried == make_aligner(model, beam=0).align(noise(20), words)


@pytest.mark.parametrize(
    ("frames", "words", "reason"),
    [
        (8, ["X"], "more phones"),
        (0, ["X"], "more phones"),
        (30, [], "empty"),
        (30, ["X(7)"], "missing"),
    ],
)
def test_unusable_utterances_say_why(make_aligner, frames, words, reason):
    with pytest.raises(UnusableUtterance, match=reason):
        make_aligner(make_model()).align(noise(frames), words)


def test_transitions_that_go_back_are_refused(make_aligner):
    with pytest.raises(InputError, match="left-to-right"):
        make_aligner(make_model(matrix=[[3, 1, 0, 0], [1, 2, 1, 0], [0, 0, 1, 1]]))


def test_dropping_dead_paths_changes_nothing_and_memory_has_a_limit(make_aligner):
    model, frames = make_model(), 600
    aligner = make_aligner(model)
    graph = StateGraph(model.definition, model.transitions.values)
    graph.expand(aligner.graphs.with_pauses(["X", "Y"] * 4)[0])

    def path(most_steps):
        search = BestPath(graph, LogScorer(aligner.log_model, EXTRACTOR, False, 0), most_steps)
        assert search.search(noise(frames), 0, frames, 0)
        return search.trace()

    assert path(50 * frames) == path(10**7)
    with pytest.raises(UnusableUtterance, match=TOO_MANY_PATHS):
        path(frames // 4)
