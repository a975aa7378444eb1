"""mk_phone_graph: from transcripts and dictionaries to phone graphs."""

from __future__ import annotations

from cytrain.errors import InputError, UnusableUtterance
from cytrain.formats.graphs import GraphFile, StoredGraph
from cytrain.formats.transcripts import parse_transcript, read_transcripts
from cytrain.tools.flags import Flag, Options
from cytrain.tools.graph_output import OUTPUT_FLAGS, write_graphs
from cytrain.tools.multipron_flags import GRAPH_FLAGS, graph_builder
from cytrain.tools.program import Program, warn
from cytrain.tools.reports import report_losses
from cytrain.tools.shared_flags import DICTIONARIES, MULTIPRON, read_lexicon
from cytrain.training.tally import Tally

FLAGS = (
    Flag("lsnfn", str, None, "The transcripts; - for standard input"),
    Flag("sent", str, None, "Instead, one sentence"),
    *DICTIONARIES,
    MULTIPRON._replace(default="yes"),
    *GRAPH_FLAGS,
    *OUTPUT_FLAGS,
)


def run(options: Options) -> None:
    options.require("dictfn")
    if options.one_of("lsnfn", "sent") == "sent":
        transcripts = [parse_transcript(options["sent"].strip())]
    else:
        transcripts = list(read_transcripts(options["lsnfn"]))
    lexicon = read_lexicon(options)
    builder = graph_builder(options, lexicon, (transcript.words for transcript in transcripts))

    graphs, tally = [], Tally()
    for number, transcript in enumerate(transcripts, 1):
        try:
            graphs.append(builder.phone_graph(transcript.words).stored(transcript.id))
            tally.use(0)
        except UnusableUtterance as problem:
            # It keeps its place in the file, so that bw skips and counts it too.
            graphs.append(StoredGraph.empty(transcript.id, str(problem)))
            tally.lose(0, problem)
            warn(f"{transcript.id or f'Transcript {number}'} has no graph: {problem}")
    report_losses(tally)
    if not tally.utterances:
        raise InputError("no transcript was usable, so no graphs were written")
    write_graphs(options, GraphFile(lexicon.phones.names, False, options["multipron"], graphs))


PROGRAM = Program(
    "Write the graph of phones that each transcript stands for, with a path per pronunciation.",
    """
mk_phone_graph -dictfn etc/an4.dic -fdictfn etc/an4.filler -sent '<s> A HUNDRED </s>' -format text
""",
    FLAGS,
    run,
)
