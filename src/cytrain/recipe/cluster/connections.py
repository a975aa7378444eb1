"""The two ways to workers: a scheduler that is running, or our own and a batch system's jobs."""

from __future__ import annotations

import logging
import os
import shlex
import shutil
import socket
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from importlib import import_module
from typing import Any, Protocol

import dask.config
from distributed import Client, Security
from distributed.core import Status

from cytrain.errors import InputError
from cytrain.formats.files import check_writable
from cytrain.recipe.cluster import parcels
from cytrain.recipe.cluster.servers import PrivateScheduler, PrivateWorker
from cytrain.recipe.config import Config

_MEGABYTES_BESIDE_THE_STORE = 2048


class Connection(Protocol):
    advice: str  # For when there is no worker.

    def open(self, private_folder: str) -> AbstractContextManager[Client]: ...

    def replace_workers(self) -> None:
        """Ask again for those that have ended."""


class RunningScheduler:
    advice = "start some with 'dask worker'"

    def __init__(self, logs: str) -> None:
        self._logs = logs
        self._address = dask.config.get("scheduler-address", None)
        if not self._address:  # Given none, Dask would start a scheduler that is open to all.
            raise InputError(
                "Queue::Dask needs a running scheduler; set DASK_SCHEDULER_ADDRESS to its address"
            )

    @contextmanager
    def open(self, private_folder: str) -> Iterator[Client]:
        with _logging_to(self._logs):
            try:
                client = Client(self._address, set_as_default=False)
            except (OSError, RuntimeError, TypeError, ValueError) as error:
                raise InputError(
                    f"no Dask scheduler can be reached at {self._address}: {error}"
                ) from None
            with client:
                try:
                    yield client
                finally:
                    if client.status == "running":
                        with suppress(OSError):
                            client.run(parcels.forget, on_error="ignore")

    def replace_workers(self) -> None:
        """They are their owner's to replace."""


