"""The phone segments of a pass's best path, as `bw -outphsegdir` writes them."""

from __future__ import annotations

from itertools import groupby

from cytrain.formats.phone_segments import PhoneSegment
from cytrain.graph.states import StateGraph
from cytrain.model.definition import ModelDefinition

# Natural logarithms to the base 1.00001 of SphinxTrain's segment scores.
_SCORE_SCALE = 100000.5


def best_segments(
    path: list[tuple[int, float]], graph: StateGraph, definition: ModelDefinition
) -> list[PhoneSegment]:
    """`path` has each frame's state and log score."""
    segments: list[PhoneSegment] = []
    first = 0
    for node, steps in groupby(path, lambda step: graph.node_of(step[0])):
        scores = [score for _, score in steps]
        total = 0.0
        for score in reversed(scores if segments else []):  # SphinxTrain scores no first phone.
            total += score
        name = definition.unit_name(definition.first_unit_like(graph.unit_of(node)))
        last = first + len(scores) - 1
        segments.append(PhoneSegment(first, last, _as_int32(total * _SCORE_SCALE), name))
        first = last + 1
    return segments


def _as_int32(score: float) -> int:
    return int(score) if abs(score) < 2**31 else -(2**31)
