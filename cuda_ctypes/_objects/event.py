"""Events: points in a stream's work, to wait for or to time."""

from __future__ import annotations

from ..cu11.checked import driver
from .context import context_of
from .ownership import Owned, Resource
from .queues import EVENT_DISABLE_TIMING, queue_for, recordings, release_finished

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .device import Device
    from .graph import Recording
    from .hints import AnyStream


class Event(Resource):
    """A point in a stream's work. It is cheaper without `timing`."""

    def __init__(self, device: Device | int | None = None, *, timing: bool = True) -> None:
        context = context_of(device)
        with context:
            handle = driver.cuEventCreate(0 if timing else EVENT_DISABLE_TIMING)
        self._owned = Owned(context, handle, driver.cuEventDestroy)
        self._timing, self._recorded = timing, False
        self._recording: Recording | None = None

    @property
    def handle(self) -> driver.CUevent:
        self._context()
        handle: driver.CUevent = self._owned.handle
        return handle

    def record(self, stream: AnyStream = None) -> Event:
        """Mark the end of the stream's work so far. Returns the event."""
        queue = queue_for(stream, self._context())
        with queue.context:
            driver.cuEventRecord(self.handle, queue.handle)
        self._recorded, self._recording = True, recordings.get(queue.handle)
        return self

    @property
    def done(self) -> bool:
        """Whether the work before the event has run."""
        with self._context():
            done = driver.cuEventQuery(self.handle)
            release_finished(self._owned.context)
        return done

    def synchronize(self) -> None:
        """Wait until the work before the event has run."""
        with self._context():
            driver.cuEventSynchronize(self.handle)
            release_finished(self._owned.context)

    def milliseconds_since(self, start: Event) -> float:
        """The device's time from `start` to this event. Waits for both."""
        if not isinstance(start, Event):
            raise TypeError(f"start must be an Event, not {type(start).__name__}")
        if start._context() is not self._context():
            raise ValueError("the two events are on different devices")
        for event in (start, self):
            if not (event._timing and event._recorded):
                raise ValueError("both events must be made with timing, and be recorded")
            event.synchronize()
        with self._context():
            return driver.cuEventElapsedTime(start.handle, self.handle)
