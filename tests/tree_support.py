"""Small random models for the tests of decision trees."""

import itertools
from array import array

import numpy as np

from cytrain.formats.files import write_files
from cytrain.formats.gaussians import Gaussians, GaussianShape, encode_gaussians
from cytrain.formats.mdef import Mdef, encode_mdef
from cytrain.formats.questions import WORD_POSITIONS, Question, encode_questions
from cytrain.formats.tables import Table, encode_table
from cytrain.training.trees.states import StateModel

PHONES = ["+NOISE+", "A", "B", "C", "D", "E", "F", "SIL", "T", "U"]
SPEECH = [phone for phone in PHONES if phone not in ("+NOISE+", "SIL")]


def _floats(values):
    return array("f", np.asarray(values, np.float32).tobytes())


def random_model(
    seed, *, states=3, lengths=(5,), densities=1, continuous=True, full=False, triphones=300,
    unseen=0.05, copies=0.0, phones=PHONES,
):  # fmt: skip
    """Make an untied model. A share `copies` of its units are equal, so that gains tie."""
    random = np.random.default_rng(seed)
    fillers = [name == "SIL" or "+" in name for name in phones]
    ids = range(len(phones))
    every = [c for c in itertools.product(ids, ids, ids, range(4)) if not fillers[c[0]]]
    chosen = sorted(random.choice(len(every), triphones, replace=False))
    contexts = [(phone, -1, -1, -1) for phone in ids] + [every[index] for index in chosen]
    units, senones = len(contexts), len(contexts) * states
    mdef = Mdef(
        list(phones),
        ["filler" if filler else "n/a" for filler in fillers],
        array("i", itertools.chain(*contexts)),
        array("i", (context[0] for context in contexts)),
        array("i", range(senones)),
        senones,
        len(phones) * states,
        len(phones),
    )
    source = np.where(random.random(units) < copies, 1, np.arange(units))

    counts = random.dirichlet([0.3] * densities, (units, states, len(lengths)))
    counts *= np.exp(random.normal(2, 2, (units, states, 1, 1)))
    counts[len(phones) :][random.random((triphones, states)) < unseen] = 0
    weights = Table((senones, len(lengths), densities), _floats(counts[source]))
    if not continuous:
        return StateModel(mdef, weights)
    shape = GaussianShape(senones, densities, tuple(lengths))
    means = random.normal(3, 2, (units, shape.size() // units))
    variances = np.exp(random.normal(-3, 5, (units, shape.size(full) // units)).clip(max=3))
    return StateModel(
        mdef,
        weights,
        Gaussians(shape, _floats(means[source])),
        Gaussians(shape, _floats(variances[source]), full),
    )


def random_questions(seed, count=14):
    random = np.random.default_rng(seed)
    return [Question(name, ()) for name in WORD_POSITIONS] + [
        Question(
            f"Q{index}{('', '_L', '_R')[index % 3]}",
            tuple(map(str, random.choice(PHONES, random.integers(1, 7), replace=False))),
        )
        for index in range(count)
    ]


def save(folder, model, questions=()):
    """Write a model, and return the flags that name its files."""
    files = {"moddeffn": encode_mdef(model.mdef), "mixwfn": encode_table(model.weights)}
    if model.means:
        files |= {
            "meanfn": encode_gaussians(model.means),
            "varfn": encode_gaussians(model.variances),
        }
    if questions:
        files["psetfn"] = encode_questions(questions)
    write_files({f"{folder}/{flag}": data for flag, data in files.items()})
    return {flag: f"{folder}/{flag}" for flag in files}
