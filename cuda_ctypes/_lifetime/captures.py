"""Captures: what work that is recorded, not run, has to keep for its graph."""

from __future__ import annotations

import _thread
import ctypes

from .._support.errors import CudaError
from .._support.values import wide
from ..cu11.checked import driver
from . import calls, collector, constants
from .constants import PER_THREAD
from .interrupts import ensure
from .loans import Loan, marking_callback
from .resources import Resource

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .hints import Ledger
    from .queues import Queue


class Capture(Resource):
    """One of ours. It holds what its work uses, and `handle` is its CUgraph once it has stopped.

    `owners` find the streams that own its foreign arrays, and `waits` says that some cannot be
    found. It stops at the latest when it is released.
    """

    __slots__ = ("_ending", "_failure", "_lender", "number", "origin", "owners", "thread", "waits")

    def __init__(self, origin: Queue, lender: object) -> None:
        super().__init__(origin.ledger, "the capture", None, driver.cuGraphDestroy)
        self.origin, self._lender = origin, lender
        self.number, self.thread = 0, _thread.get_ident()
        self.owners: dict[object, Callable[[], Queue | None]] = {}
        self.waits = self._ending = False
        self._failure: CudaError | None = None

    def begin(self) -> None:
        if self.origin.number <= PER_THREAD:
            raise ValueError("the default stream cannot be captured: use device.stream()")
        self.origin.add_holder(self)
        self.origin.run(self._begin)

    def _begin(self) -> None:
        origin = self.origin
        # From here on the legacy stream may be out of bounds, so nobody must be half way into it.
        with self.ledger.legacy.lock, origin.lock:
            if origin.capture_id():
                raise ValueError("the stream is being captured already")
            self.ledger.legacy.is_quiet()
            origin.seal_if_used()
            self.ledger.captures[self] = None
            # The stricter modes forbid allocating, which is safe here: a graph keeps its buffers.
            driver.cuStreamBeginCapture(origin.number, constants.CU_STREAM_CAPTURE_MODE_RELAXED)
            self.number = origin.capture_id()

    def extend_to(self, ledger: Ledger) -> None:
        """A stream of that ledger joins, which may be another device's."""
        ledger.captures[self] = None
        ledger.legacy.revoke_ticket()
        if self not in self.origin.holders:  # it has stopped meanwhile
            ledger.captures.pop(self, None)

    def stop(self) -> None:
        """End the recording, from any thread. A failure is kept for `instantiate`."""

        def end() -> None:
            self._ending = True
            self.origin.run(self._end)

        with self.origin.lock:
            if self._ending:  # this is a signal handler, and what it has interrupted will go on
                return
            if self in self.ledger.captures and self.ledger.is_alive():
                ensure(end, lambda: setattr(self, "_ending", False))
            self.ledger.captures.pop(self, None)
        self._lender = None
        self.origin.remove_holder(self)
        for ledger in collector.ledgers:
            ledger.captures.pop(self, None)

    def _end(self) -> None:
        if self.origin.capture_id():
            self.handle = driver.CUgraph()
            status = calls.cuStreamEndCapture(wide(self.origin.number), ctypes.byref(self.handle))
            try:
                calls.check(status, "cuStreamEndCapture")
            except CudaError as failure:
                self._failure = failure.with_traceback(None)

    def instantiate(self) -> driver.CUgraphExec:
        """Once it has stopped. The CUgraph is then of no more use."""
        failure, self._failure = self._failure, None
        if failure:
            raise failure
        return self.call(self._instantiate)

    def _instantiate(self) -> driver.CUgraphExec:
        template, self.handle = self.handle, None
        try:
            return driver.cuGraphInstantiateWithFlags(template, 0)
        finally:
            driver.cuGraphDestroy(template)

    def release(self) -> bool:
        if self.state:
            self.stop()
        return self not in self.origin.holders and super().release()


class _GraphLoan(Loan):
    """To another library's graph, which calls back when it and all made from it are gone."""

    __slots__ = ("number",)

    def __init__(self, ledger: Ledger, number: int, graph: driver.CUgraph) -> None:
        super().__init__(ledger)
        self.number = number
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
        self.ledger.graph_loans.pop(self.number, None)
        super()._let_go()


def own_capture(number: int) -> Capture | None:
    captures = [capture for ledger in collector.ledgers for capture in list(ledger.captures)]
    return next((capture for capture in captures if capture.number == number), None)


def keeper_for(queue: Queue, number: int) -> Resource | None:
    """What holds resources for the capture that `queue` is in. None if that is spoilt."""
    ledger = queue.ledger
    if ours := own_capture(number):
        return ours
    if number not in ledger.graph_loans:
        status, _, graph, _ = driver.cuStreamGetCaptureInfo_v2(queue.number)
        if status != constants.CU_STREAM_CAPTURE_STATUS_ACTIVE:
            return None
        ledger.graph_loans[number] = _GraphLoan(ledger, number, graph)
    return ledger.graph_loans[number]
