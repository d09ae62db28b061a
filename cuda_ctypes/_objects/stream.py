"""Streams: queues of work on a device."""

from __future__ import annotations

from _thread import get_ident

from .._lifetime import calls, constants, ordering
from .._lifetime.contexts import RELAXED, spare_cells, this_thread
from .._lifetime.gpus import ledger_of
from .._lifetime.interrupts import ReentryError, ensure
from .._lifetime.resources import Resource
from .._lifetime.streams import WHILE_BLOCKED
from ..cu11.checked import driver
from .base import Closable, public
from .event import Event
from .interop.streams import OnQueue, device_of_stream, handle_of, queue_anywhere

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._lifetime.captures import Capture
    from .._lifetime.queues import Queue
    from .graph import Graph, Recording
    from .hints import AnyDevice, AnyStream


@public
class Stream(OnQueue, Closable):
    """Work on a stream runs in order. A lower `priority` runs sooner.

    It also keeps order with the default stream, unless it is `non_blocking`.
    """

    _lender: object = None
    _capture: Capture | None = None

    def __init__(
        self, device: AnyDevice = None, *, priority: int = 0, non_blocking: bool = False
    ) -> None:
        flags = constants.CU_STREAM_NON_BLOCKING if non_blocking else 0
        self._queue = ledger_of(device).queues.new(flags, priority)
        self._own(self._queue)

    @classmethod
    def borrow(cls, stream: AnyStream, device: AnyDevice = None) -> Stream:
        """Another library's stream, or its address. Closing this leaves it alone.

        `device` is needed only for a default stream of another device than the current one.
        """
        if isinstance(stream, Stream):
            raise TypeError("this is a Stream already")
        address = handle_of(stream)
        ledger = ledger_of(device_of_stream(address) if device is None else device)
        borrowed = cls.__new__(cls)
        borrowed._queue, borrowed._lender = ledger.queues.at(address), stream
        borrowed._own(Resource(ledger, "the Stream"))
        return borrowed

    def close(self) -> None:
        """End its capture, wait for its work, and destroy it. A second call does nothing."""
        try:
            if not (self.closed or self._queue.ledger.forked):
                self._finish()
        except (ValueError, ReentryError):  # closed meanwhile, or busy: the collector releases it
            return
        finally:
            self._resource.close(wait=False)

    def _finish(self) -> None:
        if capture := self._capture:
            capture.stop()
        if self._resource is self._queue:
            self.synchronize()
            self._queue.close()

    @property
    def handle(self) -> driver.CUstream:
        """The CUstream."""
        return driver.CUstream(self._shared_queue().handle)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._shared_queue().number

    def _shared_queue(self) -> Queue:
        """Its queue, whose handle is going out. No driver is called, so a host function may ask."""
        self._open()
        if self._queue.state:
            raise self._queue.closed_error()
        if self._queue.number != constants.LEGACY:
            self._queue.shared = True
        if self._queue.foreign:  # a raw call may now queue work there, with a buffer's address
            self._queue.ledger.queues.borrowed[self._queue.number] = self._resource
        return self._queue

    @property
    def done(self) -> bool:
        """Whether all of its work has run."""
        queue = self._open_queue()
        return bool(queue.while_open(queue.run, _is_done, queue, False))

    def synchronize(self) -> None:
        """Wait until all of its work has run."""
        queue = self._queue
        if queue is not self._resource or not _synchronize_quickly(queue):
            queue = self._open_queue()
            queue.while_open(queue.run, _is_done, queue, True)
        if queue.ledger.releases.notices:
            queue.ledger.releases.release_due()

    def record(self, *, timing: bool = True) -> Event:
        """A new event at the end of its work so far."""
        return Event(self._open().ledger.ordinal, timing=timing).record(self)

    def wait(self, other: Event | AnyStream) -> None:
        """Make its later work wait for an event, or for another stream's work so far."""
        queue = self._queue
        if (
            isinstance(other, Event)
            and other._capture == 0
            and queue is self._resource
            and queue.submit(
                (other._resource,),
                calls.cuStreamWaitEvent,
                (queue.argument, other._for_others or other._resource.handle, 0),
                False,
            )
        ):
            return
        queue = self._open_queue()
        if isinstance(other, Event):
            event = other._open()
            event.ledger.require_alive()
            waiting = ordering.wait_for_event, queue, other._newest(), other._capture
            queue.while_open(event.while_open, *waiting)
        else:
            leader = queue_anywhere(other, queue.ledger)
            queue.while_open(leader.while_open, ordering.wait_for_stream, queue, leader)

    def capture(self, *, update: Graph | None = None) -> Recording:
        """`with stream.capture() as graph:` records the stream's work in place of running it.

        With `update`, the work replaces that graph's, which is quicker than making a new one.
        """
        from .graph import Graph, Recording

        self._open()
        if not isinstance(update, (Graph, type(None))):
            raise TypeError(f"update must be a Graph, not {type(update).__name__}")
        return Recording(self, update)


def _require_uncaptured(queue: Queue) -> None:
    starting = queue.ledger.starting.copy().values()
    if queue.number == constants.LEGACY:
        if any(each.blocking and not each.foreign for each in starting) or queue.capture_id():
            raise ValueError(WHILE_BLOCKED)
    elif queue in starting or (queue.may_be_captured() and queue.capture_id()):
        raise ValueError("cannot wait for a stream, or ask about it, while it is being captured")


def _is_done(queue: Queue, wait: bool) -> bool:
    """Whether all of a stream's work has run, ours or not. Its context is current."""

    def ask() -> int | None:
        with queue.locked():
            _require_uncaptured(queue)
            serial = queue.serial
            if not wait:
                return serial if driver.cuStreamQuery(queue.number) else None
            queue.long_calls[ask] = get_ident()
        calls.check(calls.cuStreamSynchronize(queue.argument), "cuStreamSynchronize")
        return serial

    if (serial := ensure(ask, lambda: queue.long_calls.pop(ask, None))) is None:
        return False
    if queue.foreign:  # its handle may be that of a new stream, which proves nothing of the old
        queue.ledger.releases.poll(queue)
    else:
        queue.finish(serial)
    return True


def _synchronize_quickly(queue: Queue) -> bool:
    """`_is_done(queue, True)` for the usual case, with `run` inlined. False in any other case."""
    ledger, lock, long_calls, serial = queue.ledger, queue.lock, queue.long_calls, queue.serial
    if queue.shared or ledger.forked or lock._is_owned():
        return False
    try:
        word, at = cell = spare_cells.pop()
    except IndexError:
        return False
    if not this_thread.has_context or ledger.identify(None, at) or word[0] != ledger.identity:
        return False
    if serial > queue.finished:
        with lock:  # another thread may still be submitting the work that has this serial
            pass
    exchange, word[0] = calls.cuThreadExchangeStreamCaptureMode, RELAXED
    try:  # as in `ensure`
        try:
            # No lock is held, so announce the wait before the checks. Keep their order: a capture
            # is added to `captures` before it leaves `starting`.
            long_calls[at] = get_ident()
            if queue.state or ledger.starting or ledger.captures:
                return False
            if status := exchange(at) or calls.cuStreamSynchronize(queue.argument):
                calls.check(status, "cuStreamSynchronize")
        finally:
            if word[0] != RELAXED:
                exchange(at)
            long_calls.pop(at, None)
    except BaseException:
        if word[0] != RELAXED:
            exchange(at)
        long_calls.pop(at, None)
        raise
    spare_cells.append(cell)
    if serial > queue.finished:
        queue.finish(serial)
    return True
