"""Memory as a resource: when it is ready for a stream, and where it goes once it is closed."""

from __future__ import annotations

from .._support.conversions import wide
from ..cu11.checked import driver
from . import calls
from .constants import LEGACY
from .contexts import relaxed
from .interrupts import ReentryError
from .ledger import Ledger, own_capture
from .ordering import capture_of, put_before, wait_for_event
from .queues import Queue
from .resources import CLOSED, LISTED, Resource
from .work import enqueue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LARGEST_LISTED, _MOST_LISTED = 2**20, 64 * 2**20  # in bytes: one block, and all of a device's


class DeviceMemory(Resource):
    """Device memory, whose handle is its address.

    Until the stream `origin` has allocated it and given it its first contents, any other stream
    waits for the event `_ready`. That is recorded at once: an event recorded on demand would also
    come after the origin's later work, which may be waiting for this very use. Only a block from
    a free list, which must cost no driver call, waits on demand for the serial `_after`.
    """

    __slots__ = ("_after", "_ready", "_ready_in", "origin")
    is_memory, is_pooled = True, False

    def __init__(self, ledger: Ledger, address: int, nbytes: int, origin: Any = None) -> None:
        Resource.__init__(self, ledger, "the Buffer", address, self._free, nbytes)
        self.origin: Queue = origin
        self._ready: Any = None
        self._ready_in: int | None = None  # the capture id of `_ready`, or 0; None once it has run
        self._after = 0

    @property
    def stalls(self) -> bool:  # type: ignore[override]
        return self.ledger.allocator.frees_stall and not self.is_pooled

    def note_first_contents(self, queue: Queue) -> None:
        """Make every use come after the work of `queue` so far."""
        enqueue(queue, (self,), self._record_ready, (queue,))

    def _record_ready(self, queue: Queue) -> None:
        self._ready, self._after = self._ready or queue.take_event(for_good=True), 0
        self.origin, self._ready_in, self.usable_on = queue, queue.capture, queue
        if status := queue.record(self._ready):
            calls.check(status, "cuEventRecord")

    def is_ready(self) -> bool:
        return self._ready_in is None

    def order_first_use(self, follower: Queue) -> None:
        if (ready_in := self._ready_in) is None:
            return
        capture, origin, after = capture_of(follower), self.origin, self._after
        if ready_in:  # its first contents are a part of a graph
            has_come = capture != ready_in
        elif after:
            has_come = after <= origin.finished
        else:
            has_come = self.ledger.run(driver.cuEventQuery, self._ready)
        if not has_come and follower is not origin:
            if capture == ready_in and after:
                put_before(origin, after, follower)
            elif capture == ready_in:
                wait_for_event(follower, self._ready, capture)
            elif not own_capture(capture):  # each replay of a graph of ours waits by itself
                waiting = driver.cuEventSynchronize, self._ready
                has_come = origin.wait_for(after) if after else not self.ledger.run(*waiting)
        if has_come:
            self._ready_in, self.usable_on = None, self.ledger
            if self.state:  # another thread has closed it meanwhile
                self.usable_on = None

    def _free(self, address: int) -> None:
        if self._ready:
            driver.cuEventDestroy(self._ready)
        self.ledger.allocator.free(self)


