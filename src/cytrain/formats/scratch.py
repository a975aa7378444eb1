"""Temporary folders that go even if Ctrl-C has to end the process at once."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from cytrain.formats import drafts


@contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[str]:
    path = tempfile.mkdtemp(prefix="cytrain-", dir=parent)
    remove = partial(shutil.rmtree, path, ignore_errors=True)
    drafts.when_abandoned.add(remove)
    try:
        yield path
    finally:
        remove()
    # After an exception it stays listed, since a thread that is still writing may make it again.
    drafts.when_abandoned.discard(remove)
