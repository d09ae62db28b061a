"""Graphs: a stream's work, captured once and replayed."""

from __future__ import annotations

from .._lifetime.captures import Capture
from .._lifetime.interrupts import ensure
from .._lifetime.ordering import capture_of
from .._lifetime.resources import Resource
from .._lifetime.work import Work
from .._support.errors import CudaError
from ..cu11.checked import driver
from .base import Closable, public
from .interop.streams import queue_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._lifetime.work import Call
    from .hints import AnyStream, Stream

_IN_CAPTURE = "a graph cannot be launched on a stream that is being captured"


@public
class Graph(Closable):
    """Made by `Stream.capture`. It keeps alive the memory and the modules that its work uses."""

    _capture: Capture

    def __init__(self) -> None:
        raise TypeError("a Graph is made by `with stream.capture() as graph:`")

    def close(self) -> None:
        """Wait for its replays, and let go of what it uses. A second call does nothing."""
        super().close()
        self._release_due()

    @property
    def handle(self) -> driver.CUgraphExec:
        """The CUgraphExec."""
        executable = self._ready()
        executable.exposed = True
        handle: driver.CUgraphExec = executable.handle
        return handle

    def launch(self, stream: AnyStream = None) -> None:
        """Replay the work, without waiting for it."""
        executable = self._ready()

        def replay(on: int) -> None:
            if work.capture:
                raise ValueError(_IN_CAPTURE)
            driver.cuGraphLaunch(executable.handle, on)

        def plan(work: Work) -> Call:
            work.use(executable)
            work.use_held(list(self._capture.held))
            work.waits = self._capture.waits
            owners = [work.order_with(*each) for each in list(self._capture.owners.items())]
            if any(capture_of(queue) for queue in filter(None, [work.queue, *owners])):
                raise ValueError(_IN_CAPTURE)
            return replay

        work = Work(executable.ledger, queue_for(stream, executable.ledger))
        work.perform(plan)

    def _ready(self) -> Resource:
        executable = self._open()
        if not executable.handle:
            raise ValueError("the Graph is not ready until its capture has ended")
        return executable


class Recording:
    """What `Stream.capture` gives. If it is dropped half way, the collector ends the capture."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def __enter__(self) -> Graph:
        queue = self._stream._open_queue()
        capture, graph = Capture(queue, self._stream._lender), Graph.__new__(Graph)
        owner, graph._capture = capture.owner(), capture
        graph._own(Resource(queue.ledger, "the Graph", None, driver.cuGraphExecDestroy))
        earlier = self._stream._capture
        try:
            capture.begin()
            self._stream._capture = capture
            self._owner, self._graph = owner, graph
            return graph
        except BaseException:
            self._stream._capture = earlier
            capture.close()
            raise

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            ensure(lambda: self._instantiate() if failure is None else None, self._let_go)
        except CudaError:
            if failure is None:
                raise

    def _instantiate(self) -> None:
        executable, capture = self._graph._resource, self._graph._capture

        def make() -> None:
            executable.hold(capture)
            executable.nbytes = sum(each.nbytes for each in list(capture.held))
            executable.handle = capture.instantiate()

        capture.stop()
        try:
            executable.while_open(make)
        except ValueError:
            if not executable.state or executable.ledger.lost:  # or else its user has closed it
                raise

    def _let_go(self) -> None:
        if graph := vars(self).get("_graph"):
            graph._capture.stop()
            graph._capture.close()
            if not graph._resource.handle:
                graph.close()
            self._stream._capture = None
            del self._graph, self._owner
