"""Streams that we cannot come back to: another library's, and each thread's own default one."""

from __future__ import annotations

from ..cu11.checked import driver
from . import constants
from .constants import PER_THREAD
from .contexts import IdentityCell, within
from .interrupts import ensure
from .queues import Queue, with_event, with_stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from .batches import Batch
    from .hints import Ledger

    _T = TypeVar("_T")


class ForeignQueue(Queue):
    """Its handle is good only during a user's call, so each piece of work moves the marker.

    `home` is the stream's context, or 0 if that is the ledger's. During a capture it is `guessed`.
    `marked_id` is the driver's id of the stream that last moved the marker, if that is known.
    """

    __slots__ = ("_guessed", "marked_id")

    def __init__(self, ledger: Ledger, number: int, home: int, guessed: bool = False) -> None:
        super().__init__(ledger, number)
        self.home, self._guessed = home, guessed
        self.marked_id: int | None = None
        self.foreign = self.shared = self.blocking = True  # the last for all that we know

    def run(self, action: Callable[..., _T], *arguments: Any) -> _T:
        if self.home:
            return self.ledger.run(lambda: within(self.home, action, *arguments))
        return self.ledger.run(action, *arguments)

    def here(self) -> Queue:
        if self._guessed or self.number == PER_THREAD:
            return self.ledger.queue_at(self.number, self.home if self._guessed else 0)
        return self

    def submit(self, call: Callable[..., _T], *arguments: Any) -> _T:
        return ensure(lambda: call(*arguments), self._move_marker)

    def record_users_event(self, event: driver.CUevent) -> None:
        if self.home and not self.capture_id():
            self._relay(lambda stream: driver.cuEventRecord(event, stream))
        else:
            super().record_users_event(event)

    def _move_marker(self) -> None:
        batch = self.batch
        if not batch.awaited:  # so that the event does not stay for ever
            self.watch(batch)
        if self.home:  # an event of theirs would die with their context
            self._relay(lambda stream: self._mark_on(stream, batch))
        else:
            self.marked_id = None
            self._mark_on(self.number, batch)
            self.marked_id = self._stream_id()

    def _stream_id(self) -> int | None:
        cell = IdentityCell()
        return None if self.ledger.identify_stream(self.argument, cell) else cell[0]

    def is_marked_stream(self) -> bool:
        return self.marked_id is not None and self.marked_id == self._stream_id()

    def _relay(self, action: Callable[[int], object]) -> None:
        """Call `action` with a stream of the ledger's context that comes after the work so far."""

        def follow(theirs: driver.CUevent, stream: driver.CUstream) -> None:
            driver.cuStreamWaitEvent(stream, theirs, 0)
            action(int(stream))

        def record(theirs: driver.CUevent) -> None:
            driver.cuEventRecord(theirs, self.number)
            self._with_own_stream(lambda stream: follow(theirs, stream))

        with_event(record)

    def _with_own_stream(self, action: Callable[[driver.CUstream], object]) -> None:
        within(self.ledger.handle, with_stream, constants.CU_STREAM_NON_BLOCKING, action)

    def _mark_on(self, stream: int, batch: Batch) -> None:
        # By now the handle may be that of a new stream, which knows nothing of the old one's work.
        if earlier := self._last_recorded():
            earlier.with_marker(lambda event: driver.cuStreamWaitEvent(stream, event, 0))
        driver.cuEventRecord(batch.marker(), stream)
        batch.recorded = True

    def _last_recorded(self) -> Batch | None:
        batch: Batch | None = self.batch
        while batch and not batch.recorded:
            batch = batch.covers
        return batch or self._newest()

    def _can_be_marked(self) -> bool:
        return True

    def _give_marker(self, batch: Batch) -> bool:
        if not batch.recorded:
            self._with_own_stream(lambda stream: self._mark_on(int(stream), batch))
        return True
