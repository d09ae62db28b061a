"""The host's end of a copy: a HostBuffer, a view of one, or anything else that has a buffer."""

from __future__ import annotations

import ctypes
import sys

from ..._support.memory import holds_objects as holds_objects
from ..._support.memory import to_memory
from ..dtypes import OTHER_ELEMENTS, dtype_of_format, find_dtype
from .host import HostBuffer
from .pinned import PinnedMemory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..._lifetime.resources import Resource
    from ..dtypes import DType

_MOST_TYPES = 256
_traits: dict[object, int] = {}  # by the type of the object, and its format
Pin = ctypes.c_char * 0  # laid over a buffer, it gives the address and prevents a resize


def host_memory(
    data: Any, label: str, written: bool = False
) -> tuple[int, int, int, Resource | None, object]:
    """The address, the size and the element trait of host memory, and two things that keep it.

    The first is the resource of a HostBuffer that has it, or None. The second is a Python object.
    """
    if isinstance(data, HostBuffer):
        memory = data._open()
        return memory.handle, data._nbytes, 0, memory, None
    try:  # a type and a format that have been through the checks before need none
        view = memoryview(data)
        trait = _traits[type(data), view.format]
    except (TypeError, ValueError, KeyError, BufferError):
        view = host_view(data, label)
        trait = _trait_of(data, view, label)
    is_usual = view.c_contiguous and not view.readonly
    pin = Pin.from_buffer(view) if is_usual else to_memory(view, 0, label, written)
    address, nbytes = ctypes.addressof(pin), view.nbytes
    return address, nbytes, trait, PinnedMemory.around(address, nbytes), pin


def _trait_of(data: Any, view: memoryview, label: str) -> int:
    """0 for plain bytes, which is what a memoryview of bytes is, whatever it was made from."""
    dtype, is_array = host_dtype(data, view), hasattr(data, "dtype") or hasattr(data, "typecode")
    if dtype and dtype.size > 1 and view.format[0] in ">!":
        raise TypeError(f"{label} is big-endian, and a device is not: device.array converts it")
    if view.format[-1] == "c" or (view.format == "B" and not is_array):
        trait = 0
    else:
        trait = dtype.trait if dtype else OTHER_ELEMENTS
    if trait != OTHER_ELEMENTS and view.format[-1] != "x" and len(_traits) < _MOST_TYPES:
        _traits[type(data), view.format] = trait
    return trait


def host_view(data: Any, label: str) -> memoryview:
    """A view of host memory. What holds Python objects or has a mask is refused."""
    if holds_objects(data):
        raise TypeError(f"{label} holds Python objects, not numbers")
    refuse_mask(data, label)
    try:
        if hasattr(type(data), "__array_interface__") and _has_no_format(data.dtype):
            data = data[...].view(f"V{data.itemsize}")
    except AttributeError:
        pass
    try:
        view = memoryview(data)
    except TypeError:
        message = f"{label} must be host memory, such as bytes or an array"
        advice = "; device.array takes it" if hasattr(data, "__array__") else ""
        if hasattr(type(data), "__cuda_array_interface__") and not getattr(data, "is_cpu", False):
            advice = "; copy_from takes device memory"
        raise TypeError(f"{message}, not {type(data).__name__}{advice}") from None
    if "O" in "".join(view.format.split(":")[::2]):  # between two colons stands a field's name
        raise TypeError(f"{label} holds Python objects, not numbers")
    return view


def refuse_mask(data: object, label: str) -> None:
    if isinstance(data, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise TypeError(f"{label} is a masked array, whose mask would be lost: pass its filled()")


def _has_no_format(dtype: Any) -> bool:
    """NumPy gives no buffer of times or of ml_dtypes' types, nor of a record that has one."""
    if dtype.names:
        return any(_has_no_format(dtype[name].base) for name in dtype.names)
    return dtype.isbuiltin == 2 or dtype.kind in "mM"


def host_dtype(data: Any, view: memoryview) -> DType | None:
    return dtype_of_format(view) or find_dtype(getattr(data, "dtype", None))