class PoolMemory(DeviceMemory):
    """A block of the pool. Closed, it goes on its stream's free list or is freed on that stream."""

    __slots__ = ()
    is_pooled = frees_on_stream = True

    def take(self) -> None:
        """Allocate it from the pool. The origin's lock is held, and it is not being captured."""
        queue, size, pool = self.origin, wide(self.nbytes), self.ledger.allocator.pool
        if status := calls.cuMemAllocFromPoolAsync(queue.cell_at, size, pool, queue.argument):
            calls.check(status, "cuMemAllocFromPoolAsync")
        self.handle, self.uses[queue] = queue.cell[0], queue.serial
        self._record_ready(queue)

    def _is_left_to_origin(self) -> bool:
        is_alone = len(self.uses) == 1 and self.origin in self.uses
        return is_alone or all(queue is self.origin for queue, _ in self.unfinished())

    def close(self, wait: bool = True) -> None:
        """It never waits. A foreign stream is not touched: its next allocation frees the block."""
        if self.state:
            return
        try:
            if not (self.put_on_list() or self.origin.foreign):
                self.free_on_origin()
        except ReentryError:
            return
        finally:
            if self.state == CLOSED:
                self.ledger.releases.notify(self)

    def put_on_list(self) -> bool:
        """Close it. Put it on a free list, unless it is large or may be in use elsewhere."""
        self.usable_on, self.state = None, self.state or CLOSED
        origin, uses, nbytes, allocator = self.origin, self.uses, self.nbytes, self.ledger.allocator
        if self.holders or self.exposure or nbytes > _LARGEST_LISTED:
            return False
        if uses and len(uses) > (origin in uses) and not self._is_left_to_origin():
            return False
        if (listed := allocator.listed + nbytes) > _MOST_LISTED:
            allocator.has_overflowed = True
            return False
        allocator.listed, self._drop_notice = listed, None
        self.state = LISTED
        try:
            origin.free_lists[nbytes].append(self)
        except KeyError:
            origin.free_lists.setdefault(nbytes, []).append(self)
        return True

    def release(self, may_stall: bool = False) -> bool:
        origin = self.origin
        # A block from an emptied free list has no drop notice. It is freed after its work.
        if self.state == CLOSED and self._give_back and self._drop_notice:
            if not self.ledger.lost and self.put_on_list():
                self.ledger.releases.lingering[True].discard(self)
            # Do not touch a stream here that another library may begin to capture at any time.
            elif not (origin.shared or origin.number == LEGACY or origin.is_taken()):
                self.free_on_origin()
        return super().release()

    def free_on_origin(self) -> None:
        """Free it on its own stream if no other uses it. The pool can reuse it there at once."""
        if self.handle and not (self.holders or self.exposure) and self._is_left_to_origin():
            self._free_on(self.origin)

    def free_after_uses(self, queue: Queue) -> None:
        """Make `queue` wait for the block's uses on other streams, and free it on `queue`."""
        if not (self.holders or self.exposure):
            for other, serial in self.unfinished():
                if other is not queue:
                    put_before(other, serial, queue)
            self._free_on(queue)

    def _free_on(self, queue: Queue) -> None:
        claim: list[object] = []
        try:
            if not self.ledger.forked:
                enqueue(queue, (), relaxed, (self._queue_the_free, (queue, claim)))
        except ValueError:  # the stream is closed or blocked by a capture: free after the work
            return
        finally:
            if claim:
                self._let_go()

    def _queue_the_free(self, queue: Queue, claim: list[object]) -> None:
        if queue.capture:
            return
        try:
            claim.append(self._give_back.pop())
        except IndexError:  # another thread is freeing it
            return
        queue.last_free, self.ledger.allocator.has_freed = queue.serial, True
        calls.check(calls.cuMemFreeAsync(wide(self.handle), queue.argument), "cuMemFreeAsync")
        if self._ready:
            queue.spare(self._ready)


class CapturedMemory(DeviceMemory):
    """Memory that was allocated in a capture. It exists before any replay, and the graph keeps it.

    If it is closed during the capture, and only its own stream has used it, its `block` joins the
    capture's `spare` ones. The memory that gets a spare block holds the block's first resource.
    """

    __slots__ = ("_spare", "block")
    is_pooled = True

    def __init__(self, queue: Queue, nbytes: int, spare: list[CapturedMemory]) -> None:
        super().__init__(queue.ledger, 0, nbytes, queue)
        self.block: CapturedMemory | None = None
        self._spare = [spare]  # in a list, so that only one thread can pop it
        for block in spare:  # the queue's lock is held
            if block.origin.is_same_stream(queue) and nbytes <= block.nbytes <= 2 * nbytes:
                spare.remove(block)
                self.hold(block)
                self.block, self.handle, self.nbytes = block, block.handle, 0
                break

    def order_first_use(self, follower: Queue) -> None:
        if not follower.is_same_stream(self.origin):
            self._spare.clear()
        super().order_first_use(follower)

    def release(self, may_stall: bool = False) -> bool:
        if self.state == CLOSED and len(self.holders) == 1 and not (self.exposure or self.uses):
            spare, self._spare = self._spare, []
            while spare:
                spare.pop().append(self.block or self)
        return super().release()

    def _free(self, address: int) -> None:
        if self.block is None:
            super()._free(address)
        elif self._ready:
            driver.cuEventDestroy(self._ready)
