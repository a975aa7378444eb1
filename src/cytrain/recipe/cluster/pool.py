"""The workers that a scheduler has, as they come and go."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.util import find_spec

from distributed import Client
from distributed.comm.core import CommClosedError

from cytrain.errors import InputError
from cytrain.recipe.cluster.connections import Connection
from cytrain.recipe.observer import Observer

POLL_SECONDS = 0.5
_LOST_SCHEDULER = "the Dask scheduler has gone; start it again, and run with --resume"
_QUIET_SECONDS = 5  # Without a worker, before that is said.


class Pool:
    def __init__(
        self, client: Client, connection: Connection, patience: int, observer: Observer
    ) -> None:
        """`patience` is in seconds, for when there is no worker."""
        self.client = client
        self.known: Collection[str] = ()
        self._usable: list[str] = []
        self._paused: set[str] = set()  # Those that ever were.
        self._connection = connection
        self._patience = patience
        self._observer = observer
        self._next_look = 0.0
        _require_cytrain({"the scheduler": client.run_on_scheduler(find_spec, "cytrain")})

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Give one message for the many errors that losing the scheduler can cause."""
        try:
            yield
        except Exception as error:
            if self.client.status != "running" or isinstance(
                error, CancelledError | CommClosedError
            ):
                raise InputError(_LOST_SCHEDULER) from None
            raise

    def usable(self) -> list[str]:
        """Return the workers that take jobs, waiting for one if there are none."""
        if time.monotonic() < self._next_look:
            return self._usable
        started, is_said = time.monotonic(), False
        while True:
            address = self._look()
            if self._usable:
                self._next_look = time.monotonic() + POLL_SECONDS
                return self._usable
            waited, advice = time.monotonic() - started, self._connection.advice
            lack = f"scheduler at {address} has no worker to use"
            if waited >= self._patience:
                raise InputError(
                    f"the {lack} after the {self._patience} seconds of $CFG_QUEUE_WAIT; {advice}"
                )
            if waited >= _QUIET_SECONDS and not is_said:
                is_said = True
                self._observer.warn(f"The {lack}. Waiting up to {self._patience} seconds; {advice}")
            time.sleep(POLL_SECONDS)

    def _look(self) -> str:
        """Ask the scheduler about its workers, and return its address."""
        self._connection.replace_workers()
        if self.client.status != "running":
            raise InputError(_LOST_SCHEDULER)
        scheduler = self.client.scheduler_info(n_workers=-1)
        states = {name: worker["status"] for name, worker in scheduler["workers"].items()}
        if gone := len(set(self.known) - states.keys()):
            self._observer.note(f"Lost {gone} of the workers; their jobs go to others")
        if new := list(states.keys() - set(self.known)):
            _require_cytrain(self.client.run(find_spec, "cytrain", workers=new, on_error="ignore"))
        self.known = states.keys()
        self._usable = [name for name, state in states.items() if state == "running"]
        for name in {name for name, state in states.items() if state == "paused"} - self._paused:
            self._paused.add(name)
            self._observer.warn(
                f"The worker at {name} has paused near its memory limit, and its job may wait "
                "until it goes on or is stopped; raise that limit, or lower $CFG_MEMORY_BUDGET"
            )
        return str(scheduler["address"])


def _require_cytrain(found: Mapping[str, object]) -> None:
    """Ask before sending a task, which a process without the package could not even read."""
    for where, package in found.items():
        if package is None:
            raise InputError(f"{where} has no cytrain; install it on the cluster as it is here")
