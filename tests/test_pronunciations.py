"""Optional silences, weighted variants and their counts, against enumeration by the twin."""

from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_checkpoints import kill_part_way

from cytrain.formats.prons import read_prons
from cytrain.model.lexicon import Lexicon
from cytrain.model.statistics import COUNTS_PER_PHONE
from cytrain.training.pronunciations import estimate_prons, pruned_dictionary
from support import contents, flags
from synthetic import FILLERS, SENTENCES, WORDS, Task, load_counts, log_likelihoods
from twin import Twin

EXACT = {"abeam": 0, "bbeam": 0, "topn": 64, "multipron": True}
WEIGHTS = {"A": [0.8, 0.2], "BAD": [0.1, 0.6, 0.3], "DAB": [0.35, 0.65]}
GRAPH = {"optional_final_silence": True, "optional_pauses": True, "pauseprob": 0.3}
COUNTING = {"multipron": True, "pronreest": True, "fallback_prior": True, "retry_beams": True}


def label_of(word, index):
    return word + f"({index + 1})" * (index > 0)


PRONS = "".join(
    f"{label_of(word, index)} {weight} {WORDS[word][index]}\n"
    for word, weights in WEIGHTS.items()
    for index, weight in enumerate(weights)
)


def ways_to_say(sentence):
    """Yield the labels, the phones by word and the weight of each path that GRAPH allows."""
    tokens, slots = sentence.split(), []
    for before, token in pairwise(["<s>", *tokens]):
        word, _, number = token.rstrip(")").partition("(")
        if before not in FILLERS and token not in FILLERS:
            slots.append([("<sil>", "SIL", 0.3), ("", "", 0.7)])
        if token in FILLERS:
            slots.append([(token, FILLERS[token], 1)])
        elif number:
            slots.append([(token, WORDS[word][int(number) - 1], 1)])
        else:
            choices = enumerate(zip(WORDS[word], WEIGHTS.get(word, [1]), strict=True))
            slots.append([(label_of(word, index), *choice) for index, choice in choices])
    if tokens[-1] == "</s>":
        slots[-1] = [("</s>", "SIL", 0.5), ("", "", 0.5)]
    for path in product(*slots):
        labels, phones, weights = zip(*path, strict=True)
        yield labels, [each.split() for each in phones if each], np.prod(weights)


@pytest.fixture
def task(tmp_path):
    task = Task(tmp_path, SENTENCES * 3, ceplen=2, triphones=0.2)
    task.write("prons", PRONS)
    return task


@pytest.mark.parametrize("triphones", [0, 0.15, 1])
def test_a_graph_is_the_weighted_sum_of_its_paths(tmp_path, triphones):
    sentences = ["<s> DAB A </s>", "A A", "BAD ++UM++ A </s>", "<s> BAD(3) CAB <sil> A", "DAB </s>"]
    task = Task(tmp_path, sentences, ceplen=2, triphones=triphones)
    task.write("prons", PRONS)
    result = task.bw(**EXACT, **GRAPH, pronfn="prons", pronreest=True)

    totals, phones_passed = [], Counter()
    for name, sentence in zip(task.cepstra, sentences, strict=True):
        ways = list(ways_to_say(sentence))
        scores = [Twin(task).add(name, [(words, weight)]) for _, words, weight in ways]
        totals.append(np.logaddexp.reduce(scores))
        for (labels, words, _), score in zip(ways, scores, strict=True):
            for label, phones in zip(filter(None, labels), words, strict=True):
                phones_passed[label] += len(phones) * np.exp(score - totals[-1])
    assert_allclose(log_likelihoods(result), totals, rtol=1e-6)
    counts = load_counts(tmp_path / "counts").pronunciations
    assert counts.keys() <= phones_passed.keys()
    found = [counts.get(label, 0) / COUNTS_PER_PHONE for label in phones_passed]
    assert_allclose(found, list(phones_passed.values()), atol=1e-4)


def test_viterbi_counts_each_token_once(tmp_path):
    task = Task(tmp_path, ["DAB A DAB", "DAB(2) </s>"], ceplen=2)
    task.bw(**EXACT, **GRAPH, viterbi=True, pronreest=True)
    counts = Counter(load_counts(tmp_path / "counts").pronunciations)
    assert all(count % COUNTS_PER_PHONE == 0 for count in counts.values())
    assert counts["DAB"] / 3 + counts["DAB(2)"] / 2 == 3 * COUNTS_PER_PHONE
    assert counts["DAB(2)"] >= 2 * COUNTS_PER_PHONE


def test_threads_graph_files_and_restarts_change_no_byte(task):
    shape = {**GRAPH, "pronfn": "prons"}
    everything = {**COUNTING, **shape, "abeam": 0.5}
    whole = task.bw(**everything, nthreads=1, accumdir="whole")
    expected = contents(task.folder / "whole")
    assert {"pron_counts", "fallback_counts"} <= expected.keys()

    sources = flags(dictfn="dict", fdictfn="fillers", lsnfn="text", outfn="phones", **shape)
    task.run("mk_phone_graph", *sources)
    arguments = flags(graphfn="phones", moddeffn="model/mdef", format="text", outfn="triphones")
    task.run("cvt2triphone_graph", *arguments)
    for graphs in ("phones", "triphones"):
        stored = {"graphfn": graphs, "lsnfn": None, "dictfn": None, "abeam": 0.5}
        assert task.counts(**COUNTING, **stored, nthreads=5) == expected

    kill_part_way(task, **everything, nthreads=3)
    resumed = task.bw(**everything)
    assert contents(task.folder / "counts") == expected
    [rescued] = [line for line in whole.stderr.splitlines() if "Wider beams rescued" in line]
    assert rescued in resumed.stderr


