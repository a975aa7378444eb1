from array import array

from cytrain.graph.states import StateGraph
from cytrain.trellis.roles import Collector, Scorer
from cytrain.trellis.search import Search, Summary

FAILURES: dict[int, str]

class Trellis:
    def __init__(self, graph: StateGraph, scorer: Scorer) -> None: ...
    def run(
        self,
        search: Search,
        collector: Collector,
        link_counts: array[float],
        phones: array[int] | None = None,
    ) -> Summary: ...
    def best_path(self) -> list[tuple[int, float]] | None: ...
