"""One copy, fill or launch: what it must wait for, and what must outlive it."""

from __future__ import annotations

from .foreign import borrow_array
from .ownership import Hold, let_go
from .queues import DEFAULT, LEGACY, order, recordings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .allocation import Allocation
    from .foreign import ForeignArray
    from .ownership import Owned
    from .queues import Queue


class Work:
    """The driver's call goes inside `with`. With `wait`, it has finished when the block ends."""

    def __init__(self, queue: Queue, wait: bool = False) -> None:
        self.queue, self._wait = queue, wait
        self._recording = recordings.get(queue.handle)
        self._kept: list[Any] = []
        self._used: list[Allocation] = []
        self._producers: set[int] = set()
        self._must_keep = False

    def __enter__(self) -> Work:
        self.queue.context.__enter__()
        return self

    def use(self, memory: Allocation) -> None:
        if self._recording:
            self._recording.use(memory)
            return
        if self._wait:
            memory.finish_work()
            self._used.append(memory)
        memory.note_use(self.queue)

    def depend_on(self, owned: Owned) -> None:
        """For a resource that waits for the device before it goes: only a graph need hold it."""
        if self._recording:
            self._recording.hold(owned)

    def keep(self, host_memory: object) -> None:
        self._kept.append(host_memory)
        self._must_keep = True

    def hold(self, owned: Owned) -> None:
        self.keep(Hold(owned))

    def borrow(self, array: object, anywhere: bool = False) -> ForeignArray:
        """Another library's array, ready for this work by the rules of its protocol."""
        context, stream = self.queue.context, self.queue.handle or DEFAULT
        # A captured stream cannot wait for work outside its graph.
        borrowed = borrow_array(array, context, None if self._recording else stream, anywhere)
        self._kept.append(borrowed.owner)
        if borrowed.stream not in (None, stream) and not self._recording:
            self._producers.add(borrowed.stream or LEGACY)
        # Memory pools reuse a block in the order of its own stream, which is mostly the legacy one.
        self._must_keep |= (borrowed.stream or LEGACY) != stream
        self._must_keep |= borrowed.ordinal not in (None, context.ordinal)
        return borrowed

    def start(self) -> int:
        """Once all is checked: the stream to call the driver with."""
        for producer in self._producers:
            order(producer, self.queue.handle or DEFAULT)
        return int(self.queue.handle)

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self._finish()
        finally:
            let_go(self._kept)
            self.queue.context.__exit__()

    def _finish(self) -> None:
        if self._recording:
            self._recording.keep(self._kept)
        elif self._wait:
            self.queue.synchronize()
            for memory in self._used:
                memory.note_finished(self.queue)
        else:
            if self._must_keep:
                self.queue.keep_until_done(self._kept)
            for producer in self._producers:
                order(self.queue.handle or DEFAULT, producer)
