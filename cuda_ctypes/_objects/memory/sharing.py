"""Memory that another process opens."""

from __future__ import annotations

import math

from ..._lifetime import constants
from ..._lifetime.resources import StallingResource
from ...cu11.checked import driver
from ..base import OnDevice, public
from ..dtypes import BYTE, DTYPES
from ..shared import Shared
from .awaited import wait_for_uses
from .borrowing import plain_allocation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..._lifetime.ledger import Ledger
    from ..hints import AnyDevice, DeviceBuffer

SHAREABLE_BLOCK = 2 * 2**20  # the driver packs smaller allocations into one block of this size


def _opened(ledger: Ledger, handle: bytes, nbytes: int) -> StallingResource:
    asked = (
        driver.CUipcMemHandle.from_buffer_copy(handle),
        constants.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS,
    )
    ledger.allocator.make_room(may_stall=True)
    address = nbytes and ledger.allocator.retrying(
        nbytes, ledger.run, driver.cuIpcOpenMemHandle, *asked
    )
    return StallingResource(ledger, "the Buffer", address, driver.cuIpcCloseMemHandle)


@public
class SharedBuffer(Shared):
    """What `Buffer.share` gives. Pickle it, send it to another process, and `open` it there."""

    def open(self, device: AnyDevice = None) -> DeviceBuffer:
        """A Buffer over the same memory, on the GPU that has it or on a `device` that reaches it.

        Close it before the first process closes the original.
        """
        facts, ledger = self._facts, self._ledger_for(device)
        dtype = DTYPES[facts["dtype"]] if facts["dtype"] else BYTE
        memory = _opened(ledger, facts["handle"], dtype.size * math.prod(facts["shape"]))
        buffer = OnDevice._device_type(ledger.ordinal)._new_buffer(memory, dtype, (0,), 0)
        buffer._set(memory.handle + facts["offset"], dtype, facts["shape"], facts["read_only"])
        return buffer


def share(buffer: DeviceBuffer) -> SharedBuffer:
    memory, handle, offset = buffer._open(), bytes(driver.CUipcMemHandle()), 0
    if buffer._nbytes:
        if not (found := memory.while_open(plain_allocation, memory.ledger, buffer._start)):
            raise ValueError(
                "only memory of cuMemAlloc can be shared: copy to one made with shareable=True"
            )
        if found[1] % SHAREABLE_BLOCK or found[1] != memory.nbytes:
            raise ValueError(
                "the other process could read the memory around this buffer, which has no block of "
                "its own: make it with shareable=True, or with a multiple of 2 MiB as its size"
            )
        handle = bytes(memory.call(driver.cuIpcGetMemHandle, found[0]))
        offset = buffer._start - found[0]
        wait_for_uses(memory)
    facts = {"handle": handle, "offset": offset, "read_only": buffer._read_only}
    facts.update(dtype=buffer.dtype if buffer._dtype is not BYTE else "", shape=buffer.shape)
    return SharedBuffer._of(buffer, facts)
