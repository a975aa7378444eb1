"""cp_parm: new parameter files from chosen codebooks, mixtures or matrices of old ones."""

from __future__ import annotations

from array import array

from cytrain.errors import InputError
from cytrain.formats.copy_list import read_copies
from cytrain.formats.gaussians import encode_gaussians, read_gaussians
from cytrain.formats.tables import Table, encode_table, read_table
from cytrain.tools.flags import Flag, Options, integer
from cytrain.tools.model_files import check_full, write_outputs
from cytrain.tools.program import Program, warn
from cytrain.training.seeding import copy_rows

FLAGS = (
    Flag("cpopsfn", str, None, "The copies: a target index and a source a line", required=True),
    Flag("imixwfn", str, None, "The mixture weights to copy from"),
    Flag("omixwfn", str, None, "Those to write"),
    Flag("nmixwout", integer(1), None, "How many senones they have"),
    Flag("igaufn", str, None, "The means or variances to copy from"),
    Flag("ogaufn", str, None, "Those to write"),
    Flag("ifullgaufn", str, None, "The full covariances to copy from"),
    Flag("ofullgaufn", str, None, "Those to write"),
    Flag("ncbout", integer(1), None, "How many codebooks either has"),
    Flag("itmatfn", str, None, "The transition matrices to copy from"),
    Flag("otmatfn", str, None, "Those to write"),
    Flag("ntmatout", integer(1), None, "How many they are"),
)

_COUNT_FLAGS = {"mixw": "nmixwout", "gau": "ncbout", "fullgau": "ncbout", "tmat": "ntmatout"}
_TABLES = {"mixw": "mixture weights", "tmat": "transition matrices"}


def run(options: Options) -> None:
    kinds = [kind for kind in _COUNT_FLAGS if options[f"i{kind}fn"] or options[f"o{kind}fn"]]
    if not kinds:
        raise InputError(
            "there is nothing to copy; give -imixwfn, -igaufn, -ifullgaufn or -itmatfn"
        )
    copies = read_copies(options["cpopsfn"])
    targets = {target for target, _ in copies}
    count = max(targets) + 1
    for kind in kinds:
        flag = _COUNT_FLAGS[kind]
        options.require(f"i{kind}fn", f"o{kind}fn", flag)
        if options[flag] != count:
            raise InputError(
                f"-{flag} is {options[flag]}, but the last target in {options['cpopsfn']} is "
                f"{count - 1}"
            )
    if len(targets) < count:
        warn(f"{count - len(targets)} of the {count} targets have no source, and are left as zeros")
    outputs = {f"o{kind}fn": _copy(kind, options[f"i{kind}fn"], copies, count) for kind in kinds}
    write_outputs(options, outputs)


def _copy(kind: str, path: str, copies: list[tuple[int, int]], count: int) -> bytes:
    def copied(values: array[float], rows: int) -> array[float]:
        try:
            return copy_rows(values, rows, count, copies)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    if kind in _TABLES:
        shape, values = read_table(path, _TABLES[kind])
        return encode_table(Table((count, *shape[1:]), copied(values, shape[0])))
    old = read_gaussians(path)
    check_full(old, kind == "fullgau", path, f"give it as -i{'full' * old.full}gaufn")
    values = copied(old.values, old.shape.codebooks)
    return encode_gaussians(old._replace(shape=old.shape._replace(codebooks=count), values=values))


PROGRAM = Program(
    "Copy chosen codebooks, mixtures or transition matrices into new files.",
    "cp_parm -cpopsfn copies -igaufn globalmean -ncbout 102 -ogaufn model/means",
    FLAGS,
    run,
)
