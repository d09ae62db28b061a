"""Where memory comes from. A new source is a subclass, and nothing else has to know it."""

from __future__ import annotations

from ..._lifetime import constants
from ..._lifetime.resources import Resource
from ..._support.errors import OutOfMemoryError
from ...cu11.checked import driver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..._lifetime.ledger import Ledger
    from ..._lifetime.queues import Queue


class Allocator:
    """`take` runs in the ledger's context, and gives a resource whose handle is the address."""

    def take(self, ledger: Ledger, nbytes: int) -> Resource:
        raise NotImplementedError

    def allocate(self, ledger: Ledger, nbytes: int) -> Resource:
        self.prepare(ledger)
        try:
            return ledger.run_or_reclaim(self.take, ledger, nbytes)
        except OutOfMemoryError as error:
            error.args = (f"{error} (asked for {nbytes:,} bytes on device {ledger.ordinal})",)
            raise

    def prepare(self, ledger: Ledger) -> None:
        ledger.make_room()


class _DeviceMemory(Allocator):
    def take(self, ledger: Ledger, nbytes: int) -> Resource:
        address = driver.cuMemAlloc(nbytes) if nbytes else 0  # the driver refuses 0
        return Resource(ledger, "the Buffer", address, driver.cuMemFree, nbytes)


class _PinnedMemory(Allocator):
    def take(self, ledger: Ledger, nbytes: int) -> Resource:
        address = driver.cuMemHostAlloc(nbytes or 1, constants.CU_MEMHOSTALLOC_PORTABLE)
        return Resource(ledger, "the HostBuffer", address, driver.cuMemFreeHost, nbytes)


class Pool(Allocator):
    """The device's default pool, in the order of `queue`."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue

    def prepare(self, ledger: Ledger) -> None:
        ledger.release_due()  # making room would wait

    def take(self, ledger: Ledger, nbytes: int) -> Resource:
        from ..._lifetime.pools import PoolMemory

        if not (nbytes and ledger.find_pool()):
            return DEVICE_MEMORY.take(ledger, nbytes)
        memory = PoolMemory(self._queue, nbytes)
        try:
            memory.allocate()
        except BaseException:
            memory.abandon()
            raise
        return memory


DEVICE_MEMORY, PINNED_MEMORY = _DeviceMemory(), _PinnedMemory()
