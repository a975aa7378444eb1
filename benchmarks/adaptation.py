"""What adaptation does to the stock English model's word error: python benchmarks/adaptation.py [PART]

The parts are `quarter`, `tutorial`, `five` and `twenty`; by default all. PocketSphinx alone decodes,
with its own front end and settings. docs/adapting.md has the figures.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import jiwer
import pocketsphinx
import soundfile
from measure import FOLDERS, OURS, SHARED, once

STOCK = Path(pocketsphinx.get_model_path()) / "en-us/en-us"
PROGRAMS = FOLDERS[OURS]
FILES = {
    "meanfn": "means",
    "varfn": "variances",
    "mixwfn": "mixture_weights",
    "tmatfn": "transition_matrices",
}


class Corpus:
    def __init__(self, name):
        self.folder = SHARED / "corpora" / name
        self.stem = f"{self.folder}/etc/{name}"
        self.has_audio = (self.folder / "wav").is_dir()

    def utterances(self, half):
        """Give each one's path and its line of the transcription."""
        kinds = ("fileids", "transcription")
        lists = (Path(f"{self.stem}_{half}.{kind}").read_text().splitlines() for kind in kinds)
        return list(zip(*lists, strict=True))

    def adapt(self, utterances, scratch):
        """Return the adapted folder, and the seconds that it took."""
        (scratch / "text").write_text("".join(f"{line}\n" for _, line in utterances))
        source = ["--audio", "wav"] if self.has_audio else ["--features", "feat"]
        command = [PROGRAMS / "sphinxtrain", "adapt", "--model", STOCK, "--out", "adapted"]
        command += ["--dict", f"{self.stem}.dic", "--transcription", "text"]
        cost = once([*command, source[0], self.folder / source[1]], scratch)
        return scratch / "adapted", cost.wall

    def errors(self, model, utterances):
        """Return the wrong words and all words."""
        decoder = pocketsphinx.Decoder(
            hmm=str(model), lm=f"{self.stem}.lm", dict=f"{self.stem}.dic", loglevel="FATAL"
        )
        said, heard = [], []
        for path, line in utterances:
            decoder.start_utt()
            if self.has_audio:
                samples, _ = soundfile.read(self.folder / f"wav/{path}.wav", dtype="int16")
                decoder.process_raw(samples.tobytes(), full_utt=True)
            else:
                cepstra = (self.folder / f"feat/{path}.mfc").read_bytes()[4:]
                decoder.process_cep(cepstra, full_utt=True)
            decoder.end_utt()
            said.append(" ".join(word for word in line.split()[:-1] if word not in ("<s>", "</s>")))
            heard.append(decoder.hyp().hypstr if decoder.hyp() else "")
        found = jiwer.process_words(said, heard)
        wrong = found.substitutions + found.deletions + found.insertions
        return wrong, sum(len(sentence.split()) for sentence in said)


def print_row(label, before, after, seconds=None):
    rates = [f"{wrong / words:.1%} ({wrong}/{words})" for wrong, words in (before, after)]
    time = "-" if seconds is None else f"{seconds:.1f} s"
    print(
        f"| {label} | {' | '.join(rates)} | {after[0] / before[0] - 1:+.0%} | {time} |", flush=True
    )


def quarter(scratch):
    an4 = Corpus("an4")
    test = an4.utterances("test")
    model, seconds = an4.adapt(an4.utterances("train")[::4], scratch)
    print_row("a quarter of AN4", an4.errors(STOCK, test), an4.errors(model, test), seconds)


def tutorial(scratch):
    """The same quarter, through bw and map_adapt with the flags of CMUSphinx's tutorial."""
    an4 = Corpus("an4")
    test, columns = an4.utterances("test"), zip(*an4.utterances("train")[::4], strict=True)
    for name, lines in zip(("list", "text"), columns, strict=True):
        (scratch / name).write_text("".join(f"{line}\n" for line in lines))
    model, before = shutil.copytree(STOCK, scratch / "adapted"), an4.errors(STOCK, test)
    (scratch / "stock").symlink_to(STOCK)
    (scratch / "an4").symlink_to(an4.folder)
    adapt = "map_adapt -moddeffn stock/mdef -ts2cbfn .ptm. -accumdir ."
    for flag, name in FILES.items():
        adapt += f" -{flag} stock/{name} -map{flag} adapted/{name}"

    def run(line):
        program, *arguments = line.split()
        once([PROGRAMS / program, *arguments], scratch)

    run("sphinx_fe -argfile stock/feat.params -c list -di an4/wav -do . -ei wav -eo mfc -mswav yes")
    run(
        "bw -hmmdir stock -ts2cbfn .ptm. -dictfn an4/etc/an4.dic -ctlfn list -lsnfn text -accumdir ."
    )
    for parity in ("no", "yes"):
        run(f"{adapt} -parity {parity}")
        print_row(f"the quarter, map_adapt -parity {parity}", before, an4.errors(model, test))


def five(scratch):
    """Each of AN4's test speakers has 13 utterances. Five adapt, and the others test."""
    an4, speakers, scores = Corpus("an4"), {}, []
    for utterance in an4.utterances("test"):
        speakers.setdefault(utterance[0].split("/")[1], []).append(utterance)
    for name, own in speakers.items():
        model, seconds = an4.adapt(own[::3], scratch)
        test = [utterance for utterance in own if utterance not in own[::3]]
        scores.append((an4.errors(STOCK, test), an4.errors(model, test)))
        print_row(f"5 of {name}", *scores[-1], seconds)
    totals = (
        [sum(column) for column in zip(*side, strict=True)] for side in zip(*scores, strict=True)
    )
    print_row("5 of each, in all", *totals)


def twenty(scratch):
    """No speaker of AN4 has twenty utterances, so these are ARCTIC's one speaker's."""
    arctic = Corpus("arctic")
    train, test = arctic.utterances("train"), arctic.utterances("test")
    before = arctic.errors(STOCK, test)
    for first, count in ((0, 5), (0, 20), (500, 20)):
        model, seconds = arctic.adapt(train[first : first + count], scratch)
        print_row(f"{count} of SLT, from {first}", before, arctic.errors(model, test), seconds)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quarter, tutorial, five, twenty)}
    print("| utterances | before | after | change | time |\n" + "| --- " * 5 + "|")
    for chosen in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[chosen](Path(folder))
