"""A device's allocator: where memory comes from, what is kept for reuse, and when that goes back.

Memory without a stream comes from `cuMemAlloc`, which other processes can open. Memory with a
stream comes from that stream's free list, or else from a pool of our own.
"""

from __future__ import annotations

import _thread
import sys
import time

from .._support.conversions import wide
from .._support.errors import OutOfMemoryError
from ..cu11.checked import driver
from . import calls, collector, constants
from .allocations import CapturedMemory, DeviceMemory, PoolMemory
from .captures import keeper_for
from .contexts import relaxed
from .ledger import Ledger
from .ordering import capture_of
from .queues import Queue
from .resources import CLOSED, LISTED, OPEN, RELEASED, Resource
from .work import enqueue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    _T = TypeVar("_T")

# PyPy counts no references, and without the GIL a count is not exact. There `reuse` makes
# a new resource for each block.
_is_counted = hasattr(sys, "getrefcount") and getattr(sys, "_is_gil_enabled", lambda: True)()
_references: Any = sys.getrefcount if _is_counted else bool
_GRANULARITY = 512  # in bytes, so that similar sizes share a list
_IDLE_SECONDS = 1.5


class Allocator:
    """`stream` is for work that must wait for no other. It is kept: creating one may block."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._releases = ledger, ledger.releases
        supported = constants.CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED
        self._has_pools = bool(driver.cuDeviceGetAttribute(supported, ledger.device))
        self.frees_stall = not self._has_pools  # whether only cuMemFree frees plain memory
        self.stream = ledger.run(driver.cuStreamCreate, constants.CU_STREAM_NON_BLOCKING)
        self.pool: driver.CUmemoryPool | None = None
        self.listed = 0  # the bytes on the free lists of all streams
        self.has_overflowed = self.has_freed = self._has_allocated = False
        self._busy_at = self._emptied_at = self._pool_used_at = 0.0
        self.closed = Resource(ledger, "the Buffer")  # what a closed Buffer has for its memory
        self.closed.mark_closed()
        self._making_pool = _thread.RLock()

    def plain(self, nbytes: int) -> DeviceMemory:
        self.make_room(may_stall=self.frees_stall)
        # The driver refuses a size of 0.
        address = nbytes and self.retrying(nbytes, self._ledger.run, driver.cuMemAlloc, nbytes)
        return DeviceMemory(self._ledger, address, nbytes)

    def reuse(self, queue: Queue, nbytes: int, vetted: bool = False) -> PoolMemory | None:
        """A block from the stream's free list, with no driver call.

        A stream that may be in a capture gets none, unless the caller has `vetted` that it is not.
        """
        ledger, self._has_allocated = self._ledger, True
        if not vetted:
            if self._releases.notices:
                self._take_dropped(queue)
            if queue.shared or ledger.captures or ledger.forked:
                return None
        try:
            memory: PoolMemory = queue.free_lists[nbytes + -nbytes % _GRANULARITY].pop()
            claim = memory._give_back.pop()
        except (KeyError, IndexError):  # there is none, or another thread has taken it
            return None
        self.listed -= memory.nbytes
        memory.state, uses = RELEASED, memory.uses
        # A slice that still refers to the old resource must find it closed for good. If nothing
        # does, `memory` has just two references more than `claim`: from `resources` and `claim`.
        if _references(memory) - _references(claim) != 2 or len(uses) > 1:
            self._releases.resources.pop(last := memory, None)
            memory = PoolMemory(ledger, last.handle, last.nbytes, queue)
            memory._ready = last._ready
        else:
            memory._give_back.append(claim)
        if uses and (after := uses.get(queue, 0)) > queue.finished:
            memory.uses[queue] = memory._after = after
            memory._ready_in, memory.usable_on = 0, queue
        else:
            memory._ready_in, memory.usable_on = None, ledger
        memory.state = OPEN
        return memory

    def _take_dropped(self, queue: Queue) -> None:
        """List or free the dropped blocks of `queue` now, so that a loop reuses its temporaries."""
        notices = self._releases.notices
        for notice in [*notices]:
            memory = notice.resource
            if type(memory) is PoolMemory and memory.origin is queue:
                if not (memory.state or memory.put_on_list()) or memory.state == CLOSED:
                    memory.free_on_origin()
                if memory.state != CLOSED:
                    notices.discard(notice)
        if notices and not self._ledger.forked:
            self._releases.release_due()

    def on_stream(self, queue: Queue, nbytes: int) -> DeviceMemory:
        """Memory in the order of `queue`, for when `reuse` has given none."""
        if not (nbytes and (self.pool or self.find_pool())):
            return self.plain(nbytes)
        if self._releases.loans:
            self._releases.tidy()
        lingering, unseen = self._releases.lingering[True], self._releases.unseen
        if (unseen.sizes or lingering.is_full()) and not capture_of(queue):
            self._ledger.queues.see_work_on(queue)
            lingering.make_room(lambda memory: memory.free_after_uses(queue))
        return self.retrying(nbytes, self._from_pool, queue, nbytes + -nbytes % _GRANULARITY)

    def _from_pool(self, queue: Queue, size: int) -> DeviceMemory:
        made: list[DeviceMemory] = []

        def take() -> None:
            if queue.capture:  # a captured allocation would be a node, valid only in one replay
                keeper = keeper_for(queue, queue.capture)
                made.append(CapturedMemory(queue, size, keeper.spare if keeper else []))
            elif size in queue.free_lists and (memory := self.reuse(queue, size, vetted=True)):
                made.append(memory)
            else:
                made.append(memory := PoolMemory(self._ledger, 0, size, queue))
                self._pool_used_at = time.monotonic()
                memory.take()

        try:
            enqueue(queue, (), relaxed, (take, ()))
            if type(memory := made[0]) is CapturedMemory:
                memory.handle = memory.handle or self._ledger.run(self._take_at_once, size)
                memory.note_first_contents(queue)
            return memory
        except BaseException:
            for memory in made:
                memory.abandon()
            raise

    def _take_at_once(self, nbytes: int) -> int:
        address = driver.cuMemAllocFromPoolAsync(nbytes, self.pool or 0, self.stream)
        driver.cuStreamSynchronize(self.stream)
        return address

    def find_pool(self) -> driver.CUmemoryPool | None:
        """Our own pool, made at the first call. The default pool is left to other libraries."""
        with self._making_pool:
            if self._has_pools and not self.pool:
                kind = driver.CUmemPoolProps(constants.CU_MEM_ALLOCATION_TYPE_PINNED)
                kind.location.type = constants.CU_MEM_LOCATION_TYPE_DEVICE
                kind.location.id = self._ledger.ordinal
                pool = self._ledger.run(driver.cuMemPoolCreate, kind)
                # By default each wait empties a pool, and filling it again takes milliseconds.
                threshold = constants.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
                self._ledger.run(driver.cuMemPoolSetAttribute, pool, threshold, 2**64 - 1)
                self.pool = pool
        return self.pool

    def free(self, memory: DeviceMemory) -> None:
        """Free memory whose work has run, on `self.stream` if possible: `cuMemFree` may stall."""
        if memory.stalls:
            driver.cuMemFree(memory.handle)
            return
        status = calls.cuMemFreeAsync(wide(memory.handle), self.stream)
        driver.cuStreamSynchronize(self.stream)  # completes the free, or raises a sticky error
        if memory.is_pooled:
            self.has_freed = True
            calls.check(status, "cuMemFreeAsync")
        elif status:  # HAMi, which shares GPUs in Kubernetes, refuses plain memory
            self.frees_stall = True
            DeviceMemory(self._ledger, memory.handle, memory.nbytes).abandon()

    def make_room(self, may_stall: bool = False) -> None:
        """Release dropped memory before an allocation, so that a loop cannot take it all."""
        releases, self._has_allocated = self._releases, True
        releases.make_room()
        if releases.unseen.is_full():
            self._ledger.queues.wait_for_device()
        if may_stall and releases.put_off.is_full():
            releases.release_stalling()
        elif may_stall:
            self.release_stalling_if_idle()

    def release_stalling_if_idle(self, only_memory: bool = False) -> None:
        """Release what may stall the device, but only if none of our work is running."""
        self._releases.release_due()
        put_off = list(self._releases.put_off.sizes)
        due = [each for each in put_off if each.is_memory or not only_memory]
        if due and self._ledger.is_alive() and self._has_all_run(lambda queue: queue.serial):
            self._releases.release_stalling(due)

    def _has_all_run(self, serial_of: Callable[[Queue], int]) -> bool:
        queues = self._ledger.queues.all()
        for queue in queues:
            if serial_of(queue) > queue.finished and not queue.is_taken():
                queue.with_marker(serial_of(queue), id)
                self._releases.poll(queue)
        return all(serial_of(queue) <= queue.finished for queue in queues)

    def retrying(self, nbytes: int, take: Callable[..., _T], *arguments: Any) -> _T:
        """Call `take`, which allocates. If the device is out of memory, `trim` and try again."""
        steps = [True, True, False]  # `may_stall`, last first. Other threads may take the room.
        while True:
            try:
                return take(*arguments)
            except OutOfMemoryError as error:
                if not steps:
                    asked = f" (asked for {nbytes:,} bytes on device {self._ledger.ordinal})"
                    error.args = (f"{error}{asked if nbytes else ''}",)
                    raise
            self.trim(may_stall=steps.pop())

    def trim(self, may_stall: bool = True) -> None:
        """Give back all that is closed or kept, once its work has run."""
        releases, queues = self._releases, self._ledger.queues
        releases.tidy(everything=True)
        for queue in queues.all():
            queue.wait_for(queue.serial_to_watch())  # which lets go of other libraries' arrays
        for _ in range(3):  # releasing a graph lets go of its memory, which may land on a free list
            if may_stall and releases.unseen.sizes:
                queues.wait_for_device()
            self._empty_lists()
            for resource in list(releases.resources):
                if resource.state == CLOSED:
                    resource.reclaim(may_stall)
        if may_stall:
            releases.release_stalling()
        with collector.sweeping:  # the collector may be half way through a free
            self._empty_lists()
        if self.pool:
            for queue in queues.all():
                queue.wait_for(queue.last_free)
            self._ledger.run(driver.cuMemPoolTrimTo, self.pool, 0)

    def _empty_lists(self) -> None:
        """Release the listed blocks. Search all resources, as a free list may grow at any time."""
        self.listed, self.has_overflowed, self._emptied_at = 0, False, time.monotonic()
        for resource in list(self._releases.resources):
            if isinstance(resource, PoolMemory) and resource.state == LISTED:
                resource.origin.free_lists.clear()
                resource.state = CLOSED
                self._releases.notify(resource)
        self._releases.release_due()

    def trim_if_idle(self) -> None:
        """The collector's `trim`, which waits for nothing. Other libraries may need the memory."""
        ledger, now = self._ledger, time.monotonic()
        if self._has_allocated:
            self._has_allocated, self._busy_at = False, now
        is_idle = now - self._busy_at > _IDLE_SECONDS
        # Lists that are full may be full of sizes which the program no longer asks for.
        is_stale = self.has_overflowed and now - self._emptied_at > _IDLE_SECONDS
        if is_stale or (is_idle and self.listed):
            self._empty_lists()
        if self.has_freed and now - self._pool_used_at > _IDLE_SECONDS and ledger.is_alive():
            self.has_freed = False
            self.has_freed |= not self._has_all_run(lambda queue: queue.last_free)
            ledger.run(driver.cuMemPoolTrimTo, self.pool or 0, 0)
        # A free that stalls could hang beside a kernel of another library's, which we cannot see.
        is_due = is_idle and self._releases.put_off.sizes and not ledger.captures
        if is_due and not ledger.queues.has_met_others():
            self.release_stalling_if_idle(only_memory=True)
