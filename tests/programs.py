"""A small working command for every program that reads models or corpora, and the files for them."""

import contextlib
import io
import os
import shutil
from itertools import product

from cytrain.formats.topology import encode_topology, left_to_right
from cytrain.tools.program import run_program
from support import contents
from synthetic import PHONES, Task, dictionary_text
from synthetic import WORDS as VARIANTS

WORDS = "-dictfn dict -fdictfn fillers -lsnfn text"
CEPSTRA = "-ctlfn list -cepdir feat -cmn batch"
MODEL = "-moddeffn model/mdef -meanfn model/means -varfn model/variances"
MODEL += " -mixwfn model/mixture_weights"
UNTIED = MODEL.replace("model/", "untied/")
BW = f"bw {MODEL} -tmatfn model/transition_matrices -ts2cbfn .cont. {CEPSTRA} -timing no"
BW += " -accumdir out"
SOURCE = f"{MODEL} -tmatfn model/transition_matrices".replace("-", "-src_")

# Each writes only into out/.
COMMANDS = {
    "bw": f"{BW} {WORDS} -multipron yes",
    "bw on graphs": f"{BW} -graphfn graphs -viterbi yes",
    "norm": "norm -accumdir counts -meanfn out/means -varfn out/variances"
    " -mixwfn out/mixture_weights -tmatfn out/transition_matrices -dcountfn out/occupancy",
    "sphinx3_align": "sphinx3_align -mdef model/mdef -mean model/means -var model/variances"
    " -mixw model/mixture_weights -tmat model/transition_matrices -dict dict -fdict fillers"
    " -ctl list -insent text -cepdir feat -cmn batch -outsent out/text -phsegdir out"
    " -s2stsegdir out",
    "mk_phone_graph": f"mk_phone_graph {WORDS} -outfn out/graphs",
    "cvt2triphone_graph": "cvt2triphone_graph -graphfn graphs -moddeffn model/mdef -outfn out/graphs",
    "mk_mdef_gen": f"mk_mdef_gen -phnlstfn phones {WORDS} -ountiedmdef out/mdef -ocountfn out/counts",
    "mk_flat": "mk_flat -moddeffn model/mdef -topo topology -nstream 1 -ndensity 2"
    " -mixwfn out/mixture_weights -tmatfn out/transition_matrices",
    "init_gau": f"init_gau {CEPSTRA} -accumdir out",
    "init_gau by state": f"init_gau {CEPSTRA} {WORDS} -moddeffn model/mdef -segdir segments"
    " -accumdir out",
    "agg_seg": f"agg_seg {CEPSTRA} -segtype all -segdmpfn out/dump",
    "mk_ts2cb": "mk_ts2cb -moddeffn model/mdef -ts2cbfn out/map",
    "param_cnt": f"param_cnt -paramtype phone -moddeffn model/mdef -ctlfn list {WORDS}"
    " -outputfn out/counts",
    "init_mixw": f"init_mixw {SOURCE} -dest_moddeffn untied/mdef -dest_ts2cbfn .cont."
    " -dest_meanfn out/means -dest_varfn out/variances -dest_mixwfn out/mixture_weights"
    " -dest_tmatfn out/transition_matrices",
    "inc_comp": "inc_comp -ninc 1 -dcountfn model/mixture_weights -inmixwfn model/mixture_weights"
    " -inmeanfn model/means -invarfn model/variances -outmixwfn out/mixture_weights"
    " -outmeanfn out/means -outvarfn out/variances",
    "cp_parm": "cp_parm -cpopsfn copies -igaufn model/means -ogaufn out/means -ncbout 2"
    " -imixwfn model/mixture_weights -omixwfn out/mixture_weights -nmixwout 2",
    "make_quests": f"make_quests {MODEL} -type .cont. -npermute 2 -questfn out/questions",
    "bldtree": f"bldtree {UNTIED} -ts2cbfn .cont. -psetfn questions -phone A -state 0"
    " -stwt 1,0.3,0.1 -treefn out/tree",
    "prunetree": "prunetree -moddeffn model/mdef -psetfn questions -itreedir trees -nseno 15"
    " -otreedir out",
    "tiestate": "tiestate -imoddeffn untied/mdef -psetfn questions -treedir trees -omoddeffn out/mdef",
    "map_adapt": f"map_adapt {MODEL} -ts2cbfn .cont. -tmatfn model/transition_matrices"
    " -accumdir counts -mapmeanfn out/means -mapvarfn out/variances"
    " -mapmixwfn out/mixture_weights -maptmatfn out/transition_matrices",
    "mixw_interp": "mixw_interp -SImixwfn model/mixture_weights -SDmixwfn counts/mixw_counts"
    " -outmixwfn out/mixture_weights",
    "mk_s2sendump": "mk_s2sendump -pocketsphinx yes -moddeffn model/mdef"
    " -mixwfn model/mixture_weights -sendumpfn out/sendump",
    "printp": "printp -gaufn model/means -mixwfn model/mixture_weights"
    " -tmatfn model/transition_matrices -gaucntfn counts/gauden_counts",
    "sphinx_cepview": "sphinx_cepview -f feat/speaker1/utt5.mfc",
}
# The file that stands for each folder that a command reads.
_SAMPLES = {
    "feat": "feat/speaker1/utt5.mfc",
    "counts": "counts/gauden_counts",
    "trees": "trees/A-0.dtree",
    "segments": "segments/speaker1/utt5.v8_seg",
}
_QUESTIONS = "WDBNDRY_B\nWDBNDRY_E\nFIRST A B\nODD A C\nPAUSE SIL\nLAST D\n"


