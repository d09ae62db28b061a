"""What a struct's pointer and number fields take, beyond what ctypes does."""

from __future__ import annotations

import ctypes

from .arrays import to_array
from .conversions import to_handle, to_number, to_text
from .device_arrays import is_device_memory
from .memory import address_of, room_in, to_memory
from .parameters import to_parameters
from .pointer_arrays import to_pointers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def to_field(value: Any, kind: Any, label: str, use: str) -> Any:
    """`use` is "read" for a pointer to const, and "storage" for a kernel's parameters."""
    if hasattr(kind, "_tag_"):
        return to_handle(value, kind, label)
    if kind is ctypes.c_char_p and isinstance(value, str):
        return to_text(value, label)
    if hasattr(kind, "_argtypes_"):
        is_python = callable(value) and not hasattr(value, "_argtypes_")
        return kind(value) if is_python else kind() if value is None else value
    if issubclass(kind, (ctypes.c_void_p, ctypes.c_char_p, ctypes._Pointer)):
        return _to_pointer(value, kind, label, use)
    return to_number(value, label)


def _to_pointer(value: Any, kind: Any, label: str, use: str) -> Any:
    target = kind._type_ if issubclass(kind, ctypes._Pointer) else None
    if value is None or (kind is ctypes.c_char_p and isinstance(value, bytes)):
        return value
    if target and isinstance(value, (list, tuple)):
        if target is not ctypes.c_void_p:
            array = to_array(value, target, label)
            array._room_ = ctypes.sizeof(array)  # see `room_at`
            return array
        return (to_parameters if use == "storage" else to_pointers)(value, label)
    if target and isinstance(value, target) and target is not ctypes.c_void_p:
        return ctypes.pointer(value)
    if target and isinstance(value, ctypes._Pointer) and issubclass(value._type_, target):
        return ctypes.cast(value, kind)  # `POINTER(CUdeviceptr)` is not `POINTER(c_ulonglong)`
    if target and isinstance(value, (ctypes.Array, ctypes._Pointer, ctypes.Structure)):
        return value  # ctypes sees whether it is of the right type
    typed = target if target is not ctypes.c_char and not hasattr(target, "_length_") else None
    memory = to_memory(value, 0, label, written=use != "read", anywhere=True, kind=typed)
    if target and not is_device_memory(value) and (room_in(value) or 0) % ctypes.sizeof(target):
        raise ValueError(f"{label} points to items of {ctypes.sizeof(target)} bytes")
    # Keep `memory` alive: the struct keeps the pointer's `holder`, which keeps `memory`.
    holder: Any = (ctypes.c_char * 1).from_address(address_of(memory))
    holder.kept, holder._room_ = (memory, value), room_in(value)
    return ctypes.cast(holder, kind)
