"""sphinx3_align's flags. The work is in sphinx3_align_run, so that help loads none of it."""

from __future__ import annotations

from cytrain.tools import shared_flags as shared
from cytrain.tools.flags import Flag, Options, boolean, choice, integer, number
from cytrain.tools.program import Program

_NESTING = "; end its name in ,CTL for the file list's subfolders"

# Flags that only SphinxTrain's default satisfies, by reason: name, or name=default.
_REFUSED = {
    "this is the decoder's; forced alignment has no use for it": """
        hyp hypseg cond_ds=no dist_ds=no ds=1 gs gs4gs=yes kdmaxbbi=-1 kdmaxdepth=0 kdtree
        maxcdsenpf=100000 subvq subvqbeam=3.0e-3 svq4svq=no tighten_factor=0.5 topn_beam=0 vqeval=3
        lambda log3table=yes lts_mismatch=no mdef_fillers=no""",
    "the aligner reads feature files, not audio; run sphinx_fe first": """
        adcin=no adchdr=0 alpha=0.97 dither=no doublebw=no input_endian=little lifter=0 logspec=no
        lowerf=133.33334 ncep=13 nfft=512 nfilt=40 remove_dc=no remove_noise=yes remove_silence=no
        round_filters=yes samprate=16000 seed=-1 smoothspec=no transform=legacy unit_area=yes
        upperf=6855.4976 vad_postspeech=50 vad_prespeech=20 vad_startspeech=10 vad_threshold=3.0
        verbose=no warp_params warp_type=inverse_linear wlen=0.025625""",
    "apply the transform with mllr_transform, and give its means as -mean": """
        mllr cb2mllr=.1cls. ctl_mllr""",
    "give it as -mixw": "sendump",
    "the log goes to standard error; redirect that": "logfn",
    "output folders are always created": "build_outdirs=yes",
}


def _refused(entry: str, reason: str) -> Flag:
    name, _, default = entry.partition("=")
    parse = boolean if default in ("yes", "no") else number() if default[-1:].isdigit() else str
    return Flag(name, parse, default or None, "", refusal=reason)


FLAGS = (
    Flag("hmm", str, None, "A model folder: it supplies the files and settings not given below"),
    Flag("mdef", str, None, "The model definition"),
    Flag("mean", str, None, "The means"),
    Flag("var", str, None, "The variances or full covariances"),
    Flag("mixw", str, None, "The mixture weights"),
    Flag("tmat", str, None, "The transition matrices"),
    Flag("featparams", str, None, "A feat.params, which supplies the feature settings not given"),
    Flag("senmgau", choice((".cont.", ".semi.", ".ptm.")), None, "The tying; by default, as fits"),
    Flag("mixwfloor", number(0, 1), "0.0000001", "The least mixture weight"),
    Flag("tmatfloor", number(0, 1), "0.0001", "The least transition probability"),
    Flag("varfloor", number(0), "0.0001", "The least variance"),
    Flag("topn", integer(), "4", "How many of a shared codebook's Gaussians to use; 0 for all"),
    Flag("logbase", number(1.00001, 1.1), "1.0003", "The base of the scores' logarithms"),
    Flag("dict", str, None, "The dictionary", required=True),
    Flag("fdict", str, None, "The dictionary of fillers, which may come between any two words"),
    Flag("ctl", str, None, "The file list", required=True),
    Flag("ctloffset", integer(), "0", "Utterances to skip at its start"),
    Flag("ctlcount", integer(1), "1000000000", "Utterances to align after those"),
    Flag("cepdir", str, None, "The folder of feature files"),
    Flag("cepext", str, ".mfc", "Their extension"),
    Flag("insent", str, None, "The transcripts", required=True),
    *shared.FEATURES,
    Flag("beam", number(0, 1), "1e-64", "The beam; 0 for none"),
    Flag(
        "ci_pbeam", number(0, 1), "1e-80", "With -parity, the CI beam for approximating triphones"
    ),
    Flag("insert_sil", boolean, "1", "Allow silences and fillers between words"),
    Flag(
        "outsent", str, None, "A file for the transcripts with the pronunciations and pauses found"
    ),
    Flag("outctl", str, None, "A file for the list of the recordings that were aligned"),
    Flag("wdsegdir", str, None, f"A folder for word segmentations{_NESTING}"),
    Flag("phsegdir", str, None, f"A folder for phone segmentations{_NESTING}"),
    Flag("phlabdir", str, None, f"A folder for xlabel phone labels{_NESTING}"),
    Flag("frate", integer(1), "100", "Frames per second, for their times"),
    Flag("stsegdir", str, None, f"A folder for state segmentations{_NESTING}"),
    Flag("s2stsegdir", str, None, f"A folder for those in Sphinx-II's format{_NESTING}"),
    Flag("s2cdsen", boolean, "no", "Write senones in them, not CI states"),
    shared.THREADS,
    shared.PARITY,
    *(_refused(entry, reason) for reason, entries in _REFUSED.items() for entry in entries.split()),
)


def run(options: Options) -> None:
    from cytrain.tools.sphinx3_align_run import align

    align(options)


PROGRAM = Program(
    "Align transcripts with their recordings, choosing pronunciations and finding pauses.",
    """
sphinx3_align -hmm model -dict etc/an4.dic -fdict etc/an4.filler -cmn batch \\
   -ctl etc/an4_train.fileids -insent etc/an4_train.transcription -cepdir feat \\
   -outsent aligned.transcription -wdsegdir words -phsegdir phones
""",
    FLAGS,
    run,
)
