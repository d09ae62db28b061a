"""Checked calls: numbers, handles, structs and text on their way into C and back.

`label` names the function and the parameter. The common cases are inlined in the generated
code, which comes here for the rest.
"""

from __future__ import annotations

import ctypes
import os

from .pointers import is_untyped_pointer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A function without argtypes cuts a Python int to 32 bits. `wide` passes all 64.
wide = ctypes.c_void_p.from_param
_INFINITY = float("inf")
ZERO = 0  # generated code tests `is ZERO`, which is quickest. Any other zero takes the slow way


def wrong_type(value: object, wanted: str, label: str) -> TypeError:
    return TypeError(f"{label} must be {wanted}, not {type(value).__name__}")


def to_number(value: Any, label: str) -> int:
    """Any integer, or what stands for one: a device array, a Device, a c_void_p."""
    if isinstance(value, (ctypes.c_void_p, ctypes._Pointer)):
        return to_address(value, label)
    if hasattr(value, "__index__") and not getattr(value, "ndim", None):
        return _index(value, label)
    if hasattr(type(value), "handle") and isinstance(handle := value.handle, int):
        return handle
    is_array = getattr(value, "is_cuda", False) or hasattr(value, "__cuda_array_interface__")
    return _address_of_array(value, label) if is_array else _index(value, label)


def _address_of_array(value: Any, label: str) -> int:
    from .device_arrays import address_of_array, is_device_memory  # late, to keep start-up short

    return (
        address_of_array(value, 0, label) if is_device_memory(value) else to_address(value, label)
    )


def _index(value: Any, label: str) -> int:
    try:
        return int(value.__index__())
    except (AttributeError, TypeError):
        if hasattr(value, "getPtr") and hasattr(value, "__int__"):  # of cuda-bindings
            return int(value)
        raise wrong_type(value, "an integer", label) from None


def _in_range(value: Any, lowest: int, highest: int, label: str) -> int:
    number = _index(value, label)
    if not lowest <= number <= highest:
        raise OverflowError(f"{label} must be from {lowest} to {highest}, not {number}")
    return number


def to_integer(value: Any, ctype: Any, label: str) -> int:
    if type(value) is int and ctype(value).value == value:
        return value
    span = 2 if ctype is ctypes.c_bool else 1 << 8 * ctypes.sizeof(ctype)
    lowest = -span // 2 if ctype._type_ in "bhilq" else 0
    number = value.value if isinstance(value, ctype) else value
    if ctype is ctypes.c_bool and getattr(value, "dtype", None) == "bool" and not value.ndim:
        number = bool(value)  # NumPy's has no `__index__`
    return _in_range(number, lowest, lowest + span - 1, label)


def to_enum(value: Any, label: str) -> int:
    """Compilers disagree on whether an enum is signed, so both ranges fit."""
    if isinstance(value, int) and not value >> 32:
        return value
    return _in_range(value, -(2**31), 2**32 - 1, label)


def to_real(value: Any, ctype: Any, label: str) -> Any:
    if isinstance(value, ctype):
        return value
    if not hasattr(value, "__float__"):
        raise wrong_type(value, "a number", label)
    real = ctype(float(value))
    if abs(real.value) == _INFINITY != abs(float(value)):
        raise OverflowError(f"{label} cannot hold {value}")
    return real


def to_device(value: Any, label: str) -> int:
    """A device's number, or a Device."""
    is_device = hasattr(type(value), "handle") and hasattr(type(value), "context")
    return to_integer(value.handle if is_device else value, ctypes.c_int, label)


def to_handle(value: Any, handle: Any, label: str) -> Any:
    if type(value) is int and not value >> 64:
        return handle(value)
    if isinstance(value, handle):
        return value
    # Hand-written bindings such as pynvml's have a handle as a pointer to an empty struct.
    is_opaque = isinstance(value, ctypes._Pointer) and not ctypes.sizeof(value._type_)
    if value is None or is_opaque or is_untyped_pointer(type(value)):
        return handle(to_address(value, label))
    if hasattr(value, "__index__") or (hasattr(value, "getPtr") and hasattr(value, "__int__")):
        return handle(to_integer(value, ctypes.c_size_t, label))
    inner = value.handle if hasattr(type(value), "handle") else None  # of a Stream, an Event...
    if not isinstance(inner, handle) and not hasattr(inner, "getPtr"):
        inner = _offered_handle(value, handle, label)
    held = handle(int(inner))
    held._owner_ = value
    return held


def offered_stream(offer: Any, label: str = "") -> Any:
    """The address in a `__cuda_stream__`, which the protocol's first draft had as an attribute."""
    answer = offer() if callable(offer) else offer
    if not (isinstance(answer, (tuple, list)) and len(answer) == 2 and answer[0] == 0):
        where = f"{label}: " if label else ""
        raise TypeError(f"{where}__cuda_stream__ must give (0, address), not {answer!r}")
    return answer[1]


