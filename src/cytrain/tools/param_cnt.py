"""param_cnt: how often a corpus uses each unit, senone or codebook of a model."""

from __future__ import annotations

from collections import Counter

from cytrain.errors import InputError
from cytrain.formats.files import STANDARD_STREAM, encode_text, write_file
from cytrain.model.acoustic import CONTINUOUS, senone_map
from cytrain.tools import shared_flags as shared
from cytrain.tools.flags import Flag, Options, choice
from cytrain.tools.program import Program
from cytrain.tools.reports import report_losses
from cytrain.tools.transcribed import Transcribed
from cytrain.training.tally import Tally

FLAGS = (
    Flag("moddeffn", str, None, "The model definition", required=True),
    Flag("ctlfn", str, None, "The file list", required=True),
    *shared.SLICE,
    Flag("lsnfn", str, None, "The transcripts", required=True),
    *shared.DICTIONARIES,
    Flag(
        "paramtype",
        choice(["state", "cb", "phone"]),
        "state",
        "Count the frames of each senone (state) or codebook (cb), or the uses of each unit (phone)",
    ),
    Flag("segdir", str, None, "For state and cb, the folder of state segmentations"),
    Flag("segext", str, "v8_seg", "Their extension"),
    Flag("ts2cbfn", str, None, "For cb, the tying: .cont., .semi., .ptm. or a file"),
    Flag("outputfn", str, STANDARD_STREAM, "The file to write; - is standard output"),
)

_UNUSED = {"phone": ("segdir", "segext", "ts2cbfn"), "state": ("ts2cbfn",), "cb": ()}


def run(options: Options) -> None:
    kind, tally = options["paramtype"], Tally()
    shared.warn_if_given(options, _UNUSED[kind], f"with -paramtype {kind}")
    if kind == "cb":
        options.require("ts2cbfn")
    corpus = Transcribed(options, shared.chosen_recordings(options), tally)
    definition = corpus.definition

    counts: Counter[int] = Counter()
    if kind == "phone":
        phones, units = len(definition.phones.names), range(len(definition.mdef.matrices))
        names = [definition.unit_name(unit) + " - - -" * (unit < phones) for unit in units]
        for _, used in corpus.units():
            counts.update(used)
            tally.use(0)
    else:
        targets, total = senone_map(definition, options["ts2cbfn"] if kind == "cb" else CONTINUOUS)
        names = list(map(str, range(total)))
        for _, (independent, dependent) in corpus.senones():
            counts.update(targets[senone] for senone in independent + dependent if senone >= 0)
            tally.use(0)
    report_losses(tally)
    if not tally.utterances:
        raise InputError("no utterance was usable, so no counts were written")
    lines = (f"{name} {counts[index]}\n" for index, name in enumerate(names))
    write_file(options["outputfn"], encode_text("".join(lines)))


PROGRAM = Program(
    "Count how often a corpus uses each phone and triphone, senone or codebook.",
    """
param_cnt -paramtype phone -moddeffn model/mdef -dictfn etc/an4.dic -fdictfn etc/an4.filler \\
          -ctlfn etc/an4_train.fileids -lsnfn etc/an4_train.transcription
""",
    FLAGS,
    run,
)
