"""Events: points in a stream's work, to wait for or to time."""

from __future__ import annotations

import _thread

from .._lifetime import calls, constants
from .._lifetime.constants import LEGACY
from .._lifetime.gpus import ledger_of
from .._lifetime.resources import Resource
from .._lifetime.streams import with_stream
from .._lifetime.work import Work
from ..cu11.checked import driver
from .base import Closable, public
from .interop.streams import queue_for
from .shared import Shared

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from .._lifetime.ledger import Ledger
    from .._lifetime.queues import Queue
    from .._lifetime.resources import Progress
    from .._lifetime.work import Call
    from .hints import AnyDevice, AnyStream

    _T = TypeVar("_T")

_SHARED_IN_CAPTURE = "an event that is shared with other processes cannot be part of a capture"
_sharing = _thread.RLock()


class _EventResource(Resource):
    """An event's release waits for no work: the driver can destroy one that is still pending."""

    __slots__ = ()

    def unfinished(self) -> list[tuple[Progress, int]]:
        """A closed event has no uses. Taking each lock waits out other threads' calls with it."""
        if not self.state:
            return super().unfinished()
        queues: list[Any] = list(self.uses)
        for queue in queues:
            if not queue.ledger.lost:
                with queue.locked():
                    pass
        return []


@public
class Event(Closable):
    """A point in a stream's work. It is cheaper without `timing`."""

    def __init__(self, device: AnyDevice = None, *, timing: bool = True) -> None:
        ledger = ledger_of(device)
        flags = 0 if timing else constants.CU_EVENT_DISABLE_TIMING
        self._adopt(ledger, ledger.run(driver.cuEventCreate, flags), timing)

    def _adopt(self, ledger: Ledger, handle: driver.CUevent, timing: bool) -> None:
        self._own(_EventResource(ledger, "the Event", handle, driver.cuEventDestroy))
        self._timing = timing
        # Where `record` last put it, and in which capture. None: only raw calls have used it.
        self._recorded_on: Queue | None = None
        self._capture: int | None = None
        # The twin that `share` makes: only an interprocess event is shared, and it has no timing.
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
        event = self._resource
        queue = queue_for(stream, event.ledger)
        if (
            queue
            and queue.number != LEGACY
            and not (self._for_others or queue.keeping)
            and queue.submit((event,), calls.cuEventRecord, (event.handle, queue.argument), False)
        ):
            self._recorded_on, self._capture = queue, 0
        else:
            self._record_with_care(queue)
        return self

    def _record_with_care(self, queue: Queue | None) -> None:
        event = self._open()

        def record(on: Queue) -> None:
            if self._for_others and on.capture:
                raise ValueError(_SHARED_IN_CAPTURE)
            if on.keeping and not (on.capture or on.foreign):
                on.mark(on.serial)  # so that a wait for the event lets go of what is kept
            calls.check(on.record(event.handle), "cuEventRecord")
            if self._for_others and self._for_others is not event.handle:
                calls.check(on.record(self._for_others), "cuEventRecord")

        def plan(work: Work) -> Call:
            work.hold(event)
            return record

        (work := Work(event.ledger, queue)).perform(plan)
        self._recorded_on, self._capture = work.queue, work.capture

    @property
    def done(self) -> bool:
        """Whether the work before the event has run."""
        return self._ask(driver.cuEventQuery)

    def synchronize(self) -> None:
        """Wait until the work before the event has run."""
        self._ask(driver.cuEventSynchronize)
        self._release_due()

    def _ask(self, question: Callable[[driver.CUevent], _T]) -> _T:
        event = self._open()
        if self._capture:
            raise ValueError("cannot wait for an event, or ask about it, that is part of a capture")
        answer = event.call(question, self._newest())
        if self._recorded_on:
            event.ledger.releases.poll(self._recorded_on)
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
            if event._for_others:  # that waited for the twin, which another process may record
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

        with _sharing:
            if not self._for_others:
                flags = constants.CU_EVENT_INTERPROCESS | constants.CU_EVENT_DISABLE_TIMING
                twin = Resource(event.ledger, "the Event", None, driver.cuEventDestroy)
                event.hold(twin)
                twin.abandon()
                twin.handle = driver.cuEventCreate(flags)
                with_stream(catch_up)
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
