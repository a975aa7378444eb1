"""Digests of what SphinxTrain e0caeeec's bw wrote for synthetic tasks that Debian's cannot judge."""

import hashlib

import pytest

from support import contents
from synthetic import SENTENCES, Task

BARE = [sentence.removeprefix("<s>").removesuffix("</s>") for sentence in SENTENCES]
FULL = {"full": True, "ceplen": 4}
DUMPS = {"viterbi": True, "outphsegdir": "counts", "pdumpdir": "counts"}

# Each is a task, bw's flags, and the digest of its files and of its utt> and overall> lines.
CASES = {
    "no <s>": ({"sentences": BARE}, {}, "f831ba2267e6fe4a"),
    "no <s>, tied": (
        {"sentences": BARE, "tying": ".semi.", "densities": 7},
        {},
        "ae0dc2f609da32a6",
    ),
    "multipron, no <s>": ({"sentences": BARE}, {"multipron": True}, "29c63b3a5fbcc459"),
    "multipron, skips": ({"states": 5, "skips": True}, {"multipron": True}, "e3eadd17f1340d71"),
    "multipron, best path": ({}, {"multipron": True, **DUMPS}, "ad0eac81b03f9cea"),
    "full": (FULL, {}, "131f014e927225d4"),
    "full, centred": (FULL, {"2passvar": True}, "972a6fddaad69cb3"),
    "full, two streams": ({**FULL, "svspec": "0-3/4-11"}, {}, "04faae25d93cce06"),
    "full, by diagonals": (FULL, {"diagfull": True}, "ae78bfd5a58d4ee7"),
    "full, from diagonals": ({"ceplen": 4}, {"fullvar": True}, "7a850c9fa5400f25"),
    "one state": ({"states": 1}, {}, "7f6750c052f54693"),
}


def digest(folder, log):
    lines = [line for line in log.splitlines() if line.startswith(("utt>", "overall>"))]
    return hashlib.sha256(ascii((contents(folder), lines)).encode()).hexdigest()[:16]


@pytest.mark.parametrize("case", CASES)
def test_recorded_digest(tmp_path, case):
    model, changes, expected = CASES[case]
    result = Task(tmp_path, **model).bw(**changes, parity=True)
    assert digest(tmp_path / "counts", result.stdout) == expected
