"""cvt2triphone_graph: from phone graphs to the triphone graphs that bw trains on."""

from __future__ import annotations

from cytrain.formats.files import STANDARD_STREAM
from cytrain.formats.graphs import GraphFile
from cytrain.formats.mdef import read_mdef
from cytrain.graph.states import back_off
from cytrain.graph.stored import StoredGraphs
from cytrain.model.definition import ModelDefinition
from cytrain.tools.flags import Flag, Options
from cytrain.tools.graph_output import OUTPUT_FLAGS, write_graphs
from cytrain.tools.program import Program
from cytrain.tools.shared_flags import PARITY

FLAGS = (
    Flag("graphfn", str, STANDARD_STREAM, "The graphs, in binary or as text; - for standard input"),
    Flag("moddeffn", str, None, "The model definition", required=True),
    PARITY,
    *OUTPUT_FLAGS,
)


def run(options: Options) -> None:
    definition = ModelDefinition(read_mdef(options["moddeffn"]))
    source = StoredGraphs(options["graphfn"], definition.phones, options["parity"])
    graphs = [
        stored
        if stored.problem
        else back_off(source.triphone_graph(stored), definition).stored(stored.id)
        for stored in source.file.graphs
    ]
    write_graphs(options, GraphFile(definition.phones.names, True, source.file.multipron, graphs))


PROGRAM = Program(
    "Split phone graphs over their contexts, and give each node the model that would train it.",
    """
mk_phone_graph -dictfn etc/an4.dic -fdictfn etc/an4.filler -lsnfn etc/an4_train.transcription |
  cvt2triphone_graph -moddeffn model/mdef -outfn train.graphs
""",
    FLAGS,
    run,
)
