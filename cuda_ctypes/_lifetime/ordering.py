"""Making a stream, or the host, wait for other work, without spoiling a capture.

The caller holds the queues that it passes. No context need be current.
"""

from __future__ import annotations

from .._support.values import wide
from ..cu11.checked import driver
from . import calls, constants
from .captures import own_capture
from .constants import LEGACY
from .queues import BLOCKED, with_event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .batches import Batch
    from .queues import Queue
    from .resources import Resource

WHILE_BLOCKED = (
    "the default stream cannot be used while a stream that keeps order with it is being "
    "captured: pass stream=, or capture a non_blocking stream"
)
UNREACHABLE_WORK = "cannot wait for earlier work: another library is capturing its stream"
_OUTSIDE = "a stream that is being captured can wait only for work of the same capture"


def capture_of(queue: Queue) -> int:
    """The id of the capture that the queue is in, or 0."""
    return 0 if queue.number == LEGACY else queue.run(queue.capture_id)


def wait_for_event(follower: Queue, event: driver.CUevent, capture: int | None) -> None:
    """`capture` is the one that the event is in, if that is known. The follower then joins it."""

    def wait() -> bool:
        with follower.lock:
            following = follower.capture_id()
            if capture and follower.number == LEGACY:
                raise ValueError("the default stream cannot join a capture")
            if following == BLOCKED:
                return False
            if capture is not None and following not in (0, capture):
                raise ValueError(_OUTSIDE)
            if capture != 0 and not following:
                follower.seal_if_used()
                follower.shared = True
                if ours := capture and own_capture(capture):
                    ours.extend_to(follower.ledger)
            status = calls.cuStreamWaitEvent(wide(follower.number), event, 0)
            if status == constants.CUDA_ERROR_CAPTURED_EVENT:
                raise ValueError("the event is part of a capture that has ended")
            calls.check(status, "cuStreamWaitEvent")
            return True

    if not follower.run(wait):
        follower.run(driver.cuEventSynchronize, event)


def order(leader: Queue, follower: Queue | None) -> None:
    """Make the follower, or with None the host, wait for the leader's work so far."""

    def through(event: driver.CUevent) -> None:
        with leader.lock:
            capture = 0 if leader.record(event) else leader.capture_id()
        if follower is not None:
            wait_for_event(follower, event, capture)
        elif capture:
            raise ValueError("cannot wait for a stream while it is being captured")
        else:
            driver.cuEventSynchronize(event)

    if follower is None or not leader.is_same_stream(follower):
        leader.run(with_event, through)


def wait_for_stream(follower: Queue | None, leader: Queue) -> None:
    """As `order`, where the legacy stream also stands for the streams that keep order with it."""
    if leader.number == LEGACY and not (follower and follower.is_same_stream(leader)):
        leader.run(fence, leader)
    order(leader, follower)


def put_uses_before(resource: Resource, follower: Queue) -> bool:
    """Make a consumer's stream wait for our work on `resource`.

    Where a capture forbids that, the host waits, and this returns False.
    """
    can_wait = not follower.run(follower.capture_id)
    resource.wait_for_unknown_work()
    # Work that was given a bare address is unknown here, but the default stream covers most.
    ledger, default = resource.ledger, resource.ledger.default_queue()
    if default.run(default.capture_id):
        ledger.note_unknown_work(resource, may_fence=False)
    else:
        wait_for_stream(follower if can_wait else None, default)
    for batch in resource.unfinished():
        if not batch.queue.is_same_stream(follower) or batch.queue.foreign:
            put_before(batch, follower if can_wait else None)
    return can_wait


def put_before(batch: Batch, follower: Queue | None) -> None:
    """Make a stream that is not being captured, or with None the host, wait for a batch."""
    if follower is None:
        batch.wait()  # if it is out of reach, the consumer's capture has most likely taken it in
    elif batch.ledger.is_alive():
        sealed = batch.ledger.run(batch.queue.mark, batch)
        if sealed is None:
            raise ValueError(UNREACHABLE_WORK)
        batch.queue.watch(sealed)
        sealed.with_marker(lambda event: wait_for_event(follower, event, 0))


def fence(legacy: Queue) -> bool:
    """Put all work on blocking streams before what follows on any of them.

    False if a capture forbids it. The queue's context is current.
    """
    with legacy.lock:
        if legacy.capture_id():
            return False
        with_event(lambda event: driver.cuEventRecord(event, LEGACY))
        return True


def synchronize(queue: Queue) -> None:
    """Wait for all of a stream's work, ours or not."""

    def wait() -> None:
        require_uncaptured(queue)
        # A foreign handle may be that of a new stream by now, which proves nothing of the old.
        sealed = queue.mark() if queue.batch.used and not queue.foreign else None
        driver.cuStreamSynchronize(queue.number)
        if sealed:
            queue.finish_through(sealed)

    queue.run(wait)
    queue.ledger.after_wait(queue)


def is_done(queue: Queue) -> bool:
    def ask() -> bool:
        with queue.lock:
            require_uncaptured(queue)
            return driver.cuStreamQuery(queue.number)

    done = queue.run(ask)
    queue.ledger.poll(queue)
    return done


def require_uncaptured(queue: Queue) -> None:
    if (capture := queue.capture_id()) == BLOCKED:
        raise ValueError(WHILE_BLOCKED)
    if capture:
        raise ValueError("cannot wait for a stream, or ask about it, while it is being captured")
