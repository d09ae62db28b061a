"""What comes before `Queue.submit`, for work that needs more care than that takes by itself."""

from __future__ import annotations

import _thread

from .._support.conversions import wide
from . import calls
from .captures import Capture
from .constants import LEGACY, PER_THREAD
from .interrupts import ensure
from .ordering import UNREACHABLE_WORK, capture_of, order, wait_for_stream
from .queues import nothing
from .resources import drop
from .streams import is_captured

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from .hints import Ledger, Queue
    from .resources import Resource

    Call = Callable[[Queue], Any]
    OwnerFinder = Callable[[], Queue | None]

_CAPTURING_HERE = "this thread is capturing a graph: pass the stream as stream="
_PER_THREAD = wide(PER_THREAD)


def enqueue(
    queue: Queue, resources: Sequence[Resource], call: Callable[..., Any], arguments: Sequence[Any]
) -> None:
    """Submit work that uses only our own resources, with as much care as it turns out to need."""
    # Only careful work asks whether another library's capture forbids the legacy stream.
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


def enqueue_pageable(
    queue: Queue, memory: Resource, call: Any, arguments: Sequence[Any], host: object
) -> None:
    """A copy of pageable memory may return only when it is done, so it is made outside the lock.

    It is submitted twice over: before the call for the checks, and after it to count as a use.
    """
    thread, begun = _thread.get_ident(), []

    def begin() -> None:
        if queue.capture:  # it is only recorded, and so does not wait
            calls.check(call(*arguments), call.__name__)
            if keeper := queue.ledger.keeper_for(queue, queue.capture):
                keeper.kept.append(host)
        else:
            begun.append(True)
            queue.copying.append(thread)  # no capture of ours begins until the copy is queued

    def copy() -> None:
        queue.add_holder(begin)
        memory.add_holder(begin)
        enqueue(queue, (memory,), begin, ())
        if begun:
            calls.check(queue.run(call, *arguments), call.__name__)

    def end() -> None:
        try:
            if begun:
                queue.run(queue.submit, (memory,), nothing, (), True, (host,), True)
        finally:
            if begun and thread in queue.copying:
                queue.copying.remove(thread)
            memory.remove_holder(begin)
            queue.remove_holder(begin)

    ensure(copy, end)


def perform_now(
    ledger: Ledger, resources: Sequence[Resource], call: Any, arguments: Sequence[Any]
) -> None:
    """`call(*arguments, stream)`, after all earlier work on `resources`. It waits for the call.

    The stream is the thread's own default one, which no other thread's capture can reach.
    """
    if ledger.captures and ledger.captures_of_this_thread():
        raise ValueError(_CAPTURING_HERE)
    token = object()
    try:
        for resource in resources:
            resource.add_holder(token)
            if resource.ledger is not ledger:
                resource.ledger.require_alive()
        for resource in resources:
            if not resource.wait():
                raise ValueError(UNREACHABLE_WORK)
        ledger.run(_call_and_wait, call, arguments)
    finally:
        try:
            for resource in resources:
                resource.remove_holder(token)
        except BaseException:  # as in `ensure`
            for resource in resources:
                resource.remove_holder(token)
            raise
    if ledger.releases.notices:
        ledger.releases.release_due()


def wait_for_uses(resource: Resource) -> None:
    """Wait on the host for all earlier work on it."""
    perform_now(resource.ledger, (resource,), lambda _: None, ())


def _call_and_wait(call: Any, arguments: Sequence[Any]) -> None:
    if is_captured(_PER_THREAD):
        raise ValueError(_CAPTURING_HERE)
    try:
        if status := call(*arguments, _PER_THREAD):
            calls.check(status, call.__name__)
        if status := calls.cuStreamSynchronize(_PER_THREAD):
            calls.check(status, "cuStreamSynchronize")
    except BaseException:  # the copy may be under way, and its memory is about to be let go of
        calls.cuStreamSynchronize(_PER_THREAD)
        raise


class Work:
    """Work that takes care. With no `queue` it goes to the default stream, or follows an owner.

    `perform(plan)` calls `plan(work)`, which checks its arguments and declares them here. It
    returns the driver's call, as a function of the queue, or None if there is nothing to do.
    An owner is the library that a foreign array belongs to, which has a stream of its own.
    """

    def __init__(self, ledger: Ledger, queue: Queue | None = None) -> None:
        self.ledger, self.queue = ledger, queue or ledger.queues.default()
        self.capture = 0  # the id of the capture that it went into
        self.waits = False  # whether the host has to wait for it
        self.in_default_order = False  # whether it uses what work without a stream uses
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
        """So does the work itself, until it has run."""
        self.hold(resource)
        self.used.append(resource)

    def use_memory(self, memory: Resource) -> None:
        """The same for memory that a kernel is given."""
        self.use(memory)
        self.in_default_order = True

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
            raise ValueError(_CAPTURING_HERE)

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
        owners = [owner for owner, _ in self._owners.values()]
        captures = [capture_of(owner) for owner in owners]
        for owner, capture in zip(owners, captures):
            if capture:
                self._may_follow = self._implicit and not capture_of(self.queue)
                self.follow(owner)
        queue = self.queue
        if self._implicit and self.in_default_order:
            owners.append(self.ledger.queues.default())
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

    def _call_and_keep(self, call: Call) -> None:
        """Under the queue's lock, where it is known whether the work goes into a graph."""
        queue = self.queue
        self.capture = queue.capture
        if not self.capture:
            if kept := self._take_kept(everything=False):
                queue.keep(kept)
        elif keeper := self.ledger.keeper_for(queue, self.capture):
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


class AwaitedWork(Work):
    """`perform_now`, for a copy from another library's array: the host waits for its owner too."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger, ledger.queues.at(PER_THREAD))

    def hand_over(self, borrower: Resource) -> None:
        """In place of a call: wait for the owners, and let `borrower` keep their arrays."""
        for owner, _ in self._owners.values():
            if not capture_of(owner):
                wait_for_stream(None, owner)
        borrower.kept += self._take_kept(everything=True)

    def _perform(self, plan: Callable[[Any], Call | None]) -> None:
        if self.ledger.captures_of_this_thread():
            raise ValueError(_CAPTURING_HERE)
        if (call := plan(self)) is not None:
            for owner, _ in self._owners.values():
                wait_for_stream(None, owner)
            perform_now(self.ledger, self.used, lambda _: call(self.queue), ())
