"""Temporary folders that go even if Ctrl-C has to end the process at once."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from cytrain.formats import drafts


@contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[str]:
    scratch = TemporaryDirectory(prefix="cytrain-", dir=parent)
    drafts.when_abandoned.add(scratch.cleanup)
    try:
        with scratch as path:
            yield path
    finally:
        drafts.when_abandoned.discard(scratch.cleanup)
