"""A ledger's queues: which one a stream's handle stands for, and the work on all of them."""

from __future__ import annotations

import _thread
from operator import attrgetter

from ..cu11.checked import driver
from . import constants
from .constants import DEFAULT, LEGACY, PER_THREAD
from .contexts import within
from .foreign_queues import ForeignQueue
from .interrupts import ensure
from .ledger import Ledger, ledgers
from .ordering import capture_of, fence
from .queues import Queue, nothing
from .resources import BARE, PRIVATE, Resource
from .streams import capture_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_FOREIGN_QUEUES = 256
_is_foreign = attrgetter("foreign")


class Directory:
    """The tables are changed by single operations, which need no lock, and read through copies."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.legacy = Queue(ledger, LEGACY)
        self.ours: dict[int, Queue] = {}  # by handle
        self._foreign: dict[object, Queue] = {}
        self._made = 0
        # Foreign streams that may have work on our memory which we did not queue, by handle.
        self.borrowed: dict[int, Resource] = {}  # a borrowed Stream gave out their handle
        self._consumers: dict[Any, dict[int, Queue | None]] = {}  # those that a resource is lent to
        self._lasting: dict[int, Queue] = {}  # those that their library never destroys

    def new(self, flags: int, priority: int = 0) -> Queue:
        if priority:
            handle = self._ledger.run(driver.cuStreamCreateWithPriority, flags, priority)
        else:
            handle = self._ledger.run(driver.cuStreamCreate, flags)
        queue = Queue(self._ledger, int(handle))
        queue.blocking = not flags & constants.CU_STREAM_NON_BLOCKING
        self.ours[int(handle)] = queue
        self._count_one_more()
        return queue

    def _count_one_more(self) -> None:
        """Now and then drop finished uses, or a resource would keep every queue that used it."""
        self._made += 1
        resources: dict[Any, None] = self._ledger.releases.resources
        if self._made > _MOST_FOREIGN_QUEUES + len(resources):
            self._made = 0
            for resource in list(resources):
                resource.unfinished()

    def all(self) -> list[Queue]:
        """The queues that may have unfinished work."""
        watched = filter(_is_foreign, [*self._ledger.releases.watched])
        return [self.legacy, *self.ours.copy().values(), *watched]

    def default(self) -> Queue:
        return self.legacy if DEFAULT == LEGACY else self._default_stream(PER_THREAD)

    def _default_stream(self, number: int, sibling: int = 0) -> Queue:
        """The legacy stream or this thread's own, of the ledger's context or of a sibling."""
        if number == LEGACY and not sibling:
            return self.legacy
        key = number, sibling, _thread.get_ident()
        return self._foreign.get(key) or self._remember(key, number, sibling)

    def at(self, handle: int, sibling: int = 0) -> Queue:
        """The stream that another library calls `handle`, when the context `sibling` is current."""
        here = self._ledger
        if handle <= PER_THREAD:
            return self._default_stream(handle or LEGACY, sibling)
        for ledger in ledgers:
            queue: Queue | None = ledger.queues.ours.get(handle)
            if queue and (ledger is here or ledger.is_alive()):
                if ledger is not here:
                    raise here.wrong_device("stream", ledger.ordinal)
                return queue
        return here.run(self._foreign_queue, handle, sibling or here.sibling())

    def known(self, handle: int) -> Queue | None:
        """As `at`, with no driver call. `submit` notices if a new stream has got the handle."""
        if handle <= PER_THREAD:
            return self._default_stream(handle or LEGACY)
        return self.ours.get(handle) or self._foreign.get(handle)

    def _foreign_queue(self, handle: int, likely_sibling: int) -> Queue:
        ledger, known = self._ledger, self._foreign.get(handle)
        if capture_id(handle):  # asking for its context now is not known to be harmless
            return ForeignQueue(ledger, handle, known.sibling if known else likely_sibling, True)
        context = int(driver.cuStreamGetCtx(handle))
        sibling = 0 if context == ledger.handle else context
        if sibling and (device := within(sibling, driver.cuCtxGetDevice)) != ledger.device:
            raise ledger.wrong_device("stream", device)
        if known and known.sibling == sibling:
            return known
        return self._remember(handle, handle, sibling)

    def _remember(self, key: object, number: int, sibling: int) -> Queue:
        """Make a foreign queue. It is cached only to save events: a stream may have several."""
        if len(self._foreign) >= _MOST_FOREIGN_QUEUES:
            self._foreign.clear()
        queue = self._foreign[key] = ForeignQueue(self._ledger, number, sibling)
        self._count_one_more()
        return queue

    def has_met_others(self) -> bool:
        """Whether another library is known to queue work on this device."""
        is_shared = any(queue.shared for queue in list(self.ours.values()))
        return is_shared or any(type(key) is int for key in list(self._foreign))

    def note_consumer(self, resource: Resource, consumer: Queue, is_lasting: bool) -> None:
        """`resource` is lent to a library that will use it on `consumer`."""
        if consumer.foreign:
            number, lasting = consumer.number, None
            if is_lasting and not consumer.sibling:
                lasting = self._lasting.setdefault(number, Queue(self._ledger, number))
                lasting.shared = True
            self._consumers.setdefault(resource, {})[number] = lasting

    def note_unknown_work(self, resource: Resource, asked: bool, then_on: object = None) -> bool:
        """Count all work so far that may have an exposed resource's address as a use of it.

        False if some stream is out of reach just now. Unless a user's call has `asked`, the legacy
        stream is left alone: another thread may start a capture at any time, and that would spoil
        it. Other libraries' work on their own blocking streams then stays unknown.
        """
        is_complete = True
        for ledger in list(ledgers):
            if not ledger.lost and (self._ledger in ledger.peers or resource.is_portable):
                noting = ledger.queues._note_all_work, resource, asked, then_on is ledger
                is_complete &= ledger.run_if_alive(*noting) is not False
        return is_complete

    def _note_all_work(self, resource: Resource, asked: bool, will_follow: bool) -> bool:
        # A caller that `will_follow` the fence waits for blocking streams anyway: skip those.
        is_complete, skips_blocking = True, asked and fence(self.legacy) and will_follow
        # A library that was lent an array has no way to our streams that it was never given.
        is_anywhere = resource.exposure == BARE
        queues = self.all()
        if consumers := self._consumers.get(resource):
            queues += filter(None, list(consumers.values()))
        for queue in queues:
            is_legacy = queue is self.legacy
            if skips_blocking and (is_legacy or (queue.blocking and not queue.foreign)):
                continue
            has_work = queue.serial > queue.finished and (is_anywhere or queue.blocking)
            if has_work or queue.shared or is_legacy:
                is_complete &= (asked or not queue.is_taken()) and queue.note_all_work(resource)
        return is_complete

    def hold_for_foreign_streams(self, resource: Resource) -> bool:
        """Keep a closed resource that a foreign stream may be using, until a wait for the device.

        No event can tell instead, since its library may have destroyed that stream by now.
        """
        told = {n: each for n, each in self._consumers.get(resource, {}).copy().items() if not each}
        if resource.exposure == BARE:
            told.update(dict.fromkeys(list(self.borrowed)))
            if (origin := getattr(resource, "origin", None)) and origin.foreign:
                told[origin.number] = None
        if not told or self._ledger.lost:
            self._consumers.pop(resource, None)
            return False
        resource.holders.add(self)
        self._consumers[resource] = told
        self._ledger.releases.unseen.add(resource)
        return True

    def see_work_on(self, queue: Queue) -> None:
        """Turn holds for `queue` into uses, while a user's call names it. It is not captured."""
        unseen: Any = self._ledger.releases.unseen
        for resource in list(unseen.sizes) if queue.foreign else ():
            if list(self._consumers.get(resource, ())) == [queue.number]:
                queue.run(queue.submit, (resource,), nothing, (), True, None, True)
                self._stop_holding(resource)
        if unseen.is_full():
            self.wait_for_device()
        self._ledger.releases.release_due()

    def _stop_holding(self, resource: Any) -> None:
        resource.exposure = PRIVATE
        resource.remove_holder(self)
        self._consumers.pop(resource, None)
        self._ledger.releases.unseen.discard(resource)

    def wait_for_device(self) -> bool:
        """Wait for all work in the context. False if that would spoil a capture that we can see."""
        ledger = self._ledger

        def wait() -> bool:
            with self.legacy.locked():  # which a capture of ours needs in order to begin
                if ledger.captures or ledger.starting or self.legacy.capture_id():
                    return False
                ledger.long_calls[wait] = _thread.get_ident()
            unseen, serials = list(ledger.releases.unseen.sizes), {}
            closed = [(n, stream) for n, stream in self.borrowed.copy().items() if stream.state]
            for queue in [self.legacy, *list(self.ours.values())]:
                with queue.locked():
                    if not queue.state and capture_of(queue):
                        return False
                    serials[queue] = queue.serial
            driver.cuCtxSynchronize()
            for queue, serial in serials.items():
                queue.finish(serial)
            for number, stream in closed:
                if self.borrowed.get(number) is stream:
                    self.borrowed.pop(number, None)
            for resource in unseen:
                self._stop_holding(resource)
            return True

        return ensure(lambda: ledger.run(wait), lambda: ledger.long_calls.pop(wait, None))
