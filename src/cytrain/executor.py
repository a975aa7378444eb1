"""Where the recipe's heavy work runs: on this machine's threads, or on a cluster."""

from __future__ import annotations

from collections.abc import Callable, Sequence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    Item = TypeVar("Item")
    Job = TypeVar("Job")
    Result = TypeVar("Result")

    # Does one job on so many threads, and gives its results, in order, to the last argument.
    Task = Callable[[Job, int, Callable[[Result], object]], object]


class Executor:
    """Runs jobs here, one after another, each on all threads. `recipe.cluster` has the other kind.

    For that one's sake, tasks, jobs and results must pickle, paths must be absolute, a job may not
    change once it has been given, and doing it twice must do no harm.
    """

    shared_folder: str | None = None  # For scratch files that tasks read. None means anywhere.

    def __init__(self, threads: int) -> None:
        self.threads = threads

    def divide(self, items: Sequence[Item], in_sequence: bool = False) -> list[Sequence[Item]]:
        """Cut a list into jobs. Items `in_sequence` depend on those before, and so stay together."""
        return [items]

    def run(
        self, task: Task[Job, Result], jobs: Sequence[Job], commit: Callable[[Result], object]
    ) -> None:
        """`commit` is called in this process, by one thread at a time, in the order of the jobs."""
        for job in jobs:
            task(job, self.threads, commit)
