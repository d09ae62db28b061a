"""Making a stream, or the host, wait for other work, without spoiling a capture.

The caller holds the queues that it passes. No context need be current.
"""

from __future__ import annotations

from ..cu11.checked import driver
from . import calls
from .captures import start_capturing
from .constants import LEGACY
from .ledger import own_capture
from .queues import Queue
from .streams import BLOCKED, OF_ENDED_CAPTURE, with_event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .resources import Progress

UNREACHABLE_WORK = "cannot wait for earlier work: another library is capturing its stream"
_OUTSIDE = "a stream that is being captured can wait only for work of the same capture"


def capture_of(queue: Queue) -> int:
    """The id of the capture that the queue is in, or 0."""
    return queue.run(queue.capture_id) if queue.may_be_captured() else 0


def wait_for_event(follower: Queue, event: driver.CUevent, capture: int | None) -> None:
    """`capture` is the event's capture id, 0 for none, or None if unknown. `follower` joins it."""

    def wait() -> bool:
        following = follower.capture_id()
        if following == BLOCKED:
            return False
        if capture is not None and following not in (0, capture):
            raise ValueError(_OUTSIDE)
        if capture != 0 and not following:
            follower.ledger.run(follower.mark_all)
            if ours := capture and own_capture(capture):
                ours.extend_to(follower.ledger)
            elif follower.number != LEGACY:
                follower.shared = True  # it may join a foreign capture, so ask from now on
        status = calls.cuStreamWaitEvent(follower.argument, event, 0)
        if status in OF_ENDED_CAPTURE and capture != 0:
            raise ValueError("the event is part of a capture that has ended")
        calls.check(status, "cuStreamWaitEvent")
        return True

    def lock_and_wait() -> bool:
        with follower.locked():
            return wait()

    if capture and follower.number == LEGACY:
        raise ValueError("the default stream cannot join a capture")
    if capture:
        start_capturing(follower, wait)
    elif not follower.run(lock_and_wait):
        follower.run(driver.cuEventSynchronize, event)


def order(leader: Queue, follower: Queue | None) -> None:
    """Make the follower, or with None the host, wait for the leader's work so far."""

    def through(event: driver.CUevent) -> None:
        with leader.locked():
            leader.record_aside(event)
            capture = leader.capture_id() if leader.may_be_captured() else 0
        if follower is not None:
            wait_for_event(follower, event, capture)
        elif capture:
            raise ValueError("cannot wait for a stream while it is being captured")
        else:
            driver.cuEventSynchronize(event)

    if follower is None or not leader.is_same_stream(follower):
        leader.run(with_event, through)


def wait_for_stream(follower: Queue | None, leader: Queue) -> None:
    """As `order`, where the legacy stream as leader also stands for all blocking streams."""
    if leader.number == LEGACY and not (follower and follower.is_same_stream(leader)):
        leader.run(fence, leader)
    order(leader, follower)


def put_before(leader: Progress, serial: int, follower: Queue) -> None:
    """Make a stream that is not being captured wait for the leader's work up to `serial`."""
    if not leader.with_marker(serial, lambda marker: wait_for_event(follower, marker.event, 0)):
        raise ValueError(UNREACHABLE_WORK)


def fence(legacy: Queue) -> bool:
    """Put all work on blocking streams before what follows on any of them.

    False means that a capture forbids that. The queue's context is current.
    """
    with legacy.locked():
        if legacy.is_captured():
            return False
        legacy.spare(event := legacy.take_event())
        if status := legacy.record(event):
            calls.check(status, "cuEventRecord")
    return True
