"""Memory from a device's pool, which comes and goes in the order of a stream."""

from __future__ import annotations

from ..cu11.checked import driver
from . import constants
from .foreign_queues import ForeignQueue
from .ordering import capture_of, put_before
from .queues import with_stream
from .resources import CLOSED, Resource
from .work import Work

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .batches import Batch
    from .ledger import Ledger
    from .queues import Queue


def _with_spare_queue(ledger: Ledger, action: Callable[[Queue], object]) -> None:
    """On a stream that nobody else knows, and so nobody captures."""
    flags = constants.CU_STREAM_NON_BLOCKING
    ledger.run(with_stream, flags, lambda stream: action(ForeignQueue(ledger, int(stream), 0)))


class PoolMemory(Resource):
    """It is released as soon as its free has been queued after all of its uses."""

    __slots__ = ("_home", "_is_asked")

    def __init__(self, home: Queue, nbytes: int) -> None:
        super().__init__(home.ledger, "the Buffer", 0, None, nbytes)
        self._home, self._is_asked = home, False

    def allocate(self) -> None:
        # In a graph an allocation would be a node, and valid only from one replay to the next.
        if not self._home.while_open(self._allocate_unless_captured, self._home):
            _with_spare_queue(self.ledger, self._allocate_unless_captured)

    def _allocate_unless_captured(self, queue: Queue) -> bool:
        def take(stream: int) -> None:
            if not work.capture:
                pool = self.ledger.pool
                self.handle = driver.cuMemAllocFromPoolAsync(self.nbytes, pool, stream)
                self.birth = queue.batch

        def plan(work: Work) -> Callable[[int], None]:
            work.use(self)
            return take

        if capture_of(queue):
            return False
        (work := Work(self.ledger, queue)).perform(plan)
        if not self.birth:
            return False
        # A marker now, so that another stream can wait for the allocation and no more.
        self.birth = self.ledger.run(queue.mark, self.birth) or self.birth
        queue.watch(self.birth)
        return True

    def close(self, wait: bool = True) -> None:
        self._is_asked = True
        super().close(wait=False)

    def reclaim(self) -> None:
        self._is_asked = True
        super().reclaim()

    def release(self) -> bool:
        if self.state == CLOSED and self.handle and not self.holders and self.ledger.is_alive():
            self._note_unknown_work(may_fence=self._is_asked)
            self.ledger.run(self._queue_the_free)
        return super().release()

    def _release_locked(self) -> bool:
        return not (self.handle and self.ledger.is_alive()) and super()._release_locked()

    def _queue_the_free(self) -> None:
        home, uses = self._home, self.unfinished()
        # On its own stream the next allocation can reuse it at once. But another library may
        # begin to capture a stream that it knows, unless the program is here with us.
        is_safe = home.is_ours and (self._is_asked or not home.shared)
        if is_safe and all(batch.queue is home for batch in uses):
            interrupting = home.lock._is_owned()  # between noting work and submitting it
            with home.lock:
                if not (interrupting or home.state or home.capture_id()) and home.is_quiet(0):
                    return self._free_on(home)
        alive = [batch for batch in uses if batch.ledger.is_alive()]
        marked = [batch.ledger.run(batch.queue.mark, batch) for batch in alive]
        if all(batch and not batch.is_partial for batch in marked):
            _with_spare_queue(self.ledger, lambda spare: self._free_after(marked, spare))

    def _free_after(self, marked: list[Batch | None], spare: Queue) -> None:
        for batch in filter(None, marked):
            put_before(batch, spare)
        with spare.lock:
            self._free_on(spare)

    def _free_on(self, queue: Queue) -> None:
        with self.lock:
            if address := self.handle:
                queue.note(self)
                queue.watch(queue.batch)  # so that a lack of memory can wait for it
                self.handle = 0
                try:
                    queue.submit(driver.cuMemFreeAsync, address, queue.number)
                finally:
                    self.uses.clear()
