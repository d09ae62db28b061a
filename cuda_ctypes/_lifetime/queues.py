"""A queue: a stream as a ledger sees it, and the one way to submit work to it."""

from __future__ import annotations

from . import calls
from .captures import keeper_for
from .constants import DEFAULT, LEGACY
from .contexts import current_context, new_cell, this_thread
from .interrupts import ReentryError
from .ledger import Ledger
from .resources import Resource, busy_holders
from .streams import BLOCKED, WHILE_BLOCKED
from .timelines import Timeline

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeVar

    _T = TypeVar("_T")

_KEPT_FOR_EACH_POLL = 64


class Queue(Timeline):
    """One of our streams, or the legacy one. It stays valid, so markers are recorded on demand.

    `handle` is 0 for the default stream.
    """

    __slots__ = ("capture", "cell", "cell_at", "free_lists", "last_free", "rejoin", "sibling")

    def __init__(self, ledger: Ledger, number: int) -> None:
        super().__init__(ledger, number, 0 if number == DEFAULT else number)
        self.sibling = 0  # the stream's context, if that is not the ledger's
        self.capture = 0  # the id of the capture that the call in `submit` is going into
        # A capture that it joined to keep order with an array's owner: the id, and that owner.
        self.rejoin: tuple[int, Queue] | None = None
        self.free_lists: dict[int, list[Any]] = {}  # closed blocks, by their size
        self.last_free = 0  # the serial of the last free of a pool's memory
        self.cell, self.cell_at = new_cell()  # for the driver's answers, under the lock

    def submit(
        self,
        resources: Sequence[Resource],
        call: Callable[..., Any],
        arguments: Sequence[object],
        capturable: bool = True,
        kept: object = None,
        vetted: bool = False,
    ) -> bool:
        """Queue work that uses `resources`, by `call(*arguments)`, which may return a status.

        False means that nothing was queued, as the work needs more care: another context is
        current, a resource is closed or not ready here, or a capture is in the way. A caller that
        has seen to all that, and holds the resources, says `vetted`, and is never refused.
        Only `capturable` work can go into a capture. `kept` stays alive until the work has run.
        """
        ledger, lock = self.ledger, self.lock
        if ledger.forked:
            return False
        if lock._is_owned():
            raise ReentryError
        try:  # `with lock:` would make a launch a tenth slower
            lock.acquire()
            if not vetted and (  # `ledger.is_current()`, without the cost of a call
                self.state
                or not (this_thread.has_context or current_context())
                or ledger.identify(None, self.cell_at)
                or self.cell[0] != ledger.identity
            ):
                return False
            if (self.shared or ledger.captures or vetted) and self.is_captured():
                return capturable and self._capture(resources, call, arguments, kept, vetted)
            if self.foreign and not self._continue_line(vetted):
                return False
            self.serial = serial = self.serial + 1
            for resource in resources:
                resource.uses[self] = serial
                where = resource.usable_on
                if where is not ledger and where is not self and not vetted:
                    return False
            if vetted or not capturable:  # this covers every replay of a graph
                for resource in resources:
                    if resource.held:
                        busy_holders[resource, self] = None
            if kept:
                self.keep(kept)
            if status := self._call_and_mark(call, arguments) if self.foreign else call(*arguments):
                calls.check(status, call.__name__)
        finally:
            try:  # noqa: SIM105
                lock.release()
            except RuntimeError:  # Ctrl-C came before this thread got the lock
                pass
        if kept and not len(self.keeping) % _KEPT_FOR_EACH_POLL:
            ledger.releases.poll(self)
        return True

    def is_captured(self) -> bool:
        """Quicker than `capture_id`. The lock is held. The driver fills 4 of the cell's 8 bytes."""
        may_fail = self.number == LEGACY and self.ledger.captures
        if may_fail or calls.cuStreamIsCapturing(self.argument, self.cell_at):
            return bool(self.capture_id())
        return bool(self.cell[0] & 0xFFFFFFFF)

    def _capture(
        self,
        resources: Sequence[Resource],
        call: Callable[..., Any],
        arguments: Sequence[object],
        kept: object,
        vetted: bool,
    ) -> bool:
        """The work goes into a graph, and does not run. So the graph holds what it uses."""
        ledger, capture = self.ledger, self.capture_id()
        if not vetted and (capture <= 0 or self.rejoin):
            return False
        if capture == BLOCKED:
            raise ValueError(WHILE_BLOCKED)
        keeper = keeper_for(self, capture) if resources else None
        for resource in resources:
            if keeper and resource not in keeper.held and (vetted or not resource.state):
                keeper.hold(resource)
            where = resource.usable_on
            if where is not ledger and where is not self and not vetted:
                return False
        if keeper and kept:
            keeper.kept.append(kept)
        try:
            self.capture = capture
            if status := call(*arguments):
                calls.check(status, call.__name__)
        finally:
            self.capture = 0
        if not self.is_captured():  # another thread has ended the capture, so the work may run
            self.serial += 1
            for resource in filter(None, [keeper, *resources]):
                resource.uses[self] = self.serial
                resource.note_if_busy()
            self._call_and_mark(nothing, ())
        return True

    def _continue_line(self, vetted: bool) -> bool:
        """A foreign queue's hook, for a handle that may be that of another stream by now."""
        return True

    def _call_and_mark(self, call: Callable[..., _T], arguments: Sequence[object]) -> _T:
        """A foreign queue's hook, for the marker that follows each piece of its work."""
        return call(*arguments)

    def record(self, event: Any) -> int:
        """A call for `submit`: record an event of the ledger's context. It gives the status."""
        return calls.cuEventRecord(event, self.argument)  # type: ignore[no-any-return]

    record.__name__ = "cuEventRecord"

    def here(self) -> Queue:
        """The queue that this one's handle means on the calling thread."""
        return self

    def is_same_stream(self, other: Queue) -> bool:
        is_alike = (self.number, self.sibling) == (other.number, other.sibling)
        return is_alike and self.ledger is other.ledger

    def _note_last_unknown_work(self, asked: bool) -> bool:
        """Count the stream's work as a use of it: it must outlive that work, to record markers."""
        if not self.ledger.is_alive():
            return True
        if self._waiters or self.long_calls or self.is_taken():
            return False
        with self.lock:
            if self._give_back and self.may_be_captured() and self.run(self.capture_id):
                return False
            self.serial += self.shared and self not in self.uses  # for other libraries' work
            self.uses[self] = self.serial
        return True

    def give_back_once(self, is_needed: bool = True) -> bool:
        with self.locked():  # so that nobody is half way through a call that names the stream
            if is_needed and (self._waiters or self.long_calls):  # a thread came just now
                self.ledger.releases.notify(self)
                return False
            self.ledger.queues.ours.pop(self.number, None)
            if is_needed:
                self._destroy_spare_events()
            return super().give_back_once(is_needed)


def nothing() -> None:
    """A call for `submit`, where only the uses are to be noted."""
