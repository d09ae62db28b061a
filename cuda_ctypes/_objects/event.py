"""Events: points in a stream's work, to wait for or to time."""

from __future__ import annotations

from .._lifetime import constants
from .._lifetime.gpus import ledger_of
from .._lifetime.queues import with_stream
from .._lifetime.resources import Resource
from .._lifetime.work import Work
from ..cu11.checked import driver
from .base import Closable, public
from .interop.streams import queue_for
from .shared import Shared

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from .._lifetime.ledger import Ledger
    from .._lifetime.queues import Queue
    from .._lifetime.work import Call
    from .hints import AnyDevice, AnyStream

    _T = TypeVar("_T")

_SHARED_IN_CAPTURE = "an event that is shared with other processes cannot be part of a capture"


@public
class Event(Closable):
    """A point in a stream's work. It is cheaper without `timing`."""

    def __init__(self, device: AnyDevice = None, *, timing: bool = True) -> None:
        ledger = ledger_of(device)
        flags = 0 if timing else constants.CU_EVENT_DISABLE_TIMING
        self._adopt(ledger, ledger.run(driver.cuEventCreate, flags), timing)

    def _adopt(self, ledger: Ledger, handle: driver.CUevent, timing: bool) -> None:
        self._own(Resource(ledger, "the Event", handle, driver.cuEventDestroy))
        self._timing = timing
        # Where `record` last put it, and in which capture. None: only raw calls have used it.
        self._recorded_on: Queue | None = None
        self._capture: int | None = None
        # The driver shares only an event that was made for that, and cannot time one.
        self._for_others: driver.CUevent | None = None

    def _newest(self) -> driver.CUevent:
        """The handle that has the last recording, whichever process made that."""
        return self._for_others or self._resource.handle

    def close(self) -> None:
        """Destroy the event. What waits for it still does. A second call does nothing."""
        super().close()
        if self._for_others:
            self._release_due()

    @property
    def handle(self) -> driver.CUevent:
        """The CUevent."""
        self._open()
        return self._newest()

    def record(self, stream: AnyStream = None) -> Event:
        """Mark the end of the stream's work so far. Returns the event."""
        event = self._open()

        def record(_: int) -> None:
            if self._for_others and work.capture:
                raise ValueError(_SHARED_IN_CAPTURE)
            work.queue.record_users_event(event.handle)
            if self._for_others and self._for_others is not event.handle:
                work.queue.record_users_event(self._for_others)

        def plan(work: Work) -> Call:
            work.hold(event)
            return record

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
        answer = event.call(question, self._newest())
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
            if event._for_others:  # which another process may have moved
                event._resource.call(driver.cuEventSynchronize, event._resource.handle)
        ends = first.handle, last.handle
        return first.while_open(lambda: last.call(driver.cuEventElapsedTime, *ends))

    def share(self) -> SharedEvent:
        """A handle for another process to `open`. Either process can then record it, or wait."""
        event = self._open()
        if self._capture:
            raise ValueError(_SHARED_IN_CAPTURE)
        return SharedEvent._of(self, {"handle": event.call(self._export, event)})

    def _export(self, event: Resource) -> bytes:
        def catch_up(stream: driver.CUstream) -> None:
            driver.cuStreamWaitEvent(stream, event.handle, 0)
            driver.cuEventRecord(twin.handle, stream)

        with event.lock:
            if not self._for_others:
                flags = constants.CU_EVENT_INTERPROCESS | constants.CU_EVENT_DISABLE_TIMING
                twin = Resource(event.ledger, "the Event", None, driver.cuEventDestroy)
                event.hold(twin)
                twin.abandon()
                twin.handle = driver.cuEventCreate(flags)
                with_stream(constants.CU_STREAM_NON_BLOCKING, catch_up)
                self._for_others = twin.handle
        return bytes(driver.cuIpcGetEventHandle(self._for_others))


@public
class SharedEvent(Shared):
    """What `Event.share` gives. Pickle it, send it to another process, and `open` it there."""

    def open(self, device: AnyDevice = None) -> Event:
        """The same event, without timing. Close it before the first process closes the original."""
        ledger = self._ledger_for(device)
        handle = driver.CUipcEventHandle.from_buffer_copy(self._facts["handle"])
        event = Event.__new__(Event)
        event._adopt(ledger, ledger.run(driver.cuIpcOpenEventHandle, handle), timing=False)
        event._for_others = event._resource.handle
        return event
