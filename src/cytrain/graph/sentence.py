"""The graph of one sentence, to look at."""

from __future__ import annotations

import os

from cytrain.arguments import StrPath
from cytrain.errors import InputError, UnusableUtterance
from cytrain.formats.graphs import GraphFile
from cytrain.formats.transcripts import parse_transcript
from cytrain.graph.builder import GraphBuilder, GraphSettings
from cytrain.graph.states import back_off
from cytrain.model.acoustic import AcousticModel
from cytrain.model.lexicon import Lexicon

MULTIPRON = GraphSettings(multipron=True)


def sentence_graph(
    sentence: str,
    *dictionaries: StrPath,
    model: AcousticModel | None = None,
    settings: GraphSettings = MULTIPRON,
) -> GraphFile:
    """Build the graph of phones or, given a model, of the triphones that it would train."""
    paths = [os.fspath(each) for each in dictionaries]
    lexicon = Lexicon(paths, model.definition.phones if model else None)
    builder, transcript = GraphBuilder(lexicon, settings), parse_transcript(sentence.strip())
    try:
        if model:
            graph = back_off(builder.triphone_graph(transcript.words), model.definition)
        else:
            graph = builder.phone_graph(transcript.words)
    except UnusableUtterance as problem:
        raise InputError(str(problem)) from None
    stored = graph.stored(transcript.id)
    return GraphFile(lexicon.phones.names, model is not None, settings.multipron, [stored])
