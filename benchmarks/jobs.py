"""The commands that are timed, with paths in the folder that `workloads.workshop` makes."""


def model(folder, prefix=""):
    files = {"moddeffn": "mdef", "meanfn": "means", "varfn": "variances"}
    files |= {"mixwfn": "mixture_weights", "tmatfn": "transition_matrices"}
    return " ".join(f"-{prefix}{flag} {folder}/{name}" for flag, name in files.items())


def mixtures(folder):
    return model(folder).partition(" -tmatfn")[0]


def outputs(prefix=""):
    return model("out", prefix).split(" ", 2)[2]


def words(corpus, lists=None, dictionary=None):
    stem = f"{corpus}/etc/{corpus}"
    text = f"{lists or f'{stem}_train'}.transcription"
    return f"-dictfn {dictionary or f'{stem}.dic'} -fdictfn {stem}.filler -lsnfn {text}"


def cepstra(corpus, lists=None):
    where = "-cepdir ." if lists else f"-cepdir {corpus}/feat"
    return (
        f"-ctlfn {lists or f'{corpus}/etc/{corpus}_train'}.fileids {where} -cepext mfc -cmn batch"
    )


def bw(folder, corpus, extra, lists=None, dictionary=None):
    """The flags are those that the stock recipe gives every pass."""
    stock = "-agc none -abeam 1e-90 -bbeam 1e-10 -varfloor 0.0001 -timing no -2passvar yes"
    inputs = f"{model(folder)} {words(corpus, lists, dictionary)} {cepstra(corpus, lists)}"
    tying = "" if "-ts2cbfn" in extra else "-ts2cbfn .cont."
    return f"bw {inputs} {stock} {tying} {extra} -accumdir out"


def align(folder, corpus):
    stem = f"{corpus}/etc/{corpus}"
    return (
        f"sphinx3_align -hmm {folder} -senmgau .cont. -cmn batch -beam 1e-60 -dict {stem}.dic "
        f"-fdict {stem}.filler -insent {corpus}.words -ctl {stem}_train.fileids "
        f"-cepdir {corpus}/feat -outsent out/aligned"
    )


def inc_comp(folder):
    return (
        f"inc_comp -ninc 8 -dcountfn {folder}/mixture_weights -inmixwfn {folder}/mixture_weights "
        f"-inmeanfn {folder}/means -invarfn {folder}/variances -outmixwfn out/mixture_weights "
        "-outmeanfn out/means -outvarfn out/variances"
    )


def map_adapt(folder, counts):
    wanted = outputs("map").replace("-mapvarfn out/variances", "")  # It needs -2passvar no.
    return f"map_adapt {model(folder)} -ts2cbfn .cont. -accumdir {counts} {wanted}"


def tree(folder, questions, phone):
    return (
        f"bldtree {mixtures(folder)} -ts2cbfn .cont. -mwfloor 1e-08 -psetfn {questions} "
        f"-phone {phone} -state 1 -stwt 0.1,1.0,0.1 -ssplitmin 1 -ssplitmax 7 -ssplitthr 0 "
        "-csplitmin 1 -csplitmax 2000 -csplitthr 0 -treefn out/tree"
    )


CD8, CI, SEMI, PTM = (f"models/an4-{kind}" for kind in ("cd8", "ci", "semi", "ptm"))
STREAMS = "-feat s2_4x -topn 4"
# What the recipe leaves after stage 45 on ARCTIC.
UNTIED, TREES = "trained/model_parameters/arctic.cd_cont_untied", "trained/trees/arctic"
QUESTIONS, TRIPHONES = (
    f"trained/model_architecture/arctic.{name}" for name in ("tree_questions", "alltriphones.mdef")
)
QUESTS = "-npermute 12 -niter 1 -qstperstt 20 -questfn out/questions"
FRAMES = "-feat s2_4x -cmn batch -segdmpdirs . -stride 1"
PHONES = "-phnlstfn arctic/etc/arctic.phone"

