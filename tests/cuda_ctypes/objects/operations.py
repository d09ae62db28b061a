"""One of each object, what can be done to them, and a way to stop that at any line."""

import sys

from cuda_ctypes import Module, Stream
from cuda_ctypes.cu11.checked import driver

from ...support.stand_in import ROOT
from .kit import WithInterface, carefully

OLD, NEW = b"\1\0\0\0", b"\2\0\0\0"
_OUR_FILES = (str(ROOT / "cuda_ctypes" / "_lifetime"), str(ROOT / "cuda_ctypes" / "_objects"))


class Scene:
    """`x` is to hold OLD, once the work that is pending on `earlier` has run."""

    def __init__(self, device, cubin):
        self.device, self.module = device, Module(cubin, device)
        self.store = self.module.kernel("spin_then_store", ["ptr", "u32", "u64"])
        self.x, self.source = device.upload(bytes(4)), device.upload(NEW)
        self.host, self.event = device.alloc_host(4), device.event()
        self.host.memory[:] = NEW
        self.stream, self.earlier = (device.stream(non_blocking=True) for _ in range(2))
        self.blocking, self.default = device.stream(), Stream.borrow(0, device)
        with device:
            self._raw = driver.cuStreamCreate(1)
        self.foreign = Stream.borrow(self._raw, device)
        with self.stream.capture() as self.graph:
            self.store(self.x, 2, 0, grid=1, block=1, stream=self.stream)
        self.step = self.store.configure(grid=1, block=1, stream=self.stream)
        self.array = WithInterface(self.source, stream=int(self._raw))
        self.go = self.store.bind(self.x, 2, 0, grid=1, block=1, stream=self.stream)
        self.pooled = device.array([2], "uint32", stream=self.earlier)
        self.store(self.x, 1, 0, grid=1, block=1, stream=self.earlier)
        for stream in (self.stream, self.foreign, self.default):
            stream.wait(self.earlier)

    def close(self):
        for name in ("graph", "x", "pooled", "host", "event", "stream", "earlier", "module"):
            getattr(self, name).close()
        self.blocking.close()
        with self.device:
            driver.cuStreamDestroy(self._raw)
        self.device.synchronize()  # as the owner of `array` would
        self.source.close()


def capture_and_replay(s):
    with s.stream.capture() as graph:
        s.x.write(s.host, stream=s.stream)
    with graph:
        graph.launch(s.stream)


def capture_blocking(s):
    with s.blocking.capture() as graph:
        s.pooled.fill(2, stream=s.blocking)
    graph.close()


def capture_two_streams(s):
    with s.stream.capture() as graph:
        s.earlier.wait(s.stream)
        s.stream.wait(s.earlier)
    graph.close()


def update(s):
    with s.stream.capture(update=s.graph):
        s.store(s.x, 2, 0, grid=1, block=1, stream=s.stream)


def twice(operation):
    """The first launch in a batch takes the lock, and the second has a ticket."""

    def run(s):
        operation(s)
        try:
            operation(s)
        except ValueError as refusal:
            assert "closed" in str(refusal) or "captur" in str(refusal)

    return run


def through_the_pool(s):
    s.device.alloc(4, stream=s.stream).close()  # so that the next comes from the free list
    with s.device.alloc(4, stream=s.stream) as temporary:
        temporary.copy_from(s.source, stream=s.stream)
        s.x.copy_from(temporary, stream=s.stream)


def read(s):
    assert s.x.read() in (OLD, NEW)


# Each of these leaves NEW in `x`.
WRITES = {
    "configured launch": twice(lambda s: s.step(s.x, 2, 0)),
    "bound launch": twice(lambda s: s.go()),
    "launch on the pool's memory": twice(
        lambda s: s.module["spin_then_copy"](s.x, s.pooled, 0, grid=1, block=1, stream=s.earlier)
    ),
    "temporary": through_the_pool,
    "plain launch": twice(lambda s: s.store(s.x, 2, 0, grid=1, block=1)),
    "careful launch": lambda s: carefully(s.store, s.x, 2, 0, stream=s.stream),
    "foreign launch": twice(lambda s: s.store(s.x, 2, 0, grid=1, block=1, stream=s.foreign)),
    "queued copy": lambda s: s.x.write(s.host, stream=s.stream),
    "kept copy": lambda s: s.x.write(bytearray(NEW), stream=s.foreign),
    "awaited copy": lambda s: s.x.copy_from(s.source),
    "foreign copy": lambda s: s.x.copy_from(s.array, stream=s.stream),
    "replay": lambda s: s.graph.launch(s.stream),
    "capture": capture_and_replay,
}
WAITS = {
    "read": read,
    "offer": lambda s: s.x.__cuda_array_interface__,
    "synchronize": lambda s: s.stream.synchronize(),
    "synchronize earlier": lambda s: s.earlier.synchronize(),
    "synchronize default": lambda s: s.default.synchronize(),
    "synchronize device": lambda s: s.device.synchronize(),
    "record": lambda s: s.event.record(s.stream).synchronize(),
    "wait": lambda s: s.stream.wait(s.earlier) or s.stream.done,
    "trim": lambda s: s.device.trim(),
    "attribute": lambda s: s.store.registers,
}
CAPTURES = {
    "capture blocking": capture_blocking,
    "capture two streams": capture_two_streams,
    "capture an update": update,
}
CLOSES = {
    f"close {name}": lambda s, name=name: getattr(s, name).close()
    for name in ("x", "pooled", "stream", "earlier", "module", "graph", "host", "event")
}
OPERATIONS = {**WRITES, **WAITS, **CAPTURES, **CLOSES}


def is_ours(frame):
    return frame.f_code.co_filename.startswith((*_OUR_FILES, "<kernel launch>"))


def stop_at(point, interlude, action, events=("line",)):
    """Run `action`, with `interlude` at the event number `point` of our code.

    It gives the place of each event, and `stop_at.place` is that of the interlude.
    """
    places, stop_at.place = [], None

    def trace(frame, event, _):
        if not is_ours(frame):
            return None
        if event in events:
            places.append(f"{frame.f_code.co_filename}:{frame.f_lineno}")
            if len(places) - 1 == point:
                stop_at.place = places[-1]
                interlude()
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(earlier)
    return places


stop_at.place = None
