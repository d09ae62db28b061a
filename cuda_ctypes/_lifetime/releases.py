"""When a ledger's closed resources go back to the driver.

Some releases may stall: the driver may wait in them for all work on the device, which beside a
kernel that never ends is a deadlock. Those are put off until a call that may stall anyway.
"""

from __future__ import annotations

from weakref import ref

from .._support.errors import CudaError
from . import collector
from .contexts import Context
from .interrupts import ReentryError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, Protocol

    class Resource(Protocol):
        """What this module needs of a resource."""

        name: str
        nbytes: int
        state: int
        is_memory: bool

        def mark_closed(self) -> None: ...
        def release(self, may_stall: bool = False) -> bool: ...
        def reclaim(self, may_stall: bool = False) -> None: ...


_FEW = 4  # a user's call looks at no more queues or loans than this; the collector does the rest
# A backlog is full once it passes both limits. A small buffer counts as 64 KiB.
_MOST_RESOURCES, MOST_BYTES, _LEAST_BYTES = 8, 64 * 2**20, 64 * 2**10


class Notice:
    """Tells a ledger to look at a closed resource."""

    __slots__ = ("resource",)

    def __init__(self, resource: Resource) -> None:
        self.resource = resource


class DropNotice(ref):  # type: ignore[type-arg]
    """A weak reference that Python adds to the notices when the last public object is dropped."""

    __slots__ = ("resource",)
    __hash__, __eq__ = object.__hash__, object.__eq__
    resource: Resource


class Backlog:
    """Closed resources that have not yet gone back, oldest first, and the memory that they take."""

    def __init__(self) -> None:
        self.sizes: dict[Resource, int] = {}
        self._total = 0

    def add(self, resource: Resource) -> None:
        if resource not in self.sizes:
            size = self.sizes[resource] = max(resource.nbytes, _LEAST_BYTES)
            self._total += size

    def discard(self, resource: Resource) -> None:
        size = self.sizes.pop(resource, 0)
        self._total = self._total - size if self.sizes else 0  # so a race leaves no lasting error

    def is_full(self) -> bool:
        return len(self.sizes) > _MOST_RESOURCES and self._total > MOST_BYTES

    def make_room(self, release: Callable[[Any], object]) -> None:
        """Take out the oldest, and call `release` with each, until it is no longer full."""
        for resource in list(self.sizes) if self.is_full() else ():
            self.discard(resource)
            release(resource)
            if not self.is_full():
                return


class Releases:
    """A ledger's open and closed resources. It needs no lock: tables are read through copies."""

    def __init__(self, ledger: Context) -> None:
        self._ledger = ledger
        self.resources: dict[Resource, None] = {}  # those with a lifeline, until they are released
        self.notices: set[Notice | DropNotice] = set()
        self.post = self.notices.add
        self.watched: dict[Any, None] = {}  # the queues that have events, or keep Python objects
        self.loans: dict[Any, None] = {}
        self.lingering = Backlog(), Backlog()  # waiting for work, by `frees_on_stream`
        self.put_off = Backlog()  # what waits for a call that may stall
        self.unseen = Backlog()  # what a foreign stream may be using, and so waits for the device
        self._failed: set[object] = set()

    def notify(self, resource: Resource) -> None:
        """Something that stood in the way of a closed resource's release has gone."""
        self.post(Notice(resource))

    def forget(self, resource: Resource) -> None:
        self.resources.pop(resource, None)
        for backlog in (*self.lingering, self.put_off):
            if backlog.sizes:
                backlog.discard(resource)

    def abandon_all(self) -> None:
        """Close everything after a reset, when none of the work will run."""
        for queue in list(self.watched):
            queue.forget_work()
        self.watched.clear()
        for resource in [*list(self.resources), *list(self.put_off.sizes)]:
            resource.mark_closed()
            self.notify(resource)

    def release_due(self) -> None:
        """Deal with the notices. Each stays until that is done, so an interrupt loses none."""
        while self.notices:
            done = [notice for notice in list(self.notices) if self._release(notice.resource)]
            self.notices.difference_update(done)  # which, unlike `discard`, shrinks the table
            if not done:
                return

    def release_stalling(self, resources: Iterable[Resource] = ()) -> None:
        """Release these, or all that was put off, in a call that may wait for the device anyway."""
        self.release_due()
        for resource in resources or list(self.put_off.sizes):
            self._release(resource, may_stall=True)
        self.release_due()

    def _release(self, resource: Resource, may_stall: bool = False) -> bool:
        try:
            resource.mark_closed()
            return resource.release(may_stall)
        except CudaError as error:
            what = f"{resource.name} on device {self._ledger.ordinal} was not released"
            collector.warn(what, error)
        except ReentryError:
            return False
        except ValueError:
            if not self._ledger.lost:
                raise
            return False
        return True

    def poll(self, queue: Any, then: Callable[[Any], object] | None = None) -> None:
        """Find out how far the work of `queue` has got. It gives no memory back."""
        ledger = self._ledger
        try:
            if queue.has_work_to_poll():
                ledger.run_if_alive(queue.poll)
            if then:
                ledger.run_if_alive(then, queue)
        except ValueError:
            if not ledger.lost:
                raise
        except CudaError as error:
            self.watched.pop(queue, None)  # with no proof that the work is over, nothing goes back
            if queue not in self._failed:
                self._failed.add(queue)
                collector.warn(f"work on device {ledger.ordinal} keeps what it used", error)

    def tidy(self, everything: bool = False, at_once: bool = False) -> None:
        """Release what can go now, without a wait. `at_once` also gives up the spare events."""
        everything = everything or not collector.is_running
        if self.loans and (everything or len(self.loans) <= _FEW):
            for loan in list(self.loans):
                loan.check_returned()
        self.release_due()
        if self.watched and (everything or len(self.watched) <= _FEW):
            then = (lambda queue: queue.stop_watching_if_idle(at_once)) if everything else None
            for queue in list(self.watched):
                self.poll(queue, then)
            self.release_due()

    def make_room(self) -> None:
        """Release what can go, and wait for the oldest work if too much is waiting for work."""
        self.tidy()
        self.lingering[False].make_room(lambda resource: resource.reclaim())
        self.release_due()
