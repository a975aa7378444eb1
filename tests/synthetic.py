"""A small random corpus and a model that fits it, written as the files that users have."""

from array import array
from itertools import product
from pathlib import Path

import numpy as np

from cytrain.features.extractor import FeatureExtractor
from cytrain.features.normaliser import Normaliser
from cytrain.features.settings import FeatureSettings
from cytrain.formats.cepstra import encode_cepstra
from cytrain.formats.container import Writer
from cytrain.formats.gaussians import Gaussians, GaussianShape, encode_gaussians
from cytrain.formats.maps import IndexMap, encode_map
from cytrain.formats.tables import Table, encode_table, put_table
from cytrain.model.statistics import FILE_NAMES, Statistics
from support import contents, flags, refusal, run

FILLERS = {"<s>": "SIL", "</s>": "SIL", "<sil>": "SIL", "++UM++": "+UM+"}
PHONES = ["+UM+", "A", "B", "C", "D", "SIL"]
WORDS = {
    "A": ["A", "D"],
    "BAD": ["B A D", "B C", "C A D"],
    "CAB": ["C A B"],
    "DAB": ["D A B", "D A"],
    "CAFÉ": ["C A"],
}
SENTENCES = [
    "<s> BAD CAB </s>",
    "<s> A DAB </s>",
    "<s> CAB <sil> A CAFÉ </s>",
    "<s> DAB ++UM++ BAD </s>",
    "<s> CAFÉ A A </s>",
    "<s> BAD(2) DAB </s>",
]


def floats(values):
    return array("f", np.asarray(values, np.float32).tobytes())


def table(values):
    return Table(np.shape(values), floats(values))


def dictionary_text(words):
    return "".join(
        f"{word}{f'({number})' * (number > 1)} {phones}\n"
        for word, variants in words.items()
        for number, phones in enumerate(variants, 1)
    )


def transform_file(path, outputs, inputs, seed=0):
    """Write a random feature transform, and return its path."""
    writer = Writer("0.1")
    put_table(writer, table(np.random.default_rng(seed).normal(size=(1, outputs, inputs))))
    path.write_bytes(writer.finish())
    return str(path)


def load_counts(folder):
    present = [field for field, name in FILE_NAMES.items() if Path(folder, name).exists()]
    return Statistics.load(str(folder), present)


def log_likelihoods(result):
    """Take each utterance's total from the log of a bw that ran with -timing no."""
    lines = result.stdout.splitlines()
    return [float(line.split()[-1]) for line in lines if line.startswith("utt>")]


