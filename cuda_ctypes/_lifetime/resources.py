"""A resource: something of the driver's that goes back once, after its last use.

OPEN -> CLOSED -> RELEASED, and never the other way. No lock guards the first step. A user adds
itself to `holders` or `uses` and then reads `state`; a closer writes `state` and then reads those
two. So at least one of them sees the other.
"""

from __future__ import annotations

import _thread
from _weakref import ref

from . import collector
from .interrupts import ensure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from .hints import Batch, Ledger

    _T = TypeVar("_T")

OPEN, CLOSED, RELEASED = range(3)


class Owner:
    """What public objects share. When the last of them has gone, the resource is closed."""

    __slots__ = ("__weakref__",)


class Notice:
    """Tells a ledger to look at a closed resource."""

    __slots__ = ("resource",)

    def __init__(self, resource: Resource) -> None:
        self.resource = resource


class DropNotice(ref[Owner]):
    """The same, posted by Python itself when an owner dies."""

    __slots__ = ("resource",)
    __hash__, __eq__ = object.__hash__, object.__eq__
    resource: Resource


class Returnable:
    """Something kept that is handed back at once, since PyPy would wait for a collection."""

    def hand_back(self) -> None:
        raise NotImplementedError


def drop(kept: list[Any]) -> None:
    while kept:
        try:
            item = kept.pop()
        except IndexError:  # another thread took the last
            return
        if isinstance(item, Returnable):
            item.hand_back()


