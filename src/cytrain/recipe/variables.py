"""Every variable of sphinx_train.cfg: what it means, and what leaving it out means.

Older files lack many variables, so `absent` is often not the value that a new project starts with.
"""

from __future__ import annotations

from cytrain.records import NamedTuple


class Variable(NamedTuple):
    name: str
    meaning: str
    # The value in effect if the file gives none, with {NAME} for another variable's value. With
    # None, either the meaning says what happens or a stage that needs the variable stops.
    absent: str | None = None


_PROJECT = (
    Variable("CFG_DB_NAME", "The corpus's name, from which the file derives other names"),
    Variable("CFG_EXPTNAME", "The first part of the name of every model, log and tree"),
    Variable("CFG_BASE_DIR", "The project's folder"),
    Variable("CFG_SPHINXTRAIN_DIR", "The installation, for users' Perl scripts"),
    Variable("CFG_BIN_DIR", "The folder of the programs, for users' Perl scripts"),
    Variable("CFG_SCRIPT_DIR", "The folder of the stage scripts, for users' Perl scripts"),
    Variable("CFG_VERBOSE", "If set to 0, only warnings and results reach the screen", "0"),
    Variable("CFG_LIST_DIR", "The folder of the lists and dictionaries"),
    Variable("CFG_LOG_DIR", "The folder of the logs"),
    Variable("CFG_QMGR_DIR", "The folder for the output of queued jobs", "{CFG_BASE_DIR}/qmanager"),
    Variable("CFG_BWACCUM_DIR", "The folder of the Baum-Welch counts"),
    Variable("CFG_MODEL_DIR", "Where transforms and the models for alignment are looked for"),
    Variable("CFG_PARITY", "Write SphinxTrain's bytes even where its result is wrong", "no"),
    Variable("CFG_DONE", "Set at the end, to show that the whole file was read"),
)
_CORPUS = (
    Variable("CFG_DICTIONARY", "The pronunciation dictionary"),
    Variable("CFG_FILLERDICT", "The dictionary of silence and noises"),
    Variable("CFG_RAWPHONEFILE", "The phone list"),
    Variable("CFG_LISTOFFILES", "The file list for training"),
    Variable("CFG_TRANSCRIPTFILE", "The transcripts for training"),
    Variable(
        "CFG_CASEDSYMBOLS", "Only SphinxTrain's check reads it; a phone's case always counts", "no"
    ),
    Variable("CFG_VOCAB_DICT", "Write a dictionary of only the corpus's words (stage 00a)", "no"),
    Variable("CFG_VOCAB_DICTIONARY", "Where that dictionary goes"),
    Variable(
        "CFG_G2P_MODEL", "Guess missing words with a letter-to-sound model (stage 0000)", "no"
    ),
)
_FEATURES = (
    Variable("CFG_WAVFILES_DIR", "The folder of the audio"),
    Variable("CFG_WAVFILE_EXTENSION", "The extension of audio files"),
    Variable("CFG_WAVFILE_TYPE", "mswav, nist or raw; otherwise each file's header decides"),
    Variable("CFG_WAVFILE_SRATE", "The sampling rate, in Hz", "16000"),
    Variable("CFG_FEATFILES_DIR", "The folder of the feature files"),
    Variable("CFG_FEATFILE_EXTENSION", "The extension of feature files"),
    Variable("CFG_NUM_FILT", "The number of mel filters", "40"),
    Variable("CFG_LO_FILT", "The lower edge of the filters, in Hz", "133.33334"),
    Variable("CFG_HI_FILT", "The upper edge of the filters, in Hz", "6855.4976"),
    Variable(
        "CFG_REMOVE_NOISE", "Subtract noise from the spectrum; if absent, as feat.params says"
    ),
    Variable("CFG_TRANSFORM", "From log spectrum to cepstrum: dct, legacy or htk", "legacy"),
    Variable("CFG_LIFTER", "The length of the lifter; 0 for none", "0"),
    Variable("CFG_VECTOR_LENGTH", "Cepstral coefficients in a frame", "13"),
    Variable("CFG_FEATURE", "The feature type"),
    Variable("CFG_NUM_STREAMS", "The number of streams in a feature vector"),
    Variable("CFG_SVSPEC", "Subvectors to use as streams; if absent, the feature type's own"),
    Variable("CFG_CMN", "Mean normalisation: batch (or current), live (or prior) or none"),
    Variable("CFG_VARNORM", "Normalise each utterance's variance", "no"),
    Variable("CFG_AGC", "Gain control of c0: none, max, emax or noise", "none"),
    Variable("CFG_FEATPARAMS", "The template of the model's feat.params"),
    Variable("CFG_LDA_MLLT", "Train a linear transform of the features (stages 01 and 02)", "no"),
    Variable("CFG_LDA_DIMENSION", "Dimensions to keep after that transform"),
    Variable("CFG_VTLN", "Normalise vocal tract length (stage 12)", "no"),
    Variable("CFG_VTLN_START", "The least warp factor to try", "0.80"),
    Variable("CFG_VTLN_END", "The greatest warp factor to try", "1.45"),
    Variable("CFG_VTLN_STEP", "The step between warp factors", "0.05"),
)
_MODEL = (
    Variable("CFG_HMM_TYPE", "How senones share Gaussians: .cont., .ptm. or .semi."),
    Variable("CFG_DIRLABEL", "The model type as it appears in the names of folders"),
    Variable("CFG_STATESPERHMM", "Emitting states in a phone", "3"),
    Variable("CFG_SKIPSTATE", "Let a transition skip a state", "yes"),
    Variable("CFG_INITIAL_NUM_DENSITIES", "Gaussians in a mixture at the start"),
    Variable("CFG_FINAL_NUM_DENSITIES", "Gaussians in a mixture at the end"),
    Variable("CFG_FULLVAR", "Train full covariances", "no"),
    Variable("CFG_DIAGFULL", "Score with only the diagonals of full covariances", "no"),
    Variable("CFG_CI_MGAU", "Grow mixtures in the context-independent model too", "no"),
    Variable("CFG_CD_TRAIN", "Train the context-dependent model (stages 30 to 50)", "yes"),
    Variable("CFG_N_TIED_STATES", "Senones that the trees are pruned to"),
    Variable("CFG_ONE_PHONE_WORDS_AS_DECODED", "Tie a word of one phone whatever follows it", "no"),
    Variable("CFG_INHERIT_MIXTURES", "Adapt each senone from its phone's mixture (stage 48)", "no"),
    Variable("CFG_SIMPLE_TREES", "Ask one question a split; make one for each phone too", "no"),
    Variable("CFG_CROSS_PHONE_TREES", "Build one tree a state for all phones together", "no"),
    Variable("CFG_MAKE_QUESTS", "Derive the trees' questions from the model", "yes"),
    Variable("CFG_QUESTION_SET", "Where those questions go, or else where the given ones are"),
    Variable("CFG_CP_OPERATION", "Where the flat start lists the Gaussians that it copies"),
)
_TRAINING = (
    Variable("CFG_MIN_ITERATIONS", "The fewest passes at each size of model", "0"),
    Variable("CFG_MAX_ITERATIONS", "The most passes at each size of model"),
    Variable("CFG_CONVERGENCE_RATIO", "Stop when log likelihood a frame gains less than this", "0"),
    Variable("CFG_VARIANCE_SMOOTHING", "Frames of the average variance to add to each", "0"),
    Variable("CFG_CI_TOPN", "Best Gaussians to use in context-independent passes; if absent, all"),
    Variable("CFG_CD_TOPN", "Best Gaussians to use in context-dependent passes; if absent, all"),
    Variable("CFG_CD_VITERBI", "Count only the best path in stage 50", "no"),
    Variable("CFG_MULTIPRON_TRAINING", "Sum over every pronunciation of each word", "no"),
    Variable(
        "CFG_MEMORY_BUDGET", "Megabytes of features and graphs to keep between passes", "1024"
    ),
    Variable("CFG_NPART", "Parts whose counts are summed apart; it affects rounding", "1"),
    Variable(
        "CFG_QUEUE_TYPE",
        "Here (Queue, Queue::POSIX) or on Queue::Dask, Queue::PBS, Queue::Slurm or Queue::SGE",
        "Queue",
    ),
    Variable("CFG_QUEUE_NAME", "The queue or Slurm partition; if absent, the cluster's default"),
    Variable("CFG_QUEUE_WAIT", "Seconds to wait while a cluster has no worker", "3600"),
)
# All but the first apply only with CFG_MULTIPRON_TRAINING, and without parity.
_PRONUNCIATIONS = (
    Variable(
        "CFG_UNTIED_INVENTORY",
        "transcript-reachable (if absent, with multipron), linear or all-triphone",
    ),
    Variable("CFG_RETRY_BEAMS", "Try wider beams before dropping an utterance", "yes"),
    Variable("CFG_FALLBACK_PRIOR", "Keep alive the CI senones that triphones back off to", "yes"),
    Variable("CFG_OPTIONAL_FINAL_SILENCE", "Let an utterance end without silence", "no"),
    Variable("CFG_OPTIONAL_PAUSES", "Allow a pause between any two words", "no"),
    Variable("CFG_PAUSE_PROB", "The probability of each such pause", "0.1"),
    Variable("CFG_PRON_PROBS", "Weight pronunciations by their learned probabilities", "no"),
    Variable("CFG_PRUNE_PRONS", "Write pruned.dict, without the variants that nobody says", "no"),
)
_ALIGNMENT = (
    Variable("CFG_FORCEDALIGN", "Train on force-aligned transcripts (stages 10 and 11)", "no"),
    Variable("CFG_FALIGN_CI_MGAU", "Grow mixtures in the model made for alignment", "no"),
    Variable("CFG_FORCE_ALIGN_MODELDIR", "The model to align with; if absent, stage 10's"),
    Variable("CFG_FORCE_ALIGN_DICTIONARY", "The dictionary to align with; if absent, one is made"),
    Variable("CFG_FORCE_ALIGN_FILLERDICT", "The fillers to align with; if absent, only silence"),
    Variable("CFG_FORCE_ALIGN_DICT", "What stage 60 reads when CFG_FORCE_ALIGN_DICTIONARY is set"),
    Variable("CFG_FORCE_ALIGN_BEAM", "The aligner's beam; if absent 1e-100, or 1e-308 in stage 21"),
    Variable("CFG_FORCE_ALIGN_SPD", "Train on a dictionary of each speaker's pronunciations", "no"),
    Variable("CFG_PHSEG_DIR", "A folder for phone segmentations; if absent, none are written"),
    Variable("CFG_STSEG_DIR", "A folder for state segmentations; if absent, none are written"),
    Variable("CFG_WDSEG_DIR", "A folder for word segmentations; if absent, none are written"),
    Variable(
        "CFG_MULTIPRON",
        "Find pauses by alignment, and without multipron training choose variants (stage 21)",
        "no",
    ),
    Variable("CFG_CI_REESTIMATE_AFTER_MULTIPRON", "Then repeat stage 20 (stage 22)", "no"),
    Variable("CFG_SPHINX3_ALIGN_BINARY", "The aligner that SphinxTrain's stage 21 starts"),
)
_MMIE = (
    Variable("CFG_MMIE", "Go on to discriminative training (stages 60 to 65)", "no"),
    Variable("CFG_MMIE_MAX_ITERATIONS", "Passes of discriminative training"),
    Variable("CFG_MMIE_TYPE", "How a word's context is chosen: rand, best or ci", "rand"),
    Variable("CFG_MMIE_CONSTE", "The smoothing constant of the update", "3.0"),
    Variable("CFG_LANGUAGEMODEL", "The language model for making lattices"),
    Variable("CFG_LANGUAGEWEIGHT", "Its weight", "11.5"),
    Variable("CFG_BEAMWIDTH", "The beam for making lattices", "1e-100"),
    Variable("CFG_WORDBEAM", "The word beam for making lattices", "1e-80"),
    Variable("CFG_WORDPENALTY", "The insertion penalty for making lattices", "0.2"),
    Variable("CFG_ABEAM", "The beam for pruning a lattice's arcs", "1e-50"),
    Variable("CFG_NBEAM", "The beam for pruning a lattice's nodes", "1e-10"),
    Variable("CFG_NUMLAT_DIR", "The folder of numerator lattices", "{CFG_BASE_DIR}/numlat"),
    Variable("CFG_DENLAT_DIR", "The folder of denominator lattices", "{CFG_BASE_DIR}/denlat"),
    Variable("CFG_PRUNED_DENLAT_DIR", "The folder of pruned ones", "{CFG_BASE_DIR}/pruned_denlat"),
    Variable("CFG_LATTICE_DIR", "The folder of converted lattices", "{CFG_BASE_DIR}/lattice"),
)
_DECODING = (
    Variable("DEC_CFG_SCRIPT", "The decoder: psdecode.pl means PocketSphinx"),
    Variable("DEC_CFG_EXPTNAME", "The first part of the name of every result and log"),
    Variable("DEC_CFG_MODEL_NAME", "The folder of model_parameters/ to decode with"),
    Variable("DEC_CFG_LISTOFFILES", "The file list for testing"),
    Variable("DEC_CFG_TRANSCRIPTFILE", "The transcripts for testing"),
    Variable("DEC_CFG_FEATFILES_DIR", "The folder of their feature files"),
    Variable("DEC_CFG_FEATFILE_EXTENSION", "The extension of those, with its dot"),
    Variable("DEC_CFG_CMN", "Mean normalisation in decoding"),
    Variable("DEC_CFG_VARNORM", "Variance normalisation in decoding", "no"),
    Variable("DEC_CFG_AGC", "Gain control in decoding", "none"),
    Variable("DEC_CFG_SVSPEC", "Subvectors in decoding; if absent, the model's"),
    Variable("DEC_CFG_LANGUAGEMODEL", "The language model"),
    Variable("DEC_CFG_GRAMMAR", "A JSGF grammar to use instead of the language model"),
    Variable("DEC_CFG_FSG", "A finite-state grammar to use instead, if there is no JSGF one"),
    Variable("DEC_CFG_LANGUAGEWEIGHT", "The weight of the language model"),
    Variable("DEC_CFG_BEAMWIDTH", "The beam for states and phones"),
    Variable("DEC_CFG_WORDBEAM", "The beam for the ends of words"),
    Variable("DEC_CFG_WORDPENALTY", "The insertion penalty", "0.2"),
    Variable("DEC_CFG_EXTRA_ARGS", "An array, written with @, of further flags for the decoder"),
    Variable("DEC_CFG_SECOND_PASS", "Adapt to each speaker and decode again (stage 81)", "no"),
    Variable("DEC_CFG_NPART", "Parts that the test list is decoded in"),
    Variable("DEC_CFG_ALIGN", "What scores the result: builtin, or the path of sclite"),
    Variable("DEC_CFG_ALIGN_CER", "Score characters instead of words", "no"),
    Variable("DEC_CFG_RESULT_DIR", "The folder of the results"),
    Variable("DEC_CFG_LOG_DIR", "The folder of the decoder's logs"),
)
_UNREAD = tuple(
    Variable(f"DEC_CFG_{name}", "In SphinxTrain's templates, though none of its stages reads it")
    for name in (
        "DICTIONARY",
        "FILLERDICT",
        "JOBNAME",
        "MODEL_DIR",
        "PRESULT_DIR",
        "QMGR_DIR",
        "VECTOR_LENGTH",
        "VERBOSE",
    )
)

SECTIONS = {
    "Project": _PROJECT,
    "Corpus": _CORPUS,
    "Features": _FEATURES,
    "Model": _MODEL,
    "Training": _TRAINING,
    "Pronunciations": _PRONUNCIATIONS,
    "Alignment": _ALIGNMENT,
    "MMIE": _MMIE,
    "Decoding": _DECODING,
    "Unread": _UNREAD,
}
VARIABLES = {variable.name: variable for section in SECTIONS.values() for variable in section}
