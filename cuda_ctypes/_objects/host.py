"""Host memory for copies: any buffer, or pinned memory, which a copy need not wait for."""

from __future__ import annotations

import ctypes

from .._support.memory import to_memory
from ..cu11.checked import driver
from .context import context_of
from .ownership import Hold, Owned, Resource
from .sizes import to_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .device import Device
    from .work import Work

_PORTABLE = 1  # pinned for every device


class HostBuffer(Resource):
    """Pinned host memory. `memory` reads and writes it."""

    def __init__(self, nbytes: int, device: Device | int | None = None) -> None:
        self._nbytes = to_size(nbytes, "nbytes")
        context = context_of(device)
        with context:
            address = driver.cuMemHostAlloc(self._nbytes or 1, _PORTABLE)
        self._owned = Owned(context, address, driver.cuMemFreeHost)

    @property
    def ptr(self) -> int:
        """Its address."""
        self._context()
        return int(self._owned.handle)

    handle = ptr

    @property
    def nbytes(self) -> int:
        return self._nbytes

    def __len__(self) -> int:
        return self._nbytes

    @property
    def memory(self) -> memoryview:
        """Its bytes. They stay valid for as long as this view lives, even past `close`."""
        array: Any = (ctypes.c_ubyte * self._nbytes).from_address(self.ptr)
        array.hold = Hold(self._owned)
        return memoryview(array).cast("B") if self._nbytes else memoryview(bytearray())

    def __buffer__(self, _flags: int) -> memoryview:
        return self.memory

    def __repr__(self) -> str:
        return self._describe(f"of {self._nbytes} bytes")


def host_size(data: Any, label: str) -> int:
    if isinstance(data, HostBuffer):
        return data.nbytes
    try:
        view = memoryview(data)
    except TypeError:
        message = f"{label} must be host memory, such as bytes or an array"
        on_device = hasattr(type(data), "__cuda_array_interface__")
        advice = "; copy_from takes device memory" if on_device else ""
        raise TypeError(f"{message}, not {type(data).__name__}{advice}") from None
    if view.format == "O":
        raise TypeError(f"{label} holds Python objects, not numbers")
    return view.nbytes


def pin(data: Any, work: Work, label: str, written: bool = False) -> int:
    """The address of `data`, which stays in place until `work` is done."""
    if isinstance(data, HostBuffer):
        address = data.ptr
        work.hold(data._owned)
        return address
    # Through a view, since `to_memory` would take a NumPy scalar or a c_void_p for an address.
    pinned = to_memory(memoryview(data), 0, label, written)
    work.keep(pinned)
    return ctypes.addressof(pinned)
