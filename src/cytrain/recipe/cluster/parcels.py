"""Tasks and jobs reach workers as files, and Dask carries only their names.

A file outlives any worker, which data scattered with Dask does not, and a model that every worker
needs does not pass through the scheduler once for each.
"""

from __future__ import annotations

import pickle
import socket
import tempfile
import threading
from functools import lru_cache
from typing import Any

from distributed import get_worker

from cytrain import __version__
from cytrain.errors import InputError
from cytrain.recipe.store import clear_resident_store

# A task uses all of its worker's threads, and has the worker's store to itself.
_one_at_a_time = threading.Lock()


def pack(thing: object, folder: str) -> str:
    """Write a file that only this user can read. Its name is new, so no NFS client has it cached."""
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        pickle.dump(thing, file, pickle.HIGHEST_PROTOCOL)
    return file.name


def perform(version: str, task_path: str, job_path: str) -> bytes:
    """On a worker, do one job. Return its results pickled, or Dask would turn records into lists."""
    if version != __version__:
        raise InputError(
            f"the worker on {socket.gethostname()} has cytrain {__version__}, not {version}; "
            "install the same everywhere"
        )
    results: list[object] = []
    with _one_at_a_time:
        _unpack_task(task_path)(_unpack(job_path), get_worker().state.nthreads, results.append)
    return pickle.dumps(results, pickle.HIGHEST_PROTOCOL)


def forget() -> None:
    """On a worker that outlives the run, free its memory, unless another run is using it."""
    if _one_at_a_time.acquire(blocking=False):
        _unpack_task.cache_clear()
        clear_resident_store()
        _one_at_a_time.release()


def _unpack(path: str) -> Any:
    try:
        with open(path, "rb") as file:
            return pickle.load(file)
    except OSError as error:
        raise InputError(
            f"the worker on {socket.gethostname()} cannot read {path}: {error.strerror}; workers "
            "must run as you, and see the project under the same path"
        ) from None


_unpack_task = lru_cache(maxsize=1)(_unpack)
