"""Where memory comes from. A new source is a subclass, and nothing else has to know it."""

from __future__ import annotations

from ..._lifetime import constants
from ..._lifetime.resources import Resource
from ..._support.errors import OutOfMemoryError
from ...cu11.checked import driver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..._lifetime.ledger import Ledger


class Allocator:
    """`take` and `give_back` run in the ledger's context, the second once no work needs it."""

    name = "the Buffer"

    def take(self, nbytes: int) -> int:
        raise NotImplementedError

    def give_back(self, address: int) -> None:
        raise NotImplementedError

    def allocate(self, ledger: Ledger, nbytes: int) -> Resource:
        """A resource whose handle is the address."""
        ledger.make_room()
        try:
            address = ledger.run_or_reclaim(self.take, nbytes)
        except OutOfMemoryError as error:
            error.args = (f"{error} (asked for {nbytes:,} bytes on device {ledger.ordinal})",)
            raise
        return Resource(ledger, self.name, address, self.give_back, nbytes)


class _DeviceMemory(Allocator):
    def take(self, nbytes: int) -> int:
        return driver.cuMemAlloc(nbytes) if nbytes else 0  # the driver refuses 0

    def give_back(self, address: int) -> None:
        driver.cuMemFree(address)


class _PinnedMemory(Allocator):
    name = "the HostBuffer"

    def take(self, nbytes: int) -> int:
        return driver.cuMemHostAlloc(nbytes or 1, constants.CU_MEMHOSTALLOC_PORTABLE)

    def give_back(self, address: int) -> None:
        driver.cuMemFreeHost(address)


DEVICE_MEMORY, PINNED_MEMORY = _DeviceMemory(), _PinnedMemory()