PASSES = {
    "AN4, 8 Gaussians": bw(CD8, "an4", "-topn 8"),
    "ARCTIC, 8 Gaussians": bw("models/arctic-cd8", "arctic", "-topn 8"),
    "AN4, flat start": bw("models/an4-flat", "an4", "-topn 1"),
    "AN4, 1 Gaussian": bw(CI, "an4", "-topn 1"),
    "300 of AN4, semi-continuous": bw(
        SEMI, "an4", f"-ts2cbfn .semi. {STREAMS} -nskip 1 -runlen 300"
    ),
    "300 of AN4, PTM": bw(PTM, "an4", f"-ts2cbfn .ptm. {STREAMS} -nskip 1 -runlen 300"),
    "ARCTIC, 5,000 senones of 32 Gaussians": bw("large", "arctic", "-topn 32"),
    "ARCTIC, 8 Gaussians, 135,000 words": bw(
        "models/arctic-cd8", "arctic", "-topn 8", dictionary="large.dic"
    ),
    "AN4 in 30-second utterances, 8 Gaussians": bw(CD8, "an4", "-topn 8", "joined"),
    "20 utterances, 8 Gaussians": bw(CD8, "an4", "-topn 8 -nskip 1 -runlen 20"),
}
TWENTY_MINUTES = bw("models/an4-flat", "an4", "-topn 1 -nthreads 1", "long")

# Each is run once, and its `out` becomes the named input of later jobs.
PREPARATIONS = {
    "counts": PASSES["AN4, 8 Gaussians"],
    "large-counts": PASSES["ARCTIC, 5,000 senones of 32 Gaussians"],
    "few-counts": PASSES["20 utterances, 8 Gaussians"],
    "half1": bw(SEMI, "an4", f"-ts2cbfn .semi. {STREAMS} -nskip 100 -runlen 100"),
    "half2": bw(SEMI, "an4", f"-ts2cbfn .semi. {STREAMS} -nskip 200 -runlen 100"),
    "frames": f"agg_seg -segtype all {cepstra('an4')} -feat s2_4x -segdmpfn out/dump",
    "mllr": f"mllr_solve -meanfn {CD8}/means -varfn {CD8}/variances -accumdir counts "
    "-outmllrfn out/matrix",
}

