"""Checked calls: device memory, given as a Buffer, a tensor or another library's array."""

from __future__ import annotations

import ctypes

from .elements import require_elements
from .pointers import ctype_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Description = tuple[int, int, str, bool]  # address, bytes, element type, and if it is read-only

_TYPESTR_FAMILIES = {"i": "int", "u": "uint", "f": "float", "c": "complex"}


class _Held(int):
    """An address that keeps its array from being freed."""

    owner: object


def _is_buffer(kind: type) -> bool:
    return hasattr(kind, "ptr") and hasattr(kind, "nbytes")


def is_device_memory(value: Any) -> bool:
    """False for a HostBuffer, which differs from a Buffer in having `memory`."""
    kind = type(value)
    if _is_buffer(kind):
        return not hasattr(kind, "memory")
    if hasattr(value, "is_cuda"):  # a tensor's interface raises if it requires a gradient
        return bool(value.is_cuda)
    return hasattr(value, "__cuda_array_interface__")


def address_of_array(
    value: Any,
    extent: int,
    label: str,
    kind: Any = None,
    written: bool = False,
    any_order: bool = False,
) -> int:
    """The address of a device array of which the call touches `extent` bytes, as items of `kind`.

    With `any_order`, an array may also be contiguous in Fortran's order.
    """
    address, nbytes, elements, read_only = _describe(value, label, any_order)
    if written and read_only:
        raise TypeError(f"{label} must be writable memory, and this array is read-only")
    if kind is not None:
        require_elements(elements, kind, label)
        if address % (alignment := ctypes.alignment(ctype_of(kind))) and nbytes:
            raise ValueError(f"{label} must be aligned to {alignment} bytes, unlike {address:#x}")
    if extent > nbytes:
        raise ValueError(f"{label} has {nbytes} bytes, and the call needs {extent}")
    if (held := _Held(address)) >> 64:
        raise OverflowError(f"{label} is at {address}, which is no address")
    held.owner = value
    return held


def _describe(value: Any, label: str, any_order: bool) -> Description:
    if _is_buffer(type(value)):
        # Our Buffer's `dtype` is "uint8" for plain bytes too. `_held_elements` tells them apart.
        if (elements := getattr(value, "_held_elements", None)) is None:
            elements = str(getattr(value, "dtype", "")).removeprefix("uint8")
        return value.ptr, value.nbytes, elements, getattr(value, "_read_only", False)
    if hasattr(value, "data_ptr") and hasattr(value, "nbytes"):
        if not value.is_contiguous():
            _require_contiguous(value.shape, value.stride(), 1, label, any_order)
        return value.data_ptr(), value.nbytes, str(value.dtype).removeprefix("torch."), False
    return _describe_interface(value, label, any_order)


def _describe_interface(value: Any, label: str, any_order: bool) -> Description:
    interface = value.__cuda_array_interface__
    try:
        shape, typestr, (address, read_only) = (interface[k] for k in ("shape", "typestr", "data"))
        order, letter, nbytes = typestr[0], typestr[1], int(typestr[2:].partition("[")[0])
    except (LookupError, TypeError, ValueError) as error:
        raise TypeError(f"{label} has a malformed __cuda_array_interface__: {error!r}") from None
    if interface.get("mask") is not None:
        raise ValueError(f"{label} has a mask, which would be lost")
    if interface.get("strides") is not None:
        _require_contiguous(shape, interface["strides"], nbytes, label, any_order)
    if letter in _TYPESTR_FAMILIES and order != ">":
        elements = f"{_TYPESTR_FAMILIES[letter]}{8 * nbytes}"
    elif letter == "V":  # which is how the interface spells records, and also bfloat16
        name = str(getattr(value, "dtype", ""))
        elements = name if name.startswith(("bfloat", "float")) else ""
    else:
        elements = "bool" if letter == "b" else typestr
    for length in shape:
        nbytes *= length
    return address, nbytes, elements, read_only


def _require_contiguous(
    shape: Sequence[int], strides: Sequence[int], itemsize: int, label: str, any_order: bool
) -> None:
    axes = [(length, stride) for length, stride in zip(shape, strides) if length != 1]
    for fastest_first in (axes[::-1], axes)[: 1 + any_order]:
        step = itemsize
        for length, stride in fastest_first:
            step = step * length if stride == step > 0 else -1
        if step != -1 or 0 in shape:
            return
    order = "C's or Fortran's order" if any_order else "C order"
    raise ValueError(f"{label} is not contiguous in {order}: pass its address if that is meant")
