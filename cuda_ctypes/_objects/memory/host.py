"""Pinned host memory, which a copy need not wait for and a kernel can use."""

from __future__ import annotations

import ctypes
import sys

from ..._lifetime.gpus import ledger_of
from ..._lifetime.resources import Resource
from ..base import Closable, public
from ..parameters import Address
from ..sizes import to_size
from .pinned import pinned_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..._lifetime.work import Work
    from ..hints import AnyDevice
    from ..parameters import Parameter


@public
class HostBuffer(Closable):
    """Pinned host memory. `memory` reads and writes it, and a kernel takes it as a pointer."""

    def __init__(self, nbytes: int, device: AnyDevice = None) -> None:
        self._nbytes = to_size(nbytes, "nbytes")
        self._own(pinned_memory(ledger_of(device), self._nbytes))

    def close(self) -> None:
        """Free the memory, once no copy and no view needs it. A second call does nothing.

        The driver may wait for the whole device in that free. So while work of ours is running,
        it is put off until a call that waits for the device anyway.
        """
        self._resource.close(wait=False)
        if not self._resource.ledger.forked:
            self._resource.ledger.allocator.release_stalling_if_idle()

    @property
    def ptr(self) -> int:
        """Its address."""
        memory = self._open()
        memory.expose()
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
        array = _bytes_at(memory.handle, self._nbytes, (view.lifeline(), self._lifeline))
        memory.while_open(view.hold, memory)
        return memoryview(array).cast("B") if self._nbytes else memoryview(bytearray())

    def __buffer__(self, _flags: int) -> memoryview:
        return self.memory

    def __repr__(self) -> str:
        return self._describe(f"of {self._nbytes} bytes")

    def _as_argument(self, parameter: Parameter, work: Work) -> object:
        if not parameter._takes_memory:
            return self
        work.use_memory(memory := self._open())  # every device can reach it
        return Address(memory.handle, 0, self._nbytes, ([self._nbytes], None, 1))


def _bytes_at(address: int, nbytes: int, lifelines: object) -> Any:
    """An object with a buffer over that memory. Each view of it keeps `lifelines` alive."""
    if sys.implementation.name == "pypy":  # where a view does not keep a ctypes array alive
        ffi = __import__("_cffi_backend").FFI()  # which is built into PyPy
        return ffi.buffer(ffi.gc(ffi.cast("char *", address), lambda _: lifelines), nbytes)
    array: Any = (ctypes.c_ubyte * nbytes).from_address(address)
    array.lifelines = lifelines
    return array
