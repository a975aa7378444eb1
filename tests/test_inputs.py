"""Files as users save them give the clean result, a counted skip, or a refusal that names why."""

import unicodedata
from array import array

import numpy as np
import pytest

from cytrain.formats.gaussians import encode_gaussians, read_gaussians
from cytrain.formats.tables import encode_table
from support import contents, flags
from synthetic import SENTENCES, Task, table

TEXTS = ["dict", "fillers", "list", "text", "model/mdef"]
FEATURE_FILE = "feat/speaker1/utt5.mfc"  # The last, so that a late refusal would show.


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return Task(tmp_path_factory.mktemp("clean")).counts(multipron=True)


@pytest.fixture
def task(tmp_path):
    return Task(tmp_path)


def replacing(old, new):
    return lambda text: text.replace(old, new)


def reverse_lines(text):
    return "".join(reversed(text.splitlines(True)))


ANY_TEXT = {
    "CRLF": replacing("\n", "\r\n"),
    "CR": replacing("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n\n"),
    "tabs": replacing(" ", "\t"),
    "indentation": replacing("\n", " \n\t "),
    "no-break spaces": replacing(" ", "\xa0"),
    "no final newline": str.rstrip,
    "comments": lambda text: "# a note\n" + text.replace("\n", "\n## another\n", 2),
    "Latin-1": lambda text: text.encode("latin-1"),
}
ONE_TEXT = {
    "dictionary comments": ("dict", lambda text: ";;; a note\n" + text),
    "trailing note": ("dict", replacing("\n", " # a note\n")),
    "note after a tab": ("dict", replacing("\n", "\t#note\n")),
    "numbered first variant": ("dict", replacing("BAD B A D", "BAD(1) B A D")),
    "no plain entry": ("dict", replacing("CAB C", "CAB(2) C")),
    "repeated entries": ("dict", lambda text: text * 2),
    "fillers in both": ("dict", lambda text: text + "<s> SIL\n</s> SIL\n"),
    "unused unknown phone": ("dict", lambda text: text + "ZED Z E D\n"),
    "another order": ("text", reverse_lines),
    "more transcripts": ("text", lambda text: "<s> A </s> (other)\n" + text),
    "no ids": ("text", lambda _: "\n".join(SENTENCES)),
    "id with extension": ("text", replacing(")\n", ".wav)\n")),
    "id with folder": ("text", replacing("(utt0)", "(speaker0/utt0)")),
    "id with more folders": ("text", replacing("(utt0)", r"(C:\wav\speaker0\utt0.WAV)")),
    "id in capitals": ("text", replacing("(utt", "(UTT")),
    "glued marks": ("text", lambda text: text.replace("<s> ", "<s>").replace(" </s> ", "</s>")),
    "first variant by number": ("text", replacing("CAB", "CAB(1)")),
    "backslashes": ("list", replacing("/", "\\")),
    "audio extension": ("list", replacing("\n", ".wav\n")),
    "whole ranges": ("list", replacing("\n", " 0 9999\n")),
}


@pytest.mark.parametrize("form", ANY_TEXT)
def test_any_text_may_be_saved_so(task, clean, form):
    for name in TEXTS:
        task.write(name, ANY_TEXT[form](task.read(name)))
    assert task.counts(multipron=True) == clean


@pytest.mark.parametrize("form", ONE_TEXT)
def test_one_text_may_be_written_so(task, clean, form):
    name, change = ONE_TEXT[form]
    assert change(task.read(name)) != task.read(name)
    task.write(name, change(task.read(name)))
    assert task.counts(multipron=True) == clean


@pytest.mark.parametrize("change", [str.lower, lambda text: unicodedata.normalize("NFD", text)])
def test_case_and_composition_are_forgiven_with_one_note(task, clean, change):
    task.write("text", change(task.read("text")))
    assert task.bw(multipron=True).stderr.count("letter case or Unicode") == 1
    assert contents(task.folder / "counts") == clean


def rename(task, names):
    """Give the first recordings other names, in the file list and in the ids."""
    for old, new in zip(task.cepstra, names, strict=False):
        task.write_cepstra(new, task.cepstra[old])
        task.write("list", task.read("list").replace(old, new))
        task.write("text", task.read("text").replace(old.split("/")[1], new.split("/")[-1]))