def _offered_handle(value: Any, handle: Any, label: str) -> Any:
    """The handle of another library's object, from `__cuda_stream__` or `_as_parameter_`."""
    if handle._tag_ == "CUstream_st" and hasattr(value, "__cuda_stream__"):
        return to_address(offered_stream(value.__cuda_stream__, label), label)
    if hasattr(value, "_as_parameter_"):
        return to_handle(value._as_parameter_, handle, label)
    raise wrong_type(value, f"a {handle.__name__}, an address or None", label)


def to_address(value: Any, label: str) -> int:
    if type(value) is int and not value >> 64:
        return value
    if value is None or isinstance(value, (ctypes.c_void_p, ctypes._Pointer, ctypes._CFuncPtr)):  # type: ignore[attr-defined]
        return ctypes.cast(value, ctypes.c_void_p).value or 0  # type: ignore[arg-type]
    is_number = hasattr(value, "__index__") or hasattr(value, "getPtr")
    if not (is_number or isinstance(value, ctypes.c_size_t)) or getattr(value, "ndim", None):
        raise wrong_type(value, "an address (host memory will not do)", label)
    return to_integer(value, ctypes.c_size_t, label)


def to_record(value: Any, record: Any, label: str) -> Any:
    if not isinstance(value, record):
        raise wrong_type(value, f"a {record.__name__} of {record.__module__}", label)
    return value


def is_null(value: Any) -> bool:
    """C and cuda-bindings both write a null pointer as 0."""
    return value is None or (type(value) is int and not value)


def to_reference(value: Any, record: Any, label: str) -> Any:
    if type(value) is record:
        return ctypes.byref(value)
    if is_null(value) or isinstance(value, ctypes.POINTER(record)):
        return value or None
    return ctypes.byref(to_filled(value, record, label))


def to_filled(value: Any, record: Any, label: str) -> Any:
    """A struct that tells the library its version, as `x_v2_t` does, may be of any version."""
    if value is None:
        return record()
    if isinstance(value, record) or _is_another_version(value, record):
        return value
    return to_record(value, record, label)


def _is_another_version(value: Any, record: Any) -> bool:
    kind, stem = type(value), record.__name__.rpartition("_v")[0]
    is_of_family = stem and kind.__name__.rpartition("_v")[0] == stem
    own = is_of_family and getattr(record(), "version", 0) and getattr(kind(), "version", 0)
    return bool(own and value.version == own)


def to_text(value: Any, label: str) -> bytes | None:
    if value is None:
        return None
    if not isinstance(value, (str, bytes)) and not hasattr(value, "__fspath__"):
        raise wrong_type(value, "a str, bytes or a path", label)
    text = os.fsencode(value)
    if b"\0" in text:
        raise ValueError(f"{label} holds a NUL, at which C would end it")
    return text


def to_wide_text(value: Any, label: str) -> Any:
    if not isinstance(value, (str, type(None))):
        raise wrong_type(value, "a str", label)
    if value and "\0" in value:
        raise ValueError(f"{label} holds a NUL, at which C would end it")
    return ctypes.c_wchar_p(value)


def to_value(value: Any, kind: Any, label: str) -> Any:
    """Checks and converts `value` for storing in a `kind`, which is a ctypes type or an enum."""
    if type(value) is kind and hasattr(kind, "_tag_"):
        return value
    if hasattr(kind, "ctype"):
        return to_enum(value, label)
    if kind is ctypes.c_char_p:
        return to_text(value, label)
    if kind is ctypes.c_void_p:
        return to_address(value, label) if type(value) is int else _address_of_array(value, label)
    if issubclass(kind, ctypes.c_void_p):
        return to_handle(value, kind, label)
    if kind in (ctypes.c_float, ctypes.c_double):
        return to_real(value, kind, label)
    if issubclass(kind, ctypes._SimpleCData):
        is_plain = isinstance(value, (int, kind)) or kind is ctypes.c_bool
        return to_integer(value if is_plain else to_number(value, label), kind, label)
    return to_record(value, kind, label)


def items_spanned(count: int, stride: int, length: int = 1) -> int:
    """How many items `count` runs of `length` span, if they start `stride` apart."""
    return (count - 1) * abs(stride) + length if count > 0 and length > 0 else 0


def require_positive(number: int, label: str) -> None:
    if number <= 0:
        raise ValueError(f"{label} must be more than 0, not {number}")


def as_in_c(value: Any, argtype: Any, label: str) -> Any:
    try:
        return argtype.from_param(value)
    except TypeError as error:
        raise TypeError(f"{label} is as in C: {error}") from None


def from_text(text: bytes | None) -> str | None:
    return None if text is None else text.decode(errors="replace")


def from_value(value: Any, kind: Any) -> Any:
    """Converts what ctypes read from a `kind` into what a checked call returns."""
    if hasattr(kind, "ctype"):
        return kind(value)
    if kind is ctypes.c_char_p:
        return from_text(value)
    return value or 0 if kind is ctypes.c_void_p else value
