"""What the benchmarks run on. `python benchmarks/workloads.py FOLDER HOURS` makes a large project.

Run that with `sphinxtrain -f 00 run`, since it has features but no audio. An hour takes 21 MB.
"""

import re
import shutil
import sys
from array import array
from itertools import count
from pathlib import Path

import numpy as np
import pocketsphinx
from measure import FOLDERS, OURS, SHARED, once

from cytrain.formats.cepstra import encode_cepstra, read_cepstra
from cytrain.formats.file_list import read_file_list
from cytrain.formats.files import write_files
from cytrain.formats.mdef import encode_mdef
from cytrain.formats.transcripts import read_transcripts
from cytrain.model.acoustic import AcousticModel, ModelFiles
from cytrain.model.definition import ModelDefinition
from cytrain.recipe.setup import set_up_project
from cytrain.training.splitting import split_model
from projects import new_project

AN4, ARCTIC = SHARED / "corpora/an4", SHARED / "corpora/arctic"
SENONES, GAUSSIANS = 5000, 32
FRAMES_AN_HOUR = 100 * 3600
_COEFFICIENTS = 13
_SPREAD = 0.1  # Of the gains around 1, and of the noise in standard deviations of the cepstra.


def workshop(folder):
    """Gather the inputs of benchmarks/jobs.py in one folder."""
    folder.mkdir()
    stock = Path(pocketsphinx.get_model_path(), "en-us")
    trained, _ = new_project(folder, "arctic", FOLDERS[OURS])
    once([FOLDERS[OURS] / "sphinxtrain", "-s", "20,30,40,45", "run"], trained)
    links = {"an4": AN4, "arctic": ARCTIC, "models": SHARED / "parity/models"}
    for name, target in (links | {"trained": trained, "stock": stock / "en-us"}).items():
        (folder / name).symlink_to(target)

    _, model = large_model()
    write_files(model.encode_parameters(ModelFiles.in_folder(str(folder / "large"))))
    (folder / "large/mdef").write_bytes(encode_mdef(model.definition.mdef))
    own = (ARCTIC / "etc/arctic.dic").read_text().splitlines()
    known = {re.split(r"[(\s]", line)[0] for line in own}
    others = (stock / "cmudict-en-us.dict").read_text().splitlines()
    others = [line for line in others if re.split(r"[(\s]", line)[0] not in known]
    (folder / "large.dic").write_text("\n".join([*own, *others, ""]))
    for corpus in (ARCTIC, AN4):
        text = (corpus / f"etc/{corpus.name}_train.transcription").read_text()
        (folder / f"{corpus.name}.words").write_text(re.sub(r"</?s> ", "", text))
    (folder / "twenty").write_text("".join(text.splitlines(keepends=True)[:20]))
    (folder / "copies").write_text("".join(f"{senone} 0\n" for senone in range(102)))
    _join_an4(folder, "joined", 30)
    _join_an4(folder, "long", 20 * 60, most=1)
    return folder


def _join_an4(folder, name, seconds, most=None):
    """Join AN4's utterances into longer ones, each part with its own mean removed."""
    lines, parts, words = [], [], []
    for recording, transcript in _an4_training_set():
        cepstra = _cepstra(recording)
        parts.append(cepstra - cepstra.mean(axis=0))
        words += transcript.words[bool(words) :]
        if sum(map(len, parts)) >= 100 * seconds and len(lines) != most:
            _save(folder, f"{name}{len(lines)}", np.concatenate(parts))
            lines.append((f"{name}{len(lines)}", " ".join(words)))
            parts, words = [], []
    (folder / f"{name}.fileids").write_text("".join(f"feat/{id}\n" for id, _ in lines))
    (folder / f"{name}.transcription").write_text("".join(f"{text} ({id})\n" for id, text in lines))


def padded(values, senones):
    """Repeat the values of the first so many senones up to SENONES."""
    return array("f", np.resize(values, len(values) // senones * SENONES).tobytes())


def large_model():
    """Return the model, and how many of its senones are in use."""
    model = AcousticModel.load(ModelFiles.in_folder(str(SHARED / "parity/models/arctic-cd8")))
    while (size := model.means.shape.densities) < GAUSSIANS:
        model = split_model(model, size, False)
    senones, shape = len(model.codebook_of), model.means.shape._replace(codebooks=SENONES)
    return senones, AcousticModel(
        ModelDefinition(model.definition.mdef._replace(senone_count=SENONES)),
        array("i", range(SENONES)),
        model.means._replace(shape=shape, values=padded(model.means.values, senones)),
        model.variances._replace(shape=shape, values=padded(model.variances.values, senones)),
        model.weights._replace(shape=shape.table, values=padded(model.weights.values, senones)),
        model.transitions,
    )


def repeated_an4(folder, hours, seed=0, **settings):
    """Set up the project "an4" with so many hours to train on, and AN4's own test set.

    Each copy of an utterance has a gain for each coefficient, and noise in each frame. `settings`
    are variables of the cfg, with Perl for their values.
    """
    folder = Path(folder).resolve()
    (folder / "etc").mkdir(parents=True)
    for path in (AN4 / "etc").iterdir():
        if path.name.startswith("an4"):
            shutil.copyfile(path, folder / "etc" / path.name)
    set_up_project(folder, "an4")
    lines = "".join(f"${name} = {value};\n" for name, value in settings.items())
    config = folder / "etc/sphinx_train.cfg"
    config.write_text(config.read_text().replace("\n$CFG_DONE", f"\n{lines}$CFG_DONE"))

    for recording in read_file_list(str(AN4 / "etc/an4_test.fileids")):
        _save(folder, recording.path, _cepstra(recording))
    with (
        open(folder / "etc/an4_train.fileids", "w") as file_list,
        open(folder / "etc/an4_train.transcription", "w") as transcripts,
    ):
        frames = 0
        for path, text, cepstra in _copies(np.random.default_rng(seed)):
            _save(folder, path, cepstra)
            print(path, file=file_list)
            print(f"{text} ({Path(path).name})", file=transcripts)
            frames += len(cepstra)
            if frames >= hours * FRAMES_AN_HOUR:
                break
    return folder


def _an4_training_set():
    recordings = read_file_list(str(AN4 / "etc/an4_train.fileids"))
    transcripts = read_transcripts(str(AN4 / "etc/an4_train.transcription"))
    return zip(recordings, transcripts, strict=True)


def _copies(generator):
    for copy in count():
        for recording, transcript in _an4_training_set():
            cepstra = _cepstra(recording)
            gains = generator.normal(1, _SPREAD, _COEFFICIENTS)
            noise = generator.normal(0, _SPREAD, cepstra.shape) * cepstra.std(axis=0)
            yield f"copy{copy}/{recording.name}-{copy}", transcript.text, cepstra * gains + noise


def _cepstra(recording):
    values = read_cepstra(recording.locate(str(AN4 / "feat"), "mfc"), _COEFFICIENTS)
    return np.asarray(values).reshape(-1, _COEFFICIENTS)


def _save(folder, name, cepstra):
    path = folder / "feat" / f"{name}.mfc"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_cepstra(memoryview(cepstra.astype(np.float32).ravel())))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    repeated_an4(sys.argv[1], float(sys.argv[2]))
