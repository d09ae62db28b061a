"""Typed arrays on the host: from lists and other libraries' arrays to bytes, and back."""

from __future__ import annotations

import sys

from ..dtypes import DTYPES, find_dtype, to_dtype
from ..sizes import product
from .host import HostBuffer
from .host_data import host_dtype, host_view

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ..dtypes import DType

_SEQUENCES = (list, tuple, range)
_MOST_AXES = 64
_PYTHONS_TYPES = {int: "int64", float: "float64", complex: "complex128"}


def to_elements(data: Any, dtype: object = None) -> tuple[Any, DType, tuple[int, ...]]:
    """A contiguous buffer with the values of `data`, their type, and their shape."""
    wanted = None if dtype is None else to_dtype(dtype)
    if isinstance(data, _SEQUENCES) or type(data) in (bool, int, float, complex):
        values, shape = _flattened(data)
        wanted = wanted or _widest_type(values)
        return wanted.pack_all(values), wanted, shape
    data, own = _with_buffer(data)
    view = host_view(data, "data")
    if (own := own or host_dtype(data, view)) is None:
        raise TypeError(
            f"the elements of data ({getattr(data, 'dtype', view.format)}) are of no type that a "
            f"Buffer has: {', '.join(DTYPES)}. device.upload copies their bytes"
        )
    shape = tuple(view.shape or ())
    elements: Any = data if view.c_contiguous else view.tobytes()
    if view.format[0] in ">!":
        elements = _swapped(view.tobytes(), own.size // 2 if own.kind == "c" else own.size)
    if wanted is None or wanted is own:
        return elements, own, shape
    if (converted := _converted_by_numpy(data, own, wanted)) is not None:
        return converted, wanted, shape
    return wanted.pack_all(own.unpack_all(host_view(elements, "data").tobytes())), wanted, shape


def _with_buffer(data: Any) -> tuple[Any, DType | None]:
    """The same memory, and its element type where that has had to be disguised."""
    if isinstance(data, HostBuffer):
        return data.memory, None
    is_on_device = hasattr(data, "__cuda_array_interface__")
    if is_on_device or hasattr(data, "__array_interface__") or not hasattr(data, "__array__"):
        return data, None
    torch = sys.modules.get("torch")
    if torch and isinstance(data, torch.Tensor):
        data, dtype = data.detach(), find_dtype(data.dtype)
        if dtype and dtype.kind == "V":  # which it would not hand to NumPy
            return data.view(getattr(torch, f"int{8 * dtype.size}")).__array__(), dtype
    return data.__array__(), None


def _converted_by_numpy(array: Any, own: DType, wanted: DType) -> Any:
    """It is up to a hundred times as fast. None if it cannot, or if a value would be lost."""
    numpy = sys.modules.get("numpy")
    if not (numpy and isinstance(array, numpy.ndarray) and find_dtype(array.dtype) is own):
        return None
    is_exact = own.kind in "iu" and wanted.kind in "iu"
    if not is_exact and (own.kind == "c" or wanted.kind not in "fV"):
        return None
    try:
        with numpy.errstate(all="ignore"):
            converted = array.astype(wanted.name, order="C")
            if is_exact:
                is_whole = (converted.astype(own.name) == array) & ((converted < 0) == (array < 0))
            else:
                is_whole = numpy.isfinite(converted) | numpy.isnan(array)
    except TypeError:  # ml_dtypes has not been imported
        return None
    return converted if is_whole.all() else None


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
        values = [value for row in values for value in row]
    if not {int, float}.issuperset(map(type, values)) and any(map(_is_row, values)):
        raise ValueError(f"the rows of data differ in length along axis {len(shape)}")
    return values, tuple(shape)


def _is_row(value: Any) -> bool:
    return isinstance(value, _SEQUENCES) or getattr(value, "ndim", 0) > 0


def _widest_type(values: Sequence[Any]) -> DType:
    """As NumPy chooses for Python's numbers. Its own scalars keep a type that they all have."""
    kinds: set[Any] = {_PYTHONS_TYPES.get(kind, kind) for kind in set(map(type, values))}
    found = {find_dtype(kind) or DTYPES["float64"] for kind in kinds}
    if len(found) == 1:
        return found.pop()
    kinds = {dtype.kind for dtype in found}
    if "c" in kinds:
        return DTYPES["complex128"]
    return DTYPES["int64" if kinds and kinds <= set("biu") else "float64"]


def nested(values: list[Any], shape: Sequence[int]) -> Any:
    for axis in range(len(shape) - 1, 0, -1):
        length = shape[axis]
        values = [values[n * length : (n + 1) * length] for n in range(product(shape[:axis]))]
    return values if shape else values[0]


def empty_numpy_array(dtype: DType, shape: Sequence[int]) -> Any:
    import numpy

    try:
        return numpy.empty(shape, dtype.name)
    except TypeError:
        raise TypeError(f"NumPy knows {dtype.name} only once ml_dtypes has been imported") from None
