"""Checked calls: a kernel's parameters, and their check against what the kernel takes."""

from __future__ import annotations

import ctypes
import struct

from .arrays import items_of
from .conversions import to_address, to_value, wide
from .device_arrays import is_device_memory
from .memory import holds_objects, room_in, to_device_pointer, to_memory
from .owners import fitting_parameters
from .pointer_arrays import goes_as_it_is, is_readable, pointer_array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .library import Library

_STORING = (ctypes._SimpleCData, ctypes._Pointer, ctypes.Array, ctypes.Structure, ctypes.Union)
_PLAIN = (int, *_STORING)
_MOST_REMEMBERED = 4096
_NUMBERS = {int, float}
# From a ctypes type's code and size to the code with which `struct` checks the same range.
_CODES = {(code, struct.calcsize(code)): code for code in "bBhHiIqQfd"}
_CODES.update({("l", 4): "i", ("L", 4): "I", ("l", 8): "q", ("L", 8): "Q", ("P", 8): "Q"})
_range_checks: dict[tuple[type, ...], Any] = {}
_array_types_for: dict[tuple[type, ...], Any] = {}  # by the types of a launch's parameters


def _to_storage(value: Any, label: str) -> tuple[Any, int | None]:
    """A pointer to where one parameter is stored, and how many bytes that is."""
    if isinstance(value, (ctypes._SimpleCData, ctypes._Pointer)):
        return ctypes.byref(value), ctypes.sizeof(value)
    if value is not None and not isinstance(value, int):
        return to_memory(value, 0, label), room_in(value)
    if not is_readable(address := to_address(value, label)):
        raise TypeError(
            f"{label} must be what stores the value, such as ctypes.c_int(5): "
            f"{value} is not the address of any host memory"
        )
    return address, None


def _pointer_to(array: Any, label: str) -> Any:
    """A `c_void_p` to a device array, which keeps the array alive."""
    pointer: Any = ctypes.c_void_p(address := to_device_pointer(array, 0, label, any_order=True))
    pointer.address = address
    return pointer


def _array_type_for(values: Any) -> Any:
    """A `void *` array class with the values' `sizes`. False unless all are ctypes objects."""
    if not all(isinstance(each, _STORING) and not holds_objects(each) for each in values):
        return False
    members = {"_type_": ctypes.c_void_p, "_length_": len(values)}
    members["sizes"] = tuple(ctypes.sizeof(type(each)) for each in values)
    members["pack"] = struct.Struct(f"{len(values)}P").pack
    return type("Parameters", (ctypes.Array,), members)


def _from_ctypes(values: Any) -> Any:
    """The quick way, for parameters that are all ctypes objects. None for any others."""
    kinds = tuple(map(type, values))
    if (kind := _array_types_for.get(kinds)) is None:
        if len(_array_types_for) >= _MOST_REMEMBERED:
            _array_types_for.clear()
        kind = _array_types_for[kinds] = _array_type_for(values)
    if kind is False:
        return None
    array = kind.from_buffer_copy(kind.pack(*map(ctypes.addressof, values)))
    array.pinned = (*values,)
    return array


def to_parameters(values: Any, label: str) -> Any:
    """A launch's `void **`, pointing to each item. A ready one, or its address, is passed on."""
    if type(values) is tuple and len(values) == 2 and type(values[0]) is type(values[1]) is tuple:
        values = _typed_numbers(*values) or _typed_values(*values, label)
    if (type(values) is list or type(values) is tuple) and (array := _from_ctypes(values)):
        return array
    if goes_as_it_is(values):
        return values or None
    if isinstance(values, int):
        return wide(_to_storage(values, label)[0])
    items = items_of(values, label)
    for index, (value, own_label) in enumerate(items):
        if not isinstance(value, _PLAIN) and is_device_memory(value):
            items[index] = _pointer_to(value, own_label), own_label
    if not (array := _from_ctypes([value for value, _ in items])):
        stored = [_to_storage(*item) for item in items]
        array = pointer_array([memory for memory, _ in stored])
        array.sizes = tuple(size for _, size in stored)
    return array


def _typed_numbers(values: Any, kinds: Any) -> list[Any] | None:
    """The quick way of `_typed_values`, for Python's own numbers. None unless they all fit."""
    try:
        if (check := _range_checks.get(kinds)) is None:
            if len(_range_checks) >= _MOST_REMEMBERED:
                _range_checks.clear()
            codes = [_CODES.get((each._type_, ctypes.sizeof(each)), "!") for each in kinds]
            check = _range_checks[kinds] = struct.Struct("<" + "".join(codes)).pack
        if _NUMBERS.issuperset(map(type, values)):
            check(*values)
            return [*map(type.__call__, kinds, values)]
    except (AttributeError, TypeError, ValueError, OverflowError, struct.error):
        pass
    return None


def _typed_values(values: Any, kinds: Any, label: str) -> list[Any]:
    """Convert cuda-bindings' `(values, types)`. A value whose type is None is left as it is."""
    if len(values) != len(kinds):
        raise ValueError(f"{label} has {len(values)} values and {len(kinds)} types")
    typed = []
    for (value, own_label), kind in zip(items_of(values, label), kinds):
        if kind is None and isinstance(value, int):
            raise TypeError(f"{own_label} is a number, so it needs a type such as ctypes.c_int")
        if kind is ctypes.c_void_p and not isinstance(value, _PLAIN):
            value = _pointer_to(value, own_label)
        elif kind is not None:
            value = to_value(value, kind, own_label)
            value = value if isinstance(value, kind) else kind(value)
        typed.append(value)
    return typed


def require_parameters(
    array: Any, kernel: Any, label: str, library: Library, ask: str, peek: str = "", clear: str = ""
) -> None:
    """Checks the parameters' number and sizes, if the library has the function named by `ask`.

    `peek` and `clear` name the runtime's functions for its last error. Refusals are not cached.
    """
    if not isinstance(array, ctypes.Array) or not array:
        return
    sizes = getattr(array, "sizes", None) or (None,) * len(array)
    address = kernel if isinstance(kernel, int) else getattr(kernel, "value", None)
    if (address, sizes) in fitting_parameters:
        return
    loaded = library.load()
    if peek and getattr(loaded, peek)():
        return  # `ask` fails past the last parameter, and would overwrite the pending error
    try:
        is_answered = not hasattr(loaded, ask) or _fit(sizes, address, getattr(loaded, ask), label)
    finally:
        if clear:
            getattr(loaded, clear)()
    if len(fitting_parameters) >= _MOST_REMEMBERED:
        fitting_parameters.clear()
    if is_answered:
        fitting_parameters.add((address, sizes))


def _fit(sizes: tuple[int | None, ...], kernel: int | None, ask: Any, label: str) -> bool:
    """Raises unless `sizes` fit. False if the library did not answer, though it may next time."""
    offset, needed = (ctypes.c_size_t * 1)(), (ctypes.c_size_t * 1)()
    for index, size in enumerate([*sizes, None]):
        needed[0] = 0
        if ask(ctypes.c_void_p(kernel), ctypes.c_size_t(index), offset, needed):
            return index > 0
        if index == len(sizes) and needed[0]:
            raise TypeError(f"{label} has {index} items, and the kernel takes more")
        if size is not None and size < needed[0]:
            raise ValueError(f"{label}[{index}] has {size} bytes, and the kernel takes {needed[0]}")
    return True