PROGRAMS = {
    "sphinx_fe, AN4": "sphinx_fe -c an4/etc/an4_train.fileids -di an4/wav -ei wav -mswav yes "
    "-do out -eo mfc",
    "sphinx_fe, one file": "sphinx_fe -i an4/wav/an4_clstk/fash/cen4-fash-b.wav -mswav yes -o out/x",
    "sphinx_cepview": "sphinx_cepview -f an4/feat/an4_clstk/fash/cen4-fash-b.mfc",
    "sphinx3_align, AN4, 1 Gaussian": align(CI, "an4"),
    "sphinx3_align, ARCTIC, 8 Gaussians": align("models/arctic-cd8", "arctic"),
    "norm, AN4": f"norm -accumdir counts {outputs()}",
    "norm, 5,000 x 32": f"norm -accumdir large-counts {outputs()}",
    "mk_mdef_gen, ARCTIC's triphones": f"mk_mdef_gen {PHONES} {words('arctic')} "
    "-ountiedmdef out/mdef",
    "mk_mdef_gen, all of 135,000 words": f"mk_mdef_gen {PHONES} -dictfn large.dic "
    "-fdictfn arctic/etc/arctic.filler -oalltphnmdef out/mdef",
    "mk_flat": f"mk_flat -moddeffn {CI}/mdef -topo trained/model_architecture/arctic.topology "
    "-nstream 1 -ndensity 1 -mixwfn out/weights -tmatfn out/transitions",
    "init_gau": f"init_gau {cepstra('an4')} -accumdir out",
    "cp_parm": f"cp_parm -cpopsfn copies -igaufn {CI}/means -ncbout 102 -ogaufn out/means",
    "init_mixw": f"init_mixw {model(CI, 'src_')} -src_ts2cbfn .cont. -dest_moddeffn {CD8}/mdef "
    f"-dest_ts2cbfn .cont. {outputs('dest_')}",
    "inc_comp, AN4": inc_comp(CD8),
    "inc_comp, 5,000 x 32": inc_comp("large"),
    "make_quests": f"make_quests {mixtures(CI)} -type .cont. {QUESTS}",
    "bldtree, AN4": tree("models/an4-untied", "models/an4-untied/questions", "IY"),
    "bldtree, ARCTIC": tree(UNTIED, QUESTIONS, "AH"),
    "prunetree, ARCTIC": f"prunetree -itreedir {TREES}.unpruned -otreedir out -nseno 1000 "
    f"-moddeffn {TRIPHONES} -psetfn {QUESTIONS} -minocc 0",
    "tiestate, ARCTIC": f"tiestate -imoddeffn {TRIPHONES} -omoddeffn out/mdef "
    f"-treedir {TREES}.1000 -psetfn {QUESTIONS}",
    "printp, ARCTIC's means": "printp -gaufn models/arctic-cd8/means",
    "map_adapt, 20 utterances": map_adapt(CD8, "few-counts"),
    "map_adapt, 5,000 x 32": map_adapt("large", "large-counts"),
    "mllr_solve, 20 utterances": PREPARATIONS["mllr"].replace(" counts", " few-counts"),
    "mllr_solve, 5,000 x 32": "mllr_solve -meanfn large/means -varfn large/variances "
    "-accumdir large-counts -outmllrfn out/matrix",
    "mllr_transform": f"mllr_transform -mllrmat mllr/matrix -inmeanfn {CD8}/means "
    "-outmeanfn out/means",
    "mixw_interp": f"mixw_interp -SImixwfn {CD8}/mixture_weights -SDmixwfn counts/mixw_counts "
    "-outmixwfn out/weights",
    "mk_s2sendump": f"mk_s2sendump -pocketsphinx yes -moddeffn {PTM}/mdef "
    f"-mixwfn {PTM}/mixture_weights -sendumpfn out/sendump",
    "mk_ts2cb": f"mk_ts2cb -moddeffn {CD8}/mdef -tyingtype cont -ts2cbfn out/map",
    "agg_seg": PREPARATIONS["frames"],
    "kmeans_init, 64 Gaussians": f"kmeans_init {FRAMES} -segdmpfn frames/dump -gthobj single "
    "-ndensity 64 -ntrial 1 -minratio 0.001 -reest no -meanfn out/means -varfn out/variances",
    "delint": f"delint -accumdirs half1,half2 -moddeffn {SEMI}/mdef -mixwfn out/weights "
    "-cilambda 0.9 -maxiter 4000",
}

# No peer has these, but for param_cnt, which crashes there when it has no segmentations.
_STOCK = "--model stock --dict an4/etc/an4.dic --audio an4/wav"
_TEST = "--transcription an4/etc/an4_test.transcription"
OUR_OWN = {
    "param_cnt": f"param_cnt -paramtype phone -moddeffn {CD8}/mdef {words('an4')} "
    "-ctlfn an4/etc/an4_train.fileids -outputfn out/counts",
    "mk_phone_graph, ARCTIC": f"mk_phone_graph {words('arctic')} -outfn out/graphs",
    "align, AN4, the stock model": f"sphinxtrain align {_STOCK} --out out/grids "
    "--transcription an4/etc/an4_train.transcription",
    "adapt, 20 utterances": f"sphinxtrain adapt {_STOCK} --transcription twenty --out out/model",
    "decode, AN4's test set, the stock model": f"sphinxtrain decode {_STOCK} {_TEST} "
    "--lm an4/etc/an4.lm",
    "compare, two 5,000 x 32 models": "sphinxtrain compare large large",
}
