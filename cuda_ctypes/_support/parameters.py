"""Checked calls: the `void **` that holds a kernel's parameters, or a list of options."""

from __future__ import annotations

import ctypes
import os
import sys

from .arrays import items_of, pointer_array
from .conversions import (
    is_device_memory,
    is_null,
    to_address,
    to_device_pointer,
    to_value,
    wrong_type,
)
from .memory import address_of, room_in, to_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .library import Library

_system = ctypes.CDLL("kernel32" if sys.platform == "win32" else None)


def _is_readable(address: int) -> bool:
    """The system tries it for us, and answers with an error where we would crash."""
    if sys.platform == "win32":
        return not _system.IsBadReadPtr(ctypes.c_void_p(address), 1)
    ends = os.pipe()
    try:
        return bool(_system.write(ends[1], ctypes.c_void_p(address), 1) == 1)
    finally:
        for end in ends:
            os.close(end)


def _goes_as_it_is(values: Any) -> bool:
    """Whether it is a null pointer, or C's own array of `void *`."""
    return is_null(values) or getattr(values, "_type_", None) is ctypes.c_void_p


def _to_storage(value: Any, label: str) -> tuple[Any, int | None]:
    """A pointer to where one parameter is stored, and how many bytes that is."""
    if is_device_memory(value):
        address = to_device_pointer(value, 0, label)
        value = ctypes.c_void_p(address)
        value.address = address  # which holds the Buffer
    if isinstance(value, (ctypes._SimpleCData, ctypes._Pointer)):
        return ctypes.byref(value), ctypes.sizeof(value)
    memory = to_memory(value, 0, label)
    if (value is None or isinstance(value, int)) and not _is_readable(address_of(memory)):
        raise TypeError(
            f"{label} must be what stores the value, such as ctypes.c_int(5): "
            f"{value} is not the address of any host memory"
        )
    return memory, room_in(value)


def to_parameters(values: Any, label: str) -> Any:
    """Each item stores one parameter. C's own array, or its address, goes as it is."""
    if _goes_as_it_is(values):
        return values or None
    if isinstance(values, int):
        return _to_storage(values, label)[0]
    if type(values) is tuple and list(map(type, values)) == [tuple, tuple]:
        values = _typed_values(*values, label)
    stored = [_to_storage(*item) for item in items_of(values, label)]
    array = pointer_array([memory for memory, _ in stored])
    array.sizes = [size for _, size in stored]
    return array


def _typed_values(values: Any, kinds: Any, label: str) -> list[Any]:
    """From cuda-bindings' form, `(values, types)`. A value whose type is None stores itself."""
    if len(values) != len(kinds):
        raise ValueError(f"{label} has {len(values)} values and {len(kinds)} types")
    typed = []
    for (value, own_label), kind in zip(items_of(values, label), kinds):
        if kind is None and isinstance(value, int):
            raise TypeError(f"{own_label} is a number, so it needs a type such as ctypes.c_int")
        if kind is not None and not isinstance(value, kind):
            converted = to_value(value, kind, own_label)
            value = converted if isinstance(converted, kind) else kind(converted)
            value.given = converted  # which holds its Buffer
        typed.append(value)
    return typed


def require_parameters(
    array: Any, kernel: Any, label: str, library: Library, ask: str, peek: str = "", clear: str = ""
) -> None:
    """Holds them against the kernel's own, where the library is new enough to tell."""
    loaded = library.load()
    if not isinstance(array, ctypes.Array) or not len(array) or not hasattr(loaded, ask):
        return
    if peek and getattr(loaded, peek)():
        return  # our last question would overwrite that failure
    sizes = getattr(array, "sizes", [None] * len(array))
    offset, needed = (ctypes.c_size_t * 1)(), (ctypes.c_size_t * 1)()
    for index, size in enumerate([*sizes, None]):
        if getattr(loaded, ask)(kernel, ctypes.c_size_t(index), offset, needed):
            break
        if index == len(sizes) and needed[0]:
            raise TypeError(f"{label} has {index} items, and the kernel takes more")
        if size is not None and size < needed[0]:
            raise ValueError(f"{label}[{index}] has {size} bytes, and the kernel takes {needed[0]}")
        needed[0] = 0
    if clear:
        getattr(loaded, clear)()


def to_options(values: Any, keys: Any, label: str, sizes: Any = None, lengths: Any = None) -> Any:
    """Numbers and buffers. `sizes` and `lengths` give the key that measures a buffer's key."""
    if _goes_as_it_is(values):
        return values or None
    items = [(_as_number(value), own) for value, own in items_of(values, label)]
    by_key = dict(zip(keys or (), items))
    for key, (value, own_label) in by_key.items():
        for table, unit in ((sizes, 1), (lengths, ctypes.sizeof(ctypes.c_void_p))):
            if table and table(key) in by_key:
                number, number_label = by_key[table(key)]
                extent = unit * to_address(number, number_label)
                to_memory(value, extent, own_label, written=table is sizes)
    return pointer_array([to_memory(value, 0, own_label) for value, own_label in items])


def _as_number(value: Any) -> Any:
    """An option's number stands in the array itself, so `c_uint(16)` means 16."""
    code = getattr(value, "_type_", "") if isinstance(value, ctypes._SimpleCData) else "-"
    return value.value if code in "?bBhHiIlLqQ" else value


def to_packed(values: Any, buffer_key: int, size_key: int, label: str) -> Any:
    """Keys and values in turn, among them a buffer and a pointer to its size."""
    if _goes_as_it_is(values):
        return values or None
    items = items_of(values, label)
    pinned = [to_memory(value, 0, own_label) for value, own_label in items]
    places = {address_of(pinned[i - 1]): i for i in range(1, len(items), 2)}
    if buffer_key in places and size_key in places:
        (buffer, buffer_label), (size, size_label) = (
            items[places[k]] for k in (buffer_key, size_key)
        )
        size_address = address_of(to_memory(size, ctypes.sizeof(ctypes.c_size_t), size_label))
        if isinstance(size, (int, type(None))) and not _is_readable(size_address):
            raise wrong_type(size, "what stores the size, such as a c_size_t", size_label)
        to_memory(buffer, ctypes.c_size_t.from_address(size_address).value, buffer_label)
    return pointer_array(pinned)
