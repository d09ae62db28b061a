"""One copy, fill or launch: what it must wait for, and what must outlive it."""

from __future__ import annotations

from ..cu11.checked import driver
from .captures import Capture, keeper_for
from .constants import DEFAULT, LEGACY, PER_THREAD
from .interrupts import ensure
from .ordering import (
    UNREACHABLE_WORK,
    WHILE_BLOCKED,
    capture_of,
    fence,
    order,
    put_before,
    wait_for_stream,
)
from .queues import BLOCKED, capture_id
from .resources import drop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from .ledger import Ledger
    from .queues import Queue
    from .resources import Resource

    Call = Callable[[int], object]
    OwnerFinder = Callable[[], Queue | None]

_CAPTURING_HERE = "this thread is capturing a graph: pass the stream as stream="


class Work:
    """Work that is queued. With no `queue` it goes to the default stream, or follows an owner.

    `perform(plan)` calls `plan(work)`, which checks its arguments and declares them here. It
    returns the driver's call, as a function of the stream, or None if there is nothing to do.
    """

    def __init__(self, ledger: Ledger, queue: Queue | None = None) -> None:
        self.ledger, self.queue = ledger, queue or ledger.default_queue()
        self.capture = 0  # the id of the capture that it went into
        self.waits = False  # whether the host has to wait for it
        self.in_default_order = False  # whether it uses what work without a stream uses
        self._implicit = self._may_follow = queue is None
        self._held: list[Resource] = []
        self._used: list[Resource] = []
        self._kept: list[tuple[object, Queue | None]] = []
        self._owners: dict[object, tuple[Queue, OwnerFinder]] = {}

    def hold(self, resource: Resource) -> None:
        """The driver's call needs `resource`, which has to be open."""
        self._held.append(resource)
        resource.add_holder(self)
        if resource.ledger is not self.ledger:
            resource.ledger.require_alive()

    def use(self, resource: Resource) -> None:
        """So does the work itself, until it has run."""
        self.hold(resource)
        self._used.append(resource)

    def use_memory(self, memory: Resource) -> None:
        """The same for memory that a kernel is given."""
        self.use(memory)
        self.in_default_order = True

    def use_held(self, resources: Iterable[Resource]) -> None:
        """The same for what may be closed, and is held by something that this work holds."""
        self._used += resources
        for ledger in {resource.ledger for resource in self._used} - {self.ledger}:
            ledger.require_alive()

    def keep(self, thing: object, unless_on: Queue | None = None) -> None:
        """Keep a Python object alive until the work has run.

        A pool reuses memory in the order of its own stream, so work there need not keep it.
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

    def follow(self, owner: Queue) -> None:
        """Run on the owner's stream, if no stream was asked for."""
        # A default stream of another context is not the one that later reads would wait for.
        usable = owner.ledger is self.ledger and not (owner.home and owner.number <= PER_THREAD)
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

        def submit() -> None:
            for partner in partners:
                wait_for_stream(queue, partner)
            self._wait_for_allocations()
            queue.run(self._submit, call)

        def put_partners_after() -> None:
            for partner in partners:
                order(queue, partner)

        ensure(submit, put_partners_after)
        if self.waits and not self.capture:
            order(queue, None)
            self.ledger.after_wait(queue)

    def _wait_for_allocations(self) -> None:
        queue = self.queue
        for resource in self._used:
            birth = resource.pending_birth()
            if birth and (birth.queue is not queue or queue.foreign):
                put_before(birth, None if capture_of(queue) else queue)

    def _partners(self) -> list[Queue]:
        """The streams to keep order with. A graph can keep order only with its own streams."""
        owners = [owner for owner, _ in self._owners.values()]
        captures = [capture_of(owner) for owner in owners]
        for owner, capture in zip(owners, captures):
            if capture:
                self._may_follow = self._implicit and not capture_of(self.queue)
                self.follow(owner)
        queue = self.queue
        if self._implicit and self.in_default_order:
            owners.append(self.ledger.default_queue())
            captures.append(capture_of(owners[-1]))
        if not queue.rejoin and all(owner.is_same_stream(queue) for owner in owners):
            return []
        joined = capture_of(queue)
        if queue.rejoin and queue.rejoin[0] == joined:
            # A capture fails if it ends before a stream that has joined it is waited for.
            owners.append(queue.rejoin[1])
            captures.append(joined)
        elif not joined and (joined := max(captures, default=0)):
            queue.rejoin = joined, owners[captures.index(joined)]
        else:
            queue.rejoin = None
        return [owner for owner, capture in zip(owners, captures) if capture == joined]

    def _submit(self, call: Call) -> None:
        queue = self.queue
        with queue.lock:
            self.capture = queue.capture_id()
            if self._implicit and self.capture <= 0 and self.ledger.is_captured_by_this_thread():
                raise ValueError(_CAPTURING_HERE)
            if self.capture == BLOCKED:
                raise ValueError(WHILE_BLOCKED)
            if self.capture:
                self._record(call)
                return
            batch = queue.batch
            for resource in self._used:
                queue.note(resource)
            if keeps := self._move_kept(batch.kept, always=False):
                queue.watch(batch)
            queue.submit(call, queue.handle) if self._used else call(queue.handle)
        if keeps:  # a marker now, so that the next wait on this stream can let go
            queue.mark(batch)
            self.ledger.poll(queue)

    def _record(self, call: Call) -> None:
        queue = self.queue
        keeper = keeper_for(queue, self.capture)
        if keeper is not None:
            for resource in self._used:
                keeper.hold(resource)
            self._move_kept(keeper.kept, always=isinstance(keeper, Capture))
        if isinstance(keeper, Capture):
            keeper.waits |= self.waits
            keeper.owners.update({key: find for key, (_, find) in self._owners.items()})
        call(queue.handle)
        if not queue.capture_id():  # another thread has ended the capture, so it may really run
            for resource in filter(None, [keeper, *self._used]):
                queue.note(resource)
            queue.submit(lambda: None)

    def _move_kept(self, kept: list[Any], always: bool) -> bool:
        moved = []
        staying: list[tuple[object, Queue | None]] = []
        for thing, owner in self._kept:
            if always or owner is None or not owner.is_same_stream(self.queue):
                moved.append(thing)
            else:
                staying.append((thing, owner))
        kept += moved
        self._kept = staying
        return bool(moved)

    def _let_go(self) -> None:
        for resource in self._held:
            resource.remove_holder(self)
        kept, self._kept = self._kept, []
        drop([thing for thing, _ in kept])


