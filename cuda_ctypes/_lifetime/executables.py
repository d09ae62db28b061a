"""An executable graph as a resource. A replay is one use of it, whatever it keeps."""

from __future__ import annotations

import ctypes

from ..cu11.checked import driver
from . import calls
from .allocations import DeviceMemory
from .ordering import capture_of
from .resources import Resource
from .work import Work

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .captures import Capture
    from .ledger import Ledger
    from .queues import Queue
    from .work import Call

_IN_CAPTURE = "a graph cannot be launched on a stream that is being captured"


class Executable(Resource):
    """It holds its `capture`, and that holds what the work uses.

    It `is_plain` if a replay has to keep order with nothing, and touches only its own device.
    """

    __slots__ = ("_ledgers", "_unready", "capture", "is_plain")

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger, "the Graph", None, driver.cuGraphExecDestroy)
        self.is_plain = False
        self.capture: Capture
        self._ledgers: set[Ledger] = set()  # of the other devices whose resources it uses
        self._unready: list[DeviceMemory] = []  # whose first contents were still on their way

    def instantiate(self, capture: Capture, graph: driver.CUgraph) -> None:
        self.hold(capture)
        self.capture = capture
        self.handle = driver.cuGraphInstantiateWithFlags(graph, 0)
        self._adopt(capture)

    def update(self, capture: Capture, graph: driver.CUgraph) -> bool:
        """False if the driver refuses, which leaves the old work in place."""
        old, node, result = self.capture, driver.CUgraphNode(), ctypes.c_int()
        # Held from before the call, so that no replay can run the new work without its memory.
        self.is_plain = False
        self.hold(capture)
        if calls.cuGraphExecUpdate(self.handle, graph, ctypes.byref(node), ctypes.byref(result)):
            self._let_go_of(capture)
            self._adopt(old)
            return False
        self._adopt(capture)
        old.uses.update(self.uses.copy())  # the replays so far still need what it holds
        old.exposure = self.exposure
        self._let_go_of(old)
        return True

    def _let_go_of(self, capture: Capture) -> None:
        self.held.pop(capture, None)
        capture.remove_holder(self)

    def _adopt(self, capture: Capture) -> None:
        held = list(capture.held)
        self.capture = capture
        self.nbytes = capture.nbytes = sum(each.nbytes for each in held)
        self._ledgers = {each.ledger for each in held} - {self.ledger}
        self._unready = [each for each in held if isinstance(each, DeviceMemory)]
        self._find_whether_plain()

    def _find_whether_plain(self) -> None:
        self._unready = [memory for memory in self._unready if not memory.is_ready()]
        capture = self.capture
        self.is_plain = not (self._unready or self._ledgers or capture.owners or capture.waits)

    def order_first_use(self, follower: Queue) -> None:
        if self._unready:
            for memory in self._unready:
                memory.order_first_use(follower)
            self._find_whether_plain()

    def replay_with_care(self, queue: Queue | None) -> None:
        def replay(on: Queue) -> None:
            if on.capture:
                raise ValueError(_IN_CAPTURE)
            driver.cuGraphLaunch(self.handle, on.handle)

        def plan(work: Work) -> Call:
            work.use(self)
            for ledger in self._ledgers:
                ledger.require_alive()
            work.waits = self.capture.waits
            owners = [work.order_with(*each) for each in list(self.capture.owners.items())]
            if any(capture_of(each) for each in filter(None, [work.queue, *owners])):
                raise ValueError(_IN_CAPTURE)
            return replay

        Work(self.ledger, queue).perform(plan)
