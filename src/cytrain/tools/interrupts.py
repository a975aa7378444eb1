"""Ctrl-C that works inside a kernel, where Python cannot raise KeyboardInterrupt."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` imports enum, which takes milliseconds.
import os
import time
from _thread import start_new_thread

from cytrain.formats import drafts

INTERRUPTED = 130
_GRACE_SECONDS = 0.5


def enforce_interrupts(last_words: str) -> None:
    """See that Ctrl-C ends the process. Call this once, from the main thread of an executable.

    KeyboardInterrupt is raised as usual. If the process still lives half a second later, a thread
    that has slept until then removes unfinished files, prints `last_words` and exits.
    """
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    _signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)

    def watch() -> None:
        while _signal.SIGINT not in os.read(signals, 64):
            pass
        time.sleep(_GRACE_SECONDS)
        try:
            drafts.abandon()
            os.write(2, os.fsencode(f"{last_words}\n"))
        finally:
            os._exit(INTERRUPTED)

    start_new_thread(watch, ())
