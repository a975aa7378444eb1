"""printp: parameter files as text."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Iterable, Iterator

from cytrain.errors import InputError
from cytrain.formats import printouts
from cytrain.formats.gaussian_counts import read_gaussian_counts
from cytrain.formats.gaussians import read_gaussians
from cytrain.formats.interpolation_weights import read_interpolation_weights
from cytrain.formats.maps import read_map
from cytrain.formats.mdef import read_mdef
from cytrain.formats.tables import read_table, read_transform
from cytrain.model.acoustic import read_weights
from cytrain.tools.flags import Flag, Options, boolean, integer, number
from cytrain.tools.model_files import check_full
from cytrain.tools.program import Program, info

FLAGS = (
    Flag("mixwfn", str, None, "Mixture weights to print"),
    Flag("mixws", integer(), None, "The first senone of those to print"),
    Flag("mixwe", integer(), None, "The last"),
    Flag("tmatfn", str, None, "Transition matrices to print"),
    Flag("gaufn", str, None, "Means or variances to print"),
    Flag("fullgaufn", str, None, "Full covariances to print"),
    Flag("gaucntfn", str, None, "Gaussian counts to print"),
    Flag("lambdafn", str, None, "Interpolation weights to print"),
    Flag("lambdamin", number(), "0", "The least of those to print"),
    Flag("lambdamax", number(), "1", "The greatest"),
    Flag("lda", str, None, "A feature transform to print"),
    Flag("ts2cbfn", str, None, "A map from senones to codebooks to print"),
    Flag("moddeffn", str, None, "A model definition to check, and to sum up in the log"),
    Flag("norm", boolean, "yes", "Print weights and transitions as probabilities, not counts"),
    Flag("sigfig", integer(1, 60), "4", "Significant digits"),
    Flag("regmatcntfn", str, None, "MLLR counts", refusal="no program writes such counts"),
)


def run(options: Options) -> None:
    if path := options["moddeffn"]:
        mdef = read_mdef(path)
        info(f"{path}: {len(mdef.matrices)} phones and triphones, {mdef.senone_count} senones")
    texts = list(_texts(options))  # Every file is read before anything is printed.
    if not texts and not options["moddeffn"]:
        raise InputError("there is nothing to print; give -gaufn, -mixwfn, -tmatfn or another file")
    for text in texts:
        sys.stdout.writelines(text)


def _texts(options: Options) -> Iterator[Iterable[str]]:
    digits, normalise = options["sigfig"], options["norm"]
    if path := options["mixwfn"]:
        weights = read_weights(path)
        senones = _chosen_senones(options, weights.shape[0])
        yield printouts.weights_text(weights, senones, normalise, digits)
    if path := options["tmatfn"]:
        yield printouts.transitions_text(read_table(path, "transition matrices"), normalise, digits)
    for flag, full in (("gaufn", False), ("fullgaufn", True)):
        if path := options[flag]:
            gaussians = read_gaussians(path)
            check_full(gaussians, full, path, f"give it as -{'full' * gaussians.full}gaufn")
            yield printouts.gaussians_text(gaussians, full, digits)
    if path := options["gaucntfn"]:
        counts = read_gaussian_counts(path)
        if counts.full:
            raise InputError(f"{path}: counts for full covariances cannot be printed")
        info(f"{path}: {counts.describe()}")
        yield printouts.gaussian_counts_text(counts, digits)
    if path := options["lambdafn"]:
        least, most = array("f", [options["lambdamin"], options["lambdamax"]])
        lambdas = enumerate(read_interpolation_weights(path))
        yield (f"{index}: {value:.4f}\n" for index, value in lambdas if least <= value <= most)
    if path := options["lda"]:
        yield printouts.transform_text(read_transform(path))
    if path := options["ts2cbfn"]:
        targets = read_map(path, "senone-to-codebook map").targets
        yield (f"{senone}: {codebook}\n" for senone, codebook in enumerate(targets))


def _chosen_senones(options: Options, count: int) -> range | None:
    first, last = options["mixws"], options["mixwe"]
    if first is None and last is None:
        return None
    senones = range(first or 0, count if last is None else min(last + 1, count))
    if not senones:
        raise InputError(f"-mixws and -mixwe choose none of the senones 0 to {count - 1}")
    return senones


PROGRAM = Program(
    "Print model parameters or counts as text.", "printp -gaufn model/means -sigfig 6", FLAGS, run
)
