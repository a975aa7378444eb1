"""`NamedTuple` without importing `typing`, which takes as long as the interpreter's own start.

For the same reason, modules that the small programs load set `TYPE_CHECKING = False` themselves.
"""

from __future__ import annotations

__all__ = ["NamedTuple"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NamedTuple
else:
    from collections import namedtuple

    class _RecordType(type):
        def __new__(cls, name, bases, body):
            if not bases:
                return super().__new__(cls, name, bases, body)
            fields = list(body["__annotations__"])
            defaults = [body.pop(field) for field in fields if field in body]
            record = namedtuple(name, fields, defaults=defaults)
            for key, value in body.items():
                setattr(record, key, value)
            return record

    class NamedTuple(metaclass=_RecordType):
        pass