class Resource:
    """`give_back(handle)` releases it. `name` is for messages.

    `holders` put off its release until they let go, and `uses` until they have finished.
    `cleared` is a batch in which a launch may use it with no further check. It is `exposed` once
    its raw handle is out. It keeps `held` resources and `kept` objects until it is released.
    If a stream allocates it, it exists only after the batch `birth`.
    """

    __slots__ = (
        *("_give_back", "_most_uses", "_watches", "birth", "cleared", "exposed", "handle", "held"),
        *("holders", "kept", "ledger", "lock", "name", "nbytes", "state", "uses"),
    )

    def __init__(
        self,
        ledger: Ledger,
        name: str,
        handle: Any = None,
        give_back: Callable[[Any], object] | None = None,
        nbytes: int = 0,
    ) -> None:
        self.ledger, self.name, self.handle, self.nbytes = ledger, name, handle, nbytes
        self.state, self.exposed, self._give_back = OPEN, False, give_back
        self.holders: set[object] = set()
        self.uses: dict[Batch, None] = {}
        self.cleared: Batch | None = None
        self.birth: Batch | None = None
        self.held: dict[Resource, None] = {}
        self.kept: list[Any] = []
        self.lock: Any = _thread.RLock()
        self._most_uses = 8
        self._watches: tuple[object, ...] = ()

    def owner(self) -> Owner:
        """Call it once. Both callbacks are C functions, so no code runs where the owner dies."""
        owner = Owner()
        notice = DropNotice(owner, self.ledger.notices.add)
        notice.resource = self
        self._watches = notice, ref(owner, collector.wake)
        self.ledger.resources[self] = None
        return owner

    def closed_error(self) -> ValueError:
        return ValueError(self.ledger.why_lost() if self.ledger.lost else f"{self.name} is closed")

    def add_holder(self, holder: object) -> None:
        """Raises if it is closed. Either way `remove_holder` must follow."""
        self.holders.add(holder)
        if self.state:
            raise self.closed_error()

    def remove_holder(self, holder: object) -> None:
        self.holders.discard(holder)
        if self.state == CLOSED and not self.holders:
            self.ledger.notify(self)

    def hold(self, other: Resource) -> None:
        """Put off the release of `other`, which is open or has a holder, until this one's."""
        self.held[other] = None
        other.holders.add(self)

    def while_open(self, action: Callable[..., _T], *arguments: Any) -> _T:
        """Call `action`, with no release in the meantime."""
        token = object()

        def enter() -> _T:
            self.add_holder(token)
            return action(*arguments)

        return ensure(enter, lambda: self.remove_holder(token))

    def call(self, action: Callable[..., _T], *arguments: Any) -> _T:
        """The same in its context: the way to give the driver its handle."""
        return self.while_open(lambda: self.ledger.run(action, *arguments))

    def pending_birth(self) -> Batch | None:
        birth = self.birth
        return None if birth is None or birth.finished else birth

    def note_use(self, batch: Batch) -> None:
        """The lock of the batch's queue is held."""
        self.uses[batch] = None
        if len(self.uses) > self._most_uses:
            self._most_uses = 2 * len(self.unfinished()) + 8

    def unfinished(self) -> list[Batch]:
        """The last batch on each queue that may still use it. Forgets the others."""
        last: dict[object, Batch] = {}
        for batch in reversed(list(self.uses)):
            if batch.finished or last.setdefault(batch.queue, batch) is not batch:
                self.uses.pop(batch, None)
        return list(last.values())

    def wait(self) -> bool:
        """Wait for the work that uses it. False if a capture stands in the way of some."""
        return all([batch.wait() for batch in self.unfinished()])  # noqa: C419

    def wait_for_unknown_work(self) -> None:
        """Before a read or a close, where the default stream may not cover all such work."""

    def mark_closed(self) -> None:
        with self.lock:
            self.state = self.state or CLOSED
        self.cleared = None
        self.stop_bound_launches()

    def stop_bound_launches(self) -> None:
        """They check their arguments again whenever their queue has a new ticket."""
        for batch in list(self.uses):
            if batch.queue.batch is batch:
                batch.queue.revoke_ticket()

    def close(self, wait: bool = True) -> None:
        """Release it now if that can be done. The collector does it if not, or after a failure."""
        if self.state:
            return
        if self.ledger.forked:
            self.state = CLOSED
            return

        def release_now() -> None:
            self.mark_closed()
            if wait:
                self.wait_for_unknown_work()
                self.reclaim()
            else:
                self.release()

        def leave_the_rest() -> None:
            if self.state == CLOSED:
                self.ledger.notify(self)

        ensure(release_now, leave_the_rest)

    def abandon(self) -> None:
        """Close it as if it had been dropped."""
        self.mark_closed()
        self.ledger.notify(self)

    def reclaim(self) -> None:
        """Wait for the work on a closed resource, and release it."""
        for holder in list(self.holders):
            if isinstance(holder, Resource):
                holder.check_returned()
        if not self.holders:
            self._note_unknown_work(may_fence=True)
            self.wait()
            self.release()

    def check_returned(self) -> None:
        """For a holder that has to ask whether it is still needed."""

    def release(self) -> bool:
        """Never waits for work. False means try again; other obstacles send a notice as they go."""
        if self.state == OPEN or self.holders:
            return True
        self._note_unknown_work(may_fence=False)  # unasked, and a capture might begin meanwhile
        for batch in self.unfinished():
            if batch.notify_when_finished(self):
                self.ledger.note_lingering(self)
                return True
        try:
            with self.lock:  # so that nobody takes it for released while that is under way
                return self.state == RELEASED or self._release_locked()
        finally:
            if self.state == RELEASED:
                self._let_go()

    def _release_locked(self) -> bool:
        if self._give_back and self.handle and self.ledger.is_alive():
            self.ledger.run(self._give_back_once)
        self.state = RELEASED
        return True

    def _give_back_once(self) -> None:
        if self._give_back and self.state == CLOSED:
            self.state = RELEASED
            self._give_back(self.handle)

    def _note_unknown_work(self, may_fence: bool) -> None:
        if self.exposed and self.ledger.is_alive():
            self.ledger.note_unknown_work(self, may_fence)
            self.exposed = False

    def _let_go(self) -> None:
        for other in list(self.held):
            other.remove_holder(self)
        self.held.clear()
        self._watches = ()
        self.ledger.forget(self)
        drop(self.kept)
