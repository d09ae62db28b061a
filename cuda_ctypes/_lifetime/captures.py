"""Captures: what work that is recorded, not run, has to keep for its graph."""

from __future__ import annotations

import _thread
import ctypes
import time

from .._support.conversions import wide
from .._support.errors import CudaError
from ..cu11.checked import driver
from . import calls, constants
from .constants import PER_THREAD
from .interrupts import ReentryError, ensure
from .ledger import Ledger, ledgers, own_capture
from .loans import Loan, marking_callback
from .resources import Resource
from .timelines import Timeline

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_PAUSE = 0.0005  # in seconds


def start_capturing(stream: Timeline, start: Callable[[], object]) -> None:
    """Call `start` under the lock, to begin or join a capture, once no call would spoil that."""
    ledger, legacy = stream.ledger, stream.ledger.queues.legacy

    def try_to_start() -> bool:
        # A capture may forbid the legacy stream, so take that lock too: no call may be using it.
        with legacy.locked(), stream.locked():
            waits = stream.long_calls | ledger.long_calls
            waits |= legacy.long_calls if stream.blocking else {}
            if _thread.get_ident() in waits.values():
                raise ReentryError
            if not waits:
                start()
        return not waits

    def keep_trying() -> None:
        ledger.starting[keep_trying] = stream  # refuses new waits, which could delay it for good
        while not stream.run(try_to_start):
            time.sleep(_PAUSE)

    ensure(keep_trying, lambda: ledger.starting.pop(keep_trying, None))


class Capture(Resource):
    """A capture of ours, which holds what its work uses. Once it stops, `handle` is its CUgraph.

    `owners` has functions that find the streams of its foreign arrays. With `waits`, some stream is
    unknown, so the host waits for each replay. Releasing a capture stops it.
    """

    __slots__ = ("_failure", "_lender", "number", "origin", "owners", "spare", "thread", "waits")

    def __init__(self, origin: Timeline, lender: object) -> None:
        super().__init__(origin.ledger, "the capture", None, driver.cuGraphDestroy)
        self.origin, self._lender = origin, lender
        self.number, self.thread, self.waits = 0, _thread.get_ident(), False
        self.owners: dict[object, Callable[[], Any]] = {}
        self.spare: list[Any] = []  # the blocks of its closed temporaries
        self._failure: CudaError | None = None

    def begin(self) -> None:
        if self.origin.number <= PER_THREAD:
            raise ValueError("the default stream cannot be captured: use device.stream()")
        self.origin.add_holder(self)
        start_capturing(self.origin, self._begin)

    def _begin(self) -> None:
        origin = self.origin
        if origin.capture_id():
            raise ValueError("the stream is being captured already")
        self.ledger.run(origin.mark_all)
        self.ledger.captures[self] = None
        # The stricter modes forbid allocating, which is safe here: a graph keeps its buffers.
        driver.cuStreamBeginCapture(origin.number, constants.CU_STREAM_CAPTURE_MODE_RELAXED)
        self.number = origin.capture_id()

    def hold(self, other: Resource) -> None:
        if other.is_capturable:  # or else a graph and its capture could keep each other for good
            super().hold(other)

    def extend_to(self, ledger: Ledger) -> None:
        """Note that a stream of `ledger`, which may be another device's, joins the capture."""
        ledger.captures[self] = None
        if self not in self.origin.holders:  # it has stopped meanwhile
            ledger.captures.pop(self, None)

    def stop(self) -> None:
        """End the recording, from any thread. A failure is kept for `take_graph`."""
        if self not in self.origin.holders:
            return
        if self.ledger.is_alive():
            with self.origin.locked():
                if self in self.ledger.captures:
                    self.origin.run(self._end)
                self.ledger.captures.pop(self, None)
        self._lender = None
        for _ in range(2):  # again, as another thread's `extend_to` may add a ledger meanwhile
            for ledger in ledgers:
                ledger.captures.pop(self, None)
            self.origin.remove_holder(self)

    def _end(self) -> None:
        if self.origin.capture_id():
            self.handle = driver.CUgraph()
            status = calls.cuStreamEndCapture(self.origin.argument, ctypes.byref(self.handle))
            try:
                calls.check(status, "cuStreamEndCapture")
            except CudaError as failure:
                self._failure = failure.with_traceback(None)

    def take_graph(self, action: Callable[[driver.CUgraph], object], keep: bool) -> None:
        """After `stop`, call `action` with the CUgraph. `keep` that if inputs will patch nodes."""
        failure, self._failure = self._failure, None
        if failure:
            raise failure
        self.call(action, self.handle)
        if not keep:
            graph, self.handle = self.handle, None
            self.ledger.run(driver.cuGraphDestroy, graph)

    def release(self, may_stall: bool = False) -> bool:
        if self.state:
            self.stop()
        return super().release()


class GraphLoan(Loan):
    """A loan to another library's graph, which ends when that and all made from it are gone."""

    __slots__ = ("_number", "spare")
    _number: int
    spare: list[Any]

    @classmethod
    def to(cls, queue: Timeline, number: int) -> GraphLoan | None:
        """A loan to the capture that `queue` is in. None if the capture is invalidated."""
        # Not the checked call: that asks for the dependencies, which fails if they have edge data.
        state, graph = ctypes.c_int(), driver.CUgraph()
        answers = ctypes.byref(state), None, ctypes.byref(graph), None, None
        status = calls.cuStreamGetCaptureInfo_v2(queue.argument, *answers)
        calls.check(status, "cuStreamGetCaptureInfo")
        if state.value != constants.CU_STREAM_CAPTURE_STATUS_ACTIVE:
            return None
        loan = cls(queue.ledger)
        loan._number, loan.spare = number, []
        loan._attach_to(graph)
        queue.ledger.graph_loans[number] = loan
        return loan

    def _attach_to(self, graph: driver.CUgraph) -> None:
        self.lend()
        receipt, callback = driver.CUuserObject(), wide(marking_callback())
        flags = constants.CU_USER_OBJECT_NO_DESTRUCTOR_SYNC
        status = calls.cuUserObjectCreate(
            ctypes.byref(receipt), wide(self.handle), callback, 1, flags
        )
        if status:
            self.close()
        calls.check(status, "cuUserObjectCreate")
        try:
            driver.cuGraphRetainUserObject(graph, receipt, 1, 0)
        finally:
            driver.cuUserObjectRelease(receipt, 1)

    def _let_go(self) -> None:
        self.ledger.graph_loans.pop(self._number, None)
        super()._let_go()


def keeper_for(queue: Timeline, capture: int) -> Capture | GraphLoan | None:
    """What holds resources for the capture that `queue` is in. None if that is invalidated."""
    known = own_capture(capture) or queue.ledger.graph_loans.get(capture)
    return known or GraphLoan.to(queue, capture)
