"""Graphs that come from a file instead of from transcripts."""

from __future__ import annotations

from collections.abc import Iterable

from cytrain.errors import InputError, UnusableUtterance
from cytrain.formats.graphs import END, StoredGraph, read_graphs
from cytrain.graph.contexts import split_contexts
from cytrain.graph.phones import PhoneGraph, restore_graph
from cytrain.model.definition import PhoneSet


class StoredGraphs:
    def __init__(self, path: str, phones: PhoneSet, parity: bool) -> None:
        self.path = path
        self.file = read_graphs(path)
        self._phones = phones
        self._phone_ids: list[int | str] = [phones.ids.get(name, name) for name in self.file.phones]
        self._one_sided = parity and self.file.multipron

    def triphone_graph(self, stored: StoredGraph) -> PhoneGraph:
        """Check one of the file's graphs, and split its contexts unless that has been done."""
        if stored.problem:
            raise UnusableUtterance(*stored.problem.split(": ", 1))
        try:
            graph = restore_graph(stored, self._phone_ids, self.file.multipron)
            if self._one_sided and not self.file.triphones and not _forks_evenly(stored):
                raise ValueError("it has optional silences or weights, which need -parity no")
        except ValueError as error:
            name = f"the graph of {stored.id}" if stored.id else "a graph"
            raise InputError(f"{self.path}: {name} is not usable: {error}") from None
        return (
            graph if self.file.triphones else split_contexts(graph, self._phones, self._one_sided)
        )

    def check(self, graphs: Iterable[StoredGraph]) -> None:
        """Refuse a faulty graph now, rather than when a pass reaches it."""
        for stored in graphs:
            if not stored.problem:
                self.triphone_graph(stored)


def _forks_evenly(stored: StoredGraph) -> bool:
    """SphinxTrain's split forgets the weights, and every way out but one."""
    kinds = {(source, target == END, weight) for source, target, weight in stored.arc_rows()}
    return len(kinds) == len({source for source, _, _ in kinds})