def test_names_with_spaces_and_parentheses(task, clean):
    rename(task, ["my takes/take 1 (copy)", "a (b) 2", "v1.2/x.y"])
    task.write("text", reverse_lines(task.read("text")))
    assert task.counts(multipron=True) == clean


@pytest.mark.parametrize("ending", ["", ".wav"])
def test_ids_that_differ_only_in_case_are_kept_apart(task, clean, ending):
    rename(task, ["one/take", "two/TAKE"])
    first, second, *rest = task.read("text").replace(")\n", f"{ending})\n").splitlines(True)
    task.write("text", "".join([second, first, *rest]))
    assert task.counts(multipron=True) == clean


def test_repeated_ids_pair_by_position_or_not_at_all(task, clean):
    rename(task, ["one/take", "two/take"])
    assert task.counts(multipron=True) == clean
    task.write("text", reverse_lines(task.read("text")))
    assert "take is not unique" in task.bw_refusal()


def test_other_byte_order(task, clean):
    for path in [*task.folder.glob("feat/*/*"), *task.folder.glob("model/*s")]:
        data = path.read_bytes()
        start = data.find(b"endhdr\n") + 7 if data.startswith(b"s3\n") else 0
        path.write_bytes(data[:start] + np.frombuffer(data[start:], "u4").byteswap().tobytes())
    assert task.counts(multipron=True) == clean


def test_frame_ranges_cut_the_features(task, clean):
    for name, cepstra in task.cepstra.items():
        task.write_cepstra(name, np.pad(cepstra, ((3, 4), (0, 0))))
    task.write("list", "".join(f"{name} 3 {len(c) + 2}\n" for name, c in task.cepstra.items()))
    assert task.counts(multipron=True) == clean


def test_output_folders_are_created(task, clean):
    assert task.counts(multipron=True, accumdir="a/b/c") == clean


def test_model_folder_supplies_what_the_flags_leave_out(tmp_path):
    task = Task(tmp_path, feat="1s_c_d", svspec="0-12/13-25", tying=".ptm.")
    task.write("model/feat.params", "-nfilt 25\n-feat 1s_c_d\n-svspec 0-12/13-25\n-cmn current\n")
    task.write("model/noisedict", task.read("fillers"))
    rest = flags(hmmdir="model", dictfn="dict", ctlfn="list", lsnfn="text", cepdir="feat")
    for given in ({}, {"cmn": "none"}):
        task.run("bw", *rest, *flags(accumdir="short", **given))
        assert contents(tmp_path / "short") == task.counts(**given)


@pytest.mark.parametrize(
    ("words", "cepstra", "reason"),
    [
        ("<s> BAD ZED </s>", None, "a word is missing from the dictionary"),
        ("<s> BAD(4) </s>", None, "a word is missing from the dictionary"),
        ("", None, "the transcript is empty"),
        ("CAB " * 20, None, "more phones than its frames can hold"),
        (None, lambda c: c[:8], "too few frames"),
        (None, lambda c: c[:0], "too few frames"),
        (None, lambda c: c * 0, "digital silence"),
        (None, lambda c: c * 0 - 46, "digital silence"),
        (None, lambda c: np.r_[c, c[:1] * np.nan], "NaN or infinite features"),
        (None, lambda c: np.r_[c, c[:1] * np.inf], "NaN or infinite features"),
        (None, lambda c: np.r_[c, abs(c[:1]) * 1e30], "no alignment"),
    ],
)
def test_an_unusable_utterance_is_skipped_and_counted(task, words, cepstra, reason):
    expected = task.counts(nskip=1)
    if cepstra:
        task.write_cepstra("speaker0/utt0", cepstra(task.cepstra["speaker0/utt0"]))
    else:
        task.write("text", task.read("text").replace(SENTENCES[0], words))
    log = task.bw().stderr
    assert contents(task.folder / "counts") == expected
    assert f"speaker0/utt0 ignored: {reason}" in log
    assert f"  {reason}: 1 of 6 utterances (" in log
    assert "no utterance was usable" in task.bw_refusal(runlen=1)


