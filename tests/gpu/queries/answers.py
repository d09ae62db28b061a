"""Answers as plain data, so that ours and cuda-bindings' can be compared."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Iterator
from typing import Any

# Fields to which CUDA gives no meaning. A LUID has one only on Windows.
_MEANINGLESS = re.compile(r"_|pad$|reserved\d*$|luid")
UNKNOWN: Any = object()  # in place of what cuda-bindings cannot tell


def plain(value: Any) -> Any:
    """One of our values as numbers, texts, lists and dicts."""
    if isinstance(value, (ctypes.Structure, ctypes.Union)):
        return dict(_fields(value))
    if isinstance(value, (list, ctypes.Array)):
        return [plain(item) for item in value]
    if isinstance(value, bytes):
        return value.partition(b"\0")[0].decode(errors="replace")
    if isinstance(value, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        return ctypes.cast(value, ctypes.c_void_p).value or 0
    return value if isinstance(value, (str, float)) else int(value or 0)


def _fields(record: Any) -> Iterator[tuple[str, Any]]:
    for name, kind, *_ in record._fields_:
        if name in record._anonymous_:
            yield from _fields(getattr(record, name))
        # cuda-bindings follows a typed pointer, even in a member of a union that is not in use.
        elif not _MEANINGLESS.match(name) and not issubclass(kind, _FOLLOWED):
            yield name, plain(getattr(record, name))


_FOLLOWED = (ctypes._Pointer, ctypes.c_char_p)


def shaped_like(ours: Any, theirs: Any) -> Any:
    """A value of cuda-bindings, read by the names and in the form of a plain one of ours."""
    if theirs is UNKNOWN:
        return UNKNOWN
    if isinstance(ours, dict):
        fields = {name: shaped_like(item, _field(theirs, name)) for name, item in ours.items()}
        assert not fields or any(each is not UNKNOWN for each in fields.values()), theirs
        return fields
    if isinstance(ours, list):
        items = list(theirs)
        return [*map(shaped_like, ours, items), *items[len(ours) :]]
    if isinstance(ours, (str, float)):
        return plain(theirs)
    return int(theirs or 0)


def _field(record: Any, name: str) -> Any:
    """Its release may lack the field. A number that an enum does not list is None, or an error."""
    try:
        value = getattr(record, name, None)
    except (ValueError, KeyError):
        return UNKNOWN
    return UNKNOWN if value is None else value


def differences(ours: Any, theirs: Any, where: str) -> Iterator[str]:
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        for name in ours:
            yield from differences(ours[name], theirs[name], f"{where}.{name}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs)):
            yield from differences(*pair, f"{where}[{index}]")
    # The bits of another member of a union can read as NaN.
    elif theirs is not UNKNOWN and ours != theirs and repr(ours) != repr(theirs):
        yield f"{where} is {ours!r}, not {theirs!r}"
