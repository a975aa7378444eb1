"""The vectorised exponential must be the C library's, to the last bit, in every kernel build."""

import math
from array import array

import numpy as np
import pytest

from cytrain.cpu import import_kernels, usable_kernels

LARGEST = math.log(np.finfo(float).max)
EDGES = [0.0, 2.0**-54, 2.0**-1074, 1, 512, 708.3964185322641, LARGEST, 745.1332191019411, 1024]
RANDOM = np.random.default_rng(0)
SAMPLES = {
    "usual": RANDOM.uniform(-120, 10, 200_000),
    "whole range": RANDOM.uniform(-800, 800, 100_000),
    "subnormal": RANDOM.uniform(-746, -707, 50_000),
    "near overflow": RANDOM.uniform(709, 711, 10_000),
    "any magnitude": RANDOM.choice([-1, 1], 50_000) * 10 ** RANDOM.uniform(-320, 308, 50_000),
    "edges": [
        sign * math.nextafter(edge, towards)
        for edge in [*EDGES, math.inf]
        for towards in (0, edge, math.inf)
        for sign in (1, -1)
    ],
}


def exp(value):
    return math.inf if value > LARGEST else math.exp(value)


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("kernels", usable_kernels())
def test_exponentials_are_the_c_librarys(monkeypatch, kernels, sample):
    monkeypatch.setenv("CYTRAIN_KERNELS", kernels)
    logs = array("d", SAMPLES[sample])
    logs += array("d", [0]) * (-len(logs) % 64)
    values = logs[:]
    import_kernels("cytrain.trellis.scores_simd").exponentials(logs, values)
    assert [x for x, y in zip(logs, values, strict=True) if y != exp(x)] == []
