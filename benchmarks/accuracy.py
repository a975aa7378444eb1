"""Word error under each way of handling pronunciations: python benchmarks/accuracy.py [held-out]

With `held-out`, a fifth of the training set stands in for the test set. Defaults are chosen on that.
docs/pronunciations.md has the figures.
"""

import random
import re
import sys
import tempfile
from pathlib import Path

from measure import OURS, once
from run import FOLDERS, new_project

OFF = "$CFG_MULTIPRON = 'no'; $CFG_MULTIPRON_TRAINING = 'no';"
EXTRAS = ("CFG_OPTIONAL_FINAL_SILENCE", "CFG_OPTIONAL_PAUSES", "CFG_PRON_PROBS")
ON_TEST_SET = {"defaults": "", "one pronunciation": OFF, "SphinxTrain's": "$CFG_PARITY = 'yes';"}
NO_EXTRAS = "".join(f"${name} = 'no';" for name in EXTRAS)
ON_HELD_OUT = {"none": NO_EXTRAS} | {name: f"{NO_EXTRAS} ${name} = 'yes';" for name in EXTRAS}
RESAMPLINGS = 2000
SPHINXTRAIN = FOLDERS[OURS] / "sphinxtrain"


def hold_out(project, name):
    """Make every fifth speaker the test set or, if there is only one, every fifth utterance."""
    ids, texts = (
        (project / f"etc/{name}_train.{kind}").read_text().splitlines(keepends=True)
        for kind in ("fileids", "transcription")
    )
    speakers = [line.rpartition("/")[0] for line in ids]
    groups = speakers if len(set(speakers)) > 1 else ids
    held = set(sorted(set(groups))[::5])
    for kind, lines in (("fileids", ids), ("transcription", texts)):
        for half, is_held in (("train", False), ("test", True)):
            kept = (line for line, g in zip(lines, groups, strict=True) if (g in held) == is_held)
            (project / f"etc/{name}_{half}.{kind}").write_text("".join(kept))


def train_and_decode(folder, name, settings, held_out):
    """Return the project, the utterances lost, and each test utterance's words and errors."""
    project, stages = new_project(folder, name, FOLDERS[OURS], settings)
    if held_out:
        hold_out(project, name)
    once([SPHINXTRAIN, "-s", f"{stages},decode", "run"], project)
    skipped = project / f"logdir/50.cd_hmm_tied/{name}.skipped.log"
    lost = len(skipped.read_text().splitlines()) if skipped.exists() else 0
    rows = re.findall(
        r"(?m)^Words: (\d+) Correct: \d+ Errors: (\d+)",
        (project / f"result/{name}.align").read_text(),
    )
    return project, lost, [(int(words), int(errors)) for words, errors in rows]


def interval(scores, baseline):
    """Bootstrap the 95% interval of the difference in word error, over paired utterances."""
    pairs = [
        (words, errors - base) for (words, errors), (_, base) in zip(scores, baseline, strict=True)
    ]
    chance = random.Random(0)
    samples = (chance.choices(pairs, k=len(pairs)) for _ in range(RESAMPLINGS))
    gaps = sorted(100 * sum(gap for _, gap in each) / sum(n for n, _ in each) for each in samples)
    return f"{gaps[RESAMPLINGS // 40]:+.1f} to {gaps[-RESAMPLINGS // 40]:+.1f}"


def print_changed_variants(name, first, second):
    for model in ("ci_cont", "cd_cont_1000" if name == "arctic" else "cd_cont_200"):
        models = [project / f"model_parameters/{name}.{model}" for project in (first, second)]
        corpus = ["--features", first / "feat", "--dict", first / f"etc/{name}.dic"]
        corpus += ["--transcription", first / f"etc/{name}_test.transcription"]
        once([SPHINXTRAIN, "compare", *models, *corpus], first)
        table = (first / "benchmark.log").read_text()
        print(f"\n{name} {model}, defaults against one pronunciation:\n{table}")


def main(held_out):
    for name in ("an4", "arctic"):
        print(f"\n| {name} | word error | against the first row | utterances lost |")
        print("| --- | --- | --- | --- |")
        with tempfile.TemporaryDirectory() as scratch:
            results = []
            for label, settings in (ON_HELD_OUT if held_out else ON_TEST_SET).items():
                project, lost, scores = train_and_decode(Path(scratch), name, settings, held_out)
                results.append((project, scores))
                words, errors = map(sum, zip(*scores, strict=True))
                gap = interval(scores, results[0][1])
                print(
                    f"| {label} | {errors / words:.1%} ({errors}/{words}) | {gap} | {lost} |",
                    flush=True,
                )
            if not held_out:
                print_changed_variants(name, results[0][0], results[1][0])


if __name__ == "__main__":
    main(sys.argv[1:] == ["held-out"])
