"""The executor whose jobs run on Dask's workers."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

from cytrain.executor import Executor
from cytrain.recipe.cluster import parcels
from cytrain.recipe.cluster.connections import Connection
from cytrain.recipe.cluster.dispatch import Dispatch
from cytrain.recipe.cluster.pool import Pool
from cytrain.recipe.observer import Observer

if TYPE_CHECKING:
    from cytrain.executor import Item, Job, Result, Task

_MOST_ITEMS = 4096  # In one job, whose results are all in memory at once.


class ClusterExecutor(Executor):
    shared_folder: str

    def __init__(
        self, connection: Connection, folder: str, parts: int, patience: int, observer: Observer
    ) -> None:
        """`folder` is made and removed. `patience` is in seconds, for when there is no worker."""
        self.shared_folder = folder
        self._connection = connection
        self._parts = parts
        self._patience = patience
        self._observer = observer
        self._stack = ExitStack()
        self._fetcher = self._stack.enter_context(ThreadPoolExecutor(1))
        self._homes: dict[int, str] = {}
        self._packed: list[tuple[object, str]] = []  # The last jobs, and their files.

    def __enter__(self) -> ClusterExecutor:
        shutil.rmtree(self.shared_folder, ignore_errors=True)  # A killed run's.
        os.mkdir(self.shared_folder, 0o700)
        return self

    def __exit__(self, *failure: object) -> None:
        # The keys go first, since Ctrl-C leaves little time.
        shutil.rmtree(self.shared_folder, ignore_errors=True)
        self._stack.close()

    def divide(self, items: Sequence[Item], in_sequence: bool = False) -> list[Sequence[Item]]:
        if in_sequence or not items:
            return [items]
        with self._pool.watched():
            workers = len(self._pool.usable())
        total = len(items)
        count = min(total, max(self._parts, workers, -(-total // _MOST_ITEMS)))
        return [items[a:b] for a, b in pairwise(total * n // count for n in range(count + 1))]

    def run(
        self, task: Task[Job, Result], jobs: Sequence[Job], commit: Callable[[Result], object]
    ) -> None:
        parcel = parcels.pack(task, self.shared_folder)
        with self._pool.watched():
            for result in Dispatch(
                self._pool, self._fetcher, self._homes, parcel, self._pack(jobs)
            ):
                commit(result)
        os.remove(parcel)

    @cached_property
    def _pool(self) -> Pool:
        client = self._stack.enter_context(self._connection.open(self.shared_folder))
        return Pool(client, self._connection, self._patience, self._observer)

    def _pack(self, jobs: Sequence[object]) -> list[str]:
        """Each pass of a stage has the same jobs, which are written once."""
        if list(map(id, jobs)) != [id(job) for job, _ in self._packed]:
            for _, path in self._packed:
                os.remove(path)
            self._packed = [(job, parcels.pack(job, self.shared_folder)) for job in jobs]
        return [path for _, path in self._packed]
