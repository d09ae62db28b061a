"""A stretch of device memory, which a buffer shares with its slices, and who is using it."""

from __future__ import annotations

from .ownership import Owned
from .queues import DEFAULT, queue_at, recordings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .context import Context
    from .queues import Queue


class Allocation(Owned):
    """`cleared_for` is a queue on which a launch may use this memory with no further check."""

    __slots__ = ("_queues", "cleared_for", "read_only")

    def __init__(
        self, context: Context, address: int, release: Callable[[int], object] | None = None
    ) -> None:
        super().__init__(context, address, release)
        self._queues: dict[Queue, None] = {}  # those that may have unfinished work on it
        self.cleared_for: Queue | None = None
        self.read_only = False

    def close(self) -> None:
        self.cleared_for = None
        super().close()

    def note_use(self, queue: Queue) -> None:
        if queue not in self._queues:
            for earlier in list(self._queues):
                if not earlier.open:
                    self._queues.pop(earlier, None)
            self._queues[queue] = None
        if self.open and queue.context is self.context:
            self.cleared_for = queue

    def note_finished(self, queue: Queue) -> None:
        self.cleared_for = None
        self._queues.pop(queue, None)

    def finish_work(self) -> None:
        for queue in list(self._queues):
            queue.wait_for_past_work()
            self.note_finished(queue)

    def put_work_before(self, follower: int) -> None:
        """Make a consumer's stream, which is on this device, wait for our work on the memory."""
        if follower in recordings:
            return  # a captured stream cannot wait for work outside its graph
        # Work that was given a bare address is unknown here, but the default stream covers most.
        for queue in dict.fromkeys([*self._queues, queue_at(DEFAULT, self.context)]):
            if queue.context is self.context:
                queue.put_past_work_before(follower)
            else:
                queue.wait_for_past_work()
