"""A resource: something of the driver's that goes back once, after its last use.

It goes from OPEN to CLOSED to RELEASED, and no lock guards the first step. Whoever needs it adds
to `holders` or `uses`, and then looks whether it is open. Whoever closes it says so, and then
looks at those two. So at least one of them sees the other.
"""

from __future__ import annotations

from .interrupts import ReentryError, ensure
from .ledger import Ledger
from .releases import DropNotice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Protocol, TypeVar

    _T = TypeVar("_T")

    class Progress(Protocol):
        """What a resource needs of a stream that uses it. `Timeline` says what each means."""

        ledger: Ledger
        finished: int

        def wait_for(self, serial: int) -> bool: ...
        def with_marker(self, serial: int, action: Callable[[Any], object]) -> bool: ...
        def notify_after(self, serial: int, resource: Resource) -> bool: ...
        def forget_finished_use(self, resource: Resource) -> None: ...


OPEN, CLOSED, RELEASED, LISTED = range(4)  # the last is for memory on a free list
# Who else can reach a resource: nobody, a library that has it as an array, or any code at all.
PRIVATE, LENT, BARE = range(3)
_FEW = 8
# Pairs of a holder, such as a graph, and a queue where its work may be unfinished, or None for an
# exposed holder. A wait for a buffer that has many holders looks only at these.
busy_holders: dict[tuple[Resource, Progress | None], None] = {}


class Lifeline:
    """What a resource's public objects share. The resource closes when the last of them goes."""

    __slots__ = ("__weakref__",)


