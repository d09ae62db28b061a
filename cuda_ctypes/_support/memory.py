"""Checked calls: pointers to memory. On the host that is any buffer, and it is not copied."""

from __future__ import annotations

import ctypes
import sys

from .allocations import room_at
from .conversions import to_address, to_integer, to_text, wide, wrong_type
from .device_arrays import address_of_array, is_device_memory
from .elements import elements_on_host, require_elements

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# An empty array over a buffer has its address, and stops it from being resized or freed.
_Pin = ctypes.c_char * 0
_POINTERS = (ctypes.c_void_p, ctypes.c_char_p, ctypes._Pointer, type(ctypes.byref(_Pin())))
_PyBuffer = ctypes.c_void_p * 16  # room for CPython's Py_buffer, which starts with the address
_buffer_functions: list[Any] = []  # our own copies, on which nobody can have set `argtypes`
_MOST_TYPES = 256
_types_hold_objects: dict[type, bool] = {}


def to_device_pointer(value: Any, extent: int, label: str, **checks: Any) -> int:
    """A bare address, or that of a device array. `checks` are those of `address_of_array`."""
    if is_device_memory(value):
        return address_of_array(value, extent, label, **checks)
    return to_address(value, label)


def to_memory(
    value: Any,
    extent: int,
    label: str,
    written: bool = False,
    on_device: bool = False,
    anywhere: bool = False,
    kind: Any = None,
) -> Any:
    """A pointer argument, for a call that reads or writes `extent` bytes, as items of `kind`.

    With both `on_device` and `anywhere`, a HostBuffer is the only host memory allowed.
    """
    if type(value) is int and not value >> 64:
        return wide(value)
    on_device = on_device and not (anywhere and hasattr(type(value), "memory"))
    if on_device or (anywhere and is_device_memory(value)):
        address = to_device_pointer(value, extent, label, kind=kind, written=written)
        return wide(address) if type(address) is int else _holding(address)
    if value is None or isinstance(value, int):
        return wide(to_address(value, label))
    if isinstance(value, _POINTERS):
        if kind is not None and (target := _pointed_to(value)) is not None:
            require_elements(elements_on_host(target, memoryview(target)), kind, label)
        room, read_only = _behind(value)
        _require_room(value, room, extent, written and read_only, label)
        return ctypes.cast(value, ctypes.c_void_p) if isinstance(value, ctypes._Pointer) else value
    try:
        view = memoryview(value)
    except TypeError:
        if hasattr(value, "getPtr") and hasattr(value, "__int__"):  # of cuda-bindings
            return wide(to_address(value, label))
        view = _view_of_object(value, label)
    if type(value) is not bytearray:
        _refuse_objects(view, label)
        # Reading `ptr` warns a HostBuffer that untracked work may use its memory.
        if type(getattr(type(value), "ptr", None)) is property:
            _ = value.ptr
    if view.readonly and not view.ndim and hasattr(value, "__index__"):
        raise TypeError(f"{label} is a scalar: pass int(x) for an address, or an array for memory")
    if kind is not None:
        require_elements(elements_on_host(value, view), kind, label)
    if not view.c_contiguous:
        hint = ": pass its transpose, which is the same memory" * view.f_contiguous
        raise ValueError(f"{label} is not contiguous in C order{hint}")
    if extent > view.nbytes or (written and view.readonly):
        _require_room(value, view.nbytes, extent, written and view.readonly, label)
    return _pin_read_only(view) if view.readonly else _Pin.from_buffer(view)


def _pointed_to(pointer: Any) -> Any:
    """An object of the type that a ctypes pointer points to, or None if it is untyped."""
    return (
        pointer._type_() if isinstance(pointer, ctypes._Pointer) else getattr(pointer, "_obj", None)
    )


def _view_of_object(value: Any, label: str) -> Any:
    """The memory of a HostBuffer, or of a tensor on the host."""
    if hasattr(type(value), "memory"):
        return value.memory
    if getattr(value, "is_cpu", False):
        return memoryview(value.detach().numpy())
    raise wrong_type(value, "host memory: a buffer or an address", label) from None


def _refuse_objects(view: memoryview, label: str) -> None:
    """C would read the addresses of Python objects as data, or overwrite them and crash."""
    codes = "".join(view.format.split(":")[::2])  # between two colons stands a field's name
    if "O" in codes or holds_objects(getattr(view, "obj", None)):  # a cast hides the format
        raise TypeError(f"{label} holds Python objects, not numbers")


def holds_objects(data: Any) -> bool:
    """Whether an array has Python objects in it, at any depth of a NumPy or ctypes record."""
    kind = type(data)
    if (is_in_type := _types_hold_objects.get(kind)) is None:  # cached, as launches ask often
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
    pointer.address = address  # a `_Held`, which keeps its array alive
    return pointer


def _require_room(value: Any, room: int | None, extent: int, forbidden: bool, label: str) -> None:
    if forbidden:
        raise wrong_type(value, "writable memory", label)
    if room is not None and extent > room:
        raise ValueError(f"{label} has {room} bytes, and the call needs {extent}")


def room_in(value: Any) -> int | None:
    """The size in bytes of a value that `to_memory` takes, or None if unknown."""
    if isinstance(value, _POINTERS):
        return _behind(value)[0]
    try:
        return memoryview(value).nbytes
    except TypeError:
        return getattr(value, "nbytes", None)


def _behind(pointer: Any) -> tuple[int | None, bool]:
    return room_at(address_of(pointer), getattr(pointer, "_obj", pointer))


def _pin_read_only(view: Any) -> Any:
    """ctypes cannot take a read-only buffer's address, so ask the interpreter for it."""
    if sys.implementation.name == "pypy":
        address = view._pypy_raw_address()
    else:
        if not _buffer_functions:
            names = "PyObject_GetBuffer", "PyBuffer_Release"
            _buffer_functions[:] = [ctypes.pythonapi[name] for name in names]
        (get_buffer, release_buffer), description = _buffer_functions, _PyBuffer()
        get_buffer(ctypes.py_object(view), description, 0)
        address = description[0] or 0
        release_buffer(description)
    pin: Any = _Pin.from_address(address)
    pin.view = view
    return pin


def address_of(memory: Any) -> int:
    """The address of what `to_memory` returned. Keep that alive while the address is in use."""
    if type(memory) is int:
        return memory
    if isinstance(memory, ctypes.Array):  # `cast` would put the array into a reference cycle
        return ctypes.addressof(memory)
    return ctypes.cast(memory, ctypes.c_void_p).value or 0


def to_image(value: Any, label: str) -> Any:
    """A cubin, fatbin or PTX passed without a size. A buffer gets the NUL that PTX needs."""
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
        return ctypes.c_double(value if isinstance(value, float) else value.value)
    if isinstance(value, str):
        return to_text(value, label)
    if hasattr(value, "__index__") and not getattr(value, "ndim", None):
        kind = ctypes.c_int64 if value.__index__() < 0 else ctypes.c_uint64
        return kind(to_integer(value, kind, label))
    return to_memory(value, 0, label, anywhere=True) if is_device_memory(value) else value
