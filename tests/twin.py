"""Baum-Welch as a textbook has it: dense matrices, logarithms, no beams and no graphs."""

from itertools import product

import numpy as np

from synthetic import FILLERS, PHONES, WORDS


def pronunciation_sequences(sentence, multipron, words=WORDS):
    """Yield each way to say a sentence, as a list of each word's phones, with its weight."""
    choices = []
    for token in sentence.split():
        word, _, number = token.rstrip(")").partition("(")
        variants = [FILLERS[word]] if word in FILLERS else words[word]
        choices.append(variants if multipron and not number else [variants[int(number or 1) - 1]])
    for sequence in product(*choices):
        yield [phones.split() for phones in sequence], 1 / np.prod([len(c) for c in choices])


def units_of(task, sequence):
    """Look each phone up in its context, backing off over word positions and then to itself."""
    phones = [phone for word in sequence for phone in word]
    positions = "".join(f"b{'i' * (len(word) - 2)}e" if word[1:] else "s" for word in sequence)
    contexts = ["SIL", *("SIL" if phone in FILLERS.values() else phone for phone in phones), "SIL"]
    for index, phone in enumerate(phones):
        left, right = contexts[index], contexts[index + 2]
        wanted = [(phone, left, right, position) for position in positions[index] + "besi"]
        yield next((unit for unit in wanted if unit in task.units), (phone, "-", "-", "-"))


class Twin:
    """Collects the counts of a synthetic Task, shaped as its parameters are."""

    def __init__(self, task, centred=False, top_n=None):
        self.task, self.centred, self.top_n = task, centred, top_n
        self.weights = np.zeros(task.weights.shape)
        self.transitions = np.zeros(task.transitions.shape)
        self.occupancy = np.zeros((len(task.means[0]), *task.weights.shape[1:]))
        self.sums = [np.zeros(stream.shape) for stream in task.means]
        self.squares = [np.zeros(stream.shape) for stream in task.variances]

    def add(self, name, sequences):
        """Count an utterance over weighted pronunciation sequences; return its log likelihood."""
        lengths = [stream.shape[2] for stream in self.task.means]
        streams = np.split(self.task.vectors(name).astype(float), np.cumsum(lengths)[:-1], axis=1)
        shares = np.stack([self._weighted_densities(*pair) for pair in enumerate(streams)], axis=2)
        mixtures = np.logaddexp.reduce(shares, axis=3, keepdims=True)
        chains = [(self._chain(mixtures.sum((2, 3)), s), weight) for s, weight in sequences]
        total = np.logaddexp.reduce([chain[0] + np.log(weight) for chain, weight in chains])
        visits = 0
        for (likelihood, senone_visits, transitions), weight in chains:
            visits += senone_visits * weight * np.exp(likelihood - total)
            self.transitions += transitions * weight * np.exp(likelihood - total)
        self._count(streams, visits[:, :, None, None] * np.exp(shares - mixtures))
        return total

    def _weighted_densities(self, stream, vectors):
        """Give the log of weight times density, as frame x senone x density."""
        task = self.task
        gaps = vectors[:, None, None, :] - task.means[stream]
        covariances = task.variances[stream].astype(float)
        if covariances.ndim == 3:
            covariances = covariances[..., None] * np.eye(vectors.shape[1])
        distances = np.einsum("tcdi,cdij,tcdj->tcd", gaps, np.linalg.inv(covariances), gaps)
        logs = -0.5 * (distances + np.linalg.slogdet(2 * np.pi * covariances)[1])
        if self.top_n:
            logs[logs < np.sort(logs)[..., -self.top_n, None]] = -np.inf
        weights = task.weights[:, stream] / task.weights[:, stream].sum(1, keepdims=True)
        return logs[:, task.codebook_of] + np.log(weights)

    def _chain(self, senone_scores, sequence):
        """Run forward and backward over one chain of phones, whose last column is the way out."""
        task, length = self.task, self.task.states
        units = list(units_of(task, sequence))
        senones = [senone for unit in units for senone in task.units[unit]]
        links = np.zeros((len(senones), len(senones) + 1))
        blocks = [
            (PHONES.index(unit[0]), np.s_[start : start + length, start : start + length + 1])
            for unit, start in zip(units, range(0, len(senones), length), strict=True)
        ]
        for matrix, block in blocks:
            links[block] = task.transitions[matrix] / task.transitions[matrix].sum(1, keepdims=True)
        with np.errstate(divide="ignore"):
            links = np.log(links)

        scores = senone_scores[:, senones]
        alpha = np.full(scores.shape, -np.inf)
        alpha[0, 0] = scores[0, 0]
        for t in range(1, len(scores)):
            alpha[t] = np.logaddexp.reduce(alpha[t - 1, :, None] + links[:, :-1]) + scores[t]
        # The likelihood of all that follows a frame, given the state that comes next.
        future = np.full((len(scores), len(senones) + 1), -np.inf)
        future[-1, -1] = 0
        for t in reversed(range(1, len(scores))):
            future[t - 1, :-1] = np.logaddexp.reduce(links + future[t], axis=1) + scores[t]
        likelihood = np.logaddexp.reduce(alpha[-1] + links[:, -1])
        steps = np.exp(alpha[:, :, None] + links + future[:, None, :] - likelihood)

        transitions = np.zeros(task.transitions.shape)
        for matrix, block in blocks:
            transitions[matrix] += steps.sum(0)[block]
        return likelihood, steps.sum(2) @ np.eye(len(task.weights))[senones], transitions

    def _count(self, streams, posteriors):
        """`posteriors` is frame x senone x stream x density."""
        self.weights += posteriors.sum(0)
        tying = np.eye(len(self.occupancy))[self.task.codebook_of]
        posteriors = np.einsum("tsfd,sc->tcfd", posteriors, tying)
        self.occupancy += posteriors.sum(0)
        for stream, vectors in enumerate(streams):
            share = posteriors[:, :, stream]
            self.sums[stream] += np.einsum("tcd,ti->cdi", share, vectors)
            gaps = vectors[:, None, None, :] - self.task.means[stream] * self.centred
            full = self.squares[stream].ndim == 4
            formula = "tcd,tcdi,tcdj->cdij" if full else "tcd,tcdi,tcdi->cdi"
            self.squares[stream] += np.einsum(formula, share, gaps, gaps)
