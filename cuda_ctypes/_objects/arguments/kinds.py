"""The values that users pass: telling their kinds apart, and the errors for wrong ones."""

from __future__ import annotations

import ctypes
import struct
import sys

from ..dtypes import DTYPES
from ..memory.host_data import holds_objects
from ..parameters import Address

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

INTEGER_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}
FLOAT_CODES = {2: "e", 4: "f", 8: "d"}
RECORDS = (ctypes.Structure, ctypes.Union)
MEMORY = (bytes, bytearray, memoryview, ctypes.Array)
_HOST_POINTERS = (ctypes._Pointer, ctypes.c_char_p, type(ctypes.byref(ctypes.c_int())))


def is_array(value: object) -> bool:
    """Whether it offers DLPack or the CUDA array interface, as NumPy's arrays do too."""
    if isinstance(value, (int, float)):
        return False
    for owner in (type(value), value):  # the type first: reading the property can be slow, or fail
        if hasattr(owner, "__dlpack__") or hasattr(owner, "__cuda_array_interface__"):
            return not (is_numpy_scalar(value) or is_numpy_record(value))
    return False


def is_numpy_record(value: Any) -> bool:
    """Whether it is an array of one record, which is how NumPy's users build a struct."""
    is_numpy = isinstance(value, getattr(sys.modules.get("numpy"), "ndarray", ()))
    return is_numpy and bool(value.dtype.names) and value.size == 1


def is_numpy_scalar(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), "generic", ()))


def plain(value: Any) -> Any:
    """The Python number in a scalar of NumPy or ctypes; anything else as it is."""
    if isinstance(value, (int, float)):
        return value
    if is_numpy_scalar(value):
        is_real = value.dtype.kind in "biuf" or value.dtype.name in DTYPES
        return value.item() if is_real and value.dtype.kind != "c" else value
    if isinstance(value, ctypes.c_char):
        return value.value[0]
    if isinstance(value, ctypes._SimpleCData) and not isinstance(value, _HOST_POINTERS):
        return 0 if value.value is None else value.value
    if hasattr(value, "__index__") and not hasattr(value, "__len__") and not is_array(value):
        return value.__index__()
    return value


def is_complex(value: Any) -> bool:
    return isinstance(value, complex) or (is_numpy_scalar(value) and value.dtype.kind == "c")


def wrong_type(value: Any, wanted: str, may_be_pointer: bool = False) -> TypeError:
    given = "device memory" if isinstance(value, Address) else type(value).__name__
    message = f"expected {wanted}, not {given}"
    if may_be_pointer and _is_host_memory(value):
        message += ", which is host memory; device.upload copies it to the device"
    return TypeError(message)


def may_mean_bits(value: object) -> TypeError:
    return TypeError(
        f"expected a float, and this {type(value).__name__} may mean bits or a number: pass a float"
    )


def _is_host_memory(value: Any) -> bool:
    if isinstance(value, (list, *_HOST_POINTERS)) or hasattr(value, "__buffer__"):
        return not is_numpy_scalar(value)
    try:
        return memoryview(value).ndim > 0
    except (TypeError, ValueError):
        return False


def require_range(number: int, lowest: int, highest: int, what: str) -> None:
    if not lowest <= number <= highest:
        raise OverflowError(f"{number} does not fit in {what} ({lowest} to {highest})")


def to_float(value: Any, size: int) -> float:
    number = plain(value)
    if not isinstance(number, (int, float)):
        raise wrong_type(value, "a number")
    float_bytes(number, size)
    return float(number)


def float_bytes(number: float, size: int) -> bytes:
    try:
        return struct.pack("<" + FLOAT_CODES[size], float(number))
    except OverflowError:
        raise OverflowError(f"{number} does not fit in a {8 * size}-bit float") from None


def to_bytes(value: Any, size: int) -> bytes:
    if holds_objects(value):
        raise TypeError(f"this {type(value).__name__} holds Python objects, not numbers")
    if isinstance(value, (*MEMORY, *RECORDS)):
        contents = bytes(value)
    elif isinstance(value, ctypes._SimpleCData):
        contents = ctypes.string_at(ctypes.addressof(value), ctypes.sizeof(value))
    elif is_numpy_scalar(value) or is_numpy_record(value):
        contents = value.tobytes()
    else:
        raise wrong_type(value, f"a ctypes object or bytes, of {size} bytes")
    if len(contents) != size:
        raise ValueError(f"expected {size} bytes; this {type(value).__name__} has {len(contents)}")
    return contents
