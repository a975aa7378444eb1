"""A pass's threads: order, backlog, and what a fault midway leaves behind."""

import threading

import pytest

from cytrain.errors import InputError
from cytrain.features.extractor import FeatureExtractor
from cytrain.features.settings import FeatureSettings
from cytrain.formats.file_list import read_file_list
from cytrain.graph.builder import GraphBuilder, GraphSettings
from cytrain.model.acoustic import AcousticModel, ModelFiles
from cytrain.model.lexicon import Lexicon
from cytrain.training.accumulate import Accumulator, PassSettings
from cytrain.training.corpus import Folder, prepare_utterances
from synthetic import Task


@pytest.fixture
def work(tmp_path):
    """Give an accumulator, and a thousand utterances for it."""
    Task(tmp_path, ["CAFÉ", "CAFÉ CAFÉ", "CAFÉ"])
    model = AcousticModel.load(ModelFiles.in_folder(str(tmp_path / "model")), ".cont.")
    lexicon = Lexicon([str(tmp_path / "dict")], model.definition.phones)
    words = ["CAFÉ"], ["CAFÉ"] * 2, ["UNKNOWN"]
    texts = zip(read_file_list(str(tmp_path / "list")), words, strict=True)
    features, folder = FeatureSettings(cmn="batch"), Folder(str(tmp_path / "feat"), "mfc")
    graph_of = GraphBuilder(lexicon, GraphSettings()).triphone_graph
    utterances = list(prepare_utterances(texts, graph_of, folder, features)) * 333
    return Accumulator(model, FeatureExtractor(features), PassSettings()), utterances


@pytest.mark.parametrize("threads", [1, 2, 16])
def test_every_utterance_is_reported_once_and_in_order(work, threads):
    (accumulator, utterances), reported = work, []
    accumulator.add(utterances, threads, lambda outcome: reported.append(outcome.utterance))
    assert reported == utterances
    assert (accumulator.tally.utterances, accumulator.tally.seen) == (666, 999)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("source", ["reading", "reporting"])
def test_a_fault_midway_is_raised_and_ends_the_threads(work, threads, source):
    (accumulator, utterances), before = work, threading.active_count()

    def fail_late(where):
        if where == source and accumulator.tally.seen > 300:
            raise InputError(where)

    with pytest.raises(InputError, match=source):
        reading = (fail_late("reading") or utterance for utterance in utterances)
        accumulator.add(reading, threads, lambda _: fail_late("reporting"))
    assert threading.active_count() == before
    assert accumulator.tally.seen < len(utterances)
