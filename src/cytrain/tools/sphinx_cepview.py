"""sphinx_cepview: print a feature file."""

from __future__ import annotations

from cytrain.errors import InputError
from cytrain.formats.cepstra import read_cepstra
from cytrain.limits import MAX_FEATURE_LENGTH
from cytrain.tools.flags import Flag, Options, integer
from cytrain.tools.program import Program, info

FLAGS = (
    Flag("f", str, None, "The feature file", required=True),
    Flag("i", integer(1, MAX_FEATURE_LENGTH), "13", "Coefficients in a frame"),
    Flag("d", integer(), "10", "How many of them to show"),
    Flag("b", integer(), "0", "The first frame to show, from 0"),
    Flag("e", integer(), str(2**31 - 1), "The frame to stop before"),
    Flag("header", integer(), "0", "1 to name the columns"),
    Flag("describe", integer(), "0", "1 to number the frames"),
)


def run(options: Options) -> None:
    if options["b"] >= options["e"]:
        raise InputError(f"-e {options['e']} must be above -b {options['b']}")
    width, numbered = options["i"], options["describe"]
    values = read_cepstra(options["f"], width)
    frames, shown = len(values) // width, min(width, options["d"])
    info(f"Showing {shown} of {width} coefficients; the file has {frames} frames")
    if options["header"]:
        names = "".join(f" c[{column:3}] " for column in range(shown))
        print(f"\nframe#:{names}" if numbered else names)
    layout = "%7.3f " * shown
    for frame in range(options["b"], min(options["e"], frames)):
        row = layout % tuple(values[frame * width : frame * width + shown])
        print(f"{frame:6}:{row}" if numbered else row)


PROGRAM = Program(
    "Print the frames of a feature file.",
    "sphinx_cepview -f feat/speaker/utterance.mfc -d 13 -describe 1",
    FLAGS,
    run,
)
