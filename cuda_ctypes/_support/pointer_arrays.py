"""Checked calls: arrays of `void *`, which hold memory, options, or keys and values in turn."""

from __future__ import annotations

import ctypes
import os
import struct
import sys

from .arrays import items_of
from .conversions import is_null, to_address, wide, wrong_type
from .memory import address_of, to_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_system = ctypes.CDLL("kernel32" if sys.platform == "win32" else None, use_errno=True)
_ERRNOS_OF_A_READ_PATH = (2, 9)  # ENOENT and EBADF


def is_readable(address: int) -> bool:
    """Lets a system call read the address: it returns an error where we would crash."""
    if sys.platform == "win32":
        return not _system.IsBadReadPtr(ctypes.c_void_p(address), 1)
    # Quick test: Linux reads `address` as a path before it rejects the descriptor -1. That read
    # may fail past the first byte, so confirm a failure by writing one byte to a pipe.
    if _system.faccessat(-1, wide(address), 0, 0) and ctypes.get_errno() in _ERRNOS_OF_A_READ_PATH:
        return True
    ends = os.pipe()
    try:
        return bool(_system.write(ends[1], ctypes.c_void_p(address), 1) == 1)
    finally:
        for end in ends:
            os.close(end)


def goes_as_it_is(values: Any) -> bool:
    """Whether `values` is NULL, or already a ctypes `void **`."""
    return is_null(values) or getattr(values, "_type_", None) is ctypes.c_void_p


def to_pointers(values: Any, label: str, extents: Any = None, written: bool = False) -> Any:
    """A `void **`, each item of which is memory on the host or on the device, or a number."""
    if goes_as_it_is(values):
        return values or None
    sizes = [*(extents or ()), *[0] * len(items_of(values, label))]
    items = zip(items_of(values, label), sizes)
    return pointer_array(
        [to_memory(value, size, own, written, anywhere=True) for (value, own), size in items]
    )


def pointer_array(pinned: list[Any]) -> Any:
    """The addresses of what `to_memory` returned. A NULL follows, as some arrays end at one."""
    ended = bytearray(struct.pack(f"{len(pinned) + 1}P", *map(address_of, pinned), 0))
    array: Any = (ctypes.c_void_p * len(pinned)).from_buffer(ended)
    array.pinned = pinned
    return array


def _pin(value: Any, label: str) -> Any:
    """As `to_memory`, but a number stays one, which is quicker to put into an array."""
    return value if type(value) is int and not value >> 64 else to_memory(value, 0, label)


def to_options(values: Any, keys: Any, label: str, sizes: Any = None, lengths: Any = None) -> Any:
    """Option values. `sizes` (bytes) and `lengths` (items) map a buffer's key to its size's."""
    if goes_as_it_is(values):
        return values or None
    items = [(_as_number(value), own) for value, own in items_of(values, label)]
    by_key = dict(zip(keys or (), items))
    for key, (value, own_label) in by_key.items():
        for table, unit in ((sizes, 1), (lengths, ctypes.sizeof(ctypes.c_void_p))):
            if table and table(key) in by_key:
                number, number_label = by_key[table(key)]
                extent = unit * to_address(number, number_label)
                to_memory(value, extent, own_label, written=table is sizes)
    return pointer_array([_pin(*item) for item in items])


def _as_number(value: Any) -> Any:
    """An option's number stands in the array itself, so `c_uint(16)` means 16."""
    code = getattr(value, "_type_", "") if isinstance(value, ctypes._SimpleCData) else "-"
    return value.value if code in "?bBhHiIlLqQ" else value


def to_packed(values: Any, buffer_key: int, size_key: int, label: str) -> Any:
    """A launch's `extra`: keys and values in turn, with a buffer and a pointer to its size."""
    if goes_as_it_is(values):
        return values or None
    items = items_of(values, label)
    pinned = [_pin(*item) for item in items]
    places = {address_of(pinned[i - 1]): i for i in range(1, len(items), 2)}
    if buffer_key in places and size_key in places:
        (buffer, buffer_label), (size, size_label) = (
            items[places[k]] for k in (buffer_key, size_key)
        )
        to_memory(size, ctypes.sizeof(ctypes.c_size_t), size_label)
        size_address = address_of(pinned[places[size_key]])
        if isinstance(size, (int, type(None))) and not is_readable(size_address):
            raise wrong_type(size, "what stores the size, such as a c_size_t", size_label)
        to_memory(buffer, ctypes.c_size_t.from_address(size_address).value, buffer_label)
    return pointer_array(pinned)
