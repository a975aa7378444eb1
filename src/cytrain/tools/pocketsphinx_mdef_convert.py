"""pocketsphinx_mdef_convert: a model definition as text, or in PocketSphinx's binary form."""

from __future__ import annotations

from cytrain.formats.binary_mdef import encode_binary_mdef
from cytrain.formats.mdef import encode_mdef, read_mdef
from cytrain.tools.flags import Flag, Options, choice
from cytrain.tools.model_files import write_outputs
from cytrain.tools.program import Program

FLAGS = (
    Flag("form", choice(["text", "bin"]), "bin", "The form to write"),
    Flag("input", str, None, "The model definition, in either form", required=True),
    Flag("output", str, None, "The file to write; - for standard output", required=True),
)


def as_flags(arguments: list[str]) -> list[str]:
    """Name the arguments of the usual command line, which gives them by position."""
    match arguments:
        case ["-text" | "-bin" as form, *paths] if len(paths) <= 2:
            named = zip(("-input", "-output"), paths, strict=False)
            return ["-form", form[1:], *(word for pair in named for word in pair)]
        case [source, target] if source == "-" or not source.startswith("-"):
            return ["-input", source, "-output", target]
        case [source] if not source.startswith("-"):
            return ["-input", source]
    return arguments


def run(options: Options) -> None:
    path = options["input"]
    mdef = read_mdef(path)
    data = encode_mdef(mdef) if options["form"] == "text" else encode_binary_mdef(mdef, path)
    write_outputs(options, {"output": data})


PROGRAM = Program(
    """
Convert a model definition between text and PocketSphinx's binary form.

pocketsphinx_mdef_convert [-text | -bin] INPUT OUTPUT, or with these flags:
""",
    "pocketsphinx_mdef_convert -text en-us/mdef en-us/mdef.txt",
    FLAGS,
    run,
)
