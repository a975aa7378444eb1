"""Files of phone and triphone graphs, in binary or as text. docs/formats.md describes both."""

from __future__ import annotations

import struct
from array import array
from collections.abc import Iterator

from cytrain.errors import InputError
from cytrain.formats.container import Reader, Writer, is_container
from cytrain.formats.files import content_lines, encode_text, read_bytes
from cytrain.formats.mdef import POSITIONS
from cytrain.records import NamedTuple

_VERSION = "1"
_TEXT_MARK = "cytrain-graphs"
_NONE = "-"

# What an arc has in place of a node, if it enters or leaves the graph.
START = -1
END = -2
NODE_FIELDS = 5


class StoredGraph(NamedTuple):
    id: str | None
    labels: list[str]  # The dictionary entries that the nodes belong to.
    nodes: array[int]  # node x (phone, left, right, position, label); -1 for no context
    arcs: array[int]  # arc x (source, target)
    weights: array[float]  # arc, as doubles
    problem: str = ""  # Why the utterance has no graph, if it has none.

    @staticmethod
    def empty(id: str | None, problem: str = "") -> StoredGraph:
        return StoredGraph(id, [], array("i"), array("i"), array("d"), problem)

    def node_rows(self) -> Iterator[array[int]]:
        return (self.nodes[i : i + NODE_FIELDS] for i in range(0, len(self.nodes), NODE_FIELDS))

    def arc_rows(self) -> Iterator[tuple[int, int, float]]:
        return zip(self.arcs[::2], self.arcs[1::2], self.weights, strict=True)


class GraphFile(NamedTuple):
    phones: list[str]
    triphones: bool  # Contexts have been split.
    multipron: bool
    graphs: list[StoredGraph]


def read_graphs(path: str) -> GraphFile:
    """Read either form. The indexes are checked when a graph is made of them."""
    data = read_bytes(path)
    if is_container(data):
        return _parse_binary(Reader(path, "graph", _VERSION, data))
    return _parse_text(data, path)


def encode_graphs(file: GraphFile) -> bytes:
    writer = Writer(_VERSION, content=_TEXT_MARK)
    writer.integers(file.triphones, file.multipron, len(file.graphs))
    writer.blob(encode_text("\n".join(file.phones)))
    for graph in file.graphs:
        writer.blob(encode_text("\n".join([graph.id or "", graph.problem, *graph.labels])))
        writer.counted(graph.nodes)
        writer.counted(graph.arcs)
        writer.blob(struct.pack(f"<{len(graph.weights)}d", *graph.weights))
    return writer.finish()


def _parse_binary(reader: Reader) -> GraphFile:
    def strings() -> list[str]:
        return reader.blob().decode("utf-8", "surrogateescape").split("\n")

    triphones, multipron, count = reader.integers(3)
    file = GraphFile(strings(), bool(triphones), bool(multipron), [])
    for _ in range(count):
        texts, nodes, arcs, packed = strings(), reader.integers(), reader.integers(), reader.blob()
        if (
            len(texts) < 2
            or len(nodes) % NODE_FIELDS
            or len(arcs) % 2
            or len(packed) != 4 * len(arcs)
        ):
            raise reader.error("the parts of one graph disagree in length")
        weights = array("d", struct.unpack(f"<{len(arcs) // 2}d", packed))
        file.graphs.append(StoredGraph(texts[0] or None, texts[2:], nodes, arcs, weights, texts[1]))
    reader.finish()
    return file


def describe_node(node: array[int], phones: list[str]) -> str:
    """Give a node's phone, contexts and position, as a row of an mdef has them."""
    names = [phones[phone] if phone >= 0 else _NONE for phone in node[:3]]
    return " ".join([*names, POSITIONS[node[3]]])


def end_name(node: int) -> str:
    return {START: "start", END: "end"}.get(node) or str(node)


def format_graphs(file: GraphFile) -> str:
    lines = [
        f"{_TEXT_MARK} {_VERSION}",
        f"triphones {'yes' if file.triphones else 'no'}",
        f"multipron {'yes' if file.multipron else 'no'}",
        "# node NAME PHONE LEFT RIGHT POSITION WORD",
        "# arc FROM TO WEIGHT",
    ]
    for graph in file.graphs:
        lines += ["", f"graph {graph.id or ''}".rstrip()]
        if graph.problem:
            lines.append(f"skip {graph.problem}")
        for number, node in enumerate(graph.node_rows()):
            lines.append(
                f"node {number} {describe_node(node, file.phones)} {graph.labels[node[4]]}"
            )
        for source, target, weight in graph.arc_rows():
            lines.append(f"arc {end_name(source)} {end_name(target)} {weight!r}")
    return "\n".join(lines) + "\n"


def _parse_text(data: bytes, path: str) -> GraphFile:
    lines = content_lines(data, path)
    header = [next(lines, (0, ""))[1].split() for _ in range(3)]
    if header[0] != [_TEXT_MARK, _VERSION]:
        raise InputError(f"{path}: not a graph file of version {_VERSION}, in binary or as text")
    for setting, name in zip(header[1:], ("triphones", "multipron"), strict=True):
        if setting not in ([name, "yes"], [name, "no"]):
            raise InputError(f"{path}: its header lacks the line '{name} yes' or '{name} no'")

    phones: dict[str, int] = {}
    graphs: list[StoredGraph] = []
    nodes: dict[str, int] = {}
    for number, line in lines:
        match line.split():
            case ["graph", *_]:
                graphs.append(StoredGraph.empty(line[len("graph") :].strip() or None))
                nodes = {"start": START, "end": END}
            case ["skip", _, *_] if graphs:
                graphs[-1] = graphs[-1]._replace(problem=line[len("skip") :].strip())
            case ["node", name, phone, left, right, position, label] if (
                graphs and name not in nodes and position in tuple(POSITIONS[:4]) and phone != _NONE
            ):
                graph = graphs[-1]
                nodes[name] = len(graph.nodes) // NODE_FIELDS
                for each in (phone, left, right):
                    graph.nodes.append(
                        -1 if each == _NONE else phones.setdefault(each, len(phones))
                    )
                graph.nodes.extend([POSITIONS.index(position), len(graph.labels)])
                graph.labels.append(label)
            case ["arc", source, target, weight] if {source, target} <= nodes.keys():
                graphs[-1].arcs.extend([nodes[source], nodes[target]])
                try:
                    graphs[-1].weights.append(float(weight))
                except ValueError:
                    raise InputError(f"{path} line {number}: {weight} is not a number") from None
            case _:
                raise InputError(
                    f"{path} line {number}: expected 'graph ID', 'skip REASON', 'node NAME PHONE "
                    "LEFT RIGHT POSITION WORD' with a new name, or 'arc FROM TO WEIGHT' between "
                    "nodes defined above it"
                )
    return GraphFile(list(phones), header[1][1] == "yes", header[2][1] == "yes", graphs)