class Batch:
    """One job for each part of a pass, each with one worker process."""

    def __init__(self, config: Config, queue_type: str, logs: str) -> None:
        name = queue_type.removeprefix("Queue::")
        self._kind = getattr(import_module("dask_jobqueue"), f"{name.upper()}Cluster")
        self._system = name.lower()  # Its section of Dask's settings.
        self._command = self._kind.job_cls.submit_command
        if not shutil.which(self._command):
            raise InputError(
                f"{config.source} asks for {queue_type}, but this machine has no {self._command}; "
                "run where jobs can be submitted, or set $CFG_QUEUE_TYPE to 'Queue'"
            )
        self._queue = config.text("CFG_QUEUE_NAME")
        self._jobs = config.integer("CFG_NPART", 1)
        self._megabytes = config.integer("CFG_MEMORY_BUDGET") + _MEGABYTES_BESIDE_THE_STORE
        self._logs = logs
        self._refusals: list[str] = []
        self.advice = (
            f"see whether the jobs are still queued, and their output in {logs}; if they cannot "
            f"reach that address, name the network in DASK_JOBQUEUE__{self._system.upper()}__INTERFACE"
        )

    @contextmanager
    def open(self, private_folder: str) -> Iterator[Client]:
        # dask-jobqueue would otherwise end each job after half an hour.
        walltime = f"jobqueue.{self._system}.walltime"
        settings = {walltime: dask.config.get(walltime, None, config=dask.config.collect())}
        if self._queue:
            settings[f"jobqueue.{self._system}.queue"] = None
        with ExitStack() as stack:
            stack.enter_context(_logging_to(self._logs))
            stack.enter_context(dask.config.set(settings))
            try:
                self._cluster = stack.enter_context(self._start(*_write_keys(private_folder)))
            except (RuntimeError, ValueError) as error:
                raise InputError(
                    f"no scheduler can be started: {error}; check Dask's settings under "
                    f"jobqueue.{self._system}"
                ) from None
            client = Client(self._cluster, set_as_default=False, direct_to_workers=True)
            stack.enter_context(client)
            self.replace_workers()
            yield client

    def replace_workers(self) -> None:
        async def submit() -> None:
            self._cluster.scale(jobs=self._jobs)
            await self._cluster

        self._cluster.sync(submit)
        if self._refusals:
            reason = " ".join(self._refusals[0].rpartition("stderr:")[2].split())
            raise InputError(
                f"{self._command} refused a job: {reason}; check $CFG_QUEUE_NAME, and Dask's "
                f"settings under jobqueue.{self._system}"
            )

    def _setting(self, name: str) -> Any:
        return dask.config.get(f"jobqueue.{self._system}.{name}", None)

    def _start(self, certificate: str, key: str) -> Any:
        scheduler = dict(self._setting("scheduler-options") or {})
        if not (scheduler.get("host") or scheduler.get("interface") or self._setting("interface")):
            scheduler["host"] = socket.gethostname()  # Else it would listen on every address.
        # dask-jobqueue joins a job's words as they are, so each of ours is quoted.
        worker = [
            *("--worker-class", f"{PrivateWorker.__module__}.{PrivateWorker.__name__}"),
            *("--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key),
            *("--memory-limit", "0"),  # Near its limit a worker would pause, and for good.
            "--no-dashboard",
        ]
        return self._kind(
            job_cls=self._job_class(),
            scheduler_cls=PrivateScheduler,
            scheduler_options=scheduler | {"dashboard": False, "dashboard_address": None},
            protocol="tls",
            security=Security(
                require_encryption=True,
                tls_ca_file=certificate,
                tls_client_cert=certificate,
                tls_client_key=key,
                tls_scheduler_cert=certificate,
                tls_scheduler_key=key,
            ),
            silence_logs=False,
            job_name="cytrain",
            cores=self._setting("cores") or 1,
            memory=self._setting("memory") or f"{self._megabytes}MiB",
            processes=1,
            nanny=False,
            python=self._setting("python") or shlex.quote(sys.executable),
            worker_extra_args=[*self._setting("worker-extra-args"), *map(shlex.quote, worker)],
        )

    def _job_class(self) -> type:
        """A script's directives cannot be quoted, so the cfg's text goes on the command line."""
        if self._system == "slurm":
            words = [f"--output={self._logs.replace('%', '%%')}/cytrain-%j.out"]
            words += [f"--partition={self._queue}"] if self._queue else []
        else:
            words = ["-o", f"{self._logs}/", "-e", f"{self._logs}/"]
            words += ["-q", self._queue] if self._queue else []

        refusals = self._refusals

        class Job(self._kind.job_cls):  # type: ignore[misc, name-defined]
            submit_command = shlex.join([self._command, *words])

            def __init__(self, *arguments: Any, **options: Any) -> None:
                # It would add the paths of the keys again, unquoted.
                super().__init__(*arguments, **options | {"security": None})

            async def start(self) -> None:
                try:
                    await super().start()
                except (OSError, RuntimeError, ValueError) as error:
                    refusals.append(str(error))  # Raised, it would keep the cluster from closing.
                    self.status = Status.running

            async def close(self) -> None:
                await super().close()
                self.status = Status.closed  # A closing cluster asserts this.

        return Job


def _write_keys(folder: str) -> tuple[str, str]:
    """Make a certificate and its key, for this run alone. Whoever has the key is trusted."""
    made = Security.temporary()
    files = {f"{folder}/tls.crt": made.tls_ca_file, f"{folder}/tls.key": made.tls_worker_key}
    for path, text in files.items():
        with open(path, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(text)
    certificate, key = files
    return certificate, key


@contextmanager
def _logging_to(folder: str) -> Iterator[None]:
    """Keep Dask's messages off the screen."""
    check_writable(folder)
    loggers = map(logging.getLogger, ("distributed", "distributed.client", "tornado.application"))
    usual = {logger: logger.handlers for logger in loggers}  # Dask gives each its own.
    handler = logging.FileHandler(f"{folder}/dask.log", "w", "utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    for logger in usual:
        logger.handlers = [handler]
    try:
        yield
    finally:
        for logger, handlers in usual.items():
            logger.handlers = handlers
        handler.close()
