"""How far a stream's work has got, and what is waiting for that.

Each piece of work gets the next `serial`, and a resource's use is a stream and such a number.
`finished` is the highest serial that is known to have run. It moves when the stream is waited
for, or when a marker is reached: an event that is recorded only once somebody needs one.

Work is numbered and submitted under the stream's lock, and a marker is recorded under it. So a
marker comes after all the work up to its serial. Nothing waits for the device under the lock.
"""

from __future__ import annotations

import _thread

from .._support.conversions import wide
from ..cu11.checked import driver
from . import calls, collector
from .constants import LEGACY, PER_THREAD
from .interrupts import ReentryError, ensure
from .ledger import Ledger, own_capture
from .resources import Resource, busy_holders, drop
from .streams import BLOCKED, OF_ENDED_CAPTURE, capture_id, new_event, with_stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_PATIENCE = 0.002  # seconds that a caller which can try again later waits for the lock


class Marker:
    """An event that comes after the work up to `serial`, and the closed resources that wait."""

    __slots__ = ("event", "serial", "waiting")

    def __init__(self, event: Any, serial: int) -> None:
        self.event, self.serial = event, serial
        self.waiting: set[Resource] = set()

    def notify_waiting(self) -> None:
        for resource in list(self.waiting):
            resource.ledger.releases.notify(resource)


