"""Replacing files so that a kill leaves those of each folder all old or all new.

New bytes go to a hidden draft, which is then renamed. Several changes to one folder are first
listed in a journal there. Whoever next reads or writes in a folder with a journal carries it out.
"""

from __future__ import annotations

import os
from _thread import allocate_lock
from collections.abc import Callable, Iterable
from itertools import count

from cytrain.errors import InputError

JOURNAL = ".cytrain-journal"
_JOURNAL_VERSION = "cytrain journal 1"
_SUFFIX = ".part"
_HOST = os.uname().nodename.replace(".", "_").replace("/", "_")

# The name of a draft and of the file that it replaces. Without a draft, the file is removed.
Change = tuple[str, str]

when_abandoned: set[Callable[[], object]] = set()  # Other things to remove then.

_serials = count()
_swept: set[str] = set()
_unclaimed: set[str] = set()  # This process's drafts that no journal lists.
_journalling = allocate_lock()


def make_folder(folder: str) -> None:
    with _journalling:  # So that none is made after `abandon`.
        os.makedirs(folder, exist_ok=True)


def write_draft(folder: str, name: str, data: bytes) -> str:
    """Write the next contents of a file beside it, and return the draft's name."""
    draft = f".{name[:32]}.{_HOST}.{os.getpid()}.{next(_serials)}{_SUFFIX}"
    path = os.path.join(folder, draft)
    _unclaimed.add(path)
    try:
        with open(path, "wb") as file:
            file.write(data)
    except BaseException:
        discard(folder, [(draft, name)])
        raise
    return draft


def discard(folder: str, changes: Iterable[Change]) -> None:
    """Remove those drafts that were never committed."""
    for draft, _ in changes:
        if (path := os.path.join(folder, draft)) in _unclaimed:
            _remove(path)
            _unclaimed.discard(path)


def commit(folder: str, changes: list[Change]) -> None:
    """Make all the changes. If the process dies, either none is made or the journal lists all."""

    def journalled() -> None:
        _replay(folder)  # Its writer died while this one waited for the folder.
        fields = [_JOURNAL_VERSION, *(name for change in changes for name in change)]
        journal = write_draft(folder, JOURNAL, os.fsencode("\0".join(fields)))
        with _journalling:
            # Disowned first: a draft that is left over does no harm, one that is missing would.
            _disown(folder, [*changes, (journal, JOURNAL)])
            try:
                os.replace(os.path.join(folder, journal), os.path.join(folder, JOURNAL))
            finally:
                _replay(folder)

    if len(changes) > 1:
        _with_folder_locked(folder, journalled)
    else:
        _apply(folder, *changes[0])
        _disown(folder, changes)


def finish_pending(folder: str) -> None:
    """Complete the changes that a killed process began. Call it before asking which files exist."""
    if os.access(os.path.join(folder, JOURNAL), os.F_OK):
        try:
            _with_folder_locked(folder, lambda: _replay(folder))
        except OSError as error:
            raise InputError(
                f"{folder or '.'}: its files were being replaced when a run was killed, and that "
                f"cannot be finished: {error.strerror}; make the folder writable, or copy all of it"
            ) from None


def tidy(folder: str) -> None:
    """Prepare to write in a folder. The first time, remove what dead processes left there."""
    orphans = []
    if folder not in _swept:
        _swept.add(folder)
        if os.access(folder or ".", os.R_OK):
            orphans = list(filter(_is_orphan, os.listdir(folder or ".")))
    finish_pending(folder)  # Only now, when the owners of those drafts can write no journal.
    for name in orphans:
        _remove(os.path.join(folder, name))


def abandon() -> None:
    """Remove every thread's drafts, just before the process exits. No set is committed after."""
    _journalling.acquire(timeout=0.2)
    for path in list(_unclaimed):
        _remove(path)
    for clean_up in 2 * list(when_abandoned):  # Each thread may add one more draft meanwhile.
        clean_up()


def _is_orphan(name: str) -> bool:
    """Tell the draft of a dead process. Those of other hosts may be a cluster's, and alive."""
    if not name.endswith(_SUFFIX):
        return False
    match name.rsplit(".", 4):
        case [stem, host, pid, _, _] if stem.startswith(".") and host == _HOST:
            try:
                os.kill(int(pid), 0)
            except (OSError, ValueError, OverflowError) as error:
                return isinstance(error, ProcessLookupError)
    return False


def _replay(folder: str) -> None:
    path = os.path.join(folder, JOURNAL)
    try:
        with open(path, "rb") as file:
            version, *names = os.fsdecode(file.read()).split("\0")
    except FileNotFoundError:
        return
    # A journal can arrive inside a downloaded model, so it may name nothing outside its folder.
    if version != _JOURNAL_VERSION or len(names) % 2 or any("/" in name for name in names):
        raise InputError(f"{path}: it is damaged; remove it and write the folder's files again")
    for draft, name in zip(names[::2], names[1::2], strict=True):
        try:
            _apply(folder, draft, name)
        except FileNotFoundError:
            pass  # This one was made before the kill.
    _remove(path)


def _apply(folder: str, draft: str, name: str) -> None:
    if draft:
        os.replace(os.path.join(folder, draft), os.path.join(folder, name))
    else:
        os.unlink(os.path.join(folder, name))


def _disown(folder: str, changes: Iterable[Change]) -> None:
    _unclaimed.difference_update([os.path.join(folder, draft) for draft, _ in changes])


def _remove(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        pass  # It is gone already, or is another user's; either way nothing depends on it.


def _with_folder_locked(folder: str, action: Callable[[], None]) -> None:
    import fcntl

    descriptor = os.open(folder or ".", os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except OSError:
            pass  # NFS locks no folders. That matters only if two sets are written at one instant.
        action()
    finally:
        os.close(descriptor)
