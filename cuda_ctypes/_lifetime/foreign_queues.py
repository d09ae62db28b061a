"""Streams that we cannot come back to: another library's, and each thread's own default one."""

from __future__ import annotations

from ..cu11.checked import driver
from . import calls
from .constants import PER_THREAD
from .contexts import within
from .ledger import Ledger
from .queues import Queue
from .streams import with_event, with_stream
from .timelines import Marker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeVar

    _T = TypeVar("_T")


class ForeignQueue(Queue):
    """A stream whose handle is valid only during a user's call, so an event follows each call.

    One event, `_moving`, is recorded again each time. It becomes a marker when one is needed.
    During a capture the driver cannot be asked for the stream's context, so that is `guessed`.
    """

    __slots__ = ("_guessed", "_moving", "_stream_id")

    def __init__(self, ledger: Ledger, number: int, sibling: int, guessed: bool = False) -> None:
        super().__init__(ledger, number)
        self.sibling, self._guessed = sibling, guessed
        self.foreign = self.shared = self.blocking = True  # we cannot tell if it is blocking
        self._moving: Any = None
        self._stream_id: int | None = None  # `cuStreamGetId`, as of our last work there
        if sibling:
            self.run = lambda action, *arguments: ledger.run(within, sibling, action, *arguments)

    def here(self) -> Queue:
        if self._guessed or self.number == PER_THREAD:
            queue: Queue = self.ledger.queues.at(self.number, self.sibling * self._guessed)
            return queue
        return self

    def _continue_line(self, vetted: bool) -> bool:
        """If a new stream has got this one's handle, make it wait for the old stream's work."""
        is_known = not (self.sibling or self.ledger.identify_stream(self.argument, self.cell_at))
        stream_id = self.cell[0] if is_known else None
        if is_known and stream_id == self._stream_id:
            return True
        if vetted:
            if last := self._moving or (self._markers and self._markers[-1].event):
                driver.cuStreamWaitEvent(self.number, last, 0)
            self._stream_id = stream_id
        return vetted

    def _call_and_mark(self, call: Callable[..., _T], arguments: Sequence[object]) -> _T:
        if not self._moving:
            self.ledger.releases.watched[self] = None
            self._moving = self.take_event()
        try:
            result = call(*arguments)
            status = self.record(self._moving)
        except BaseException:  # such as Ctrl-C, which may have come after the work was queued
            self.record(self._moving)
            raise
        if status:
            calls.check(status, "cuEventRecord")
        return result

    def record(self, event: Any) -> int:
        if not self.sibling or self.capture:
            return calls.cuEventRecord(event, self.argument)  # type: ignore[no-any-return]

        # The stream records only events of the sibling context, which die with it: relay to ours.
        def follow(theirs: driver.CUevent, stream: driver.CUstream) -> None:
            driver.cuStreamWaitEvent(stream, theirs, 0)
            driver.cuEventRecord(event, stream)

        def relay(theirs: driver.CUevent) -> None:
            driver.cuEventRecord(theirs, self.number)
            within(self.ledger.handle, with_stream, lambda stream: follow(theirs, stream))

        with_event(relay)
        return 0

    record.__name__ = "cuEventRecord"

    def _add_marker(self) -> None:
        """The moving event becomes the marker. Without one, the newest work was all refused."""
        if self._moving:
            marker, self._moving = Marker(self._moving, self.serial), None
            self._markers.append(marker)
        elif self._markers:
            self._markers[-1].serial = self.serial
        else:
            self.finished = self.serial

    def mark_all(self) -> None:
        """Does nothing, as each piece of our work here has its event already."""

    def _serial_of_all_work(self) -> tuple[int, bool]:
        return self.serial, True

    def serial_to_watch(self) -> int:
        return self.serial

    def has_work_to_poll(self) -> bool:
        return bool(self._moving) or super().has_work_to_poll()
