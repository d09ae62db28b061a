"""Memory as a resource: how it is freed without a stall, and when it is ready for a stream."""

from __future__ import annotations

import _thread
from bisect import bisect_right, insort

from .._support.conversions import wide
from ..cu11.checked import driver
from . import calls, constants
from .captures import own_capture
from .constants import LEGACY
from .contexts import relaxed
from .interrupts import ReentryError
from .ordering import capture_of, put_before, wait_for_event
from .resources import CLOSED, RELEASED, Resource, StallingResource
from .streams import with_stream
from .work import enqueue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .hints import Ledger, Queue

_pinned: dict[int, PinnedMemory] = {}
_pinned_starts: list[int] = []  # in order
_pinning = _thread.RLock()


class DeviceMemory(Resource):
    """Memory of `cuMemAlloc`. Its handle is its address.

    While a stream is still giving it its first contents, only that `origin` can use it with no
    care. Any other waits for the event `_ready`. That is recorded at once, since an event recorded
    on demand would also come after the origin's later work, which may be waiting for this very use.
    """

    __slots__ = ("_ready", "_ready_in", "origin")

    def __init__(
        self, ledger: Ledger, address: int, nbytes: int, origin: Queue | None = None
    ) -> None:
        Resource.__init__(self, ledger, "the Buffer", address, self._free, nbytes)
        self.origin = origin
        self._ready: Any = None
        self._ready_in: int | None = None  # the event's capture, or 0. None once it has come.

    def note_first_contents(self, queue: Queue) -> None:
        """Make every use come after the work of `queue` so far."""
        enqueue(queue, (self,), self._record_ready, (queue,))

    def _record_ready(self, queue: Queue) -> None:
        self._ready = self._ready or queue.take_event()
        self.origin, self._ready_in, self.usable_on = queue, queue.capture, queue
        if status := queue.record(self._ready):
            calls.check(status, "cuEventRecord")

    def is_ready(self) -> bool:
        return self._ready_in is None

    def order_first_use(self, follower: Queue) -> None:
        if (ready_in := self._ready_in) is None:
            return
        capture = capture_of(follower)
        if ready_in:  # its first contents are a part of a graph
            has_come = capture != ready_in
        else:
            has_come = self.ledger.run(driver.cuEventQuery, self._ready)
        if not has_come and follower is not self.origin:
            if capture == ready_in:
                wait_for_event(follower, self._ready, capture)
            elif not own_capture(capture):  # each replay of a graph of ours waits by itself
                self.ledger.run(driver.cuEventSynchronize, self._ready)
                has_come = True
        if has_come:
            self._ready_in, self.usable_on = None, self.ledger
            if self.state:  # another thread has closed it meanwhile
                self.usable_on = None

    def _free(self, address: int) -> None:
        """`cuMemFree` may wait for the whole device. A stream of its own waits for nothing."""

        def free(stream: driver.CUstream) -> None:
            status = calls.cuMemFreeAsync(wide(address), stream)
            refusals = constants.CUDA_ERROR_NOT_SUPPORTED, constants.CUDA_ERROR_INVALID_VALUE
            if status in refusals and not self.is_pooled:
                self.ledger.frees_stall = True
                StallingResource(self.ledger, self.name, address, driver.cuMemFree).abandon()
            else:
                calls.check(status, "cuMemFreeAsync")
                driver.cuStreamSynchronize(stream)  # which is when the memory is free

        if self._ready:
            driver.cuEventDestroy(self._ready)
        with_stream(free)


class StallingDeviceMemory(DeviceMemory):
    """The same on a device whose driver frees only with `cuMemFree`."""

    __slots__ = ()
    stalls = True

    def _free(self, address: int) -> None:
        if self._ready:
            driver.cuEventDestroy(self._ready)
        driver.cuMemFree(address)


class PinnedMemory(StallingResource):
    """A HostBuffer's memory. It can be found by an address, as that is all that a view tells."""

    __slots__ = ()
    is_portable = True

    def __init__(self, ledger: Ledger, address: int, nbytes: int) -> None:
        super().__init__(ledger, "the HostBuffer", address, driver.cuMemFreeHost, nbytes)
        with _pinning:
            _pinned[address] = self
            insort(_pinned_starts, address)

    @staticmethod
    def around(address: int, nbytes: int) -> PinnedMemory | None:
        """The open one that these bytes lie in."""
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


