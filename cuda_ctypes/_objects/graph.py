"""Graphs: a stream's work, captured once and replayed."""

from __future__ import annotations

from functools import partial

from .._lifetime.captures import Capture
from .._lifetime.constants import LEGACY
from .._lifetime.interrupts import ensure
from .._support.debugging import DEBUG
from .._support.errors import CudaError
from .base import Closable, public
from .executables import Executable, Recorded, Replaced
from .interop.streams import queue_for
from .launch.diagnosis import wait_and_blame, wait_unless_captured
from .launch.patching import Inputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..cu11.checked import driver
    from .hints import AnyStream, Stream
    from .launch.inputs import GraphInput


@public
class Graph(Closable):
    """Made by `Stream.capture`. It keeps alive the memory and the modules that its work uses."""

    _resource: Executable
    _recording: Inputs | None = None  # the inputs of the capture that is under way

    def __init__(self) -> None:
        raise TypeError("a Graph is made by `with stream.capture() as graph:`")

    def close(self) -> None:
        """Wait for its replays, and let go of what it uses. A second call does nothing."""
        super().close()
        self._release_due()

    @property
    def handle(self) -> driver.CUgraphExec:
        """The CUgraphExec. An update may replace it with another."""
        recorded, executable = self._ready(), self._resource
        executable.expose()
        if recorded.inputs:
            recorded.inputs.expose()
        handle: driver.CUgraphExec = executable.handle
        return handle

    def input(self, name: str, first: object) -> GraphInput:
        """During the capture: a number or an array that each `launch` can change, by its name.

        Pass the result to launches as an argument, a struct's field, a length of the grid or
        `shared_bytes`. Later arrays need the element type and the shape of the first.
        """
        self._open()
        if not (inputs := self._recording):
            raise ValueError("an input is made inside the graph's `with stream.capture()` block")
        return inputs.declare(name, first)

    def launch(self, /, stream: AnyStream = None, **inputs: object) -> None:
        """Replay the work, without waiting for it. An input left out keeps its last value."""
        executable = self._resource
        recorded = executable.recorded if not executable.state else None
        recorded = recorded or self._ready()
        queue = queue_for(stream, executable.ledger)
        if DEBUG:
            wait_unless_captured(queue or executable.ledger.queues.default())
        try:
            if recorded.inputs:
                recorded.inputs.replay(recorded, queue, inputs)
            elif inputs:
                raise TypeError(f"the graph has no input {min(inputs)!r}: make it with graph.input")
            elif not (
                recorded.is_plain
                and queue
                and queue.number != LEGACY
                and queue.submit(
                    (executable,), executable.launch, (recorded, queue.argument), False
                )
            ):
                executable.replay_with_care(recorded, queue)
        except (Replaced, TypeError):  # work that has been replaced no longer knows its inputs
            if executable.recorded is recorded:
                raise
            return self.launch(stream, **inputs)
        if DEBUG:
            wait_and_blame(queue or executable.ledger.queues.default(), "a kernel of the graph")

    def _ready(self) -> Recorded:
        recorded = self._resource.recorded
        self._open()
        if not recorded:
            raise ValueError("the Graph is not ready until its capture has ended")
        return recorded


class Recording:
    """What `Stream.capture` gives. If it is dropped half way, the collector ends the capture."""

    def __init__(self, stream: Stream, update: Graph | None) -> None:
        self._stream, self._update = stream, update

    def __enter__(self) -> Graph:
        queue = self._stream._open_queue()
        if not (graph := self._update):
            graph = Graph.__new__(Graph)
            graph._own(Executable(queue.ledger))
        elif (ledger := graph._ready().capture.ledger) is not queue.ledger:
            ledger.require_alive()
            raise queue.ledger.wrong_device("graph", ledger.ordinal)
        queue.ledger.releases.make_room()  # a loop that captures must not pile up its old graphs
        capture, earlier = Capture(queue, self._stream._lender), self._stream._capture
        lifeline = capture.lifeline()
        try:
            capture.begin()
            self._stream._capture = capture
            graph._recording = inputs = Inputs(graph._resource, capture.number)
            self._under_way = capture, graph, inputs, lifeline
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
        capture, graph, inputs, _ = self._under_way
        executable = graph._resource
        capture.stop()
        inputs.end_recording()
        capture.kept.append(inputs)
        recorded = Recorded(capture, inputs if inputs.names() else None)
        take_work = partial(executable.take_work, recorded)
        try:
            executable.while_open(capture.take_graph, take_work, bool(recorded.inputs))
        except ValueError:
            if not executable.state or executable.ledger.lost:  # closing it early is no error
                raise

    def _let_go(self) -> None:
        if under_way := vars(self).get("_under_way"):
            capture, graph, inputs, _ = under_way
            inputs.end_recording()
            graph._recording = None
            capture.stop()
            capture.close()
            if not graph._resource.handle:
                graph.close()
            self._stream._capture = None
            del self._under_way
