"""Graphs as Graphviz drawings."""

from __future__ import annotations

from cytrain.formats.graphs import GraphFile, describe_node, end_name


def format_graphviz(file: GraphFile) -> str:
    lines = []
    for graph in file.graphs:
        title = ": ".join(filter(None, [graph.id, graph.problem]))
        lines += [
            f"digraph {_quoted(graph.id or 'sentence')} {{",
            f"  label={_quoted(title)}; rankdir=LR; node [shape=box, style=rounded];",
            '  start [shape=point]; end [shape=doublecircle, label="", width=0.1];',
        ]
        for number, node in enumerate(graph.node_rows()):
            model = describe_node(node, file.phones) if node[1] >= 0 else file.phones[node[0]]
            lines.append(f"  {number} [label={_quoted(model, graph.labels[node[4]])}];")
        for source, target, weight in graph.arc_rows():
            label = "" if weight == 1 else f' [label="{weight:.3g}"]'
            lines.append(f"  {end_name(source)} -> {end_name(target)}{label};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _quoted(*lines: str) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'
