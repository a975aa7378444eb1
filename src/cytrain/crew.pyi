from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

class Job: ...
class Worker: ...

_Job = TypeVar("_Job", bound=Job)

def run_jobs(
    jobs: Iterable[_Job], workers: Sequence[Worker], report: Callable[[_Job], object], room: int
) -> None: ...
