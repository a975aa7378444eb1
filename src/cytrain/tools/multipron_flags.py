"""The flags that bw and mk_phone_graph share for shaping and weighting graphs."""

from __future__ import annotations

from collections.abc import Iterable

from cytrain.errors import InputError
from cytrain.tools.flags import Flag, Options, boolean, number
from cytrain.tools.program import warn
from cytrain.tools.shared_flags import warn_if_idle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cytrain.graph.builder import GraphBuilder
    from cytrain.model.lexicon import Lexicon

OPTIONAL_PAUSES = Flag("optional_pauses", boolean, "no", "Allow a pause between any two words")
GRAPH_FLAGS = (
    Flag("optional_final_silence", boolean, "no", "Let an utterance end without its final silence"),
    OPTIONAL_PAUSES,
    Flag("pauseprob", number(1e-6, 0.999999), "0.1", "The probability of each such pause"),
    Flag("pronfn", str, None, "Pronunciation probabilities from norm, to weight variants by"),
)
GRAPH_FLAG_NAMES = tuple(flag.name for flag in GRAPH_FLAGS)


def require_multipron(
    options: Options, names: Iterable[str], multipron: bool, parity: bool
) -> None:
    """Refuse the named flags where the results have to be SphinxTrain's."""
    for name in filter(options.changed, names):
        if not multipron:
            raise InputError(f"-{name} needs -multipron yes; without it, results are SphinxTrain's")
        if parity:
            raise InputError(f"-{name} needs -parity no; with parity, results are SphinxTrain's")


def graph_builder(
    options: Options, lexicon: Lexicon, transcripts: Iterable[list[str]], parity: bool = False
) -> GraphBuilder:
    """Make a builder, and report on the words that it will be given."""
    from cytrain.graph.builder import GraphBuilder, GraphSettings
    from cytrain.tools.reports import report_words

    require_multipron(options, GRAPH_FLAG_NAMES, options["multipron"], parity)
    warn_if_idle(options, pauseprob="optional_pauses")
    settings = GraphSettings(
        options["multipron"],
        parity,
        options["optional_final_silence"],
        options["optional_pauses"],
        options["pauseprob"],
    )
    prons = None
    if options["pronfn"]:
        from cytrain.formats.prons import read_prons

        prons = read_prons(options["pronfn"])
    builder = GraphBuilder(lexicon, settings, prons, options["pronfn"])
    report_words(lexicon, builder.missing_words(transcripts))
    if builder.unweighted:
        warn(
            f"{options['pronfn']} lacks {len(builder.unweighted)} words that have variants, such "
            f"as '{min(builder.unweighted)}'; their variants are taken as equally likely"
        )
    return builder
