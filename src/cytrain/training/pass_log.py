"""The `utt>` and `overall>` lines of a pass, which scripts read, exactly as SphinxTrain has them."""

from __future__ import annotations

import time
from collections.abc import Callable

from cytrain.formats.files import encode_text
from cytrain.training.accumulate import Outcome, PassSettings
from cytrain.training.corpus import TOO_LONG, TOO_SHORT
from cytrain.training.tally import Tally

_FRAME_SECONDS = 0.01
_WRITE_EVERY_SECONDS = 0.2


class PassLog:
    def __init__(
        self,
        write: Callable[[str], object],
        complain: Callable[[str, str], object],
        settings: PassSettings,
        first_number: int,
    ) -> None:
        """`complain` takes a level and a message for each utterance that is lost or rescued."""
        self._write = write
        self._complain = complain
        self._timed = settings.timed
        self._number = first_number
        self._states = 0  # An utterance with no graph is logged with the last one's count.
        self._cpu_seconds = 0.0
        self._started = self._written = time.perf_counter()
        self._line_is_open = False
        columns = ["seq", "id", "n_frame_in", "n_frame_del", "n_state_shmm", "avg_states_alpha"]
        if not settings.search.viterbi:
            columns += ["avg_states_beta", "avg_states_reest", "avg_posterior_prune"]
        columns += ["frame_log_lik", "utt_log_lik"]
        self._pending = ["column defns\n", *(f"\t<{column}>\n" for column in columns)]
        self._pending.append("\t... timing info ... \n")

    def utterance(self, name: str, outcome: Outcome) -> None:
        frames, problem, summary = outcome.utterance.frames, outcome.problem, outcome.summary
        padding = " " * (25 - (len(name) if name.isascii() else len(encode_text(name))))
        line = f"utt> {self._number:5d} {padding}{name} {frames:4d}"
        # SphinxTrain neither ends nor numbers the line of an utterance that it skips for its length.
        self._line_is_open = problem is not None and problem.reason in (TOO_SHORT, TOO_LONG)
        if not self._line_is_open:
            self._number += 1
            self._states = outcome.states or self._states
            line += f"    0 {self._states:5d}"
            if summary and summary.forward is not None:
                line += f" {summary.forward} "
            if summary and summary.backward:
                line += " {} {} {:e}".format(*summary.backward)
            if summary and not problem:
                line += f" {summary.log_likelihood / frames:e} {summary.log_likelihood:e}"
            if self._timed:
                self._cpu_seconds += outcome.cpu_seconds
                line += f" utt{_speeds(outcome.cpu_seconds, outcome.wall_seconds, frames)}\n"
            line += "\n"
        self._pending.append(line)
        if (
            problem
            or outcome.rescued_by
            or time.perf_counter() > self._written + _WRITE_EVERY_SECONDS
        ):
            self._flush()
        if problem:
            level = "ERROR" if summary else "INFO" if problem.reason == TOO_LONG else "WARN"
            self._complain(level, f"{outcome.utterance.recording.path} ignored: {problem}")
        elif search := outcome.rescued_by:
            beams = f"-abeam {search.forward_beam:g} -bbeam {search.backward_beam:g}"
            self._complain("INFO", f"{outcome.utterance.recording.path} rescued with {beams}")

    def overall(self, tally: Tally) -> None:
        line = (
            f"overall> stats {tally.frames} (-{tally.lost_frames.get(TOO_LONG, 0)}) "
            f"{tally.per_frame:e} {tally.log_likelihood:e}"
        )
        if self._timed:
            line += _speeds(self._cpu_seconds, time.perf_counter() - self._started, tally.frames)
        self._pending.append("\n" * self._line_is_open + line + "\n")
        self._flush()

    def _flush(self) -> None:
        self._write("".join(self._pending))
        self._pending.clear()
        self._written = time.perf_counter()


def _speeds(cpu_seconds: float, wall_seconds: float, frames: int) -> str:
    """Give CPU time over the audio's length, and elapsed time over CPU time."""
    real_time = cpu_seconds / (frames * _FRAME_SECONDS) if frames else 0.0
    return f" {real_time:4.3f}x {wall_seconds / cpu_seconds if cpu_seconds else 0.0:4.3f}e"
