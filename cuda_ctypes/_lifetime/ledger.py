"""The ledger: all that is known of one context's resources, streams and unfinished work."""

from __future__ import annotations

import _thread

from .._support.errors import CudaError, OutOfMemoryError
from ..cu11.checked import driver
from . import collector, constants
from .constants import DEFAULT, LEGACY, PER_THREAD
from .contexts import Context, within
from .foreign_queues import ForeignQueue
from .ordering import fence
from .queues import Queue, capture_id
from .resources import Notice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from .captures import Capture
    from .resources import DropNotice, Resource

    _T = TypeVar("_T")

_FEW = 4  # a user's call looks at no more queues or loans than this; the collector does the rest
_MOST_FOREIGN_QUEUES = 256
_MOST_TRIES = 3  # other threads may take what was just freed
_LARGE, _MOST_LINGERING = 4 * 2**20, 8


class Ledger(Context):
    """Its tables are changed by single operations, which need no lock, and read through copies."""

    def __init__(self, ordinal: int, device: int) -> None:
        super().__init__(ordinal, device)
        self.resources: dict[Resource, None] = {}  # those with an owner, until they are released
        self.notices: set[Notice | DropNotice] = set()
        self.streams: dict[int, Queue] = {}  # ours, by handle
        self.used: dict[Queue, None] = {}  # the queues with work that has no marker yet
        self.busy: dict[Queue, None] = {}  # those with a batch to poll
        self.loans: dict[Resource, None] = {}
        self.graph_loans: dict[int, Resource] = {}  # by the id of the capture
        self.captures: dict[Capture, None] = {}  # ours that are under way
        self.peers: set[Ledger] = {self}  # whose memory its kernels can use
        self.pool: driver.CUmemoryPool | None = None  # the default one, once it has been asked for
        self._last_free = object()  # a new one whenever memory has gone back
        self.legacy = Queue(self, LEGACY)
        self._foreign: dict[object, Queue] = {}
        self._lingering: dict[Resource, None] = {}
        self._failed: set[Queue] = set()

    def new_stream(self, flags: int, priority: int = 0) -> Queue:
        if priority:
            handle = self.run(driver.cuStreamCreateWithPriority, flags, priority)
        else:
            handle = self.run(driver.cuStreamCreate, flags)
        queue = self.streams[int(handle)] = Queue(self, int(handle), ours=True)
        queue.blocking = not flags & constants.CU_STREAM_NON_BLOCKING
        return queue

    def default_queue(self) -> Queue:
        return self.legacy if DEFAULT == LEGACY else self.default_stream(PER_THREAD)

    def default_stream(self, number: int, home: int = 0) -> Queue:
        """The legacy stream or this thread's own, of this context or of its sibling `home`."""
        if number == LEGACY and not home:
            return self.legacy
        key = number, home, _thread.get_ident()
        return self._foreign.get(key) or self._remember(key, ForeignQueue(self, number, home))

    def queue_at(self, handle: int, home: int = 0) -> Queue:
        """The stream that another library calls `handle`, when the context `home` is current."""
        if handle <= PER_THREAD:
            return self.default_stream(handle or LEGACY, home)
        for ledger in collector.ledgers:
            if (queue := ledger.streams.get(handle)) and (ledger is self or ledger.is_alive()):
                if ledger is not self:
                    raise self.wrong_device("stream", ledger.ordinal)
                return queue
        return self.run(self._foreign_queue, handle, home or self.sibling())

    def known_queue(self, handle: int) -> Queue | None:
        """As `queue_at`, asking no driver. A foreign handle may have passed to another stream."""
        if handle <= PER_THREAD:
            return self.default_stream(handle or LEGACY)
        return self.streams.get(handle) or self._foreign.get(handle)

    def _foreign_queue(self, handle: int, likely_home: int) -> Queue:
        known = self._foreign.get(handle)
        if capture_id(handle):  # asking for its context now is not known to be harmless
            return ForeignQueue(self, handle, known.home if known else likely_home, guessed=True)
        context = int(driver.cuStreamGetCtx(handle))
        home = 0 if context == self.handle else context
        if home and (device := within(home, driver.cuCtxGetDevice)) != self.device:
            raise self.wrong_device("stream", device)
        if known and known.home == home:
            return known
        return self._remember(handle, ForeignQueue(self, handle, home))

    def _remember(self, key: object, queue: Queue) -> Queue:
        """Only to save markers: two queues for one stream are as right as one."""
        if len(self._foreign) >= _MOST_FOREIGN_QUEUES:
            self._foreign.clear()
        self._foreign[key] = queue
        return queue

    def wrong_device(self, what: str, ordinal: int, advice: str = "") -> ValueError:
        return ValueError(
            f"the {what} is on device {ordinal}, and the work on device {self.ordinal}{advice}"
        )

    def require_reachable(self, other: Ledger) -> None:
        if other not in self.peers:
            other.require_alive()
            self.require_alive()
            advice = ": copy it over, or call enable_peer_access"
            raise self.wrong_device("memory", other.ordinal, advice)

    def find_pool(self) -> driver.CUmemoryPool | None:
        """None on a device that has no pools."""
        has_pools = constants.CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED
        if not self.pool and driver.cuDeviceGetAttribute(has_pools, self.device):
            self.pool = self.run(driver.cuDeviceGetDefaultMemPool, self.device)
        return self.pool

    def reach(self, peer: Ledger) -> None:
        """Let this context's kernels use the memory of `peer`."""
        if peer in self.peers:
            return
        try:
            self.run(driver.cuCtxEnablePeerAccess, peer.handle, 0)
        except CudaError as error:
            if error.code != constants.CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED:
                raise
        if pool := peer.find_pool():  # which peer access does not cover
            access = driver.CUmemAccessDesc(flags=constants.CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
            access.location.type = constants.CU_MEM_LOCATION_TYPE_DEVICE
            access.location.id = self.ordinal
            self.run(driver.cuMemPoolSetAccess, pool, [access])
        self.peers.add(peer)

    def is_captured_by_this_thread(self) -> bool:
        if not self.captures:
            return False
        return any(capture.thread == _thread.get_ident() for capture in list(self.captures))

    def is_visibly_captured(self) -> bool:
        """Another library's capture of a non-blocking stream cannot be seen from here."""
        return bool(self.captures or self.run(self.legacy.capture_id))

    def note_unknown_work(self, resource: Resource, may_fence: bool) -> None:
        """For work that was given a bare handle: all that keeps order with the default stream.

        Without a fence, raw calls on other streams than the legacy one stay unknown.
        """
        if not (may_fence and self.run(fence, self.legacy)):
            for queue in {*self.used, *self.busy}:
                if queue.blocking:
                    queue.note_past_work(resource)
        with self.legacy.lock:
            self.legacy.note(resource)

    def notify(self, resource: Resource) -> None:
        """Something that stood in the way of a closed resource's release has gone."""
        self.notices.add(Notice(resource))
        collector.wake(None)

    def note_lingering(self, resource: Resource) -> None:
        if resource.nbytes >= _LARGE:
            self._lingering[resource] = None

    def forget(self, resource: Resource) -> None:
        if resource.nbytes:
            self._last_free = object()
        self.resources.pop(resource, None)
        self._lingering.pop(resource, None)

    def pending(self) -> int:
        """How many things the collector has to look at again."""
        return len(self.busy) + len(self.loans) + len(self.notices)

    def release_due(self) -> None:
        """Deal with the notices. Each stays until that is done, so an interrupt loses none."""
        while self.notices:
            done = [notice for notice in list(self.notices) if self._release(notice.resource)]
            self.notices.difference_update(done)  # which, unlike `discard`, shrinks the table
            if not done:
                return

    def _release(self, resource: Resource) -> bool:
        try:
            resource.mark_closed()
            return resource.release()
        except CudaError as error:
            collector.warn(f"{resource.name} on device {self.ordinal} was not released", error)
        except ValueError:
            if not self.lost:
                raise
            return False
        return True

    def poll(self, queue: Queue) -> None:
        """Let go of what the finished work of `queue` has kept. It frees no device memory."""
        if queue not in self.busy:
            return
        try:
            if self.is_alive():
                self.run(queue.poll)
        except ValueError:
            if not self.lost:
                raise
        except CudaError as error:
            self.busy.pop(queue, None)  # with no proof that the work is over, nothing goes back
            if queue not in self._failed:
                self._failed.add(queue)
                collector.warn(f"work on device {self.ordinal} keeps what it used", error)

    def after_wait(self, queue: Queue | None = None) -> None:
        """What a wait has shown to be finished has gone back by the time that it returns."""
        if queue:
            self.poll(queue)
        self.release_due()

    def tidy(self, most: float = _FEW) -> None:
        """Release what can go now. It polls no table that has more than `most` entries."""
        if self.loans and len(self.loans) <= most:
            for loan in list(self.loans):
                loan.check_returned()
        self.release_due()
        if self.busy and len(self.busy) <= most:
            for queue in list(self.busy):
                self.poll(queue)
            self.release_due()

    def make_room(self) -> None:
        """Before allocating. A loop that drops buffers must not run ahead and take all memory."""
        self.tidy()
        if len(self._lingering) > _MOST_LINGERING:
            for resource in list(self._lingering)[:-_MOST_LINGERING]:
                self._lingering.pop(resource, None)
                resource.reclaim()
            self.release_due()

    def run_or_reclaim(self, action: Callable[..., _T], *arguments: Any) -> _T:
        """As `run`, for what takes memory. If there is none, what is closed goes back first."""
        tries = _MOST_TRIES
        while True:
            last_free = self._last_free
            try:
                return self.run(action, *arguments)
            except OutOfMemoryError:
                self._reclaim_all()
                if self._last_free is last_free or not (tries := tries - 1):
                    raise

    def _reclaim_all(self) -> None:
        self._wait_for_queues()
        for _ in range(2):  # a graph that goes lets go of its memory
            self.release_due()
            for resource in list(self.resources):
                if resource.state:
                    resource.reclaim()
        if self.pool:
            self._wait_for_queues()
            self.run(driver.cuMemPoolTrimTo, self.pool, 0)

    def _wait_for_queues(self) -> None:
        self.tidy(collector.EVERYTHING)
        for queue in list(self.busy):
            queue.wait_for_sealed()
            self._last_free = object()  # its work may have kept arrays, or been a free

    def synchronize(self) -> None:
        """Wait for all work in the context."""

        def wait() -> None:
            if self.is_visibly_captured():
                raise ValueError(
                    "cannot wait for a device while one of its streams is being captured"
                )
            sealed = [queue.mark() for queue in list(self.used)]
            driver.cuCtxSynchronize()
            for batch in filter(None, sealed):
                batch.queue.finish_through(batch)

        self.tidy()  # so that what is closed has its marker before the wait
        self.run(wait)
        for queue in list(self.busy):
            self.poll(queue)
        self.release_due()

    def lose(self) -> None:
        super().lose()
        self.captures.clear()
        for queue in [*self.used, *self.busy]:
            queue.forget_work()
        self.used.clear()
        self.busy.clear()
        for resource in list(self.resources):
            resource.abandon()
