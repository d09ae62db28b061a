"""Streams as the other objects see them: their order, and what their unfinished work needs."""

from __future__ import annotations

import _thread

from .._support.functions import STREAM_PER_THREAD
from ..cu11.checked import driver
from .ownership import Owned, let_go

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .context import Context
    from .graph import Recording

# The driver and the three protocols give these two streams the same numbers.
LEGACY, PER_THREAD = 1, 2
DEFAULT = PER_THREAD if STREAM_PER_THREAD else LEGACY
EVENT_DISABLE_TIMING = 2

recordings: dict[int, Recording] = {}  # by the handle of each stream that is being captured
_not_ours: dict[tuple[Context, int], Queue] = {}
_in_flight: dict[Queue, list[tuple[driver.CUevent, list[Any]]]] = {}
_bookkeeping = _thread.RLock()


class Queue(Owned):
    """`handle` is an int, and 0 for the default stream."""

    __slots__ = ("_lasting",)

    def __init__(
        self, context: Context, handle: int, release: Callable[[int], object] | None = None
    ) -> None:
        super().__init__(context, handle, release)
        # Another library may destroy its stream at any time, and each thread has its own second.
        self._lasting = release is not None or (handle or DEFAULT) == LEGACY

    def synchronize(self) -> None:
        if self.handle in recordings:
            raise ValueError("cannot wait for a stream while it is being captured")
        with self.context:
            driver.cuStreamSynchronize(self.handle)
            release_finished(self.context)

    def finish_work(self) -> None:
        self.synchronize()

    def wait_for_past_work(self) -> None:
        """For work that was put here some time ago. A stream of ours finishes as it closes."""
        if self._lasting and self._alive():
            self.synchronize()
        elif not self._lasting:
            synchronize(self.context)

    def put_past_work_before(self, follower: int) -> None:
        if not self._lasting:
            synchronize(self.context)
        elif self._alive() and self.handle not in recordings:
            with self.context:
                order(self.handle or DEFAULT, follower)

    def _alive(self) -> bool:
        return self.open or bool(self._unreleased)

    def keep_until_done(self, kept: list[Any]) -> None:
        """Take over `kept` until the work so far has run. The context is current."""
        if not self._lasting and driver.cuStreamIsCapturing(self.handle):
            return  # another library's graph, whose life we cannot follow
        event = driver.cuEventCreate(EVENT_DISABLE_TIMING)
        try:
            driver.cuEventRecord(event, self.handle)
        finally:
            with _bookkeeping:
                _in_flight.setdefault(self, []).append((event, kept.copy()))
            kept.clear()
        release_finished(self.context)


def queue_for(stream: Any, context: Context) -> Queue:
    """`stream` is None, a Stream, a CUstream or an object with `__cuda_stream__`."""
    if stream is None:
        if recordings and any(each.began_here(context) for each in list(recordings.values())):
            raise ValueError("this thread is capturing a graph: pass the stream as stream=")
        return queue_at(DEFAULT, context)
    queue = getattr(stream, "_owned", None)
    if not isinstance(queue, Queue):
        return queue_at(handle_of(stream), context)
    if stream._context() is not context:
        raise ValueError(
            f"the stream is on device {queue.context.ordinal}, "
            f"and the work on device {context.ordinal}"
        )
    return queue


def handle_of(stream: Any) -> int:
    if isinstance(stream, driver.CUstream):
        return int(stream)
    offer = getattr(stream, "__cuda_stream__", None)
    if offer is None:
        raise TypeError(
            f"stream must be a Stream or have __cuda_stream__, not {type(stream).__name__}; "
            "Stream.borrow takes an address"
        )
    answer = offer() if callable(offer) else offer  # the protocol's first draft had an attribute
    if not (isinstance(answer, (tuple, list)) and len(answer) == 2 and answer[0] == 0):
        raise TypeError(f"__cuda_stream__ must give (0, address), not {answer!r}")
    if not isinstance(answer[1], int) or answer[1] >> 64:
        raise TypeError(f"__cuda_stream__ gave {answer[1]!r}, which is no address")
    return answer[1]


def queue_at(handle: int, context: Context) -> Queue:
    """A stream that we did not make. To other libraries 0 is the legacy stream."""
    key = context, 0 if (handle or LEGACY) == DEFAULT else handle or LEGACY
    return _not_ours.get(key) or _not_ours.setdefault(key, Queue(*key))


def order(leader: int, follower: int) -> None:
    """Make one stream wait for the other's work so far. The leader's context is current."""
    if leader != follower:
        event = driver.cuEventCreate(EVENT_DISABLE_TIMING)
        try:
            driver.cuEventRecord(event, leader)
            driver.cuStreamWaitEvent(follower, event, 0)
        finally:
            driver.cuEventDestroy(event)


def synchronize(context: Context) -> None:
    if any(each.context is context for each in list(recordings.values())):
        raise ValueError("cannot wait for a device while one of its streams is being captured")
    with context:
        driver.cuCtxSynchronize()
        release_finished(context)


def release_finished(context: Context) -> None:
    """Let go of what finished work had kept alive. The context is current."""
    for queue in [queue for queue in list(_in_flight) if queue.context is context]:
        # Out of the table meanwhile, since another thread or a finalizer may come here too.
        with _bookkeeping:
            entries = _in_flight.pop(queue, [])
        try:
            while entries and driver.cuEventQuery(entries[0][0]):
                event, kept = entries.pop(0)
                driver.cuEventDestroy(event)
                let_go(kept)
        finally:
            if entries:
                with _bookkeeping:
                    entries += _in_flight.get(queue, [])
                    _in_flight[queue] = entries
