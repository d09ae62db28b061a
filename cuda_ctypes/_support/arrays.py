"""Checked calls: sequences in, lists and named tuples out."""

from __future__ import annotations

import ctypes
import struct

from .conversions import from_value, is_null, to_integer, to_value, wrong_type
from .pointers import ctype_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ONLY_INT = {int}
_MOST_PACKERS = 256
_packers: dict[tuple[Any, int], tuple[Any, Any]] = {}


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


def _packer(kind: Any, length: int) -> tuple[Any, Any]:
    """The type `kind * length`, and for integers a function that packs the items."""
    if len(_packers) >= _MOST_PACKERS:
        _packers.clear()
    code = getattr(ctype := ctype_of(kind), "_type_", None)
    pack = struct.Struct(f"{length}{code}").pack if code in [*"bBhHiIlLqQ"] else None
    return _packers.setdefault((kind, length), (ctype * length, pack))


def to_array(values: Any, kind: Any, label: str) -> Any:
    """A C array of `kind`, or None for NULL."""
    if type(values) is list or type(values) is tuple:
        array_type, pack = _packers.get((kind, len(values))) or _packer(kind, len(values))
        if pack and _ONLY_INT.issuperset(map(type, values)):
            try:
                return array_type.from_buffer_copy(pack(*values))
            except (struct.error, ValueError, OverflowError):  # the code below names the number
                pass
        elif hasattr(kind, "_tag_") and {kind}.issuperset(map(type, values)):
            return array_type(*values)
    if is_null(values):
        return None
    if _is_array_of(values, kind):
        return values
    items = [to_value(value, kind, own_label) for value, own_label in items_of(values, label)]
    array = new_array(kind, len(items))
    array[:] = items
    array.given = values  # keeps alive any Buffer among the values
    return array


def count_of(ctype: Any, label: str, /, **arrays: Any) -> int:
    """The length that these arrays must share. An array that is None is left out."""
    count = -1
    for array in arrays.values():
        if array is not None and len(array) != count:
            if count >= 0:
                lengths = {name: len(each) for name, each in arrays.items() if each is not None}
                raise ValueError(f"{label}: these must have the same length: {lengths}")
            count = len(array)
    return to_integer(count, ctype, label) if count > 127 else max(count, 0)


def require_length(array: Any, length: int, label: str) -> None:
    """Only a short array is refused: spare items do no harm."""
    if array is not None and len(array) < length:
        raise ValueError(f"{label} has {len(array)} items, and the call needs {length}")


def write_back(array: Any) -> None:
    """Give the caller's structs what the call wrote to their copies."""
    for copy, original in zip(array or (), getattr(array, "given", ())):
        ctypes.memmove(ctypes.byref(original), ctypes.byref(copy), ctypes.sizeof(copy))


def to_list(array: Any, kind: Any, length: int | None = None) -> list[Any]:
    items: list[Any] = array[:length]
    is_converted = kind in (ctypes.c_char_p, ctypes.c_void_p) or hasattr(kind, "ctype")
    return [from_value(value, kind) for value in items] if is_converted else list(items)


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
