"""Memory that another process opens."""

from __future__ import annotations

from ..._lifetime import constants
from ..._lifetime.resources import Resource
from ...cu11.checked import driver
from ..base import OnDevice, public
from ..dtypes import BYTE, DTYPES
from ..shared import Shared
from .allocators import Allocator
from .borrowing import plain_allocation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..._lifetime.ledger import Ledger
    from ..hints import AnyDevice, DeviceBuffer


class _OpenedMemory(Allocator):
    def __init__(self, handle: bytes) -> None:
        self._handle = driver.CUipcMemHandle.from_buffer_copy(handle)

    def take(self, ledger: Ledger, nbytes: int) -> Resource:
        flags = constants.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS
        address = driver.cuIpcOpenMemHandle(self._handle, flags) if nbytes else 0
        return Resource(ledger, "the Buffer", address, driver.cuIpcCloseMemHandle)


@public
class SharedBuffer(Shared):
    """What `Buffer.share` gives. Pickle it, send it to another process, and `open` it there."""

    def open(self, device: AnyDevice = None) -> DeviceBuffer:
        """A Buffer over the same memory, on the GPU that has it or on a `device` that reaches it.

        Close it before the first process closes the original.
        """
        facts, ledger = self._facts, self._ledger_for(device)
        dtype = DTYPES[facts["dtype"]] if facts["dtype"] else BYTE
        on = OnDevice._device_type(ledger.ordinal)
        buffer = on._new_buffer(dtype, facts["shape"], _OpenedMemory(facts["handle"]))
        buffer._set(buffer._address + facts["offset"], dtype, facts["shape"], facts["read_only"])
        return buffer


def share(buffer: DeviceBuffer) -> SharedBuffer:
    memory, handle, offset = buffer._open(), bytes(driver.CUipcMemHandle()), 0
    if buffer:
        if not (found := memory.while_open(plain_allocation, memory.ledger, buffer._address)):
            raise ValueError(
                "only memory of cuMemAlloc can be shared: copy to a buffer made without stream="
            )
        handle = bytes(memory.call(driver.cuIpcGetMemHandle, found[0]))
        offset = buffer._address - found[0]
        buffer._wait()
    facts = {"handle": handle, "offset": offset, "read_only": buffer._read_only}
    facts.update(dtype=buffer.dtype if buffer._dtype is not BYTE else "", shape=buffer.shape)
    return SharedBuffer._of(buffer, facts)
