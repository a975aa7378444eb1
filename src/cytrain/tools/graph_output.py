"""How the two graph programs write their results."""

from __future__ import annotations

import sys

from cytrain.formats.files import STANDARD_STREAM, encode_text, write_file
from cytrain.formats.graphs import GraphFile, encode_graphs, format_graphs
from cytrain.formats.graphviz import format_graphviz
from cytrain.tools.flags import Flag, Options, choice

OUTPUT_FLAGS = (
    Flag("outfn", str, STANDARD_STREAM, "The file to write; - for standard output"),
    Flag(
        "format",
        choice(["binary", "text", "dot"]),
        "binary",
        "binary, text, or dot for Graphviz; on a terminal the default is text",
    ),
)


def write_graphs(options: Options, file: GraphFile) -> None:
    form = options["format"]
    if not options.given("format") and options["outfn"] == STANDARD_STREAM and sys.stdout.isatty():
        form = "text"
    if form == "binary":
        data = encode_graphs(file)
    else:
        data = encode_text(format_graphs(file) if form == "text" else format_graphviz(file))
    write_file(options["outfn"], data)
