"""bw's flags. The work is in bw_run, so that asking for help loads none of it."""

from __future__ import annotations

from cytrain.tools import shared_flags as shared
from cytrain.tools.flags import Flag, Options, boolean, integer, number
from cytrain.tools.multipron_flags import GRAPH_FLAGS
from cytrain.tools.program import Program

FLAGS = (
    Flag("hmmdir", str, None, "A model folder: it supplies the files and settings not given below"),
    Flag("moddeffn", str, None, "The model definition"),
    Flag("meanfn", str, None, "The means"),
    Flag("varfn", str, None, "The variances"),
    Flag("mixwfn", str, None, "The mixture weights"),
    Flag("tmatfn", str, None, "The transition matrices"),
    Flag("ts2cbfn", str, None, "The tying: .cont., .semi., .ptm. or a file; by default, as fits"),
    Flag("mllrmat", str, None, "An MLLR transform to apply to the means"),
    Flag("cb2mllrfn", str, ".1cls.", "The map from codebooks to its classes"),
    Flag("mwfloor", number(0, 1), "0.00001", "The least mixture weight"),
    Flag("tpfloor", number(0, 1), "0.0001", "The least transition probability"),
    Flag("varfloor", number(0), "0.00001", "The least variance"),
    Flag("topn", integer(1), "4", "How many of a codebook's best Gaussians score a frame"),
    Flag("fullvar", boolean, "no", "Count for full covariances"),
    Flag("diagfull", boolean, "no", "Score full covariances by their diagonals alone"),
    *shared.DICTIONARIES,
    shared.MULTIPRON,
    *GRAPH_FLAGS,
    *shared.CEPSTRA,
    *shared.SLICE,
    Flag("lsnfn", str, None, "The transcripts"),
    Flag("sentdir", str, None, "Instead, a folder with one transcript file per utterance"),
    Flag("sentext", str, "sent", "Their extension"),
    Flag("graphfn", str, None, "Instead, graphs from mk_phone_graph or cvt2triphone_graph"),
    Flag("phsegdir", str, None, "A folder of phone segmentations to keep the search to"),
    Flag("phsegext", str, "phseg", "Their extension"),
    Flag("maxuttlen", integer(), "0", "Skip utterances of more frames than this; 0 for none"),
    *shared.FEATURES,
    Flag("abeam", number(0, 1), "1e-100", "The beam of the forward sweep"),
    Flag("bbeam", number(0, 1), "1e-100", "The beam of the backward sweep"),
    Flag("retry_beams", boolean, "no", "Try wider beams before dropping an utterance"),
    Flag("spthresh", number(0, 1), "0.0", "The least posterior that is counted"),
    Flag("viterbi", boolean, "no", "Count the best path alone"),
    Flag("meanreest", boolean, "yes", "Count for the means"),
    Flag("varreest", boolean, "yes", "Count for the variances"),
    Flag("mixwreest", boolean, "yes", "Count for the mixture weights"),
    Flag("tmatreest", boolean, "yes", "Count for the transition matrices"),
    Flag("pronreest", boolean, "no", "Count for the pronunciation probabilities"),
    Flag("fallback_prior", boolean, "no", "Record the senones for norm's -fallback_prior"),
    Flag("2passvar", boolean, "no", "Measure variances around the old means"),
    Flag("accumdir", str, None, "The folder to write the counts to"),
    Flag("ckptintv", integer(), None, "Save a checkpoint there after this many utterances"),
    Flag("outphsegdir", str, None, "A folder to write phone segmentations to"),
    Flag("pdumpdir", str, None, "A folder to write each frame's Gaussian posteriors to"),
    Flag("outputfullpath", boolean, "no", "Name utterances by their whole path in the file list"),
    Flag("timing", boolean, "yes", "Add times to the log"),
    shared.THREADS,
    shared.PARITY,
    Flag("mmie", boolean, "no", "MMIE training", refusal=shared.NO_MMIE),
    Flag("mmie_type", str, "rand", "Contexts for MMIE", refusal=shared.NO_MMIE),
    Flag("latdir", str, None, "The lattices for MMIE", refusal=shared.NO_MMIE),
    Flag("latext", str, None, "Their extension", refusal=shared.NO_MMIE),
    Flag("lw", number(), "11.5", "The language weight for MMIE", refusal=shared.NO_MMIE),
)


def run(options: Options) -> None:
    from cytrain.tools.bw_run import count

    count(options)


PROGRAM = Program(
    "Run one Baum-Welch pass over a corpus, and write the counts that norm makes a model of.",
    """
bw -hmmdir model -dictfn etc/an4.dic -fdictfn etc/an4.filler -multipron yes \\
   -ctlfn etc/an4_train.fileids -lsnfn etc/an4_train.transcription \\
   -cepdir feat -cmn batch -accumdir counts
""",
    FLAGS,
    run,
)
