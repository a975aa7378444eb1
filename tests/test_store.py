"""The features and graphs that the recipe keeps between passes."""

import pickle
import sys

import pytest

from cytrain.features.settings import FeatureSettings
from cytrain.formats.file_list import read_file_list
from cytrain.formats.transcripts import read_transcripts
from cytrain.graph.builder import GraphBuilder, GraphSettings
from cytrain.model.lexicon import Lexicon
from cytrain.recipe.store import FeatureStore, Part
from cytrain.training import corpus
from projects import demo_project, sphinxtrain
from support import ROOT, execute

PLENTY = 1 << 30

# In a new process, which has no freed memory to use again.
MEASURE = """
import sys, psutil
from pathlib import Path
from test_store import FeatureStore, builder_of, part_of
folder, store = Path(sys.argv[1]), FeatureStore(40 << 20)
part, builder = part_of(folder, store, copies=80), builder_of(folder)
before = psutil.Process().memory_info().rss
for _ in part: pass
for _ in part.with_graphs(builder.triphone_graph, 1): pass
print(store.used, psutil.Process().memory_info().rss - before)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = demo_project(tmp_path_factory.mktemp("demo"))
    sphinxtrain(folder, "-s", "000", "run")
    return folder


@pytest.fixture
def reads(monkeypatch):
    """List the feature files that are read."""
    paths, read = [], corpus.read_cepstra
    monkeypatch.setattr(corpus, "read_cepstra", lambda *each: paths.append(each[0]) or read(*each))
    return paths


def part_of(folder, store, copies=1, **features):
    recordings = read_file_list(f"{folder}/etc/demo_train.fileids")
    transcripts = read_transcripts(f"{folder}/etc/demo_train.transcription")
    texts = list(zip(recordings, transcripts, strict=True)) * copies
    settings = FeatureSettings(**{"cmn": "batch"} | features)
    return Part(store, texts, corpus.Folder(f"{folder}/feat", "mfc"), settings)


def builder_of(folder, multipron=True):
    lexicon = Lexicon([f"{folder}/etc/demo.dic", f"{folder}/etc/demo.filler"])
    return GraphBuilder(lexicon, GraphSettings(multipron))


def go_through(part, builder):
    utterances = part.with_graphs(builder.triphone_graph, builder)
    return [(each.recording, each.cepstra, each.graph.stored(None)) for each in utterances]


def size_of_all(folder):
    store = FeatureStore(PLENTY)
    go_through(part_of(folder, store), builder_of(folder))
    return store.used


@pytest.mark.parametrize("features", [{}, {"cmn": "live"}, {"agc": "emax"}])
@pytest.mark.parametrize("share", [0.03, 0.5, 0.9, 1])
def test_the_budget_holds_and_changes_no_utterance(folder, features, share):
    store = FeatureStore(int(share * size_of_all(folder)))
    part, unkept = (part_of(folder, each, **features) for each in (store, FeatureStore(0)))
    assert list(part) == list(unkept)
    for builder in (builder_of(folder, False), builder_of(folder)):
        for _ in range(2):
            assert go_through(part, builder) == go_through(unkept, builder)
            assert 0 < store.used <= store.budget
    store.keep_only([])
    assert store.used == 0


def test_a_corpus_a_little_over_the_budget_is_mostly_kept(folder, reads):
    part, builder = part_of(folder, FeatureStore(size_of_all(folder) - 1)), builder_of(folder)
    go_through(part, builder)
    reads.clear()
    assert len(go_through(part, builder)) == 50
    assert len(reads) == 1


def test_a_worker_keeps_a_part_until_the_features_change(folder, reads):
    store = FeatureStore(PLENTY)
    part = part_of(folder, store)
    store.keep_only([part])
    for expected in (50, 50):
        assert len(list(pickle.loads(pickle.dumps(part)))) == 50
        assert len(reads) == expected
    store.clear()
    store.keep_only([part])
    list(pickle.loads(pickle.dumps(part)))
    assert len(reads) == 100


@pytest.mark.skipif(sys.platform != "linux", reason="the sizes are those of glibc's allocator")
def test_the_store_takes_the_memory_that_it_counts(folder):
    result = execute([sys.executable, "-c", MEASURE, folder], cwd=ROOT / "tests")
    counted, taken = map(int, result.stdout.split())
    assert counted > 39 << 20
    assert 0.9 < taken / counted < 1.1
