"""From $CFG_QUEUE_TYPE to an executor."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from cytrain.errors import InputError
from cytrain.executor import Executor
from cytrain.recipe.workspace import Workspace

_LOCAL = ("Queue", "Queue::POSIX")
_RUNNING = "Queue::Dask"
_BATCH = ("Queue::PBS", "Queue::Slurm", "Queue::SGE")


@contextmanager
def open_executor(work: Workspace) -> Iterator[Executor]:
    """Call this with the project locked. A cluster is reached only when there is a task for it."""
    queue = work.config.choice("CFG_QUEUE_TYPE", (*_LOCAL, _RUNNING, *_BATCH))
    if queue in _LOCAL:
        yield Executor(work.threads)
        return
    needed = ["distributed", *(("dask_jobqueue", "cryptography") if queue in _BATCH else ())]
    if not all(map(find_spec, needed)):
        raise InputError(
            f"{work.config.source}: {queue} needs the extra 'cluster'; install it with "
            'pip install ".[cluster]" in a clone of cytrain'
        )
    from cytrain.recipe.cluster.connections import Batch, RunningScheduler
    from cytrain.recipe.cluster.executor import ClusterExecutor

    config = work.config
    logs = config.path("CFG_QMGR_DIR")
    connection = Batch(config, queue, logs) if queue in _BATCH else RunningScheduler(logs)
    with ClusterExecutor(
        connection,
        os.path.join(work.state_folder, "cluster"),
        config.integer("CFG_NPART", 1),
        config.integer("CFG_QUEUE_WAIT", 1),
        work.observer,
    ) as executor:
        yield executor
