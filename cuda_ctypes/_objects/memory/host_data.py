"""The host's end of a copy: a HostBuffer, or anything that has a buffer."""

from __future__ import annotations

import ctypes

from ..._support.memory import to_memory
from ..dtypes import dtype_of_format, find_dtype
from .host import HostBuffer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..._lifetime.work import Work
    from ..dtypes import DType

_MOST_TYPES = 256
_types_hold_objects: dict[type, bool] = {}


def host_view(data: Any, label: str) -> memoryview:
    """Of memory that holds no Python object."""
    if holds_objects(data):
        raise TypeError(f"{label} holds Python objects, not numbers")
    try:
        if hasattr(data, "__array_interface__") and _has_no_format(data.dtype):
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


def _has_no_format(dtype: Any) -> bool:
    """NumPy gives no buffer of the types that ml_dtypes adds, nor of a record that has one."""
    if dtype.names:
        return any(_has_no_format(dtype[name].base) for name in dtype.names)
    return bool(dtype.isbuiltin == 2)


def holds_objects(data: Any) -> bool:
    """At any depth of a NumPy record or a ctypes one."""
    kind = type(data)
    if (is_in_type := _types_hold_objects.get(kind)) is None:  # each launch with a struct asks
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


def host_dtype(data: Any, view: memoryview) -> DType | None:
    return dtype_of_format(view) or find_dtype(getattr(data, "dtype", None))


class HostData:
    """`dtype` is None where the elements are no numbers that we know."""

    def __init__(self, data: Any, label: str) -> None:
        self._label, self.dtype = label, None
        if isinstance(data, HostBuffer):
            self._memory: HostBuffer | memoryview = data
        else:
            self._memory = host_view(data, label)
            self.dtype = host_dtype(data, self._memory)
        self.nbytes = self._memory.nbytes

    def pin(self, work: Work, written: bool = False) -> int:
        """Its address, which stays in place until `work` is done."""
        if isinstance(self._memory, HostBuffer):
            work.use(memory := self._memory._open())
            return int(memory.handle)
        pinned = to_memory(self._memory, 0, self._label, written)
        work.keep(pinned)
        return ctypes.addressof(pinned)
