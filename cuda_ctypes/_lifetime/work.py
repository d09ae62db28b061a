"""What comes before `Queue.submit`, for work that `submit` would refuse on its own."""

from __future__ import annotations

from . import calls
from .captures import Capture, keeper_for
from .constants import LEGACY, PER_THREAD
from .interrupts import ensure
from .ledger import Ledger
from .ordering import capture_of, order, wait_for_stream
from .queues import Queue
from .resources import Resource, drop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    Call = Callable[[Queue], Any]
    OwnerFinder = Callable[[], Queue | None]

CAPTURING_HERE = "this thread is capturing a graph: pass the stream as stream="


def enqueue(
    queue: Queue, resources: Sequence[Resource], call: Callable[..., Any], arguments: Sequence[Any]
) -> None:
    """Submit work that uses only our own resources, with as much care as it turns out to need."""
    # Only `Work` asks whether another library's capture forbids the use of the legacy stream.
    if queue.number == LEGACY or not queue.submit(resources, call, arguments):
        _enqueue_with_care(queue, resources, call, arguments)


def _enqueue_with_care(
    queue: Queue, resources: Sequence[Resource], call: Callable[..., Any], arguments: Sequence[Any]
) -> None:
    def plan(work: Work) -> Call:
        for resource in resources:
            work.use(resource)
        return lambda _: calls.check(call(*arguments) or 0, call.__name__)

    Work(queue.ledger, queue).perform(plan)


class Work:
    """Work that needs more care than `submit` takes. With no `queue` it goes to the default stream.

    `perform(plan)` calls `plan(work)`, which checks its arguments and declares them here. It
    returns the driver's call, as a function of the queue, or None if there is nothing to do.
    An owner is the library that a foreign array belongs to, which has a stream of its own.
    """

    def __init__(self, ledger: Ledger, queue: Queue | None = None) -> None:
        self.ledger = ledger
        self.queue: Queue = queue or ledger.queues.default()
        self.capture = 0  # the id of the capture that it went into
        self.waits = False  # whether the host has to wait for it
        self.in_default_order = False  # with no stream given, keep order with the default one
        self.used: list[Resource] = []
        self._implicit = self._may_follow = queue is None
        self._held: list[Resource] = []
        self._kept: list[tuple[object, Queue | None]] = []
        self._owners: dict[object, tuple[Queue, OwnerFinder]] = {}

    def hold(self, resource: Resource) -> None:
        """The driver's call needs `resource`, which has to be open."""
        self._held.append(resource)
        resource.add_holder(self)
        if resource.ledger is not self.ledger:
            resource.ledger.require_alive()

    def use(self, resource: Resource) -> None:
        """The work needs `resource` until it has run."""
        self.hold(resource)
        self.used.append(resource)

    def use_memory(self, memory: Resource) -> None:
        """As `use`, for memory that a kernel is given."""
        self.use(memory)
        self.in_default_order = True

    def keep(self, thing: object, unless_on: Queue | None = None) -> None:
        """Keep a Python object alive until the work has run.

        Work on `unless_on` need not keep it: the owner's pool reuses memory in that stream's order.
        """
        self._kept.append((thing, unless_on))

    def order_with(
        self, key: object, find_owner: OwnerFinder, find_at_replay: OwnerFinder | None = None
    ) -> Queue | None:
        """Come after an owner's work so far, and before its later work. Returns its queue."""
        if key not in self._owners:
            if (owner := find_owner()) is None:
                return None
            self.hold(owner)
            self._owners[key] = owner, find_at_replay or find_owner
        return self._owners[key][0]

    def owners(self) -> list[Queue]:
        return [owner for owner, _ in self._owners.values()]

    def follow(self, owner: Queue) -> None:
        """Run on the owner's stream, if no stream was asked for."""
        # A default stream of another context is not the one that later reads would wait for.
        usable = owner.ledger is self.ledger and not (owner.sibling and owner.number <= PER_THREAD)
        if self._may_follow and usable:
            self.queue, self._may_follow = owner, False

    def perform(self, plan: Callable[[Any], Call | None]) -> None:
        ensure(lambda: self._perform(plan), self._let_go)

    def _perform(self, plan: Callable[[Any], Call | None]) -> None:
        self.hold(self.queue)
        if (call := plan(self)) is None:
            return
        partners = self._partners() if self._owners or self.queue.rejoin else []
        queue = self.queue
        if self._implicit and self.ledger.captures_of_this_thread() and not capture_of(queue):
            raise ValueError(CAPTURING_HERE)

        def submit() -> None:
            for partner in partners:
                wait_for_stream(queue, partner)
            for resource in self.used:
                resource.order_first_use(queue)
            queue.run(queue.submit, self.used, self._call_and_keep, (call,), True, None, True)

        def put_partners_after() -> None:
            for partner in partners:
                order(queue, partner)

        ensure(submit, put_partners_after)
        if self.waits and not self.capture:
            order(queue, None)
        if self._owners or self.waits:  # a marker now, so that the next wait lets go of the arrays
            self.ledger.releases.poll(queue)

    def _partners(self) -> list[Queue]:
        """The streams to keep order with. A graph can keep order only with its own streams."""
        owners = self.owners()
        captures = [capture_of(owner) for owner in owners]
        for owner, capture in zip(owners, captures):
            if capture:
                self._may_follow = self._implicit and not capture_of(self.queue)
                self.follow(owner)
        queue, rejoin = self.queue, self.queue.rejoin
        if self._implicit and self.in_default_order:
            owners.append(self.ledger.queues.default())
            captures.append(capture_of(owners[-1]))
        if not rejoin and all(owner.is_same_stream(queue) for owner in owners):
            return []
        joined = capture_of(queue)
        if rejoin and rejoin[0] == joined:
            # A capture fails if it ends before a stream that has joined it is waited for.
            owners.append(rejoin[1])
            captures.append(joined)
        elif not joined and (joined := max(captures, default=0)):
            queue.rejoin = joined, owners[captures.index(joined)]
        else:
            queue.rejoin = None
        return [owner for owner, capture in zip(owners, captures) if capture == joined]

    def _call_and_keep(self, call: Call) -> None:
        """Make the call, and give the kept objects to the queue or its graph. The lock is held."""
        queue = self.queue
        self.capture = queue.capture
        if not self.capture:
            if kept := self._take_kept(everything=False):
                queue.keep(kept)
        elif keeper := keeper_for(queue, self.capture):
            keeper.kept += self._take_kept(everything=isinstance(keeper, Capture))
            if isinstance(keeper, Capture):
                keeper.waits |= self.waits
                keeper.owners.update({key: find for key, (_, find) in self._owners.items()})
        call(queue)

    def _take_kept(self, everything: bool) -> list[object]:
        def is_needed(owner: Queue | None) -> bool:
            return everything or owner is None or not owner.is_same_stream(self.queue)

        taken = [thing for thing, owner in self._kept if is_needed(owner)]
        self._kept = [pair for pair in self._kept if not is_needed(pair[1])]
        return taken

    def _let_go(self) -> None:
        for resource in self._held:
            resource.remove_holder(self)
        kept, self._kept = self._kept, []
        drop([thing for thing, _ in kept])