class AwaitedWork(Work):
    """Work that comes after all earlier work on what it uses, and has run when `perform` returns.

    It goes to the thread's own default stream, which no other thread's capture can reach.
    """

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger, ledger.default_stream(PER_THREAD))

    def hand_over(self, borrower: Resource) -> None:
        """In place of a call: wait for the owners, and let `borrower` keep their arrays."""
        for owner, _ in self._owners.values():
            if not capture_of(owner):
                wait_for_stream(None, owner)
        self._move_kept(borrower.kept, always=True)

    def _perform(self, plan: Callable[[Any], Call | None]) -> None:
        if self.ledger.is_captured_by_this_thread():
            raise ValueError(_CAPTURING_HERE)
        if (call := plan(self)) is None:
            return
        for resource in self._used:
            resource.wait_for_unknown_work()
            if resource.exposed and (resource.ledger is not self.ledger or self._is_blocked()):
                resource.ledger.note_unknown_work(resource, may_fence=True)
            if not resource.wait():
                raise ValueError(UNREACHABLE_WORK)
        for owner, _ in self._owners.values():
            wait_for_stream(None, owner)
        self.ledger.run(self._submit, call)
        self.ledger.after_wait()

    def _is_blocked(self) -> bool:
        """Whether a capture forbids the fence that otherwise covers work by bare address."""
        return bool(self.ledger.run(self.ledger.legacy.capture_id))

    def _submit(self, call: Call) -> None:
        if capture_id(PER_THREAD):
            raise ValueError(_CAPTURING_HERE)
        if DEFAULT == LEGACY:  # as if it ran there
            fence(self.ledger.legacy)
        ensure(lambda: call(PER_THREAD), lambda: driver.cuStreamSynchronize(PER_THREAD))
