"""Typed arrays on the host: from lists and other libraries' arrays to bytes, and back."""

from __future__ import annotations

import sys

from ..._lifetime.ordering import UNREACHABLE_WORK
from ..._support.memory import address_of, to_memory
from ..dtypes import DTYPES, find_dtype, to_dtype
from .converting import converted_by_numpy, stacked_by_numpy
from .host import HostBuffer
from .host_data import host_dtype, host_view, refuse_mask
from .pinned import PinnedMemory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ..dtypes import DType

_SEQUENCES = (list, tuple, range)
_MOST_AXES = 64
_NUMBERS = (int, float, complex)


def to_elements(data: Any, dtype: object = None) -> tuple[Any, DType, tuple[int, ...]]:
    """A contiguous buffer with the values of `data`, their type, and their shape."""
    wanted = None if dtype is None else to_dtype(dtype)
    if (stacked := stacked_by_numpy(data, wanted, _require_readable)) is not None:
        data = stacked
    elif isinstance(data, _SEQUENCES) or (
        isinstance(data, _NUMBERS) and not hasattr(data, "dtype")
    ):
        values, shape = _flattened(data)
        wanted = wanted or _common_type(values)
        return wanted.pack_all(values), wanted, shape
    data, own = _with_buffer(data)
    view = host_view(data, "data")
    if (own := own or host_dtype(data, view)) is None:
        raise TypeError(
            f"the elements of data ({getattr(data, 'dtype', view.format)}) are of no type that a "
            f"Buffer has: {', '.join(DTYPES)}. device.upload copies their bytes"
        )
    shape = tuple(view.shape or ())
    if not view.c_contiguous or view.format[0] in ">!" or wanted not in (None, own):
        _wait_if_pinned(data, view)  # the host is about to read it
    elements: Any = data if view.c_contiguous else view.tobytes()
    if view.format[0] in ">!":
        elements = _swapped(view.tobytes(), own.size // 2 if own.kind == "c" else own.size)
    if wanted is None or wanted is own:
        return elements, own, shape
    if (converted := converted_by_numpy(data, own, wanted)) is not None:
        return converted, wanted, shape
    return wanted.pack_all(own.unpack_all(host_view(elements, "data").tobytes())), wanted, shape


def _with_buffer(data: Any) -> tuple[Any, DType | None]:
    """The same memory with a buffer, and its element type if the buffer claims another."""
    if isinstance(data, HostBuffer):
        return data.memory, None
    is_on_device = hasattr(data, "__cuda_array_interface__")
    if is_on_device or hasattr(data, "__array_interface__") or not hasattr(data, "__array__"):
        return data, None
    torch = sys.modules.get("torch")
    if torch and isinstance(data, torch.Tensor):
        data, dtype = data.detach(), find_dtype(data.dtype)
        if dtype and dtype.kind == "V":  # PyTorch gives NumPy none of these floats
            return data.view(getattr(torch, f"int{8 * dtype.size}")).__array__(), dtype
    return data.__array__(), None


def _wait_if_pinned(data: Any, view: memoryview) -> None:
    """A kernel or a copy may still be writing a HostBuffer."""
    if interface := getattr(data, "__array_interface__", None):
        address = interface["data"][0]
    else:
        address = address_of(to_memory(view, 0, "data")) if view.c_contiguous else 0
    if (pinned := PinnedMemory.around(address, 0)) and not pinned.while_open(pinned.wait):
        raise ValueError(UNREACHABLE_WORK)


def _swapped(packed: bytes, width: int) -> bytearray:
    swapped = bytearray(packed)
    for at in range(width):
        swapped[at::width] = packed[width - 1 - at :: width]
    return swapped


def _flattened(data: Any) -> tuple[Sequence[Any], tuple[int, ...]]:
    values: list[Any] = [data]
    shape: list[int] = []
    while values and _is_row(values[0]):
        if len(shape) == _MOST_AXES:
            raise ValueError(f"data is nested more than {_MOST_AXES} deep")
        shape.append(len(values[0]))
        if any(not _is_row(row) or len(row) != shape[-1] for row in values):
            raise ValueError(f"the rows of data differ in length along axis {len(shape) - 1}")
        for row in values:
            if type(row) is not list:
                _require_readable(row)
        values = [value for row in values for value in row]
    if not {int, float}.issuperset(map(type, values)):
        if any(map(_is_row, values)):
            raise ValueError(f"the rows of data differ in length along axis {len(shape)}")
        for value in values:
            refuse_mask(value, "an item of data")
    return values, tuple(shape)


def _require_readable(row: Any) -> None:
    refuse_mask(row, "a row of data")
    if hasattr(row, "__array_interface__") and row.dtype.kind in "biufc":
        _wait_if_pinned(row, memoryview(row))


def _is_row(value: Any) -> bool:
    return isinstance(value, _SEQUENCES) or getattr(value, "ndim", 0) > 0


def _common_type(values: Sequence[Any]) -> DType:
    """The element type that NumPy would give an array of these values."""
    kinds = set(map(type, values))
    if kinds <= {bool, float, complex}:
        found = {_type_of(kind()) for kind in kinds}
    elif kinds == {int}:
        found = {_type_of(min(values)), _type_of(max(values))}
    else:
        found = set(map(_type_of, values))
    if len(found) < 2:
        return found.pop() if found else DTYPES["float64"]
    return _promoted(found)


def _type_of(value: Any) -> DType:
    if hasattr(value, "dtype"):  # a scalar of NumPy, or any array of no dimensions
        dtype = value.dtype
        found = find_dtype(getattr(dtype, "name", dtype))
    elif isinstance(value, int):
        is_large = value >= 2**63
        found = DTYPES["bool" if type(value) is bool else "uint64" if is_large else "int64"]
        if not -(2**63) <= value < 2**64:
            raise OverflowError(f"{value} does not fit in {found.name}")
    else:
        found = DTYPES["complex128" if isinstance(value, complex) else "float64"]
    return found or DTYPES["float64"]


def _promoted(types: set[DType]) -> DType:
    """The smallest type of the highest kind that holds the values of them all."""
    if len(types := types - {DTYPES["bool"]}) == 1:
        return types.pop()
    signed, unsigned = (max([t.size for t in types if t.kind == k], default=0) for k in "iu")
    if all(each.kind in "iu" for each in types) and not (signed and unsigned == 8):
        size = max(signed, 2 * unsigned) if signed else unsigned
        return DTYPES[f"{'int' if signed else 'uint'}{8 * size}"]
    widths = {"i": 2, "u": 2, "f": 1, "c": 0.5}  # a float's bytes needed for each byte of the type
    size = min(int(max(4 if t.kind == "V" else widths[t.kind] * t.size for t in types)), 8)
    if any(each.kind == "c" for each in types):
        return DTYPES[f"complex{16 * size}"]
    return DTYPES[f"float{8 * size}"]


def empty_numpy_array(dtype: DType, shape: Sequence[int]) -> Any:
    import numpy

    try:
        return numpy.empty(shape, dtype.name)
    except TypeError:
        raise TypeError(f"NumPy knows {dtype.name} only once ml_dtypes has been imported") from None
