"""The pinned memory of HostBuffers: finding it by an address, and reusing what was dropped."""

from __future__ import annotations

import _thread
from bisect import bisect_right, insort

from ..._lifetime import constants
from ..._lifetime.ledger import Ledger
from ..._lifetime.releases import MOST_BYTES, Backlog
from ..._lifetime.resources import StallingResource
from ...cu11.checked import driver

_pinned: dict[int, PinnedMemory] = {}
_pinned_starts: list[int] = []  # in order
_pinning = _thread.RLock()


class PinnedMemory(StallingResource):
    """A HostBuffer's memory. It can be found by an address, as that is all that a view tells."""

    __slots__ = ()
    is_portable = is_memory = True

    def __init__(self, ledger: Ledger, address: int, nbytes: int) -> None:
        super().__init__(ledger, "the HostBuffer", address, driver.cuMemFreeHost, nbytes)
        with _pinning:
            _pinned[address] = self
            insort(_pinned_starts, address)

    @staticmethod
    def around(address: int, nbytes: int) -> PinnedMemory | None:
        """The open PinnedMemory that these bytes lie in, or None."""
        with _pinning:
            at = bisect_right(_pinned_starts, address)
            found = _pinned.get(_pinned_starts[at - 1]) if at else None
        is_inside = found and not found.state and address + nbytes <= found.handle + found.nbytes
        return found if is_inside else None

    def _let_go(self) -> None:
        with _pinning:
            del _pinned_starts[bisect_right(_pinned_starts, self.handle) - 1]
            if _pinned.get(self.handle) is self:  # the driver may have given the address out again
                del _pinned[self.handle]
        super()._let_go()


def pinned_memory(ledger: Ledger, nbytes: int) -> PinnedMemory:
    """Dropped memory is reused, since freeing it may stall."""

    def fitting(backlog: Backlog) -> list[PinnedMemory]:
        found = [each for each in list(backlog.sizes) if isinstance(each, PinnedMemory)]
        return [each for each in found if nbytes <= each.nbytes <= 2 * nbytes]

    releases, allocator = ledger.releases, ledger.allocator
    allocator.make_room()
    busy = [] if fitting(releases.put_off) else fitting(releases.lingering[False])
    if len(busy) > 1 and nbytes * len(busy) > MOST_BYTES:  # the host is far ahead of the device
        busy[0].reclaim()
    for last in fitting(releases.put_off):
        if last.give_back_once(is_needed=False):
            return PinnedMemory(ledger, last.handle, last.nbytes)
    allocator.make_room(may_stall=True)
    asked = driver.cuMemHostAlloc, nbytes or 1, constants.CU_MEMHOSTALLOC_PORTABLE
    return PinnedMemory(ledger, allocator.retrying(nbytes, ledger.run, *asked), nbytes)
