"""Checked calls: sequences in, lists and named tuples out."""

from __future__ import annotations

import ctypes

from .conversions import from_value, is_null, to_integer, to_value, wrong_type
from .memory import address_of, to_memory
from .pointers import ctype_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def new_array(kind: Any, length: int) -> Any:
    return (ctype_of(kind) * length)()


def size_of(kind: Any) -> int:
    return ctypes.sizeof(ctype_of(kind))


def _is_array_of(values: Any, kind: Any) -> bool:
    return isinstance(values, ctypes.Array) and values._type_ is ctype_of(kind)


def items_of(values: Any, label: str) -> list[tuple[Any, str]]:
    is_sequence = hasattr(values, "__len__") and hasattr(values, "__getitem__")
    if not is_sequence or isinstance(values, (str, bytes, dict)):
        raise wrong_type(values, "a sequence", label)
    return [(value, f"{label}[{i}]") for i, value in enumerate(values)]


def to_array(values: Any, kind: Any, label: str) -> Any:
    if is_null(values):
        return None
    if _is_array_of(values, kind):
        return values
    items = [to_value(value, kind, own_label) for value, own_label in items_of(values, label)]
    array = new_array(kind, len(items))
    array[:] = items
    array._room_ = ctypes.sizeof(array)  # see `room_at`
    array.given = values  # a Buffer among them must last as long
    return array


def to_pointers(values: Any, label: str, extents: Any = None, written: bool = False) -> Any:
    """A `void **`, each item of which is memory on the host or on the device, or a number."""
    if is_null(values):
        return None
    if _is_array_of(values, ctypes.c_void_p):
        return values
    sizes = [*(extents or ()), *[0] * len(items_of(values, label))]
    items = zip(items_of(values, label), sizes)
    return pointer_array(
        [to_memory(value, size, own, written, anywhere=True) for (value, own), size in items]
    )


def pointer_array(pinned: list[Any]) -> Any:
    """Of what `to_memory` returned. A NULL follows, for the arrays that end at one."""
    ended = (ctypes.c_void_p * (len(pinned) + 1))(*map(address_of, pinned))
    array: Any = (ctypes.c_void_p * len(pinned)).from_buffer(ended)
    array.pinned = pinned
    return array


def count_of(ctype: Any, label: str, /, **arrays: Any) -> int:
    """The length that these arrays share. One that is None has no say."""
    lengths = {name: len(array) for name, array in arrays.items() if array is not None}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"{label}: these must have the same length: {lengths}")
    return to_integer(max(lengths.values(), default=0), ctype, label)


def require_length(array: Any, length: int, label: str) -> None:
    """The call reads `length` items. Spare ones do no harm."""
    if array is not None and len(array) < length:
        raise ValueError(f"{label} has {len(array)} items, and the call needs {length}")


def write_back(array: Any) -> None:
    """Give the caller's structs what the call wrote to their copies."""
    for copy, original in zip(array or (), getattr(array, "given", ())):
        ctypes.memmove(ctypes.byref(original), ctypes.byref(copy), ctypes.sizeof(copy))


def to_list(array: Any, kind: Any, length: int | None = None) -> list[Any]:
    return [from_value(value, kind) for value in array[:length]]


def copy_to_list(address: int | None, kind: Any, length: int) -> list[Any]:
    array = new_array(kind, length if address else 0)
    ctypes.memmove(array, address or 0, ctypes.sizeof(array))
    return to_list(array, kind)


class _Outputs(dict):  # type: ignore[type-arg]
    """Named tuples by "name field field", made on demand because `collections` loads slowly."""

    def __missing__(self, key: str) -> Any:
        from collections import namedtuple

        name, *fields = key.split()
        make: Any = namedtuple
        kind = make(name, fields, rename=True)
        kind.__reduce__ = lambda values: (_restore_outputs, (key, *values))
        return self.setdefault(key, kind)


output_types = _Outputs()
new_tuple = tuple.__new__


def _restore_outputs(key: str, *values: object) -> object:
    return new_tuple(output_types[key], values)
