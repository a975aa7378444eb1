"""From the shell to words: bw and norm make a model that PocketSphinx decodes with."""

import re
import shutil
import sys

import jiwer
from pocketsphinx import Decoder, get_model_path

from cytrain.formats.cepstra import read_cepstra
from cytrain.formats.transcripts import read_transcripts
from support import AN4, MODELS, ROOT, execute, flags, needs_shared, run

LOOP = """
for pass in 1 2 3 4 5 6; do
  "$PYTHON" "$BIN/bw" -hmmdir model -multipron yes -dictfn "$AN4/etc/an4.dic" \
    -ctlfn "$AN4/etc/an4_train.fileids" -lsnfn "$AN4/etc/an4_train.transcription" \
    -cepdir "$AN4/feat" -abeam 1e-90 -bbeam 1e-10 -accumdir counts
  "$PYTHON" "$BIN/norm" -accumdir counts -meanfn model/means -varfn model/variances \
    -mixwfn model/mixture_weights -tmatfn model/transition_matrices
done
"""


def word_error(model):
    decoder = Decoder(
        hmm=str(model), dict=str(AN4 / "etc/an4.dic"), lm=str(AN4 / "etc/an4.lm"), loglevel="FATAL"
    )
    names = (AN4 / "etc/an4_test.fileids").read_text().split()[::3]
    transcripts = list(read_transcripts(str(AN4 / "etc/an4_test.transcription")))[::3]
    heard = []
    for name in names:
        decoder.start_utt()
        decoder.process_cep(read_cepstra(f"{AN4}/feat/{name}.mfc", 13).tobytes(), full_utt=True)
        decoder.end_utt()
        heard.append(decoder.hyp().hypstr if decoder.hyp() else "")
    return jiwer.wer([re.sub("</?s>", "", each.text) for each in transcripts], heard)


@needs_shared
def test_a_flat_start_becomes_a_recogniser(tmp_path):
    model = tmp_path / "model"
    model.mkdir()
    for path in (MODELS / "an4-flat").iterdir():
        shutil.copyfile(path, model / path.name)
    shutil.copyfile(AN4 / "etc/an4.filler", model / "noisedict")
    (model / "feat.params").write_text("-feat 1s_c_d_dd\n-cmn batch\n")

    places = {"PYTHON": sys.executable, "BIN": str(ROOT / "bin"), "AN4": str(AN4)}
    log = execute(["sh", "-ec", LOOP], cwd=tmp_path, env=places).stdout
    likelihoods = [float(line.split()[4]) for line in log.splitlines() if "overall>" in line]
    assert len(likelihoods) == 6
    assert likelihoods == sorted(likelihoods)
    assert word_error(model) < 0.4  # It is 0.33, for one Gaussian a state and no triphones.


@needs_shared
def test_pocketsphinxs_own_model_is_read_as_shipped(tmp_path):
    """SphinxTrain gives this total from the same model, once its mdef and weights are unpacked."""
    arguments = flags(
        hmmdir=get_model_path("en-us/en-us"),
        dictfn=AN4 / "etc/an4.dic",
        ctlfn=AN4 / "etc/an4_train.fileids",
        lsnfn=AN4 / "etc/an4_train.transcription",
        cepdir=AN4 / "feat",
        nskip=1,
        runlen=6,
        timing=False,
        accumdir=tmp_path,
    )
    assert run("bw", *arguments).stdout.endswith(
        "overall> stats 1254 (-0) -1.449628e+02 -1.817834e+05\n"
    )
