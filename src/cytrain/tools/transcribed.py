"""A corpus as init_gau and param_cnt see it: transcripts, and perhaps their state segmentations."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator

from cytrain.errors import UnusableUtterance
from cytrain.formats.file_list import Recording
from cytrain.formats.mdef import read_mdef
from cytrain.formats.transcripts import read_transcripts
from cytrain.graph.builder import GraphBuilder, GraphSettings
from cytrain.graph.phones import PhoneGraph
from cytrain.model.definition import ModelDefinition
from cytrain.tools.flags import Options
from cytrain.tools.program import warn
from cytrain.tools.reports import report_words
from cytrain.tools.shared_flags import read_lexicon
from cytrain.training.corpus import Folder
from cytrain.training.listing import Selection
from cytrain.training.segmentation import frame_senones, units_of
from cytrain.training.tally import Tally

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    Result = TypeVar("Result")


class Transcribed:
    """Utterances that cannot be used are named in the log and counted in `tally`."""

    def __init__(self, options: Options, chosen: Selection, tally: Tally) -> None:
        options.require("lsnfn", "dictfn")
        self._options, self._tally = options, tally
        self.definition = ModelDefinition(read_mdef(options["moddeffn"]))
        lexicon = read_lexicon(options, self.definition.phones)
        self._builder = GraphBuilder(lexicon, GraphSettings())
        self._texts = chosen.paired_with(read_transcripts(options["lsnfn"]), options["lsnfn"])
        report_words(lexicon, self._builder.missing_words(text.words for _, text in self._texts))

    def units(self) -> Iterator[tuple[Recording, list[int]]]:
        return self._each(lambda _, graph: units_of(graph, self.definition))

    def senones(self) -> Iterator[tuple[Recording, tuple[array[int], array[int]]]]:
        folder = Folder(self._options["segdir"], self._options["segext"])
        return self._each(lambda item, graph: frame_senones(item, folder, graph, self.definition))

    def _each(
        self, work: Callable[[Recording, PhoneGraph], Result]
    ) -> Iterator[tuple[Recording, Result]]:
        for recording, text in self._texts:
            try:
                yield recording, work(recording, self._builder.triphone_graph(text.words))
            except UnusableUtterance as problem:
                warn(f"{recording.path} is skipped: {problem}")
                self._tally.lose(0, problem)