class Task:
    """Holds `dict`, `fillers`, `list`, `text`, `feat/` and `model/` in a folder.

    `tying` is .cont., .semi., .ptm. or a number of codebooks, which writes a map file. The model
    has the share `triphones` of all possible triphones. Other keywords are FeatureSettings.
    """

    def __init__(
        self,
        folder,
        sentences=SENTENCES,
        *,
        seed=0,
        states=3,
        skips=False,
        densities=2,
        tying=".cont.",
        triphones=0.5,
        full=False,
        **features,
    ):
        self.folder = Path(folder)
        self.states = states
        self.features = FeatureSettings(**{"cmn": "batch", **features})
        self._random = np.random.default_rng(seed)
        self._flags = {"cmn": "batch", **features, "fullvar": full or None}
        self.write("dict", dictionary_text(WORDS))
        self.write("fillers", dictionary_text({word: [phone] for word, phone in FILLERS.items()}))
        self._write_corpus(sentences)
        self._write_definition(triphones)
        self._write_parameters(self._write_tying(tying), densities, full, skips)

    def write(self, name, data):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return path

    def read(self, name):
        return (self.folder / name).read_text("utf-8")

    def write_cepstra(self, name, values):
        self.write(f"feat/{name}.mfc", encode_cepstra(floats(values)))

    def vectors(self, name):
        """Return an utterance's feature vectors, as if it were the first of a pass."""
        cepstra, extractor = floats(self.cepstra[name]), FeatureExtractor(self.features)
        Normaliser(self.features).normalise(cepstra)
        return np.array(extractor.extract(cepstra)).reshape(len(self.cepstra[name]), -1)

    def bw_flags(self, **changes):
        """Give flags that are relative to the folder. None takes a flag away."""
        usual = {
            "moddeffn": "model/mdef",
            "meanfn": "model/means",
            "varfn": "model/variances",
            "mixwfn": "model/mixture_weights",
            "tmatfn": "model/transition_matrices",
            "dictfn": "dict",
            "fdictfn": "fillers",
            "ctlfn": "list",
            "lsnfn": "text",
            "cepdir": "feat",
            "accumdir": "counts",
            "timing": False,
        }
        return flags(**{**usual, **self._flags, **changes})

    def run(self, program, *arguments, **options):
        return run(program, *arguments, cwd=self.folder, **options)

    def bw(self, env=None, **changes):
        return self.run("bw", *self.bw_flags(**changes), env=env)

    def counts(self, **changes):
        """Run bw, and return the bytes of its counts."""
        self.bw(**changes)
        return contents(self.folder / changes.get("accumdir", "counts"))

    def refusal(self, program, *arguments):
        """Return the last line of a run that must be refused and must change no file."""
        before = contents(self.folder)
        line = refusal(program, *arguments, cwd=self.folder)
        assert contents(self.folder) == before
        return line

    def bw_refusal(self, **changes):
        return self.refusal("bw", *self.bw_flags(**changes))

    def _write_corpus(self, sentences):
        random, width = self._random, self.features.ceplen
        sounds = {phone: random.normal(size=width) for phone in PHONES}
        self.cepstra = {}
        lines = []
        for number, sentence in enumerate(sentences):
            words = [token.partition("(")[0] for token in sentence.split()]
            phones = " ".join(FILLERS.get(word) or WORDS[word][0] for word in words).split()
            lengths = random.integers(self.states + 6, self.states + 10, len(phones))
            frames = np.repeat([sounds[phone] for phone in phones], lengths, axis=0)
            frames += random.normal(size=frames.shape)
            frames[:, 0] = 3 * frames[:, 0] + 9
            name = f"speaker{number % 2}/utt{number}"
            self.cepstra[name] = frames
            self.write_cepstra(name, frames)
            lines.append(f"{sentence} (utt{number})\n")
        self.write("list", "".join(f"{name}\n" for name in self.cepstra))
        self.write("text", "".join(lines))

    def _write_definition(self, share):
        """Give each state of a phone its CI senone, and three more for its triphones to share."""
        states, speech = self.states, PHONES[1:-1]
        ci_senones = len(PHONES) * states
        self.senone_phones = np.r_[
            np.repeat(range(len(PHONES)), states),
            np.repeat(range(1, len(speech) + 1), 3 * states if share else 0),
        ]
        self.units = {
            (phone, "-", "-", "-"): list(range(index * states, (index + 1) * states))
            for index, phone in enumerate(PHONES)
        }
        for unit in product(speech, PHONES[1:], PHONES[1:], "beis"):
            if self._random.random() < share:
                first = ci_senones + speech.index(unit[0]) * 3 * states
                choices = self._random.integers(3, size=states)
                self.units[unit] = (first + 3 * np.arange(states) + choices).tolist()
        lines = [
            "0.3",
            f"{len(PHONES)} n_base",
            f"{len(self.units) - len(PHONES)} n_tri",
            f"{len(self.units) * (states + 1)} n_state_map",
            f"{len(self.senone_phones)} n_tied_state",
            f"{ci_senones} n_tied_ci_state",
            f"{len(PHONES)} n_tied_tmat",
        ]
        for unit, senones in self.units.items():
            kind = "n/a" if unit[0] in speech else "filler"
            lines.append(" ".join(map(str, [*unit, kind, PHONES.index(unit[0]), *senones, "N"])))
        self.write("model/mdef", "\n".join(lines) + "\n")

    def _write_tying(self, tying):
        senones = np.arange(len(self.senone_phones))
        named = {".cont.": senones, ".semi.": 0 * senones, ".ptm.": self.senone_phones}
        self.codebook_of = named[tying] if tying in named else senones % tying
        codebooks = int(self.codebook_of.max()) + 1
        if tying not in named:
            self.write("ts2cb", encode_map(IndexMap(array("i", self.codebook_of), codebooks)))
        self._flags["ts2cbfn"] = tying if tying in named else "ts2cb"
        return codebooks

    def _write_parameters(self, codebooks, densities, full, skips):
        """Make Gaussians broad, so that many paths matter. They are kept by stream."""
        random, lengths = self._random, FeatureExtractor(self.features).stream_lengths
        vectors = np.concatenate([self.vectors(name) for name in self.cepstra])
        self.means, self.variances = [], []
        for stream in np.split(vectors, np.cumsum(lengths)[:-1], axis=1):
            size = codebooks, densities, stream.shape[1]
            means = stream.mean(0) + 0.3 * stream.std(0) * random.normal(size=size)
            variances = stream.var(0) * random.uniform(0.8, 1.5, size)
            if full:
                tilt = 0.3 * stream.std(0) * random.normal(size=size)
                variances = variances[..., None] * np.eye(size[2])
                variances += tilt[..., None] * tilt[..., None, :]
            self.means.append(np.float32(means))
            self.variances.append(np.float32(variances))
        shape = GaussianShape(codebooks, densities, lengths)
        for name, streams in (("means", self.means), ("variances", self.variances)):
            values = np.hstack([stream.reshape(codebooks, -1) for stream in streams])
            self.write(f"model/{name}", encode_gaussians(Gaussians(shape, floats(values))))

        size = len(self.codebook_of), len(lengths), densities
        self.weights = np.float32(random.uniform(1, 9, size))
        size = len(PHONES), self.states, self.states + 1
        allowed = sum(np.eye(*size[1:], step) for step in range(3 if skips else 2))
        self.transitions = np.float32(random.uniform(1, 9, size) * allowed)
        self.write("model/mixture_weights", encode_table(table(self.weights)))
        self.write("model/transition_matrices", encode_table(table(self.transitions)))
