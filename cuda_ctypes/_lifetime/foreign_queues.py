"""Streams that we cannot come back to: another library's, and each thread's own default one."""

from __future__ import annotations

from ..cu11.checked import driver
from . import constants
from .constants import PER_THREAD
from .contexts import within
from .interrupts import ensure, with_temporary
from .queues import Queue, with_event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from .batches import Batch
    from .hints import Ledger

    _T = TypeVar("_T")


class ForeignQueue(Queue):
    """Its handle is good only during a user's call, so each piece of work moves the marker.

    `home` is the stream's context, or 0 if that is the ledger's.
    """

    __slots__ = ()

    def __init__(self, ledger: Ledger, number: int, home: int) -> None:
        super().__init__(ledger, number)
        self.home, self.foreign = home, True

    def run(self, action: Callable[..., _T], *arguments: Any) -> _T:
        if self.home:
            return self.ledger.run(lambda: within(self.home, action, *arguments))
        return self.ledger.run(action, *arguments)

    def here(self) -> Queue:
        return self.ledger.default_stream(PER_THREAD) if self.number == PER_THREAD else self

    def submit(self, call: Callable[..., _T], *arguments: Any) -> _T:
        return ensure(lambda: call(*arguments), self._move_marker)

    def submit_quickly(self, call: Callable[..., int], *arguments: Any) -> int | None:
        return self.run(lambda: None if self.capture_id() else self.submit(call, *arguments))

    def _move_marker(self) -> None:
        batch = self.batch
        if not batch.awaited:  # so that the event does not stay for ever
            self.watch(batch)
        if self.home:
            with_event(lambda theirs: self._relay_from(theirs, batch))
        else:
            self._mark_on(self.number, batch)

    def _relay_from(self, theirs: driver.CUevent, batch: Batch) -> None:
        driver.cuEventRecord(theirs, self.number)
        within(self.ledger.handle, self._relay, theirs, batch)

    def _relay(self, theirs: driver.CUevent | None, batch: Batch) -> None:
        """Mark through a stream of ours. An event of theirs would die with their context."""

        def mark(stream: driver.CUstream) -> None:
            if theirs:
                driver.cuStreamWaitEvent(stream, theirs, 0)
            self._mark_on(int(stream), batch)

        flags = constants.CU_STREAM_NON_BLOCKING
        with_temporary(lambda: driver.cuStreamCreate(flags), mark, driver.cuStreamDestroy)

    def _mark_on(self, stream: int, batch: Batch) -> None:
        # By now the handle may be that of a new stream, which knows nothing of the old one's work.
        earlier = self.batch if self.batch.handle else self._sealed[-1] if self._sealed else None
        if earlier:
            earlier.with_marker(lambda event: driver.cuStreamWaitEvent(stream, event, 0))
        driver.cuEventRecord(batch.marker(), stream)

    def _can_be_marked(self) -> bool:
        return True

    def _give_marker(self, batch: Batch) -> bool:
        if not batch.handle:
            within(self.ledger.handle, self._relay, None, batch)
        return True
