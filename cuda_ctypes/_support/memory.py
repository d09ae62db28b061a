"""Checked calls: host memory, which is any buffer, and is not copied."""

from __future__ import annotations

import ctypes
import sys

from .values import to_address, wide, wrong_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# An empty array over a buffer has its address, and stops it from being resized or freed.
_Pin = ctypes.c_char * 0
_POINTERS = (int, type(None), ctypes.c_void_p, ctypes._Pointer)
_BY_REFERENCE = type(ctypes.byref(_Pin()))


def to_memory(
    value: Any, extent: int, label: str, written: bool = False, on_device: bool = False
) -> Any:
    """A pointer argument, for a call that reads or writes `extent` bytes."""
    if on_device or isinstance(value, _POINTERS):
        return wide(to_address(value, label))
    if type(value) is _BY_REFERENCE or type(value) is ctypes.c_char_p:
        return value
    try:
        view = memoryview(value)
    except TypeError:
        raise wrong_type(value, "a buffer or an address", label) from None
    if view.readonly and not view.ndim and hasattr(value, "__index__"):
        raise TypeError(f"{label} is a scalar: pass int(x) for an address, or an array for memory")
    if written and view.readonly:
        raise wrong_type(value, "writable memory", label)
    if not view.c_contiguous:
        raise ValueError(f"{label} is not contiguous in C order")
    if extent > view.nbytes:
        raise ValueError(f"{label} has {view.nbytes} bytes, and the call needs {extent}")
    return _pin_read_only(view) if view.readonly else _Pin.from_buffer(view)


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
    return ctypes.cast(memory, ctypes.c_void_p).value or 0


def to_image(value: Any, label: str) -> Any:
    """Code that comes without a size. If it is PTX, the driver reads up to a NUL."""
    if isinstance(value, (str, bytes)):
        return value.encode() if isinstance(value, str) else value
    memory = to_memory(value, 0, label)
    if type(memory) is _Pin:
        size = memoryview(value).nbytes
        if not size or ctypes.string_at(address_of(memory) + size - 1, 1) != b"\0":
            return ctypes.string_at(memory, size)
    return memory
