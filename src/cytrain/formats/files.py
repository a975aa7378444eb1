"""Reading users' files, and writing ours so that none is ever left half-written."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping

from cytrain.errors import InputError
from cytrain.formats import drafts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    Item = TypeVar("Item")

STANDARD_STREAM = "-"
_LONG_LIST_BYTES = 1 << 17
COMMENT_MARKS = ("#", ";;")


def read_bytes(path: str) -> bytes:
    """Read a whole file, or standard input for "-". An empty file is an error."""
    try:
        if path == STANDARD_STREAM:
            data = sys.stdin.buffer.read()
        else:
            drafts.finish_pending(os.path.dirname(path))
            with open(path, "rb", buffering=0) as file:
                data = file.read()
    except OSError as error:
        raise unreadable(path, error) from None
    if not data:
        raise InputError(f"{path}: the file is empty")
    return data


def unreadable(path: str, error: OSError) -> InputError:
    return InputError(f"{path}: cannot be read: {error.strerror}")


def _open_text(data: bytes, path: str) -> io.TextIOWrapper:
    """Decode UTF-8, carrying other bytes through unchanged so that Latin-1 corpora work."""
    if b"\0" in data:
        raise InputError(f"{path}: this is UTF-16 or binary, not plain text; save it as UTF-8")
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "surrogateescape")


def decode_text(data: bytes, path: str) -> str:
    return _open_text(data, path).read()


def encode_text(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def read_text(path: str) -> str:
    return decode_text(read_bytes(path), path)


def content_lines(data: bytes, path: str) -> Iterator[tuple[int, str]]:
    """Yield the number and stripped text of each line that is neither blank nor a comment."""
    for number, line in enumerate(_open_text(data, path), 1):
        line = line.strip()
        if line and not line.startswith(COMMENT_MARKS):
            yield number, line


def read_lines(path: str) -> Iterator[tuple[int, str]]:
    return content_lines(read_bytes(path), path)


class Repeatable(Iterable["Item"]):
    """Items that are made afresh for each loop over them, instead of being kept."""

    def __init__(self, start: Callable[[], Iterator[Item]]) -> None:
        self._start = start

    def __iter__(self) -> Iterator[Item]:
        return self._start()


def read_records(path: str, parse: Callable[[str], Item]) -> Iterable[Item]:
    """Parse each line, as often as the result is iterated. Of a long list only the bytes are kept."""
    data = read_bytes(path)
    records = Repeatable(lambda: (parse(line) for _, line in content_lines(data, path)))
    return list(records) if len(data) < _LONG_LIST_BYTES else records


def path_inside(folder: str, name: str) -> str:
    """Join a name that came from users' data to an output folder, which it may not leave."""
    if ".." in name.split("/"):
        raise InputError(f"'{name}' would be written outside {folder}; remove '..' from the name")
    return f"{folder}/{name}"


def write_files(contents: Mapping[str, bytes], remove: Iterable[str] = ()) -> None:
    """Write a set of files, creating folders, and remove others that would be stale beside them.

    Nothing changes until all are written, and the files of one folder change together even if the
    process is killed. "-" is standard output.
    """
    changes: dict[str, list[drafts.Change]] = {}

    def changes_in(folder: str) -> list[drafts.Change]:
        if folder not in changes:
            if folder and not os.path.isdir(folder):
                drafts.make_folder(folder)
            drafts.tidy(folder)
        return changes.setdefault(folder, [])

    path = ""
    try:
        for path, data in contents.items():
            if path == STANDARD_STREAM:
                sys.stdout.buffer.write(data)
            elif os.path.exists(path) and not os.path.isfile(path):
                with open(path, "wb") as file:  # A device or a pipe cannot be replaced.
                    file.write(data)
            else:
                final = os.path.realpath(path) if os.path.islink(path) else path
                folder, name = os.path.split(final)
                changes_in(folder).append((drafts.write_draft(folder, name, data), name))
        for path in remove:
            folder, name = os.path.split(path)
            drafts.finish_pending(folder)
            if path not in contents and os.path.lexists(path) and not os.path.isdir(path):
                changes_in(folder).append(("", name))
        for folder, staged in changes.items():
            path = os.path.join(folder, staged[0][1])
            drafts.commit(folder, staged)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
    finally:
        for folder, staged in changes.items():
            drafts.discard(folder, staged)


def write_file(path: str, data: bytes) -> None:
    write_files({path: data})


def check_writable(folder: str) -> None:
    """Create an output folder, so that a bad one is refused before the long work."""
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be created: {error.strerror}") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"{folder}: cannot be written: Permission denied")


def remove_file(path: str) -> None:
    if os.path.lexists(path):
        os.unlink(path)
