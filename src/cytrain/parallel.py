"""Work on threads, commit in input order: results never depend on the number of threads."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    Item = TypeVar("Item")
    Result = TypeVar("Result")

# Finished results that may wait, per thread, behind one slow item.
_BACKLOG = 4


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def start_threads(targets: Iterable[Callable[[], object]]) -> list[threading.Thread]:
    """Start as many as the system allows. The caller works too, so fewer only take longer."""
    started = []
    for target in targets:
        thread = threading.Thread(target=target, daemon=True)
        try:
            thread.start()
        except RuntimeError:
            break
        started.append(thread)
    return started


def run_in_order(
    items: Iterable[Item],
    work: Callable[[Item], Result],
    commit: Callable[[Result], object],
    threads: int,
) -> None:
    """Call `commit(work(item))` for each item, with `work` on several threads at once.

    `items` is advanced, and `commit` is called, by one thread at a time and in order. The first
    exception stops all threads and is raised here. Unlike an executor this has no dispatching
    thread: waking one costs more than a short utterance takes.
    """
    numbered = enumerate(items)
    finished: dict[int, Result] = {}
    failures: list[BaseException] = []
    taking, committing = threading.Lock(), threading.Lock()
    progress = threading.Condition()
    taken = committed = 0
    is_waiting = False

    def has_room() -> bool:
        return taken - committed < _BACKLOG * threads or bool(failures)

    def take() -> tuple[int, Item] | None:
        nonlocal taken, is_waiting
        with taking:
            if not has_room():
                is_waiting = True
                with progress:
                    progress.wait_for(has_room)
                is_waiting = False
            job = None if failures else next(numbered, None)
            taken += job is not None
            return job

    def commit_finished() -> None:
        nonlocal committed
        # A thread that finds the lock taken leaves its result to the holder, which looks again.
        while committed in finished and not failures and committing.acquire(blocking=False):
            try:
                if committed in finished:
                    commit(finished.pop(committed))
                    committed += 1
            finally:
                committing.release()
            if is_waiting:
                with progress:
                    progress.notify()

    def serve() -> None:
        try:
            while (job := take()) is not None:
                finished[job[0]] = work(job[1])
                commit_finished()
        except BaseException as failure:
            failures.append(failure)
            with progress:
                progress.notify_all()

    helpers = start_threads([serve] * (threads - 1))
    serve()
    # After Ctrl-C, waiting for the other threads' items would only delay the exit.
    if not (failures and isinstance(failures[0], KeyboardInterrupt)):
        for helper in helpers:
            helper.join()
    if failures:
        raise failures[0]


def map_in_order(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> list[Result]:
    results: list[Result] = []
    run_in_order(items, work, results.append, threads)
    return results
