"""Host memory for copies: any buffer, or pinned memory, which a copy need not wait for."""

from __future__ import annotations

import ctypes

from ..._lifetime.gpus import ledger_of
from ..._lifetime.resources import Resource
from ..._support.memory import to_memory
from ..base import Closable, public
from ..sizes import to_size
from .allocators import PINNED_MEMORY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..._lifetime.work import Work
    from ..hints import AnyDevice


@public
class HostBuffer(Closable):
    """Pinned host memory. `memory` reads and writes it."""

    def __init__(self, nbytes: int, device: AnyDevice = None) -> None:
        self._nbytes = to_size(nbytes, "nbytes")
        self._own(PINNED_MEMORY.allocate(ledger_of(device), self._nbytes))

    def close(self) -> None:
        """Free the memory, once no copy and no view needs it. A second call does nothing."""
        if not self._resource.ledger.forked:
            self._resource.ledger.release_due()  # such as its views that have gone
        self._resource.close(wait=False)

    @property
    def ptr(self) -> int:
        """Its address."""
        memory = self._open()
        memory.exposed = True
        return int(memory.handle)

    handle = ptr

    @property
    def nbytes(self) -> int:
        """Its size in bytes."""
        return self._nbytes

    def __len__(self) -> int:
        return self._nbytes

    @property
    def memory(self) -> memoryview:
        """Its bytes. They stay valid for as long as this view lives, even past `close`."""
        memory = self._open()
        view = Resource(memory.ledger, "a view")
        array: Any = (ctypes.c_ubyte * self._nbytes).from_address(memory.handle)
        array.owner = view.owner()
        memory.while_open(view.hold, memory)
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
        work.use(memory := data._open())
        return int(memory.handle)
    # Through a view, since `to_memory` would take a NumPy scalar or a c_void_p for an address.
    pinned = to_memory(memoryview(data), 0, label, written)
    work.keep(pinned)
    return ctypes.addressof(pinned)
