"""What a run used and what it lost."""

from __future__ import annotations

from cytrain.errors import UnusableUtterance

NO_ALIGNMENT = "no alignment"
TOO_MANY_PHONES = "more phones than its frames can hold"


class Tally:
    def __init__(self) -> None:
        self.utterances = 0
        self.frames = 0
        self.log_likelihood = 0.0
        self.rescued = 0  # Of the utterances used, those that needed wider beams.
        self.lost_utterances: dict[str, int] = {}
        self.lost_frames: dict[str, int] = {}

    def use(self, frames: int, log_likelihood: float = 0.0) -> None:
        self.utterances += 1
        self.frames += frames
        self.log_likelihood += log_likelihood

    def lose(self, frames: int, problem: UnusableUtterance) -> None:
        self.lost_utterances[problem.reason] = self.lost_utterances.get(problem.reason, 0) + 1
        self.lost_frames[problem.reason] = self.lost_frames.get(problem.reason, 0) + frames

    def add(self, other: Tally) -> None:
        self.utterances += other.utterances
        self.frames += other.frames
        self.log_likelihood += other.log_likelihood
        self.rescued += other.rescued
        for reason, count in other.lost_utterances.items():
            self.lost_utterances[reason] = self.lost_utterances.get(reason, 0) + count
            self.lost_frames[reason] = self.lost_frames.get(reason, 0) + other.lost_frames[reason]

    @property
    def seen(self) -> int:
        return self.utterances + sum(self.lost_utterances.values())

    @property
    def per_frame(self) -> float:
        return self.log_likelihood / self.frames if self.frames else 0.0

    def describe_losses(self) -> list[str]:
        """Give a line for all losses together, then one per reason; nothing if there were none."""
        all_frames = self.frames + sum(self.lost_frames.values())

        def amount(utterances: int, frames: int) -> str:
            share = f" ({frames / all_frames:.1%} of the audio)" if all_frames else ""
            return f"{utterances} of {self.seen} utterances{share}"

        if not self.lost_utterances:
            return []
        lines = [f"Skipped {amount(self.seen - self.utterances, all_frames - self.frames)}"]
        for reason, count in self.lost_utterances.items():
            lines.append(f"  {reason}: {amount(count, self.lost_frames[reason])}")
        return lines
