"""Large projects made from AN4: python benchmarks/workloads.py FOLDER HOURS

Run one with `sphinxtrain -f 00 run`, since it has features but no audio. An hour takes 21 MB.
"""

import shutil
import sys
from itertools import count
from pathlib import Path

import numpy as np
from measure import SHARED

from cytrain.formats.cepstra import encode_cepstra, read_cepstra
from cytrain.formats.file_list import read_file_list
from cytrain.formats.transcripts import read_transcripts
from cytrain.recipe.setup import set_up_project

AN4 = SHARED / "corpora/an4"
FRAMES_AN_HOUR = 100 * 3600
_COEFFICIENTS = 13
_SPREAD = 0.1  # Of the gains around 1, and of the noise in standard deviations of the cepstra.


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


def _copies(generator):
    recordings = read_file_list(str(AN4 / "etc/an4_train.fileids"))
    transcripts = read_transcripts(str(AN4 / "etc/an4_train.transcription"))
    for copy in count():
        for recording, transcript in zip(recordings, transcripts, strict=True):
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
