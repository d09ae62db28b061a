"""From a Python value to what `struct` packs for a parameter."""

from __future__ import annotations

import ctypes
import struct
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..parameters import Parameter

    Converter = Callable[[Any], Any]

_INTEGER_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}
_FLOAT_CODES = {2: "e", 4: "f", 8: "d"}
_RECORDS = (ctypes.Structure, ctypes.Union)
_HOST_POINTERS = (ctypes._Pointer, ctypes.c_char_p, type(ctypes.byref(ctypes.c_int())))


def is_array(value: object) -> bool:
    """Asks the type first, since reading the interface of an array can be slow, or fail."""
    for owner in (type(value), value):
        if hasattr(owner, "__dlpack__") or hasattr(owner, "__cuda_array_interface__"):
            return not _is_numpy_scalar(value)
    return False


def packing(parameter: Parameter) -> tuple[str, Converter]:
    """The parameter's code for `struct`, and what makes a value ready for that code."""
    kind, size = parameter.type[0], parameter.size
    if "[" in parameter.type:
        return f"{size}s", lambda value: _to_bytes(value, size)
    if size == 16:
        return "16s", _to_wide
    if kind == "f":
        return _FLOAT_CODES[size], lambda value: _to_float(value, size)
    if kind == "b":
        return _INTEGER_CODES[size], lambda value: _to_bits(value, size)
    return _INTEGER_CODES[size], lambda value: _to_integer(value, size)


def _is_numpy_scalar(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), "generic", ()))


def _plain(value: Any) -> Any:
    """The Python number in a scalar of NumPy or ctypes; anything else as it is."""
    if isinstance(value, (int, float)):
        return value
    if _is_numpy_scalar(value):
        return value.item() if value.dtype.kind in "biuf" else value
    if isinstance(value, ctypes.c_char):
        return value.value[0]
    if isinstance(value, ctypes._SimpleCData) and not isinstance(value, _HOST_POINTERS):
        return 0 if value.value is None else value.value
    if hasattr(value, "__index__") and not hasattr(value, "__len__") and not is_array(value):
        return value.__index__()
    return value


def _wrong_type(value: Any, wanted: str, size: int) -> TypeError:
    message = f"expected {wanted}, not {type(value).__name__}"
    if size == 8 and value is None:
        message += "; a null pointer is 0"
    elif size == 8 and _is_host_memory(value):
        message += ", which is host memory; device.upload copies it to the device"
    return TypeError(message)


def _is_host_memory(value: Any) -> bool:
    if isinstance(value, (list, *_HOST_POINTERS)) or hasattr(value, "__buffer__"):
        return not _is_numpy_scalar(value)
    try:
        return memoryview(value).ndim > 0
    except TypeError:
        return False


def _to_integer(value: Any, size: int) -> int:
    number, bits = value if type(value) is int else _plain(value), 8 * size
    if not isinstance(number, int):
        raise _wrong_type(value, "an integer or device memory" if size == 8 else "an integer", size)
    # PTX does not keep C's signedness, so both ranges fit.
    if not -(1 << bits - 1) <= number < 1 << bits:
        raise OverflowError(
            f"{number} does not fit in {bits} bits ({-(1 << bits - 1)} to {(1 << bits) - 1})"
        )
    return number & (1 << bits) - 1


def _to_float(value: Any, size: int) -> float:
    number = _plain(value)
    if not isinstance(number, (int, float)):
        raise _wrong_type(value, "a number", 0)
    _float_bytes(number, size)
    return float(number)


def _float_bytes(number: float, size: int) -> bytes:
    try:
        return struct.pack("<" + _FLOAT_CODES[size], float(number))
    except OverflowError:
        raise OverflowError(f"{number} does not fit in a {8 * size}-bit float") from None


def _to_bits(value: Any, size: int) -> int:
    """For an untyped parameter the value's type decides."""
    number = _plain(value)
    if isinstance(value, _RECORDS):
        return int.from_bytes(_to_bytes(value, size), "little")
    if isinstance(number, int):
        return _to_integer(number, size)
    if not isinstance(number, float):
        raise _wrong_type(value, "a number or device memory" if size == 8 else "a number", size)
    # Sixteen bits may be a half or a bfloat16, so the value has to say which.
    if size < 4 and not getattr(value, "itemsize", 0) == size == 2:
        raise _wrong_type(value, "an integer or a numpy.float16" if size == 2 else "an integer", 0)
    return int.from_bytes(_float_bytes(number, size), "little")


def _to_wide(value: Any) -> bytes:
    if isinstance(value, int):
        return _to_integer(value, 16).to_bytes(16, "little")
    return _to_bytes(value, 16)


def _to_bytes(value: Any, size: int) -> bytes:
    if isinstance(value, (bytes, bytearray, memoryview, *_RECORDS, ctypes.Array)):
        contents = bytes(value)
    elif isinstance(value, ctypes._SimpleCData):
        contents = ctypes.string_at(ctypes.addressof(value), ctypes.sizeof(value))
    elif _is_numpy_scalar(value):
        contents = value.tobytes()
    else:
        raise _wrong_type(value, f"a ctypes object or bytes, of {size} bytes", 0)
    if len(contents) != size:
        raise ValueError(f"expected {size} bytes; this {type(value).__name__} has {len(contents)}")
    return contents
