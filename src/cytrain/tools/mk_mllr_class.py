"""mk_mllr_class: write a map from codebooks to MLLR classes."""

from __future__ import annotations

from array import array

from cytrain.errors import InputError
from cytrain.formats.files import STANDARD_STREAM, read_lines
from cytrain.formats.maps import IndexMap, encode_map
from cytrain.tools.flags import Flag, Options, integer
from cytrain.tools.model_files import write_outputs
from cytrain.tools.program import Program

FLAGS = (
    Flag("nmap", integer(1), None, "The number of codebooks", required=True),
    Flag("nclass", integer(1), None, "The number of classes", required=True),
    Flag("cb2mllrfn", str, None, "The map to write", required=True),
)


def run(options: Options) -> None:
    parse, classes = integer(-1, options["nclass"] - 1), array("i")
    for number, line in read_lines(STANDARD_STREAM):
        try:
            classes.append(parse(line.partition("#")[0]))
        except ValueError as error:
            raise InputError(f"standard input, line {number}: '{line}' must be {error}") from None
    if len(classes) != options["nmap"]:
        raise InputError(f"-nmap is {options['nmap']}, but standard input has {len(classes)} lines")
    write_outputs(options, {"cb2mllrfn": encode_map(IndexMap(classes, options["nclass"]))})


PROGRAM = Program(
    "Read each codebook's MLLR class from a line of standard input; -1 leaves it unadapted.",
    "mk_mllr_class -nmap 100 -nclass 4 -cb2mllrfn classes < classes.txt",
    FLAGS,
    run,
)
