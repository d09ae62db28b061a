"""From a Python value to what `struct` packs for a parameter."""

from __future__ import annotations

import ctypes
import struct
import sys

from ..dtypes import DTYPES
from ..memory.host_data import holds_objects
from ..parameters import Address, Untyped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..parameters import Parameter

    Converter = Callable[[Any], Any]

INTEGER_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}
FLOAT_CODES = {2: "e", 4: "f", 8: "d"}
_RECORDS = (ctypes.Structure, ctypes.Union)
_MEMORY = (bytes, bytearray, memoryview, ctypes.Array)
_HOST_POINTERS = (ctypes._Pointer, ctypes.c_char_p, type(ctypes.byref(ctypes.c_int())))


def is_array(value: object) -> bool:
    """Asks the type first, since reading the interface of an array can be slow, or fail."""
    if isinstance(value, (int, float)):
        return False
    for owner in (type(value), value):
        if hasattr(owner, "__dlpack__") or hasattr(owner, "__cuda_array_interface__"):
            return not (_is_numpy_scalar(value) or _is_numpy_record(value))
    return False


def conversion(parameter: Parameter) -> tuple[str, Converter]:
    """The parameter's code for `struct`, and what makes a value ready for that code."""
    kind, size = parameter.type[0], parameter.size
    is_untyped = isinstance(parameter, Untyped)
    if size == 16 and (is_untyped or "[" not in parameter.type):
        return "16s", _to_wide
    if "[" in parameter.type:
        return f"{size}s", lambda value: to_bytes(value, size)
    if parameter.type == "bf16":
        return "2s", lambda value: DTYPES["bfloat16"].pack(to_float(value, 8))
    if kind == "f":
        return FLOAT_CODES[size], lambda value: to_float(value, size)
    if kind == "b":
        return INTEGER_CODES[size], lambda value: _to_bits(value, size, is_untyped)
    return INTEGER_CODES[size], lambda value: _to_integer(value, size)


def _is_numpy_record(value: Any) -> bool:
    """An array of one record, which is how NumPy's users build a struct."""
    is_numpy = isinstance(value, getattr(sys.modules.get("numpy"), "ndarray", ()))
    return is_numpy and bool(value.dtype.names) and value.size == 1


def _is_numpy_scalar(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), "generic", ()))


def plain(value: Any) -> Any:
    """The Python number in a scalar of NumPy or ctypes; anything else as it is."""
    if isinstance(value, (int, float)):
        return value
    if _is_numpy_scalar(value):
        is_real = value.dtype.kind in "biuf" or value.dtype.name in DTYPES
        return value.item() if is_real and value.dtype.kind != "c" else value
    if isinstance(value, ctypes.c_char):
        return value.value[0]
    if isinstance(value, ctypes._SimpleCData) and not isinstance(value, _HOST_POINTERS):
        return 0 if value.value is None else value.value
    if hasattr(value, "__index__") and not hasattr(value, "__len__") and not is_array(value):
        return value.__index__()
    return value


def wrong_type(value: Any, wanted: str, size: int) -> TypeError:
    given = "device memory" if isinstance(value, Address) else type(value).__name__
    message = f"expected {wanted}, not {given}"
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
    except (TypeError, ValueError):
        return False


def _to_integer(value: Any, size: int) -> int:
    if isinstance(value, Address):
        return value.address
    number, bits = value if type(value) is int else plain(value), 8 * size
    if not isinstance(number, int):
        raise wrong_type(value, "an integer or device memory" if size == 8 else "an integer", size)
    # PTX does not keep C's signedness, so both ranges fit.
    if not -(1 << bits - 1) <= number < 1 << bits:
        raise OverflowError(
            f"{number} does not fit in {bits} bits ({-(1 << bits - 1)} to {(1 << bits) - 1})"
        )
    return number & (1 << bits) - 1


def to_float(value: Any, size: int) -> float:
    number = plain(value)
    if not isinstance(number, (int, float)):
        raise wrong_type(value, "a number", 0)
    _float_bytes(number, size)
    return float(number)


def _float_bytes(number: float, size: int) -> bytes:
    try:
        return struct.pack("<" + FLOAT_CODES[size], float(number))
    except OverflowError:
        raise OverflowError(f"{number} does not fit in a {8 * size}-bit float") from None


def _to_bits(value: Any, size: int, may_be_struct: bool) -> int:
    """For an untyped parameter the value's type decides."""
    number = plain(value)
    if isinstance(number, (int, Address)):
        return _to_integer(number, size)
    # Fewer than 32 bits may be any of several floats, so the value has to say which.
    is_small_float = size < 4 and _is_numpy_scalar(value) and value.itemsize == size
    is_other_struct = may_be_struct and isinstance(number, _MEMORY) and len(bytes(value)) == size
    is_numpy_struct = _is_numpy_record(value) or (_is_numpy_scalar(value) and number is value)
    is_struct = isinstance(value, _RECORDS) or (is_numpy_struct and not isinstance(value, float))
    if is_struct or is_small_float or is_other_struct:
        return int.from_bytes(to_bytes(value, size), "little")
    if not isinstance(number, float):
        raise wrong_type(value, "a number or device memory" if size == 8 else "a number", size)
    if size < 4:
        small = "a numpy.float16 or an ml_dtypes.bfloat16" if size == 2 else "a float8 of ml_dtypes"
        raise wrong_type(value, f"an integer or {small}", 0)
    return int.from_bytes(_float_bytes(number, size), "little")


def _to_wide(value: Any) -> bytes:
    if isinstance(value, int):
        return _to_integer(value, 16).to_bytes(16, "little")
    return to_bytes(value, 16)


def to_bytes(value: Any, size: int) -> bytes:
    if holds_objects(value):
        raise TypeError(f"this {type(value).__name__} holds Python objects, not numbers")
    if isinstance(value, (*_MEMORY, *_RECORDS)):
        contents = bytes(value)
    elif isinstance(value, ctypes._SimpleCData):
        contents = ctypes.string_at(ctypes.addressof(value), ctypes.sizeof(value))
    elif _is_numpy_scalar(value) or _is_numpy_record(value):
        contents = value.tobytes()
    else:
        raise wrong_type(value, f"a ctypes object or bytes, of {size} bytes", 0)
    if len(contents) != size:
        raise ValueError(f"expected {size} bytes; this {type(value).__name__} has {len(contents)}")
    return contents
