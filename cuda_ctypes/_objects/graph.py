"""Graphs: a stream's work, captured once and replayed."""

from __future__ import annotations

import _thread

from .._support.errors import CudaError
from ..cu11.checked import driver
from .context import restrictions
from .ownership import Hold, Owned, Resource, let_go, release_postponed
from .queues import PER_THREAD, queue_for, recordings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .allocation import Allocation
    from .context import Context
    from .hints import AnyStream
    from .queues import Queue
    from .stream import Stream

# The stricter modes forbid allocating, which is safe here: a graph keeps its buffers.
_RELAXED = 2


class _Executable(Owned):
    __slots__ = ("memories", "queues")

    def __init__(self, context: Context, handle: driver.CUgraphExec, kept: list[Any]) -> None:
        def release(handle: driver.CUgraphExec) -> None:
            try:
                driver.cuGraphExecDestroy(handle)
            finally:
                let_go(kept)

        super().__init__(context, handle, release)
        self.memories: list[Allocation] = []
        self.queues: set[Queue] = set()

    def finish_work(self) -> None:
        self.memories = []
        for queue in list(self.queues):
            queue.wait_for_past_work()


class Graph(Resource):
    """Made by `Stream.capture`. It keeps alive the memory and the modules that its work uses."""

    _executable: _Executable | None = None

    def __init__(self) -> None:
        raise TypeError("a Graph is made by `with stream.capture() as graph:`")

    @property
    def handle(self) -> driver.CUgraphExec:
        handle: driver.CUgraphExec = self._finished().handle
        return handle

    def launch(self, stream: AnyStream = None) -> None:
        """Replay the work, without waiting for it."""
        executable = self._finished()
        queue = queue_for(stream, executable.context)
        if queue.handle in recordings:
            raise ValueError("a graph cannot be launched on a stream that is being captured")
        with queue.context:
            driver.cuGraphLaunch(executable.handle, queue.handle)
        if queue not in executable.queues:
            executable.queues = {queue, *(each for each in executable.queues if each.open)}
        for memory in executable.memories:
            if memory.cleared_for is not queue:
                memory.note_use(queue)

    def _finished(self) -> _Executable:
        self._context()
        if self._executable is None:
            raise ValueError("the Graph is not ready until its capture has ended")
        return self._executable


class Recording:
    """One capture, and what its work uses."""

    def __init__(self, stream: Stream) -> None:
        self.context = stream._context()
        self._stream = stream
        self._holds: dict[Owned, Hold] = {}
        self._memories: dict[Allocation, None] = {}
        self._kept: list[Any] = []
        self._handles: list[int] = []

    def __enter__(self) -> Graph:
        handle = int(self._stream.handle)
        if handle <= PER_THREAD:
            raise ValueError("the default stream cannot be captured: use device.stream()")
        if handle in recordings:
            raise ValueError("the stream is being captured already")
        with self.context:
            driver.cuStreamBeginCapture(handle, _RELAXED)
        self._thread = _thread.get_ident()
        restrictions.add(self)
        self.take_in(self._stream._owned)
        self._graph = Graph.__new__(Graph)
        self._graph._owned = Owned(self.context, None, None)
        return self._graph

    def began_here(self, context: Context) -> bool:
        return context is self.context and self._thread == _thread.get_ident()

    def take_in(self, queue: Queue) -> None:
        """A stream that waits for a captured event is captured too."""
        if self in restrictions:
            self._handles.append(queue.handle)
            recordings[queue.handle] = self

    def hold(self, owned: Owned) -> None:
        if owned not in self._holds:
            self._holds[owned] = Hold(owned)

    def use(self, memory: Allocation) -> None:
        self.hold(memory)
        self._memories[memory] = None

    def keep(self, kept: list[Any]) -> None:
        self._kept += kept
        kept.clear()

    def __exit__(self, failure: object, *_: object) -> None:
        # An event may outlive the capture and refer to it, so it is left holding nothing.
        graph, kept, memories = self._graph, [*self._kept, *self._holds.values()], self._memories
        self._kept, self._holds, self._memories = [], {}, {}
        placeholder = graph._owned
        try:
            handle = self._end(instantiate=failure is None and placeholder.open)
            if handle:
                graph._owned = graph._executable = _Executable(self.context, handle, kept)
                graph._executable.memories = list(memories)
        except CudaError:
            if failure is None:
                raise
        finally:
            placeholder.close()
            for stream in self._handles:
                recordings.pop(stream, None)
            restrictions.discard(self)
            del self._graph, self._stream
            if graph.closed:
                let_go(kept)
            release_postponed()

    def _end(self, instantiate: bool) -> driver.CUgraphExec | None:
        with self.context:
            template = driver.cuStreamEndCapture(self._handles[0])
            try:
                return driver.cuGraphInstantiateWithFlags(template, 0) if instantiate else None
            finally:
                driver.cuGraphDestroy(template)
