"""A queue: a stream as a ledger sees it, which is a line of batches.

Work is noted and submitted under the queue's lock, and a marker is recorded under it. So a marker
comes after all the work of its batch. Nothing waits for the device while it holds the lock. A quick
launch may have a ticket in place of the lock, and a batch is sealed only once that has come back.

Unless a method says otherwise, it is called inside `run`.
"""

from __future__ import annotations

import ctypes
from _weakref import ref

from .._support.values import wide
from ..cu11.checked import driver
from . import calls, collector, constants
from .batches import Batch, new_marker
from .constants import DEFAULT, LEGACY, PER_THREAD
from .contexts import IdentityCell
from .interrupts import ensure, is_taken, with_temporary
from .resources import RELEASED, Resource
from .tickets import NO_TICKET, Ticket, have_come_back

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections import deque
    from collections.abc import Callable
    from typing import Any, TypeVar

    from .hints import Ledger

    _T = TypeVar("_T")
else:
    from _collections import deque  # `collections` is slow to import

BLOCKED = -1  # the legacy stream, while a stream that keeps order with it is captured
_Status = ctypes.c_int * 1
_SHORT_WAIT, _LONG_WAIT = 0.002, 10  # in seconds, for another thread's launch


def capture_id(stream: int) -> int:
    """Of the capture that a stream is in, or 0, or BLOCKED. Asking spoils nothing."""
    capturing, number = _Status(), IdentityCell()
    status = calls.cuStreamGetCaptureInfo_v2(wide(stream), capturing, number, None, None, None)
    if status == constants.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
        return BLOCKED
    calls.check(status, "cuStreamGetCaptureInfo")
    # Captures may be numbered from 0, and a spoilt one has no number.
    return number[0] + 1 if capturing[0] else 0


def with_event(action: Callable[[driver.CUevent], _T]) -> _T:
    """`action(event)`, with an event of the current context that is destroyed afterwards."""
    return with_temporary(new_marker, action, driver.cuEventDestroy)


def with_stream(flags: int, action: Callable[[driver.CUstream], _T]) -> _T:
    return with_temporary(lambda: driver.cuStreamCreate(flags), action, driver.cuStreamDestroy)