class Timeline(Resource):
    """How far a stream's work has got: which serials have finished, and the events that tell.

    `number` is the stream's handle, with 1 for the legacy stream, and `argument` is that as an
    untyped call takes it. A `blocking` stream keeps order with the legacy one. A `shared` one is
    known to other libraries, which may capture it or add work to it. Unless a method says
    otherwise, the caller has made the ledger's context current, in relaxed mode.
    """

    __slots__ = (
        *("_markers", "_polled", "_spare_events", "_waiters", "argument", "blocking", "finished"),
        *("foreign", "keeping", "lock", "long_calls", "number", "run", "serial", "shared"),
    )

    def __init__(self, ledger: Ledger, number: int, handle: int) -> None:
        super().__init__(ledger, "the Stream", handle, driver.cuStreamDestroy)
        self.number, self.argument = number, wide(number)
        self.blocking = self.foreign = self.shared = False
        self.run = ledger.run  # calls an action in the stream's context, in relaxed mode
        # Calls on the stream that may wait, and so are made outside the lock, with their threads.
        # Until one ends, the stream is not captured or destroyed.
        self.long_calls: dict[object, int] = {}
        self.lock: Any = _thread.RLock()  # never re-entered: an RLock only to know its owner
        self.serial = self.finished = self._polled = 0
        self._markers: list[Marker] = []
        self._spare_events: list[Any] = []
        self._waiters: set[object] = set()  # calls that have a marker's event in their hands
        self.keeping: list[tuple[int, Any]] = []  # Python objects, by the serial of their work

    def capture_id(self) -> int:
        if self.number == LEGACY and not self.foreign:
            for origin in [each.origin for each in list(self.ledger.captures)]:
                if origin.blocking and not origin.foreign and origin.ledger is self.ledger:
                    return BLOCKED  # the driver would say so by an error, which tools report
        return capture_id(self.number)

    def may_be_captured(self) -> bool:
        return self.number != LEGACY and bool(self.shared or self.ledger.captures)

    def locked(self) -> Any:
        """Its lock, for a `with` block."""
        if self.lock._is_owned():
            raise ReentryError
        return self.lock

    def is_taken(self) -> bool:
        """Whether this thread holds the lock, or another does for more than a moment."""
        lock = self.lock
        return lock._is_owned() or not ensure(
            lambda: lock.acquire(timeout=_PATIENCE), lambda: lock._is_owned() and lock.release()
        )

    def keep(self, things: object) -> None:
        """Keep Python objects alive until the newest work has run. The lock is held."""
        if not self.keeping:
            self.ledger.releases.watched[self] = None
            collector.wake()
        self.keeping.append((self.serial, things))

    def take_event(self, for_good: bool = False) -> Any:
        """An event without timing, a spare one if there is any. The lock is held.

        One that is taken `for_good` may be destroyed, so no call may still be waiting for it.
        """
        has_spare = self._spare_events and not (for_good and self._waiters)
        return self._spare_events.pop() if has_spare else self.ledger.run(new_event)

    def spare(self, event: Any) -> None:
        """Keep an event for reuse, until the collector finds the stream idle. The lock is held."""
        self._spare_events.append(event)
        self.ledger.releases.watched[self] = None

    def record_aside(self, event: Any) -> None:
        """Record an event after the work so far, and hold up no stream. The lock is held."""
        # Recording on the legacy stream would hold up other streams, and spoil their captures. Use
        # a blocking stream instead, which waits for the legacy one and does neither.
        stream = PER_THREAD if self.number == LEGACY else self.number
        if self.number == LEGACY and capture_id(PER_THREAD):
            with_stream(lambda stream: driver.cuEventRecord(event, stream), blocking=True)
        elif status := calls.cuEventRecord(event, wide(stream)):
            calls.check(status, "cuEventRecord")

    def mark(self, serial: int) -> Marker | None:
        """The first marker after the work up to `serial`, recorded if needed. The lock is held.

        None if the work has finished, or if a capture of the stream is in the way.
        """
        if serial <= self.finished:
            return None
        if not self._markers or self._markers[-1].serial < serial:
            self.ledger.releases.watched[self] = None
            self._add_marker()
        first = None
        for marker in reversed(self._markers):
            if marker.serial < serial:
                break
            first = marker
        return first

    def _add_marker(self) -> None:
        may_be_captured = self.may_be_captured()
        if may_be_captured and self.capture_id():
            return
        self._spare_events.append(event := self.take_event())
        self.record_aside(event)
        # Another library may begin a capture, and even end it, between any two calls.
        if not may_be_captured or not (
            self.capture_id() or calls.cuEventQuery(event) in OF_ENDED_CAPTURE
        ):
            self._markers.append(Marker(self._spare_events.pop(), self.serial))

    def mark_all(self) -> None:
        """Mark all work so far, before a capture puts it out of reach. The lock is held."""
        self.serial += self.shared  # a serial of its own stands for other libraries' work
        self.mark(self.serial)

    def with_marker(self, serial: int, action: Callable[[Marker], object]) -> bool:
        """`action(marker)`, unless `serial` has run. False as in `wait_for`. Needs no context."""
        token = object()
        try:
            self._waiters.add(token)
            return self.ledger.run_if_alive(self._call_with_marker, serial, action) is not False
        finally:
            self._waiters.discard(token)

    def _call_with_marker(self, serial: int, action: Callable[[Marker], object]) -> bool:
        with self.locked():
            marker = self.mark(serial)
        if marker:
            action(marker)
        return bool(marker) or serial <= self.finished

    def wait_for(self, serial: int) -> bool:
        """Wait on the host for `serial`. False if a capture is in the way. Needs no context."""
        return serial <= self.finished or self.with_marker(serial, self._reach)

    def _reach(self, marker: Marker) -> None:
        calls.check(calls.cuEventSynchronize(marker.event), "cuEventSynchronize")
        self.finish(marker.serial)

    def notify_after(self, serial: int, resource: Resource) -> bool:
        """Post a notice once that work has run. False means try again. No context is needed."""
        if self.is_taken() or not self.with_marker(serial, lambda at: at.waiting.add(resource)):
            return False
        if serial <= self.finished or self.ledger.lost:
            resource.ledger.releases.notify(resource)
        collector.wake()
        return True

    def note_all_work(self, resource: Resource) -> bool:
        """Count the work so far, ours or not, as a use. False if a capture hides some of it."""
        with self.locked():
            serial, is_complete = self._serial_of_all_work()
            if serial > max(self.finished, resource.uses.get(self, 0)):
                resource.uses[self] = serial
        return is_complete

    def _serial_of_all_work(self) -> tuple[int, bool]:
        if not self._give_back:  # it has been destroyed, and that was after all of its work
            return 0, True
        if self.may_be_captured() and (capture := self.capture_id()):
            marked = self._markers[-1].serial if self._markers else 0
            return marked, own_capture(capture) is not None  # ours began with a marker
        self.serial += self.number == LEGACY or (self.shared and not self.state)
        return self.serial, True

    def forget_finished_use(self, resource: Resource) -> None:
        """Drop a finished use, under the lock: another thread may be noting a newer one."""
        if resource.uses.get(self, 0) <= self.finished and not self.is_taken():
            with self.lock:
                if resource.uses.get(self, 0) <= self.finished:
                    resource.uses.pop(self, None)
                    busy_holders.pop((resource, self), None)

    def finish(self, serial: int) -> None:
        """The work up to `serial` has run, so let go of what it kept. No context is needed."""
        with self.locked():
            if serial > self.finished:
                self.finished = serial
            while self._markers and self._markers[0].serial <= serial:
                self._markers[0].notify_waiting()
                self._spare_events.append(self._markers.pop(0).event)
            if not self.keeping:
                return
            count = 0
            while count < len(self.keeping) and self.keeping[count][0] <= serial:
                count += 1
            over, self.keeping[:count] = self.keeping[:count], []
        for _, things in over:  # outside the lock, as this may run any `__del__`
            if type(things) is list:
                drop(things)

    def poll(self) -> None:
        """Finish the work that has run. It waits for no work, and hardly for the lock."""
        if self.is_taken():
            return
        with self.lock:
            self.mark(self.serial_to_watch())
            reached = self.finished
            for marker in self._markers:
                if not driver.cuEventQuery(marker.event):
                    break
                reached = marker.serial
        self.finish(reached)

    def serial_to_watch(self) -> int:
        """The serial of the last work that keeps Python objects, which may have no marker yet."""
        return self.keeping[-1][0] if self.keeping else 0

    def has_work_to_poll(self) -> bool:
        return bool(self._markers or self.keeping)

    def stop_watching_if_idle(self, at_once: bool) -> None:
        """Destroy the spare events, if there has been no work since the last call of this."""
        if self.is_taken():
            return
        with self.lock:
            is_idle, self._polled = at_once or self._polled == self.serial, self.serial
            if is_idle and not self._waiters:
                self._destroy_spare_events()
                if not self.has_work_to_poll():
                    self.ledger.releases.watched.pop(self, None)

    def _destroy_spare_events(self) -> None:
        while self._spare_events:
            driver.cuEventDestroy(self._spare_events.pop())

    def forget_work(self) -> None:
        """After a reset none of its work will run, and its events are gone."""
        for marker in self._markers:
            marker.notify_waiting()
        self.keeping = []