def test_missing_words_are_listed_once_with_a_cause(task):
    text = task.read("text").replace("CAB", "CAB,").replace("BAD(2)", "BAD1")
    task.write("text", text.encode().replace("É".encode(), b"\xc9"))
    log = task.bw().stderr
    for line in (
        "'CAB,' is not in the dictionary (2 times); likely cause: punctuation",
        "'BAD1' is not in the dictionary (1 time); likely cause: stress digits",
        "(2 times); likely cause: encoding",
    ):
        assert log.count(line) == 1


def test_an_utterance_without_its_segmentation_is_skipped(task):
    task.bw(viterbi=True, outphsegdir="segments", outputfullpath=True)
    expected = task.counts(phsegdir="segments", nskip=1)
    (task.folder / "segments/speaker0/utt0.phseg").unlink()
    assert "no phone segmentation: 1 of 6" in task.bw(phsegdir="segments").stderr
    assert contents(task.folder / "counts") == expected


def refused_at_once(task, **changes):
    """Old counts must survive. With a checkpoint after each utterance, any work would show."""
    task.write("counts/mixw_counts", "old")
    return task.bw_refusal(**{"ckptintv": 1, **changes})


PARAMETERS = [
    "model/means",
    "model/variances",
    "model/mixture_weights",
    "model/transition_matrices",
]


@pytest.mark.parametrize("name", [*TEXTS, *PARAMETERS, FEATURE_FILE])
def test_a_missing_or_empty_file_is_refused(task, name):
    task.write(name, b"")
    assert name in refused_at_once(task)
    (task.folder / name).unlink()
    assert f"{name}: cannot be read" in refused_at_once(task)


@pytest.mark.parametrize("lost", [3, 52])
@pytest.mark.parametrize("name", ["model/mdef", *PARAMETERS, FEATURE_FILE])
def test_a_truncated_file_is_refused(task, name, lost):
    task.write(name, (task.folder / name).read_bytes()[:-lost])
    assert name in refused_at_once(task)


@pytest.mark.parametrize("name", PARAMETERS)
def test_a_bad_checksum_is_refused(task, name):
    data = bytearray((task.folder / name).read_bytes())
    data[-8] ^= 1
    task.write(name, bytes(data))
    line = refused_at_once(task)
    assert name in line and "checksum" in line


@pytest.mark.parametrize("name", TEXTS)
def test_utf16_is_refused(task, name):
    task.write(name, task.read(name).encode("utf-16"))
    assert f"{name}: this is UTF-16" in refused_at_once(task)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("text", replacing("(utt5)", "(other)"), "text has no transcript for speaker1/utt5"),
        ("text", lambda _: "\n".join(SENTENCES[1:]), "5 transcripts for 6 utterances"),
        ("text", replacing("BAD(2)", "A " * 100_001), "the limit is 100000"),
        ("dict", lambda text: text + "ZED\n", "dict line 10: the word 'ZED' has no phones"),
        ("dict", replacing("CAB C A B", "CAB C Z B"), "dict line 6: 'CAB' uses the phone Z"),
        ("dict", replacing("CAB C A B", "CAB C A1 B"), "remove the stress digits"),
        ("list", replacing("utt5", "utt5 900 950"), "asks for frames 900 to 950"),
        ("list", lambda _: "\n# nothing\n", "list: it lists no utterances"),
        ("model/mdef", replacing(" 15 16 17 N", " 15 16 54 N"), "model/mdef"),
        ("model/mdef", replacing("filler 5 ", "filler 6 "), "model/mdef"),
        ("model/mdef", replacing("6 n_base", "600000000 n_base"), "the limit is"),
    ],
)
def test_faulty_text_is_refused(task, name, change, message):
    task.write(name, change(task.read(name)))
    assert message in refused_at_once(task)


