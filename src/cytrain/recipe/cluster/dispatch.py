"""Hands a task's jobs to workers, one at a time each, and fetches their results in order.

Left to Dask, a part would not return to the worker that has its features, and finished counts would
pile up without bound behind a slow part.
"""

from __future__ import annotations

import pickle
import threading
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor as Threads
from typing import Any

from distributed import Future, KilledWorker

from cytrain import __version__
from cytrain.errors import InputError
from cytrain.recipe.cluster import parcels
from cytrain.recipe.cluster.pool import POLL_SECONDS, Pool

_BACKLOG = 4  # Jobs, for each worker, that may be ahead of the one to fetch next.
_MOST_DEATHS = 4  # On one job.
_DEADLY = "one worker after another died on the same job; give them more memory or time"


class Dispatch:
    """A job is known by its place. `homes` has the worker that had each place last, and is updated."""

    def __init__(
        self, pool: Pool, fetcher: Threads, homes: dict[int, str], task: str, jobs: Sequence[str]
    ) -> None:
        """The task and the jobs are parcels."""
        self._pool, self._fetcher, self._homes = pool, fetcher, homes
        self._task, self._jobs = task, jobs
        self._waiting = list(range(len(jobs)))
        self._futures: dict[int, Future[bytes]] = {}
        self._deaths: Counter[int] = Counter()
        self._changed = threading.Event()

    def __iter__(self) -> Iterator[Any]:
        for place in range(len(self._jobs)):
            try:
                yield from pickle.loads(self._fetch(place))
            except KilledWorker:  # Workers that came back at one address, and so were not missed.
                raise InputError(_DEADLY) from None

    def _fetch(self, place: int) -> bytes:
        """The result is awaited on another thread, since its worker may die until it is here."""
        awaited, fetching = None, None
        while not (fetching and fetching.done()):
            self._changed.clear()
            self._hand_out(place)
            if (future := self._futures.get(place)) is not awaited:
                awaited = future
                fetching = self._fetcher.submit(future.result) if future else None
                if fetching:
                    fetching.add_done_callback(self._wake)
            if not (fetching and fetching.done()):
                self._changed.wait(POLL_SECONDS)
        data: bytes = fetching.result()
        self._futures.pop(place).release()
        return data

    def _hand_out(self, first: int) -> None:
        """Give each idle worker one of its own jobs if it has any, or else any other."""
        workers = self._pool.usable()
        self._take_back()
        busy = {self._homes[place] for place, future in self._futures.items() if not future.done()}
        due = self._waiting[: bisect_left(self._waiting, first + _BACKLOG * len(workers))]
        own = {self._homes.get(place): place for place in reversed(due)}
        idle = [worker for worker in workers if worker not in busy]
        for worker in sorted(idle, key=lambda worker: worker not in own)[: len(due)]:
            place = own.get(worker, due[0])
            due.remove(place)
            self._waiting.remove(place)
            self._homes[place] = worker
            arguments = __version__, self._task, self._jobs[place]
            future = self._pool.client.submit(
                parcels.perform, *arguments, workers=[worker], pure=False
            )
            future.add_done_callback(self._wake)
            self._futures[place] = future

    def _take_back(self) -> None:
        """Queue again the jobs of workers that have gone, finished or not."""
        for place in [each for each in self._futures if self._homes[each] not in self._pool.known]:
            self._futures.pop(place).cancel()
            insort(self._waiting, place)
            self._deaths[place] += 1
            if self._deaths[place] == _MOST_DEATHS:
                raise InputError(_DEADLY)

    def _wake(self, future: object) -> None:
        self._changed.set()
