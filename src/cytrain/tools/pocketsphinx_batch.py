"""pocketsphinx_batch: recognise a list of feature files."""

from __future__ import annotations

import os
import sys

from cytrain.decoding.batch import decode_recordings
from cytrain.decoding.hypotheses import encode_hypotheses, encode_segments
from cytrain.decoding.settings import ARGUMENTS, DecoderSettings
from cytrain.errors import InputError
from cytrain.formats.file_list import read_file_list
from cytrain.formats.files import STANDARD_STREAM, check_writable, write_files
from cytrain.tools.flags import Flag, Options, integer
from cytrain.tools.program import Program, warn
from cytrain.tools.shared_flags import THREADS
from cytrain.training.corpus import Folder

FLAGS = (
    Flag("hmm", str, None, "The model folder; its feat.params overrules flags", required=True),
    Flag("ctl", str, None, "The file list", required=True),
    Flag("ctloffset", integer(), "0", "Utterances to skip at the start of the file list"),
    Flag("ctlcount", integer(-1), "-1", "Utterances to decode after those; -1 for all"),
    Flag("cepdir", str, None, "The folder of feature files"),
    Flag("cepext", str, ".mfc", "Their extension"),
    Flag("hyp", str, STANDARD_STREAM, "The hypotheses to write"),
    Flag("hypseg", str, None, "The hypotheses to write with each word's start and scores"),
    *(Flag(name, str, None, description) for name, (_, description) in ARGUMENTS.items()),
    THREADS._replace(help="Processes; by default the usable cores. They never change the result"),
)


def run(options: Options) -> None:
    settings = DecoderSettings.parse({n: options[n] for n in ARGUMENTS if options.given(n)})
    listed = list(read_file_list(options["ctl"]))
    start, count = options["ctloffset"], options["ctlcount"]
    recordings = listed[start : None if count < 0 else start + count]
    # Scripts count blank lines too when they divide a list, so a part may rightly be empty.
    if not recordings:
        warn(f"the chosen slice of the file list's {len(listed)} utterances is empty")

    encoders = {options["hyp"]: encode_hypotheses}
    if options["hypseg"]:
        if os.path.abspath(options["hypseg"]) == os.path.abspath(options["hyp"]):
            raise InputError("-hyp and -hypseg have the same name")
        encoders[options["hypseg"]] = encode_segments
    for path in encoders:
        if path != STANDARD_STREAM and not os.path.exists(path):
            check_writable(os.path.dirname(path) or ".")

    folder = Folder(options["cepdir"], options["cepext"])
    decoding = decode_recordings(
        recordings, folder, options["hmm"], settings, workers=options["nthreads"]
    )
    sys.stderr.write(decoding.load_log + "".join(each.log for each in decoding.hypotheses))
    for warning in decoding.warnings:
        warn(warning)
    write_files({path: encode(decoding.hypotheses) for path, encode in encoders.items()})


PROGRAM = Program(
    "Recognise feature files with PocketSphinx, whose defaults the flags left out keep.",
    """
pocketsphinx_batch -hmm model -dict etc/an4.dic -lm etc/an4.lm.DMP \\
     -ctl etc/an4_test.fileids -cepdir feat -hyp result/an4.match
""",
    FLAGS,
    run,
)
