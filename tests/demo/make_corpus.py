"""Synthesise the demo corpus with espeak-ng: python make_corpus.py [FOLDER]

Another release of espeak-ng or soxr may give other samples, and so other digests.
"""

import io
import json
import math
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile
import soxr

SEED = 1
RATE = 16000
NOISE = 12  # Standard deviation, in steps of a 16-bit sample.
PAUSED_SHARE = 0.25  # Of the utterances.
WORDS_PER_UTTERANCE = 5
VOICES = {"train": ["m1", "m2", "m3", "m7", "f1", "f2", "f3", "f5"], "test": ["m6", "f4"]}

# Dictionary label: its phones, espeak-ng's phonemes, and its tokens in each part of the corpus.
# Each vowel that tells two variants apart is also in a word with only one, which anchors it.
WORDS = {
    "AGAIN": ("AH G EH N", "@g'En", {"train": 20, "test": 4}),
    "AGAIN(2)": ("AH G EY N", "@g'eIn", {"train": 0, "test": 0}),
    "BACK": ("B AE K", "b'ak", {"train": 18, "test": 4}),
    "DATA": ("D EY T AH", "d'eIt@", {"train": 9, "test": 2}),
    "DATA(2)": ("D AE T AH", "d'at@", {"train": 21, "test": 2}),
    "DOWN": ("D AW N", "d'aUn", {"train": 18, "test": 4}),
    "EIGHT": ("EY T", "'eIt", {"train": 18, "test": 4}),
    "EITHER": ("IY DH ER", "'i:D3", {"train": 21, "test": 2}),
    "EITHER(2)": ("AY DH ER", "'aID3", {"train": 9, "test": 2}),
    "GO": ("G OW", "g'oU", {"train": 16, "test": 4}),
    "NINE": ("N AY N", "n'aIn", {"train": 18, "test": 4}),
    "ROUTE": ("R UW T", "r'u:t", {"train": 15, "test": 3}),
    "ROUTE(2)": ("R AW T", "r'aUt", {"train": 15, "test": 3}),
    "TEN": ("T EH N", "t'En", {"train": 16, "test": 4}),
    "THREE": ("TH R IY", "Tr'i:", {"train": 18, "test": 4}),
    "TWO": ("T UW", "t'u:", {"train": 18, "test": 4}),
}
PAUSE = "<sil>"


def word_of(label):
    return label.partition("(")[0]


def plan_utterances(part, chance):
    """Deal out a part's tokens, so that the shares of the variants are exact."""
    tokens = [label for label, (_, _, counts) in WORDS.items() for _ in range(counts[part])]
    chance.shuffle(tokens)
    for number, start in enumerate(range(0, len(tokens), WORDS_PER_UTTERANCE)):
        labels = tokens[start : start + WORDS_PER_UTTERANCE]
        if chance.random() < PAUSED_SHARE:
            labels.insert(chance.randrange(1, len(labels)), PAUSE)
        voice = VOICES[part][number % len(VOICES[part])]
        yield voice, f"{voice}_{number:02}", labels


def speak(labels, voice, speed, pitch):
    phonemes = " ".join(WORDS[label][1] for label in labels)
    options = ["-v", f"en-us+{voice}", "-s", str(speed), "-p", str(pitch), "-a", "70"]
    command = ["espeak-ng", *options, "-z", "--stdout", f"[[{phonemes}]]"]
    wave = subprocess.run(command, capture_output=True, check=True).stdout
    samples, rate = soundfile.read(io.BytesIO(wave))
    return soxr.resample(np.trim_zeros(samples), rate, RATE) * 2**15


def record(labels, voice, chance):
    def silence(shortest, longest):
        return np.zeros(int(RATE * chance.uniform(shortest, longest)))

    speed, pitch = chance.randint(150, 180), chance.randint(40, 60)
    pieces = [silence(0.15, 0.25)]
    for phrase in " ".join(labels).split(PAUSE):
        pieces += [speak(phrase.split(), voice, speed, pitch), silence(0.2, 0.3)]
    samples = np.concatenate(pieces)
    # Digital silence has no variance, which no trainer can model.
    samples += np.random.default_rng(chance.getrandbits(32)).normal(0, NOISE, len(samples))
    return samples.round().clip(-(2**15), 2**15 - 1).astype(np.int16)


def language_model():
    """Make every word as likely as any other, so that the word error tests only the acoustics."""
    words = ["</s>", *sorted({word_of(label) for label in WORDS})]
    unigrams = ["-99.0000 <s>", *(f"{-math.log10(len(words)):.4f} {word}" for word in words)]
    return ["\\data\\", f"ngram 1={len(unigrams)}", "", "\\1-grams:", *unigrams, "", "\\end\\"]


def training_shares():
    totals = Counter()
    for label, (_, _, counts) in WORDS.items():
        totals[word_of(label)] += counts["train"]
    varied = {word_of(label) for label in WORDS if label != word_of(label)}
    return {
        label: counts["train"] / totals[word_of(label)]
        for label, (_, _, counts) in WORDS.items()
        if word_of(label) in varied
    }


def main(folder):
    chance = random.Random(SEED)
    phones = {phone for text, _, _ in WORDS.values() for phone in text.split()}
    texts = {
        "demo.dic": [f"{label} {text}" for label, (text, _, _) in WORDS.items()],
        "demo.filler": ["<s> SIL", "</s> SIL", "<sil> SIL"],
        "demo.phone": sorted(phones | {"SIL"}),
        "demo.lm": language_model(),
    }
    truth = {"version": 1, "training_shares": training_shares()}
    for part in VOICES:
        paths = texts[f"demo_{part}.fileids"] = []
        transcripts = texts[f"demo_{part}.transcription"] = []
        truth[part] = {}
        for voice, name, labels in plan_utterances(part, chance):
            audio = folder / f"wav/{voice}/{name}.wav"
            audio.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(audio, record(labels, voice, chance), RATE)
            words = " ".join(word_of(label) for label in labels if label != PAUSE)
            paths.append(f"{voice}/{name}")
            transcripts.append(f"<s> {words} </s> ({name})")
            truth[part][name] = " ".join(labels)
    (folder / "etc").mkdir(exist_ok=True)
    for name, lines in texts.items():
        (folder / "etc" / name).write_text("".join(f"{line}\n" for line in lines))
    (folder / "spoken.json").write_text(json.dumps(truth, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent))