class PoolMemory(DeviceMemory):
    """Memory from the device's pool. Where it can, its free is queued on a stream at once."""

    __slots__ = ()
    is_pooled = True
    origin: Queue

    @classmethod
    def allocate(cls, queue: Queue, nbytes: int) -> PoolMemory:
        ledger = queue.ledger
        if ledger.releases.notices or ledger.releases.lingering[True].sizes:
            _make_room_on(queue)
        memory = cls(ledger, 0, nbytes, queue)
        try:
            enqueue(queue, (memory,), relaxed, (memory._take, (queue,)))
            if not memory.handle:
                # In a graph an allocation would be a node, and valid only within one replay.
                ledger.run(with_stream, memory._take_at_once)
        except BaseException:
            memory.abandon()
            raise
        return memory

    def _take(self, queue: Queue) -> None:
        if not queue.capture:
            size, pool = wide(self.nbytes), self.ledger.pool
            if status := calls.cuMemAllocFromPoolAsync(queue.cell_at, size, pool, queue.argument):
                calls.check(status, "cuMemAllocFromPoolAsync")
            self.handle = queue.cell[0]
            self._record_ready(queue)

    def _take_at_once(self, stream: driver.CUstream) -> None:
        self.handle = driver.cuMemAllocFromPoolAsync(self.nbytes, self.ledger.pool or 0, stream)
        driver.cuStreamSynchronize(stream)

    def close(self, wait: bool = True) -> None:
        """Another library's stream is not touched: the next allocation there frees the memory."""
        if self.state:
            return
        try:
            self.mark_closed()
            if not self.origin.foreign:
                self.free_on_origin()
        except ReentryError:
            return
        finally:
            if self.state == CLOSED:
                self.ledger.releases.notify(self)

    def release(self, may_stall: bool = False) -> bool:
        # Unasked, leave alone a stream that another library may begin to capture at any time.
        origin = self.origin
        is_private = not (origin.shared or origin.number == LEGACY)
        if self.state == CLOSED and is_private and not origin.is_taken():
            self.free_on_origin()
        return super().release()

    def free_on_origin(self) -> None:
        """If no other stream uses it, so that the next allocation there can reuse it at once."""
        origin, uses = self.origin, self.uses
        if self.holders or self.exposure or not self.handle:
            return
        is_alone = len(uses) == 1 and origin in uses
        if is_alone or all(queue is origin for queue, _ in self.unfinished()):
            self._free_on(origin)

    def free_after_uses(self, queue: Queue) -> None:
        """Make `queue` wait for its work on other streams, and free it there."""
        if not (self.holders or self.exposure):
            for other, serial in self.unfinished():
                if other is not queue:
                    put_before(other, serial, queue)
            self._free_on(queue)

    def _free_on(self, queue: Queue) -> None:
        claim: list[Callable[[Any], object] | None] = []
        work = (), relaxed, (self._queue_the_free, (queue, claim))
        try:
            if queue.number == LEGACY or not queue.submit(*work):
                _submit_if_possible(queue, work)
        finally:
            if claim:
                self._let_go()

    def _queue_the_free(self, queue: Queue, claim: list[Any]) -> None:
        if queue.capture:
            return
        try:
            claim.append(self._give_back.pop())
        except IndexError:  # another thread is freeing it
            return
        queue.last_free = queue.serial
        if status := calls.cuMemFreeAsync(wide(self.handle), queue.argument):
            calls.check(status, "cuMemFreeAsync")
        if self._ready:
            queue.spare(self._ready)


def _submit_if_possible(queue: Queue, work: Any) -> None:
    try:
        if not queue.ledger.forked:
            enqueue(queue, *work)
    except ValueError:  # the stream is closed or out of bounds, so the free waits for the work
        return


def _make_room_on(queue: Queue) -> None:
    """A loop that drops temporaries must reuse them, and the host must not wait for that."""
    releases = queue.ledger.releases
    for notice in list(releases.notices):
        memory = notice.resource
        if isinstance(memory, PoolMemory) and memory.origin is queue:
            memory.mark_closed()
            memory.free_on_origin()
            if memory.state == RELEASED:
                releases.notices.discard(notice)
    if releases.notices:
        releases.release_due()
    if releases.lingering[True].is_full() and not capture_of(queue):
        releases.lingering[True].make_room(lambda memory: memory.free_after_uses(queue))