def inputs(name):
    """List the files that a command reads."""
    words = COMMANDS[name].split()[2::2]
    known = (
        "dict",
        "fillers",
        "text",
        "list",
        "graphs",
        "phones",
        "topology",
        "copies",
        "questions",
    )
    paths = (_SAMPLES.get(word, word) for word in words)
    return sorted({p for p in paths if p in known or ("/" in p and not p.startswith("out/"))})


def command(name, **changes):
    return with_flags(COMMANDS[name], **changes)


def with_flags(line, **changes):
    """Return a command with some of its flags changed or added."""
    program, *words = line.split()
    values = dict(zip(words[::2], words[1::2], strict=True))
    values |= {f"-{flag}": value for flag, value in changes.items()}
    return " ".join([program, *(f"{flag} {value}" for flag, value in values.items())])


def call(line, folder):
    """Run a command in this process, and return its status, standard output and log."""
    program, *arguments = line.split()
    output, log = (io.TextIOWrapper(io.BytesIO(), "utf-8", "surrogateescape") for _ in range(2))
    before = os.getcwd()
    os.chdir(folder)
    try:
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(log):
            status = run_program(program, arguments)
    finally:
        os.chdir(before)
    output.seek(0)
    log.seek(0)
    return status, output.read(), log.read()


def result(name, folder):
    """Run a command that must work, and return what it wrote or, failing that, printed."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    status, output, log = call(COMMANDS[name], folder)
    assert status == 0, log
    return contents(folder / "out") or output


def prepare(folder, **settings):
    """Write all that the commands read. Keywords are those of Task."""
    task = Task(folder, **{"triphones": 0.1, **settings})
    task.write("phones", "".join(f"{phone}\n" for phone in PHONES))
    task.write("topology", encode_topology(left_to_right(task.states, False)))
    task.write("copies", "0 3\n1 2\n")
    task.write("questions", _QUESTIONS)

    def make(name, **changes):
        status, _, log = call(command(name, **changes), folder)
        assert status == 0, log

    # The aligner must have no choice of pronunciation, for its phones to be the transcripts'.
    first = {word: variants[:1] for word, variants in VARIANTS.items()}
    task.write("plain/dict", dictionary_text({**first, "OTHER": VARIANTS["BAD"][1:2]}))
    task.write("plain/text", task.read("text").replace("BAD(2)", "OTHER"))
    plain = {"dict": "plain/dict", "insent": "plain/text", "insert_sil": 0}
    make("sphinx3_align", s2stsegdir="segments,CTL", **plain)
    make("mk_phone_graph", outfn="graphs")
    make("bw", accumdir="counts")
    make("mk_mdef_gen", ountiedmdef="untied/mdef")
    files = {"meanfn": "means", "varfn": "variances", "mixwfn": "mixture_weights"}
    untied = {flag: f"untied/{name}" for flag, name in files.items()}
    make("init_mixw", **{f"dest_{flag}": path for flag, path in untied.items()})
    make("bw", moddeffn="untied/mdef", **untied)
    make("norm", accumdir="out", **untied)
    for phone, state in product(PHONES[1:-1], range(task.states)):
        make("bldtree", phone=phone, state=state, treefn=f"trees/{phone}-{state}.dtree")
    shutil.rmtree(folder / "out")
    shutil.rmtree(folder / "plain")
    return task
