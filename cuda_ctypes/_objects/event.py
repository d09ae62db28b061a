"""Events: points in a stream's work, to wait for or to time."""

from __future__ import annotations

from .._lifetime import constants
from .._lifetime.gpus import ledger_of
from .._lifetime.resources import Resource
from .._lifetime.work import Work
from ..cu11.checked import driver
from .base import Closable, public
from .interop.streams import queue_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from .._lifetime.queues import Queue
    from .._lifetime.work import Call
    from .hints import AnyDevice, AnyStream

    _T = TypeVar("_T")


@public
class Event(Closable):
    """A point in a stream's work. It is cheaper without `timing`."""

    def __init__(self, device: AnyDevice = None, *, timing: bool = True) -> None:
        ledger = ledger_of(device)
        handle = ledger.run(
            driver.cuEventCreate, 0 if timing else constants.CU_EVENT_DISABLE_TIMING
        )
        self._own(Resource(ledger, "the Event", handle, driver.cuEventDestroy))
        self._timing = timing
        # Where `record` last put it, and in which capture. None: only raw calls have used it.
        self._recorded_on: Queue | None = None
        self._capture: int | None = None

    def close(self) -> None:
        """Destroy the event. What waits for it still does. A second call does nothing."""
        super().close()

    @property
    def handle(self) -> driver.CUevent:
        """The CUevent."""
        handle: driver.CUevent = self._open().handle
        return handle

    def record(self, stream: AnyStream = None) -> Event:
        """Mark the end of the stream's work so far. Returns the event."""
        event = self._open()

        def plan(work: Work) -> Call:
            work.hold(event)
            return lambda _: work.queue.record_users_event(event.handle)

        work = Work(event.ledger, queue_for(stream, event.ledger))
        work.perform(plan)
        self._recorded_on, self._capture = work.queue, work.capture
        return self

    @property
    def done(self) -> bool:
        """Whether the work before the event has run."""
        return self._ask(driver.cuEventQuery)

    def synchronize(self) -> None:
        """Wait until the work before the event has run."""
        self._ask(driver.cuEventSynchronize)
        self._resource.ledger.after_wait()

    def _ask(self, question: Callable[[driver.CUevent], _T]) -> _T:
        event = self._open()
        if self._capture:
            raise ValueError("cannot wait for an event, or ask about it, that is part of a capture")
        answer = event.call(question, event.handle)
        if self._recorded_on:
            event.ledger.poll(self._recorded_on)
        return answer

    def milliseconds_since(self, start: Event) -> float:
        """The device's time from `start` to this event. Waits for both."""
        if not isinstance(start, Event):
            raise TypeError(f"start must be an Event, not {type(start).__name__}")
        first, last = start._open(), self._open()
        if first.ledger is not last.ledger:
            raise ValueError("the two events are on different devices")
        for event in (start, self):
            if not (event._timing and event._recorded_on):
                raise ValueError("both events must be made with timing, and be recorded")
            event.synchronize()
        ends = first.handle, last.handle
        return first.while_open(lambda: last.call(driver.cuEventElapsedTime, *ends))