def test_only_the_slice_needs_transcripts(task):
    expected = task.counts(runlen=5)
    task.write("text", task.read("text").replace("(utt5)", "(other)"))
    assert task.counts(runlen=5) == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"varfn": "model/means"}, "was a file of means given in its place?"),
        ({"mixwfn": "model/transition_matrices"}, "6 x 3 x 4, but model/mdef and model/means"),
        ({"tmatfn": "model/mixture_weights"}, "call for 6 x 3 x 4"),
        ({"meanfn": "model/mixture_weights"}, "not a usable means file"),
        ({"ts2cbfn": ".semi."}, "has 54 codebooks, but -ts2cbfn .semi."),
        ({"feat": "1s_c_d"}, "(26,), but the model's are (39,)"),
        ({"feat": "1s_c_d_d"}, "did you mean 1s_c_d_dd?"),
        ({"svspec": "0-12/13-39"}, "'13-39' is not a range within 0-38"),
        ({"part": 3, "npart": 2}, "-part 3 is not between 1 and -npart 2"),
        ({"part": 0, "npart": 2}, "-part 0 is not between 1 and -npart 2"),
        ({"part": 1, "npart": 2, "nskip": 1}, "not both"),
        ({"nskip": 6}, "is empty"),
        ({"topnn": 4}, "unknown flag -topnn; did you mean -topn?"),
        ({"topn": 0}, "-topn is '0'"),
        ({"abeam": "nan"}, "-abeam is 'nan'"),
        ({"viterbi": "perhaps"}, "must be yes or no"),
        ({"cmn": "live", "varnorm": True}, "-varnorm yes needs -cmn batch"),
        ({"mmie": True}, "not yet supported"),
        ({"lsnfn": ""}, "give exactly one of -lsnfn"),
        ({"dictfn": ""}, "-dictfn is required"),
        ({"accumdir": "dict/counts"}, "dict/counts: cannot be created"),
    ],
    ids=lambda value: " ".join(flags(**value)) if isinstance(value, dict) else "",
)
def test_faulty_flags_are_refused(task, changes, message):
    assert message in refused_at_once(task, **changes)


def test_a_faulty_setting_in_the_environment_is_refused(task):
    result = task.run("bw", *task.bw_flags(), env={"SPHINXTRAIN_PARITY": "on"}, check=False)
    assert result.returncode == 1
    assert "from the environment: -parity is 'on'" in result.stderr


def test_a_flag_that_lacks_its_partner_is_named(task):
    assert "-diagfull has no effect without -fullvar" in task.bw(diagfull=True).stderr
    assert "no effect" not in task.bw(diagfull=False).stderr


def test_a_size_beyond_the_file_is_refused(task):
    data = (task.folder / "model/means").read_bytes()
    start = data.find(b"endhdr\n") + 11
    task.write(
        "model/means", data[:start] + array("i", [2**31 - 1] * 2).tobytes() + data[start + 8 :]
    )
    assert "model/means: not a usable means file" in refused_at_once(task)


def test_nan_in_a_model_is_refused(task):
    task.write("model/mixture_weights", encode_table(table(task.weights * np.nan)))
    assert "NaN" in refused_at_once(task)


def test_zero_and_slightly_negative_variances_are_floored(task):
    variances = read_gaussians(str(task.folder / "model/variances"))
    counts = []
    for low in ([0.5, 0.5], [0, -1e-6]):
        variances.values[:2] = array("f", low)
        task.write("model/variances", encode_gaussians(variances))
        counts.append(task.counts(varfloor=0.5))
    assert counts[0] == counts[1]


def test_a_faulty_segmentation_is_refused(task):
    task.bw(viterbi=True, outphsegdir="segments", outputfullpath=True)
    task.write("segments/speaker1/utt5.phseg", "0 70 0 Z\n")
    assert "utt5.phseg: the model has no phone Z" in refused_at_once(task, phsegdir="segments")


@pytest.mark.parametrize("flag", ["outphsegdir", "pdumpdir"])
def test_an_utterances_file_replaces_no_other(task, flag):
    rename(task, ["one/take", "two/take"])
    assert "one/take and two/take would both" in refused_at_once(task, **{flag: "out"})
    task.bw(**{flag: "out"}, outputfullpath=True)
    assert len(contents(task.folder / "out")) == 6


def test_an_id_cannot_leave_the_output_folder(task):
    task.write("list", task.read("list").replace("utt5", "utt5 0 999 ../escaped"))
    assert "would be written outside out" in refused_at_once(task, outphsegdir="out")
