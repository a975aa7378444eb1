"""What is asked of the trellis, and what it reports."""

from __future__ import annotations

from cytrain.records import NamedTuple


class Search(NamedTuple):
    forward_beam: float = 1e-100
    backward_beam: float = 1e-100
    floor: float = 0.0  # Smaller posteriors are not counted.
    viterbi: bool = False  # Count the best path alone.
    keeps_best_path: bool = False
    retries: bool = False  # Try wider beams before giving up on an utterance.

    def wider(self) -> list[Search]:
        """Give the searches to retry with: beams twice as wide in the log, and then none."""
        beams = self.forward_beam, self.backward_beam
        steps = dict.fromkeys([beams, (beams[0] ** 2, beams[1] ** 2), (0.0, 0.0)])
        return [self._replace(forward_beam=a, backward_beam=b) for a, b in steps][1:]


class Summary(NamedTuple):
    failure: str  # Empty if the utterance was aligned.
    log_likelihood: float
    # Per frame, for the sweeps that ran: states alive; states alive, links counted, posterior pruned.
    forward: int | None
    backward: tuple[int, int, float] | None
