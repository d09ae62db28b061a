"""Checked calls: host memory, which is any buffer, and is not copied."""

from __future__ import annotations

import ctypes
import sys

from .allocations import room_at
from .conversions import (
    is_device_memory,
    to_address,
    to_device_pointer,
    to_integer,
    to_text,
    wide,
    wrong_type,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# An empty array over a buffer has its address, and stops it from being resized or freed.
_Pin = ctypes.c_char * 0
_POINTERS = (ctypes.c_void_p, ctypes.c_char_p, ctypes._Pointer, type(ctypes.byref(_Pin())))
_MOST_TYPES = 256
_types_hold_objects: dict[type, bool] = {}


def to_memory(
    value: Any,
    extent: int,
    label: str,
    written: bool = False,
    on_device: bool = False,
    anywhere: bool = False,
) -> Any:
    """A pointer argument, for a call that reads or writes `extent` bytes."""
    if on_device or (anywhere and is_device_memory(value)):
        address = to_device_pointer(value, extent, label)
        return wide(address) if type(address) is int else _holding(address)
    if value is None or isinstance(value, int):
        return wide(to_address(value, label))
    if isinstance(value, _POINTERS):
        room, read_only = _behind(value)
        _require_room(value, room, extent, written and read_only, label)
        return ctypes.cast(value, ctypes.c_void_p) if isinstance(value, ctypes._Pointer) else value
    try:
        view = memoryview(value)
    except TypeError:
        if hasattr(value, "getPtr") and hasattr(value, "__int__"):  # of cuda-bindings
            return wide(to_address(value, label))
        if not hasattr(type(value), "memory"):  # as a HostBuffer has
            raise wrong_type(value, "host memory: a buffer or an address", label) from None
        view = value.memory
    if type(value) is not bytearray:
        _refuse_objects(view, label)
        # Reading `ptr` tells a HostBuffer that work which it cannot see may use its memory.
        if type(getattr(type(value), "ptr", None)) is property:
            _ = value.ptr
    if view.readonly and not view.ndim and hasattr(value, "__index__"):
        raise TypeError(f"{label} is a scalar: pass int(x) for an address, or an array for memory")
    if not view.c_contiguous:
        raise ValueError(f"{label} is not contiguous in C order")
    if extent > view.nbytes or (written and view.readonly):
        _require_room(value, view.nbytes, extent, written and view.readonly, label)
    return _pin_read_only(view) if view.readonly else _Pin.from_buffer(view)


def _refuse_objects(view: memoryview, label: str) -> None:
    """C would read their addresses for data, or overwrite them and crash Python."""
    codes = "".join(view.format.split(":")[::2])  # between two colons stands a field's name
    if "O" in codes or holds_objects(getattr(view, "obj", None)):  # a cast view tells only "B"
        raise TypeError(f"{label} holds Python objects, not numbers")


def holds_objects(data: Any) -> bool:
    """At any depth of a NumPy record or a ctypes one."""
    kind = type(data)
    if (is_in_type := _types_hold_objects.get(kind)) is None:  # each launch with a struct asks
        if len(_types_hold_objects) >= _MOST_TYPES:
            _types_hold_objects.clear()
        is_in_type = _types_hold_objects[kind] = _ctype_holds_objects(kind)
    return is_in_type or getattr(getattr(data, "dtype", None), "hasobject", False)


def _ctype_holds_objects(kind: Any) -> bool:
    if issubclass(kind, ctypes.Array):
        return _ctype_holds_objects(kind._type_)
    if issubclass(kind, (ctypes.Structure, ctypes.Union)):
        fields = [field for base in kind.__mro__ for field in vars(base).get("_fields_", ())]
        return any(_ctype_holds_objects(field[1]) for field in fields)
    return issubclass(kind, ctypes._SimpleCData) and kind._type_ == "O"


def _holding(address: int) -> Any:
    pointer: Any = ctypes.c_void_p(address)
    pointer.address = address  # which holds its Buffer
    return pointer


def _require_room(value: Any, room: int | None, extent: int, forbidden: bool, label: str) -> None:
    if forbidden:
        raise wrong_type(value, "writable memory", label)
    if room is not None and extent > room:
        raise ValueError(f"{label} has {room} bytes, and the call needs {extent}")


def room_in(value: Any) -> int | None:
    """How many bytes there are at what `to_memory` takes, if that can be known."""
    if isinstance(value, _POINTERS):
        return _behind(value)[0]
    try:
        return memoryview(value).nbytes
    except TypeError:
        return getattr(value, "nbytes", None)


def _behind(pointer: Any) -> tuple[int | None, bool]:
    return room_at(address_of(pointer), getattr(pointer, "_obj", pointer))


def _pin_read_only(view: Any) -> Any:
    """ctypes has no way to a read-only buffer's address, but each interpreter has."""
    if sys.implementation.name == "pypy":
        address = view._pypy_raw_address()
    else:
        description = (ctypes.c_void_p * 16)()  # a Py_buffer, which starts with the address
        ctypes.pythonapi["PyObject_GetBuffer"](ctypes.py_object(view), description, 0)
        address = description[0] or 0
        ctypes.pythonapi["PyBuffer_Release"](description)
    pin: Any = _Pin.from_address(address)
    pin.view = view
    return pin


def address_of(memory: Any) -> int:
    """Of what `to_memory` returned, which must outlive the use of the address."""
    if isinstance(memory, ctypes.Array):  # a cast would tie it into a cycle
        return ctypes.addressof(memory)
    return ctypes.cast(memory, ctypes.c_void_p).value or 0


def to_image(value: Any, label: str) -> Any:
    """Code that comes without a size. If it is PTX, the driver reads up to a NUL."""
    if isinstance(value, (str, bytes)):
        return value.encode() if isinstance(value, str) else value
    memory = to_memory(value, 0, label)
    if type(memory) is _Pin:
        size = room_in(value) or 0
        if not size or ctypes.string_at(address_of(memory) + size - 1, 1) != b"\0":
            return ctypes.string_at(memory, size)
    return memory


def to_variadic(values: tuple[Any, ...], label: str) -> list[Any]:
    """The arguments for C's `...`. Each integer fills its 64-bit slot, so any width reads right."""
    return [_promoted(value, f"{label}[{i}]") for i, value in enumerate(values)]


def _promoted(value: Any, label: str) -> Any:
    if isinstance(value, (float, ctypes.c_float)):
        return ctypes.c_double(getattr(value, "value", value))
    if isinstance(value, str):
        return to_text(value, label)
    if hasattr(value, "__index__") and not getattr(value, "ndim", None):
        kind = ctypes.c_int64 if value.__index__() < 0 else ctypes.c_uint64
        return kind(to_integer(value, kind, label))
    return value
