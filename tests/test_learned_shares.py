"""Training on the demo corpus, where it is known which variant each token is."""

import json
from array import array

import pytest
from pocketsphinx import Decoder

from cytrain.features.extractor import FeatureExtractor
from cytrain.features.settings import FeatureSettings
from cytrain.formats.file_list import read_file_list
from cytrain.formats.gaussians import Gaussians, GaussianShape
from cytrain.formats.mdef import read_mdef
from cytrain.formats.tables import Table
from cytrain.formats.transcripts import read_transcripts
from cytrain.graph.builder import GraphBuilder, GraphSettings
from cytrain.model.acoustic import AcousticModel
from cytrain.model.definition import ModelDefinition
from cytrain.model.lexicon import Lexicon
from cytrain.training.accumulate import Accumulator, PassSettings
from cytrain.training.corpus import Folder, prepare_utterances
from cytrain.training.pronunciations import estimate_prons, pruned_dictionary
from cytrain.training.update import updated_model
from cytrain.trellis.search import Search
from support import ROOT, flags, run
from synthetic import dictionary_text, table

DEMO = ROOT / "tests/demo"
DICTIONARY, LIST = DEMO / "etc/demo.dic", DEMO / "etc/demo_train.fileids"
FEATURES = FeatureSettings(cmn="batch")
PASSES = 12


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    filters = {"lowerf": 130, "upperf": 6800, "nfilt": 25, "transform": "dct", "lifter": 22}
    run("sphinx_fe", *flags(c=LIST, di=DEMO / "wav", ei="wav", do=folder, eo="mfc", **filters))
    run("mk_mdef_gen", *flags(phnlstfn=DEMO / "etc/demo.phone", ocimdef=folder / "mdef"))
    return folder


def even_model(path):
    """Every state is the same broad Gaussian, so that the first pass is a flat start."""
    definition = ModelDefinition(read_mdef(str(path)))
    senones = definition.mdef.senone_count
    means, variances = (
        Gaussians(GaussianShape(senones, 1, (39,)), array("f", [value]) * (senones * 39))
        for value in (0, 100)
    )
    matrix = [[3, 1, 0, 0], [0, 3, 1, 0], [0, 0, 3, 1]]
    weights = Table((senones, 1, 1), array("f", [1]) * senones)
    transitions = table([matrix] * definition.mdef.matrix_count)
    return AcousticModel(
        definition, array("i", range(senones)), means, variances, weights, transitions
    )


def train(folder, dictionary):
    """Return each pass's likelihood, and the last pass's probabilities by phones and its counts."""
    model, prons, likelihoods = even_model(folder / "mdef"), None, []
    lexicon = Lexicon([str(dictionary), str(DEMO / "etc/demo.filler")], model.definition.phones)
    words = [each.words for each in read_transcripts(str(DEMO / "etc/demo_train.transcription"))]
    texts = list(zip(read_file_list(str(LIST)), words, strict=True))
    shape = GraphSettings(multipron=True, optional_final_silence=True, optional_pauses=True)
    settings = PassSettings(Search(retries=True), pronunciations=True)
    for _ in range(PASSES):
        graph_of = GraphBuilder(lexicon, shape, prons).triphone_graph
        accumulator = Accumulator(model, FeatureExtractor(FEATURES), settings)
        utterances = prepare_utterances(texts, graph_of, Folder(str(folder), "mfc"), FEATURES)
        accumulator.add(utterances, 1, lambda outcome: None)
        assert accumulator.tally.utterances == len(texts)
        likelihoods.append(accumulator.tally.log_likelihood)
        counts = accumulator.statistics.pronunciations
        model = updated_model(model, accumulator.statistics)
        prons = estimate_prons(counts, Lexicon([str(dictionary)]))
    return likelihoods, [variant for variants in prons.values() for variant in variants], counts


@pytest.fixture(scope="module")
def trained(folder):
    return train(folder, DICTIONARY)


def test_the_known_shares_are_recovered_and_likelihood_never_falls(trained):
    likelihoods, variants, _ = trained
    assert likelihoods == sorted(likelihoods)
    shares = json.loads((DEMO / "spoken.json").read_text())["training_shares"]
    learned = {label: probability for label, probability, _ in variants if label in shares}
    assert learned == pytest.approx(shares, abs=0.06)


def test_the_order_of_variants_changes_only_rounding(folder, trained):
    entries = {}
    for line in DICTIONARY.read_text().splitlines():
        label, phones = line.split(None, 1)
        entries.setdefault(label.partition("(")[0], []).insert(0, phones)
    (folder / "reversed").write_text(dictionary_text(entries))
    likelihoods, variants, _ = train(folder, folder / "reversed")
    assert likelihoods == pytest.approx(trained[0], rel=1e-6)
    expected = {phones: probability for _, probability, phones in trained[1]}
    assert {phones: chance for _, chance, phones in variants} == pytest.approx(expected, abs=1e-4)


def test_the_variant_that_nobody_says_is_pruned(folder, trained):
    pruned = pruned_dictionary(trained[2], Lexicon([str(DICTIONARY)])).decode()
    assert pruned == DICTIONARY.read_text().replace("AGAIN(2) AH G EY N\n", "")


def test_pocketsphinx_loads_a_word_that_lost_its_first_variant(tmp_path):
    counts = {"EITHER(2)": 10**9}
    (tmp_path / "dict").write_bytes(pruned_dictionary(counts, Lexicon([str(DICTIONARY)])))
    decoder = Decoder(dict=str(tmp_path / "dict"), lm=None, loglevel="FATAL")
    assert decoder.lookup_word("EITHER") == "AY DH ER"
