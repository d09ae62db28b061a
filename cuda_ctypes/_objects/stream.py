"""Streams: queues of work on a device."""

from __future__ import annotations

from .._support.values import to_address
from ..cu11.checked import driver
from .context import context_of
from .event import Event
from .ownership import Finalized, Resource
from .queues import DEFAULT, Queue, handle_of, queue_at, queue_for, release_finished

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .device import Device
    from .graph import Recording
    from .hints import AnyStream

_NON_BLOCKING = 1


class Stream(Resource, Finalized):
    """Work on a stream runs in order. A lower `priority` runs sooner.

    It also keeps order with the default stream, unless it is `non_blocking`.
    """

    _owned: Queue
    _lender: object = None

    def __init__(
        self, device: Device | int | None = None, *, priority: int = 0, non_blocking: bool = False
    ) -> None:
        context, flags = context_of(device), _NON_BLOCKING if non_blocking else 0
        with context:
            if priority:
                handle = driver.cuStreamCreateWithPriority(flags, priority)
            else:
                handle = driver.cuStreamCreate(flags)
        self._owned = Queue(context, int(handle), driver.cuStreamDestroy)

    @classmethod
    def borrow(cls, stream: AnyStream | int, device: Device | int | None = None) -> Stream:
        """Another library's stream on `device`, or its address. Closing this leaves it alone."""
        if isinstance(stream, Stream):
            raise TypeError("this is a Stream already")
        address = to_address(stream, "stream") if isinstance(stream, int) else handle_of(stream)
        borrowed = cls.__new__(cls)
        borrowed._owned, borrowed._lender = queue_at(address, context_of(device)), stream
        return borrowed

    def close(self) -> None:
        """Wait for the stream's work, then destroy it. A second call does nothing."""
        if self._lender is not None:
            self._owned, self._lender = Queue(self._owned.context, 0), None
        if hasattr(self, "_owned"):  # it is collected even if the constructor failed
            self._owned.close()

    @property
    def handle(self) -> driver.CUstream:
        self._context()
        return driver.CUstream(self._owned.handle)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, int(self.handle) or DEFAULT

    @property
    def done(self) -> bool:
        """Whether all of its work has run."""
        with self._context():
            done = driver.cuStreamQuery(self.handle)
            release_finished(self._owned.context)
        return done

    def synchronize(self) -> None:
        """Wait until all of its work has run."""
        self._context()
        self._owned.synchronize()

    def record(self, *, timing: bool = True) -> Event:
        """A new event at the end of its work so far."""
        return Event(self._context().ordinal, timing=timing).record(self)

    def wait(self, other: Event | AnyStream) -> None:
        """Make its later work wait for an event, or for another stream's work so far."""
        if not isinstance(other, Event):
            context = (other if isinstance(other, Stream) else self)._context()
            queue_for(other, context)
            with Event(context.ordinal, timing=False) as event:
                return self.wait(event.record(other))
        with self._context():
            driver.cuStreamWaitEvent(self.handle, other.handle, 0)
        if other._recording:
            other._recording.take_in(self._owned)

    def capture(self) -> Recording:
        """`with stream.capture() as graph:` records the stream's work in place of running it."""
        from .graph import Recording

        return Recording(self)
