"""Starting, using and ending the processes of `server.py`. PocketSphinx holds the GIL."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from typing import Any

from cytrain.decoding.staging import Staged, undisguise

_COMPLAINT = re.compile(r'^(?:ERROR|FATAL): (?:"[^"]*", line \d+: )?(.*)', re.MULTILINE)


class DecoderFailure(Exception):
    """PocketSphinx gave up or crashed. The message is its reason."""

    def __init__(self, status: int, log: str) -> None:
        ending = [signal.strsignal(-status) or "killed"] if status < 0 else []
        reasons = complaints(log)[:3] + ending or log.splitlines()[-1:]
        super().__init__("; ".join(reasons) or "it ended without saying why")


def complaints(log: str) -> list[str]:
    return list(dict.fromkeys(_COMPLAINT.findall(log)))


class Workers:
    def __init__(self, sockets: list[Connection], load_log: str) -> None:
        self.load_log = load_log
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        for socket in sockets:
            self._idle.put(socket)

    def recognise(self, cepstra: bytes) -> tuple[Any, str]:
        """Return what `server.recognise` does, and the log. Any thread may call this."""
        socket = self._idle.get()
        try:
            socket.send_bytes(cepstra)
            status, result, log = socket.recv()
        except (EOFError, OSError):
            raise DecoderFailure(0, "its process was killed") from None
        finally:
            self._idle.put(socket)
        if status:
            raise DecoderFailure(status, _readable(log))
        return result, _readable(log)


@contextmanager
def start_workers(staged: Staged, count: int) -> Iterator[Workers]:
    """No process outlives the block. If this one is killed, they end with their utterances."""
    with ExitStack() as stack:
        log = stack.enter_context(tempfile.TemporaryFile())
        pairs = [[stack.enter_context(end) for end in Pipe()] for _ in range(count)]
        numbers = [theirs.fileno() for _, theirs in pairs]
        modules = os.pathsep.join(map(os.path.abspath, sys.path))
        # A new interpreter, since forking a process that has threads can deadlock. In a session of
        # its own, it and its children can be ended at one stroke, and Ctrl-C reaches only us.
        server = subprocess.Popen(
            [sys.executable, "-m", f"{__package__}.server", *map(str, numbers)],
            cwd=staged.folder,
            env={**os.environ, **staged.environment, "PYTHONPATH": modules},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=numbers,
            start_new_session=True,
        )
        stack.callback(_end, server)
        for _, theirs in pairs:
            theirs.close()
        sockets = [ours for ours, _ in pairs]
        try:
            sockets[0].send(staged.arguments)
            sockets[0].recv()
            status = None
        except (EOFError, ConnectionError):
            status = server.wait()
        log.seek(0)
        load_log = _readable(log.read())
        if status is not None:
            raise DecoderFailure(status, load_log)
        yield Workers(sockets, load_log)


def _end(server: subprocess.Popen[bytes]) -> None:
    if server.returncode is None:  # Once it has been waited for, its number may be another's.
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _readable(log: bytes) -> str:
    return undisguise(log.decode("utf-8", "surrogateescape"))
