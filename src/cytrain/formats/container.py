"""Sphinx's binary container: a text header, a byte-order mark, 32-bit words and a checksum."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Mapping

from cytrain.buffers import float_array
from cytrain.errors import InputError
from cytrain.formats.files import encode_text, read_bytes
from cytrain.formats.numbers import all_finite, checksum

_BYTE_ORDER_MARK = 0x11223344
_END_OF_HEADER = b"endhdr\n"
_WORD = 4


def is_container(data: bytes) -> bool:
    return data.startswith(b"s3\n")


class Reader:
    """Takes a container's words in order. Every size is checked against what the file holds."""

    def __init__(
        self, path: str, kind: str, version: str | None, data: bytes | None = None
    ) -> None:
        self.path = path
        self._kind = kind
        data = read_bytes(path) if data is None else data
        header_end = data.find(_END_OF_HEADER)
        if not is_container(data) or header_end < 0:
            raise self.error("it has no Sphinx binary header")
        lines = [line.split(None, 1) for line in data[:header_end].decode("latin-1").split("\n")]
        self.attributes = {line[0]: line[1].strip() for line in lines if len(line) == 2}
        if self.attributes.get("version") != version:
            raise self.error(f"its version is {self.attributes.get('version')}, not {version}")

        body = memoryview(data)[header_end + len(_END_OF_HEADER) :]
        if len(body) % _WORD or not body:
            raise self.error("it is truncated")
        words = body.cast("I")
        self._swapped = words[0] != _BYTE_ORDER_MARK
        if self._swapped:
            swapped = array("I", bytes(body))
            swapped.byteswap()
            words = memoryview(swapped)
        if words[0] != _BYTE_ORDER_MARK:
            raise self.error("its byte-order mark is damaged")
        self._words = words[1:]
        self._position = 0

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}: not a usable {self._kind} file: {cause}")

    def integer(self) -> int:
        return int(self._take(1)[0])

    def size(self) -> int:
        """Read the length of an axis, which cannot be zero."""
        size = self.integer()
        if size == 0:
            raise self.error("one of its sizes is zero")
        return size

    def integers(self, count: int | None = None) -> array[int]:
        """Read `count` signed integers, or a length and then that many."""
        values = array("i")
        values.frombytes(self._take(self.integer() if count is None else count).cast("B"))
        return values

    def floats(self, *allowed_lengths: int) -> array[float]:
        """Read a length, which must be one of those allowed, and then that many finite floats."""
        length = self.integer()
        if length not in allowed_lengths:
            raise self.error(f"it holds {length} numbers where its sizes say {allowed_lengths[0]}")
        values = float_array(self._take(length).cast("B"))
        if not all_finite(values):
            raise self.error("it holds NaN or infinite numbers")
        return values

    def blob(self) -> bytes:
        """Read a length in bytes and then those bytes, which no byte order affects."""
        length = self.integer()
        words = self.integers(-(-length // _WORD))
        if self._swapped:
            words.byteswap()
        return words.tobytes()[:length]

    def finish(self) -> None:
        """Check that the file ends here, and that its checksum, if it has one, is right."""
        if self.attributes.get("chksum0", "no") != "no":
            expected = checksum(self._words[: self._position])
            if self.integer() != expected:
                raise self.error("its checksum is wrong, so it is damaged or of another kind")
        if self._position != len(self._words):
            raise self.error("it has data after its end")

    def _take(self, count: int) -> memoryview:
        start, self._position = self._position, self._position + count
        if self._position > len(self._words):
            raise self.error("it is truncated, or of another kind")
        return self._words[start : self._position]


class Writer:
    """Collects words in the machine's byte order, as SphinxTrain does."""

    def __init__(self, version: str, **attributes: str) -> None:
        self._attributes = {"version": version, **attributes, "chksum0": "yes"}
        self._body: list[array[int] | array[float] | bytes] = []

    def integers(self, *values: int) -> None:
        self._body.append(array("i", values))

    def counted(self, values: array[int] | array[float]) -> None:
        """Write a length and then that many 32-bit values."""
        self.integers(len(values))
        self._body.append(values)

    def blob(self, data: bytes) -> None:
        self.integers(len(data))
        self._body.append(data + bytes(-len(data) % _WORD))

    def finish(self) -> bytes:
        total = 0
        for piece in filter(len, self._body):
            total = checksum(memoryview(piece).cast("B").cast("I"), total)
        end = total.to_bytes(_WORD, sys.byteorder)
        return b"".join([opening(self._attributes), *self._body, end])


def opening(attributes: Mapping[str, str]) -> bytes:
    """Encode the header and the byte-order mark."""
    header = encode_text("s3\n" + "".join(f"{key} {value}\n" for key, value in attributes.items()))
    padding = b" " * (-(len(header) + len(_END_OF_HEADER)) % 8)
    return header + padding + _END_OF_HEADER + _BYTE_ORDER_MARK.to_bytes(_WORD, sys.byteorder)