@pytest.mark.parametrize("flag", ["optional_final_silence", "optional_pauses"])
def test_options_of_a_graph_file_are_not_dropped_silently(task, flag):
    sources = flags(dictfn="dict", fdictfn="fillers", lsnfn="text", outfn="phones", **{flag: True})
    task.run("mk_phone_graph", *sources)
    stored = {"graphfn": "phones", "lsnfn": None, "dictfn": None}
    assert "need -parity no" in task.bw_refusal(**stored, parity=True)
    assert "give it to mk_phone_graph" in task.bw_refusal(**stored, **{flag: True})


def test_parts_add_up_to_the_whole(task):
    whole = task.counts(**COUNTING)
    for part in (1, 2):
        task.bw(**COUNTING, part=part, npart=2, accumdir=f"part{part}")
    task.run("norm", *flags(accumdir="part1,part2", oaccumdir="sum"))
    added = contents(task.folder / "sum")
    assert all(added[name] == whole[name] for name in ("pron_counts", "fallback_counts"))
    assert len(task.counts(multipron=True)) == 3  # No stale file stays.


def test_a_retry_counts_as_the_wider_beam_would(tmp_path):
    task = Task(tmp_path, ["<s> BAD CAB DAB </s>"], ceplen=2)
    narrow = {"multipron": True, "abeam": 0.9, "bbeam": 0.9}
    assert "no utterance was usable" in task.bw_refusal(**narrow)
    log = task.bw(**narrow, retry_beams=True).stderr
    assert "speaker0/utt0 rescued with -abeam 0 -bbeam 0" in log
    assert contents(tmp_path / "counts") == task.counts(multipron=True, abeam=0, bbeam=0)


@pytest.mark.parametrize(
    "flag", ["optional_final_silence", "optional_pauses", "retry_beams", "pronreest", "pronfn"]
)
def test_the_flags_are_refused_where_results_are_sphinxtrains(task, flag):
    assert f"-{flag} needs -multipron yes" in task.bw_refusal(**{flag: True})
    assert f"-{flag} needs -parity no" in task.bw_refusal(**{flag: 1}, multipron=True, parity=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PRONS.replace("0.6 B C", "0.6 C B"), "no line for 'BAD' said as B C"),
        ("ZED 1 A\n", "none of its words"),
        ("A A\n", "line 1: expected a word, a probability"),
        (PRONS.replace("0.8", "nan"), "line 1: expected a word, a probability"),
        ("# cytrain-prons 2\n" + PRONS, "only version 1"),
    ],
)
def test_probabilities_that_do_not_fit_are_refused(task, text, message):
    task.write("prons", text)
    assert message in task.bw_refusal(multipron=True, pronfn="prons")


def test_a_word_without_probabilities_is_even_and_named(task):
    task.write("prons", "A(2) 0.25 D\nA 0.25 A\nA(3) 0.5 B\n")
    even = task.counts(multipron=True)
    assert "lacks 2 words that have variants" in task.bw(multipron=True, pronfn="prons").stderr
    assert contents(task.folder / "counts") == even


def test_a_repeated_label_is_a_variant_of_its_own(task):
    for name in ("numbered", "repeated"):
        task.bw(multipron=True, pronreest=True)
        task.run("norm", *flags(accumdir="counts", dictfn="dict", pronfn=name))
        task.write("dict", task.read("dict").replace("DAB(2)", "DAB"))
    assert task.read("repeated") == task.read("numbered")
    assert len(read_prons(str(task.folder / "repeated"))) == len(WORDS)


def test_norm_refuses_what_would_lose_or_mislead(task):
    def refusal(**changes):
        usual = {"accumdir": "counts", "dictfn": "dict", "pronfn": "new"}
        return task.refusal("norm", *flags(**{**usual, **changes}))

    task.bw(multipron=True)
    assert "run bw with -pronreest yes" in refusal()
    task.bw(multipron=True, pronreest=True)
    assert "would be overwritten" in refusal(prunedictfn="dict")
    assert "none of the words" in refusal(dictfn=task.write("other", "ZED A\n"))
    assert "'BAD(2)' was counted" in refusal(dictfn=task.write("other", "BAD B A D\n"))
    task.write("counts/pron_counts", task.read("counts/pron_counts")[:-6])
    assert "truncated" in refusal()


def test_smoothing_and_pruning_by_hand(tmp_path):
    (tmp_path / "dict").write_text("X A\nX(2) A B\nX(3) C\nRARE A\nRARE(2) B\nUNSAID A # note\n")
    lexicon = Lexicon([str(tmp_path / "dict")])
    phones = {"X(2)": 8, "X(3)": 3, "RARE": 2, "<s>": 9}
    counts = {label: count * COUNTS_PER_PHONE for label, count in phones.items()}
    prons = estimate_prons(counts, lexicon)
    found = [variant.probability for variants in prons.values() for variant in variants]
    assert found == [0.1, 0.5, 0.4, 0.75, 0.25, 1]
    rest = b"RARE A\nRARE(2) B\nUNSAID A\n"
    assert pruned_dictionary(counts, lexicon) == b"X A B\nX(2) C\n" + rest
    assert pruned_dictionary(counts, lexicon, below=1) == b"X A B\n" + rest
