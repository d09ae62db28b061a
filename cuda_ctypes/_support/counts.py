"""Checked calls: checking the count in one field of a struct against the list in another."""

from __future__ import annotations

import ctypes

from .allocations import room_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _room_in(record: Any, name: str) -> int | None:
    """How many items a field has room for. None for a null pointer or a bare address."""
    kind = record._settable_[name][0]
    if issubclass(kind, ctypes.Array):
        return int(kind._length_)
    field = ctypes.addressof(record) + getattr(type(record), name).offset
    address = ctypes.c_void_p.from_address(field).value
    room = room_at(address, record)[0] if address else None
    return room and room // (ctypes.sizeof(kind._type_) if issubclass(kind, ctypes._Pointer) else 1)


def require_own_counts(record: Any) -> None:
    for name, count_name in record._counts_.items():
        count = getattr(record, count_name)
        if count > 0 and (room := _room_in(record, name)) is not None and count > room:
            label = f"{type(record).__name__}.{count_name}"
            raise ValueError(f"{label} is {count}, and {name} has room for {room}")


def require_counts(value: Any, /, *paths: str, **only_if: int) -> None:
    """Checks each struct that a path leads to: "a.b" is `value.a.b`, and "" is `value` itself.

    For a path into a union, `only_if` has the field of `value` that says which member is in use.
    """
    if paths == ("",) and not only_if and hasattr(value, "_counts_"):  # the usual case, quickly
        require_own_counts(value)
    elif isinstance(value, (ctypes.Array, list)):
        # Check a list's own structs: our copies do not know the sizes behind their pointers.
        for item in getattr(value, "given", value):
            require_counts(item, *paths, **only_if)
    elif isinstance(value, ctypes._Pointer):
        require_counts(value[0] if value else None, *paths, **only_if)
    elif hasattr(value, "_counts_") and all(getattr(value, k, None) == only_if[k] for k in only_if):
        for first, _, rest in (path.partition(".") for path in paths):
            if not first:
                require_own_counts(value)
            elif first not in value._counts_:
                require_counts(getattr(value, first, None), rest)
            elif _room_in(value, first):  # a bare address is never followed
                require_counts(getattr(value, first)[: getattr(value, value._counts_[first])], rest)
