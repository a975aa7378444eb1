"""Dask's scheduler and worker, made to listen only where they must.

Even without a dashboard each opens an HTTP port, which has neither TLS nor a password.
"""

from __future__ import annotations

import os
import threading
from typing import Any

from distributed import Scheduler, Worker
from distributed.comm.addressing import get_address_host
from distributed.utils import get_ip

_CLOSING_SECONDS = 5


class PrivateScheduler(Scheduler):
    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        pass


class PrivateWorker(Worker):
    def __init__(self, scheduler: str, **options: Any) -> None:
        if not (options.get("host") or options.get("interface")):
            # Else it would listen on every address, not just the one that faces the scheduler.
            options["host"] = get_ip(get_address_host(scheduler))
        super().__init__(scheduler, **options)

    async def close(self, *arguments: Any, **options: Any) -> Any:
        # The process would wait for its task, and can hang if a signal comes while it is closing.
        deadline = threading.Timer(_CLOSING_SECONDS, os._exit, [1])
        deadline.daemon = True
        deadline.start()
        return await super().close(*arguments, **options)

    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        pass