class Queue(Resource):
    """One of our streams, or the legacy one. These last, so a marker can wait until it is needed.

    `handle` is 0 for the default stream. `number` is the same as other libraries spell it. A
    `blocking` stream keeps order with the legacy one. A `shared` one is known to other libraries,
    which may capture it. `rejoin` is a capture that it has joined unasked, and that one's stream.
    """

    __slots__ = (
        *("_issued", "_sealed", "_serial", "argument", "batch", "blocking", "foreign"),
        *("home", "is_ours", "number", "rejoin", "shared", "ticket"),
    )

    def __init__(self, ledger: Ledger, number: int, ours: bool = False) -> None:
        handle = 0 if number == DEFAULT else number
        super().__init__(ledger, "the Stream", handle, driver.cuStreamDestroy if ours else None)
        self.number, self.home, self.foreign, self.is_ours = number, 0, False, ours
        self.blocking = self.shared = False
        self.rejoin: tuple[int, Queue] | None = None
        self.argument = wide(number)
        self.batch = Batch(self)
        self._sealed: deque[Batch] = deque()
        self._serial = 0
        self.ticket = NO_TICKET
        self._issued: list[Callable[[], Ticket | None]] = []

    def run(self, action: Callable[..., _T], *arguments: Any) -> _T:
        """Call `action` in the stream's context."""
        return self.ledger.run(action, *arguments)

    def here(self) -> Queue:
        """The queue that this one's handle means on the calling thread."""
        return self

    def is_same_stream(self, other: Queue) -> bool:
        return (self.number, self.home, self.ledger) == (other.number, other.home, other.ledger)

    def is_marked_stream(self) -> bool:
        """Whether the handle is still that of the stream that had its last work."""
        return True

    def capture_id(self) -> int:
        return capture_id(self.number)

    def note(self, resource: Resource) -> None:
        """The next work uses `resource`. The lock is held, and no context is needed."""
        batch = self.batch
        if not batch.used:
            self.ledger.used[self] = None
            batch.used = True
        resource.note_use(batch)

    def note_past_work(self, resource: Resource) -> None:
        """The work so far may have used `resource`. No context is needed."""
        with self.lock:
            if self.batch.used or self.batch.covers:
                self.note(resource)
            elif newest := self._newest():
                resource.note_use(newest)

    def admit(self, resource: Resource) -> bool:
        """As `note`, for a quick launch, which has no hold on it. False if it needs more care."""
        birth = resource.pending_birth()
        if birth and birth.queue is not self:
            return False
        if resource.ledger is not self.ledger:
            if resource.ledger not in self.ledger.peers:
                return False
            self.note(resource)  # and never cleared, since the launch checks only this ledger
            return not resource.state and resource.ledger.is_alive()
        self.note(resource)
        resource.cleared = self.batch
        if resource.state:
            resource.cleared = None
        return resource.cleared is not None

    def issue_ticket(self) -> None:
        """The lock is held. What takes a ticket away takes no lock, so it is checked afterwards."""
        ticket = Ticket(self.batch, wide(int(self.batch.handle)) if self.foreign else None)
        self._issued = [*(each for each in self._issued if each()), ref(ticket)]
        try:
            self.ticket = ticket
        finally:
            del ticket  # or a traceback would keep it
            if self.state or self.ledger.captures:
                self.revoke_ticket()

    def revoke_ticket(self) -> None:
        self.ticket = NO_TICKET

    def is_quiet(self, patience: float = _LONG_WAIT) -> bool:
        """Whether no quick launch is under way, nor can begin while the lock is held."""
        self.revoke_ticket()
        return have_come_back(self._issued, patience)

    def submit(self, call: Callable[..., _T], *arguments: Any) -> _T:
        """Queue work that has been noted. The lock is held."""
        return call(*arguments)

    def record(self, event: driver.CUevent) -> bool:
        """Record `event` after the work so far. False if it has become part of a capture."""
        if self.number != LEGACY:
            driver.cuEventRecord(event, self.number)
            return not self.capture_id()
        # Touching the legacy stream would hold up other streams, and spoil their captures. Any
        # blocking stream waits for it, and does neither.
        if capture_id(PER_THREAD):
            with_stream(constants.CU_STREAM_DEFAULT, lambda on: driver.cuEventRecord(event, on))
        else:
            driver.cuEventRecord(event, PER_THREAD)
        return True

    def record_users_event(self, event: driver.CUevent) -> None:
        """One of the ledger's context. The lock is held."""
        driver.cuEventRecord(event, self.handle)

    def mark(self, batch: Batch | None = None) -> Batch | None:
        """A sealed batch that ends no sooner than `batch`, which is by default the open one.

        None while the stream is captured. The ledger's context is current.
        """
        # A signal handler or a `__del__` may have come between noting work and submitting it.
        interrupting = self.lock._is_owned()
        with self.lock:
            while batch is not None and batch.cover:
                batch = batch.cover
            if batch is not None and (batch.serial or batch.finished):
                return batch
            if interrupting or not self.is_quiet(_SHORT_WAIT):
                return self._seal(Batch(self, is_partial=True))
            return self._seal(self.batch)

    def seal_if_used(self) -> bool:
        """For a caller that holds the lock, before the stream is captured or destroyed."""
        if not self.is_quiet():
            return False
        return not (self.batch.used or self.batch.covers) or self._seal(self.batch) is not None

    def _seal(self, batch: Batch) -> Batch | None:
        if self.state == RELEASED or not self._can_be_marked():
            return None
        self.ledger.busy[self] = None
        following = Batch(self)
        if batch is self.batch:
            # First, so that a signal handler's work does not land in a batch after its marker.
            following.covers, batch.cover, self.batch = batch, following, following
        if not self._give_marker(batch):
            return None
        self._serial += 1
        batch.serial = self._serial
        self._sealed.append(batch)
        following.covers = batch.cover = None
        if following is self.batch:
            self.ledger.used.pop(self, None)
            if following.used:
                self.ledger.used[self] = None
        return batch

    def _can_be_marked(self) -> bool:
        return self.number == LEGACY or not self.capture_id()

    def _give_marker(self, batch: Batch) -> bool:
        # Another library may begin a capture, and even end it, between any two calls.
        return self.record(batch.marker()) and (
            calls.cuEventQuery(batch.handle) != constants.CUDA_ERROR_CAPTURED_EVENT
        )

    def watch(self, batch: Batch) -> None:
        """Have the collector find out when `batch` finishes. No context is needed."""
        batch.awaited = True
        self.ledger.busy[self] = None
        collector.wake(None)

    def _wants_marker(self) -> bool:
        return self.batch.awaited or self.batch.covers is not None

    def poll(self) -> None:
        """Finish the batches that have run. It waits for no work, and hardly for the lock."""
        if is_taken(self.lock, _SHORT_WAIT):
            return
        if self._wants_marker():
            self.mark()
        while (oldest := self._oldest()) and oldest.with_marker(driver.cuEventQuery):
            oldest.finish()
        self._stop_watching_if_idle()

    def finish_through(self, last: Batch) -> None:
        """The marker of `last` has been reached."""
        while (oldest := self._oldest()) and oldest.serial < last.serial:
            oldest.finish()
        last.finish()
        self._stop_watching_if_idle()

    def wait_for_sealed(self) -> None:
        """No context is needed."""
        if newest := self._newest():
            newest.wait()

    def forget_work(self) -> None:
        """After a reset none of its work will run."""
        for batch in [*self._sealed, self.batch]:
            batch.finish()

    def _newest(self) -> Batch | None:
        try:
            return self._sealed[-1]
        except IndexError:
            return None

    def _oldest(self) -> Batch | None:
        with self.lock:
            while True:
                try:  # a signal handler may do the same between any two lines
                    oldest = self._sealed[0]
                    if not oldest.finished:
                        return oldest
                    self._sealed.remove(oldest)
                except IndexError:
                    return None
                except ValueError:
                    continue

    def _stop_watching_if_idle(self) -> None:
        def watch_again() -> None:  # `watch` takes no lock, so it may have come in between
            if self._wants_marker() or self._oldest():
                self.ledger.busy[self] = None
                collector.wake(None)

        if not (self._wants_marker() or self._oldest()):
            ensure(lambda: self.ledger.busy.pop(self, None), watch_again)

    def release(self) -> bool:
        return not self.lock._is_owned() and super().release()

    def _release_locked(self) -> bool:
        if self.ledger.is_alive() and not self.run(self._ready_to_go):
            return False
        if self.is_ours:
            self.ledger.streams.pop(self.number, None)
        super()._release_locked()
        return self.state == RELEASED

    def _ready_to_go(self) -> bool:
        if self.capture_id() or not (self.is_quiet(_SHORT_WAIT) and self.seal_if_used()):
            return False
        if self._sealed:
            collector.wake(None)
        return True
