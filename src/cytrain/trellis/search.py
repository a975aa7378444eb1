"""What is asked of the trellis, and what it reports."""

from __future__ import annotations

from cytrain.records import NamedTuple


class Search(NamedTuple):
    forward_beam: float = 1e-100
    backward_beam: float = 1e-100
    floor: float = 0.0  # Smaller posteriors are not counted.
    viterbi: bool = False  # Count the best path alone.
    keeps_best_path: bool = False


class Summary(NamedTuple):
    failure: str  # Empty if the utterance was aligned.
    log_likelihood: float
    # Per frame, for the sweeps that ran: states alive; states alive, links counted, posterior pruned.
    forward: int | None
    backward: tuple[int, int, float] | None