class Returnable:
    """A kept object that is handed back explicitly, since PyPy would wait for a collection."""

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

    `uses` has the serial of its last work on each queue. `holders` put off its release until they
    let go. It in turn keeps the resources in `held`, and the Python objects in `kept`.

    `usable_on` says where work can use it with no further care: on any stream of that ledger, on
    that one queue, or with None nowhere, as it is closed.
    """

    __slots__ = (
        *("_drop_notice", "_give_back", "exposure", "handle", "held", "holders", "kept"),
        *("ledger", "name", "nbytes", "state", "usable_on", "uses"),
    )
    stalls = False  # whether giving it back may wait for all work on the device
    is_memory = False  # whether it is kept for reuse, and so goes back when the device is idle
    frees_on_stream = False  # whether a stream can free it, with no wait on the host
    is_portable = False  # whether every device can use it
    is_capturable = True  # whether captured work can use it

    def __init__(
        self,
        ledger: Ledger,
        name: str,
        handle: Any = None,
        give_back: Callable[[Any], object] | None = None,
        nbytes: int = 0,
    ) -> None:
        self.ledger, self.name, self.handle = ledger, name, handle
        self.state, self.exposure, self.nbytes = OPEN, PRIVATE, nbytes
        self.usable_on: object = ledger
        self.uses: dict[Progress, int] = {}
        self.holders: set[object] = set()
        self.held: dict[Resource, None] = {}
        self.kept: list[Any] = []
        self._give_back = [give_back]  # in a list, so that only one thread can pop it
        self._drop_notice: DropNotice | None = None

    def lifeline(self) -> Lifeline:
        self.close_with(lifeline := Lifeline())
        return lifeline

    def close_with(self, lifeline: object) -> None:
        """Close it when `lifeline` is dropped. The callback is in C, so none of our code runs."""
        releases = self.ledger.releases
        notice = self._drop_notice = DropNotice(lifeline, releases.post)
        notice.resource = self
        releases.resources[self] = None

    def closed_error(self) -> ValueError:
        return ValueError(self.ledger.why_lost() if self.ledger.lost else f"{self.name} is closed")

    def expose(self, how: int = BARE) -> None:
        """Note that its address or handle is going out, so work that we do not see may use it."""
        if how > self.exposure:
            self.exposure = how
        self.note_if_busy()
        if how == BARE and self.ledger.captures:  # that work may be a part of this thread's graph
            for capture in self.ledger.captures_of_this_thread():
                self.while_open(capture.hold, self)

    def add_holder(self, holder: object) -> None:
        """Raises if it is closed. Either way `remove_holder` must follow."""
        self.holders.add(holder)
        if self.state:
            raise self.closed_error()

    def remove_holder(self, holder: object) -> None:
        self.holders.discard(holder)
        if self.state == CLOSED and not self.holders:
            self.ledger.releases.notify(self)

    def hold(self, other: Resource) -> None:
        """Put off the release of `other` until this one's."""
        self.held[other] = None
        other.holders.add(self)
        self.note_if_busy()

    def note_if_busy(self) -> None:
        for queue in [*self.uses, *[None] * bool(self.exposure)] if self.held else ():
            busy_holders[self, queue] = None

    def while_open(self, action: Callable[..., _T], *arguments: Any) -> _T:
        """Call `action`, with no release in the meantime."""
        token = object()
        try:  # as in `ensure`
            try:
                self.add_holder(token)
                return action(*arguments)
            finally:
                self.remove_holder(token)
        except BaseException:
            self.remove_holder(token)
            raise

    def call(self, action: Callable[..., _T], *arguments: Any) -> _T:
        """As `while_open`, in its context. This is the way to give the driver its handle."""
        return self.while_open(lambda: self.ledger.run(action, *arguments))

    def order_first_use(self, follower: Any) -> None:
        """Make work on `follower` come after whatever is still making this resource."""

    def with_graphs(self) -> list[Resource]:
        """Itself and the resources that hold it. A use of a graph is a use of all that it holds."""
        found, holders = [self], self.holders
        if len(holders) <= _FEW:
            for holder in list(holders):
                if isinstance(holder, Resource):
                    found += holder.with_graphs()
            return found
        for graph, queue in list(busy_holders):
            if queue:
                queue.forget_finished_use(graph)
            if graph in holders or not holders.isdisjoint(list(graph.held)):
                found.append(graph)
        return found

    def unfinished(self) -> list[tuple[Progress, int]]:
        """Its uses that may not have run yet."""
        uses = list(self.uses.items())
        if len(uses) > _FEW:
            for queue, _ in uses:
                queue.forget_finished_use(self)
        return [(on, serial) for on, serial in uses if serial > on.finished and not on.ledger.lost]

    def wait(self, then_on: Ledger | None = None) -> bool:
        """Wait for all work that may use it. False if a capture stands in the way of some.

        `then_on` is a ledger on whose per-thread default stream the caller will wait next.
        """
        is_complete = True
        for each in self.with_graphs():
            if each.exposure:
                is_complete &= each.wait_for_raw_work()
                each.ledger.queues.note_unknown_work(each, True, then_on)
            for queue, serial in each.unfinished():
                is_complete &= queue.wait_for(serial)
        return is_complete

    def wait_for_raw_work(self) -> bool:
        """Wait for work that got its address on a borrowed stream. False as in `wait`."""
        queues = self.ledger.queues
        is_needed = queues.borrowed and self.exposure == BARE and not self.state
        return not is_needed or queues.wait_for_device()

    def mark_closed(self) -> None:
        self.usable_on = None
        self.state = self.state or CLOSED

    def close(self, wait: bool = True) -> None:
        """Release it now if that can be done. The collector does it if not, or after a failure."""
        if self.state:
            return

        def release_now() -> None:
            self.mark_closed()
            try:
                if not self.ledger.forked:
                    self.reclaim(may_stall=self.stalls) if wait else self.release()
            except ReentryError:  # a handler cannot wait for the call that it has interrupted
                return

        def leave_the_rest() -> None:
            if self.state == CLOSED:
                self.ledger.releases.notify(self)

        ensure(release_now, leave_the_rest)

    def abandon(self) -> None:
        """Close it as if it had been dropped."""
        self.mark_closed()
        self.ledger.releases.notify(self)

    def reclaim(self, may_stall: bool = False) -> None:
        """Wait for the work on a closed resource, and release it."""
        for holder in list(self.holders):
            if isinstance(holder, Resource):
                holder.check_returned()
        if not self.holders:
            if self.exposure:
                self.wait_for_raw_work()
            self._note_last_unknown_work(asked=True)
            self.wait()
            self.release(may_stall)

    def check_returned(self) -> None:
        """A loan's hook, to close itself if its borrower has called back."""

    def release(self, may_stall: bool = False) -> bool:
        """Release it if that needs no wait. False means try again, as no notice will follow."""
        if self.state != CLOSED or self.holders or not self._give_back:
            return True
        if not self._note_last_unknown_work(asked=False):
            return False
        releases = self.ledger.releases
        if uses := self.unfinished():
            releases.lingering[self.frees_on_stream].add(self)
            return all([queue.notify_after(serial, self) for queue, serial in uses])  # noqa: C419
        if self.stalls and not may_stall and self.ledger.is_alive():
            releases.put_off.add(self)
        elif self._give_back != [None] and self.handle and self.ledger.is_alive():
            self.ledger.run(self.give_back_once)
        else:
            self.give_back_once(is_needed=False)
        return True

    def _note_last_unknown_work(self, asked: bool) -> bool:
        """Count unseen work as its last use. It is closed and unheld, so no more can follow."""
        queues = self.ledger.queues
        is_noted = self.exposure and queues.note_unknown_work(self, asked)
        if is_noted and not queues.hold_for_foreign_streams(self):
            self.exposure = PRIVATE
        return not self.exposure

    def give_back_once(self, is_needed: bool = True) -> bool:
        """Release it. Unless `is_needed`, the driver is not told. True for only one caller."""
        try:
            give_back = self._give_back.pop()
        except IndexError:  # another thread, or the call that this has interrupted, is doing it
            return False
        try:
            if give_back and is_needed:
                give_back(self.handle)
        finally:
            self._let_go()
        return True

    def _let_go(self) -> None:
        self.state, self._drop_notice = RELEASED, None
        self.ledger.releases.forget(self)
        for queue in (None, *list(self.uses)) if self.held else ():
            busy_holders.pop((self, queue), None)
        while self.held:
            self.held.popitem()[0].remove_holder(self)
        if self.kept:
            drop(self.kept)


class StallingResource(Resource):
    """One whose release may wait for the whole device, such as a texture's array."""

    __slots__ = ()
    stalls = True
