"""An executable graph as a resource. A replay is one use of it, whatever it keeps."""

from __future__ import annotations

import _thread
import ctypes

from .._lifetime import calls
from .._lifetime.allocations import DeviceMemory
from .._lifetime.interrupts import ReentryError
from .._lifetime.ordering import capture_of
from .._lifetime.resources import Resource
from .._lifetime.work import Work
from .._support.conversions import wide
from .._support.errors import CudaError
from ..cu11.checked import driver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .._lifetime.captures import Capture
    from .._lifetime.ledger import Ledger
    from .._lifetime.queues import Queue
    from .._lifetime.work import Call

_destroy = driver.cuGraphExecDestroy
_IN_CAPTURE = "a graph cannot be launched on a stream that is being captured"


class Replaced(Exception):
    """Another thread gave the graph new work after this replay had prepared for the old."""


class Recorded:
    """The work of one capture. The capture holds what that uses.

    It `is_plain` if a replay has to keep order with nothing, and touches only its own device.
    """

    def __init__(self, capture: Capture, inputs: Any) -> None:
        held = list(capture.held)
        self.capture, self.inputs, self.is_plain = capture, inputs, False
        capture.nbytes = sum(each.nbytes for each in held)
        self.other_ledgers = {each.ledger for each in held} - {capture.ledger}
        self.unready = [each for each in held if isinstance(each, DeviceMemory)]
        self.forget_ready_memory()

    def forget_ready_memory(self) -> None:
        self.unready = [memory for memory in self.unready if not memory.is_ready()]
        capture = self.capture
        self.is_plain = not (self.unready or self.other_ledgers or capture.owners or capture.waits)


class Executable(Resource):
    """The driver's graphs are not safe for threads, so a lock guards each use of the handle."""

    __slots__ = ("_lock", "argument", "recorded")
    is_capturable = False

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger, "the Graph", None, _destroy)
        self.recorded: Recorded | None = None
        self.argument: object = None  # the handle, as an untyped call takes it
        self._lock: Any = _thread.RLock()

    def take_work(self, new: Recorded, graph: driver.CUgraph) -> None:
        """Later replays run `graph`. The old work goes back once its replays have finished."""
        if self._lock._is_owned():
            raise ReentryError
        with self._lock:
            old, retired = self.recorded, Resource(self.ledger, self.name, None, _destroy)
            self.hold(new.capture)  # if Ctrl-C comes now, the graph keeps both captures
            # No update with inputs: they patch nodes of the very graph that was instantiated.
            if not old or old.inputs or new.inputs or not self._update(graph):
                try:
                    handle = driver.cuGraphInstantiateWithFlags(graph, 0)
                except CudaError:
                    self._retire(new.capture, retired)
                    raise
                retired.handle, self.handle, self.argument = self.handle, handle, wide(int(handle))
            self.recorded, self.nbytes = new, new.capture.nbytes
            if old:
                self._retire(old.capture, retired)

    def _update(self, graph: driver.CUgraph) -> bool:
        """False if the driver refuses, which leaves the old work in place."""
        node, result = ctypes.byref(driver.CUgraphNode()), ctypes.byref(ctypes.c_int())
        return not calls.cuGraphExecUpdate(self.handle, graph, node, result)

    def _retire(self, capture: Capture, retired: Resource) -> None:
        """Move `capture` to `retired`: the replays so far, seen or not, need what it holds."""
        retired.uses.update(self.uses.copy())
        retired.exposure, retired.nbytes = self.exposure, capture.nbytes
        retired.hold(capture)
        self.held.pop(capture, None)
        capture.remove_holder(self)
        retired.lifeline()  # so that an allocation which finds no room knows of it
        retired.abandon()

    def launch(
        self, recorded: Recorded, stream: object, patch: Any = None, changes: Any = None
    ) -> int:
        """A call for `Queue.submit`. It first calls `patch(changes)`, and gives the status."""
        if self._lock._is_owned():
            raise ReentryError
        with self._lock:
            if recorded is not self.recorded:
                raise Replaced
            if patch:
                patch(changes)
            return calls.cuGraphLaunch(self.argument, stream)  # type: ignore[no-any-return]

    launch.__name__ = "cuGraphLaunch"

    def order_first_use(self, follower: Queue) -> None:
        if (recorded := self.recorded) and recorded.unready:
            for memory in recorded.unready:
                memory.order_first_use(follower)
            recorded.forget_ready_memory()

    def replay_with_care(
        self,
        recorded: Recorded,
        queue: Queue | None,
        declare: Callable[[Work], tuple[Any, ...]] = lambda _: (),
    ) -> None:
        """`declare(work)` adds what the inputs use, and gives the last arguments of `launch`."""

        def plan(work: Work) -> Call:
            def replay(on: Queue) -> None:
                if on.capture:
                    raise ValueError(_IN_CAPTURE)
                calls.check(self.launch(recorded, on.argument, *patching), "cuGraphLaunch")

            work.use(self)
            for ledger in recorded.other_ledgers:
                ledger.require_alive()
            work.waits = recorded.capture.waits
            for owner in list(recorded.capture.owners.items()):
                work.order_with(*owner)
            patching = declare(work)
            if any(map(capture_of, [work.queue, *work.owners()])):
                raise ValueError(_IN_CAPTURE)
            return replay

        Work(self.ledger, queue).perform(plan)

    def _let_go(self) -> None:
        self.recorded = None
        super()._let_go()
