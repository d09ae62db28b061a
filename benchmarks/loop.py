"""The host's time for each kind of work in a loop, beside cuda.core.

Run it with a Python that has cuda.core and NumPy: `python benchmarks/loop.py` on a driver that
does nothing, or with `--gpu` on device 0. The unit is cuda.core's launch of three buffers and an
integer.
"""

from __future__ import annotations

from typing import Any

from harness import per_call, run_on_a_driver

PTX = """
.version 7.8
.target sm_75
.address_size 64
.visible .entry add(.param .u64 x, .param .u64 y, .param .u64 z, .param .u32 n) { ret; }
"""
UNIT, BUFFERS_IN_GRAPH = "cuda.core: launch", 600
OPTIONS = "grid=4, block=256, stream=stream"
LAUNCH = f"add(x, y, z, 1024, {OPTIONS})"
THEIR_LAUNCH = "launch(theirs, config, kernel, a, b, c, n)"
OURS = {
    "launch, bound": "bound()",
    "launch, configured": "configured(x, y, z, 1024)",
    "launch, plain": LAUNCH,
    "record an event": "event.record(stream)",
    "wait for an event on a stream": "other.wait(event)",
    f"replay a graph that uses {BUFFERS_IN_GRAPH} buffers": "graph.launch(stream)",
    "copy from pinned memory": "x.write(pinned, stream=stream)",
    "fill": "x.fill(1.5, stream=stream)",
    "stream.synchronize()": "stream.synchronize()",
    "a temporary, closed": "device.empty(1024, 'float32', stream=stream).close()",
    "a temporary, dropped": "device.empty(1024, 'float32', stream=stream)",
    "write 16 bytes from NumPy": "small.write(numbers)",
    "the same on a stream": "small.write(numbers, stream=stream)",
    "launch and tolist()": LAUNCH.replace("x,", "small,") + "; small.tolist()",
}
# Each of these is two launches.
SHARING = {
    "two streams share the kernel, bound": "bound(); bound_on_other()",
    "two streams share the kernel, plain": f"{LAUNCH}; {LAUNCH.replace('=stream', '=other')}",
}


def our_names() -> dict[str, Any]:
    import numpy

    import cuda_ctypes
    import ptx

    device = cuda_ctypes.Device(0)
    add, stream, other = ptx.load(PTX, device)["add"], device.stream(), device.stream()
    x, y, z, small = (device.empty(n, "float32") for n in (1024, 1024, 1024, 4))
    with stream.capture() as graph:
        for _ in range(BUFFERS_IN_GRAPH // 3):
            add(*(device.alloc(4096) for _ in "xyz"), 1024, grid=4, block=256, stream=stream)
    pinned, numbers = device.alloc_host(16), numpy.zeros(4, "float32")
    event = device.event(timing=False).record(stream)
    configured = add.configure(grid=4, block=256, stream=stream)
    bound, bound_on_other = (
        add.bind(x, y, z, 1024, grid=4, block=256, stream=each) for each in (stream, other)
    )
    return locals()


def their_names() -> dict[str, Any]:
    """With its arguments as it takes them most quickly."""
    import numpy
    from cuda import core

    (gpu := core.Device(0)).set_current()
    theirs, config, launch = gpu.create_stream(), core.LaunchConfig(grid=4, block=256), core.launch
    kernel, n = core.ObjectCode.from_ptx(PTX.encode()).get_kernel("add"), numpy.uint32(1024)
    assert isinstance(gpu.memory_resource, core.DeviceMemoryResource), "it would have no pool"
    allocate = gpu.memory_resource.allocate
    a, b, c, their_small = (allocate(size, stream=theirs) for size in (4096, 4096, 4096, 16))
    their_pinned = core.LegacyPinnedMemoryResource().allocate(16)
    return locals()


def in_a_capture(names: dict[str, Any]) -> float:
    """A capture slows the other streams' work a little, so it is timed by itself."""
    with names["stream"].capture():
        times = per_call({"ours": LAUNCH, UNIT: THEIR_LAUNCH}, names, number=100)
    return times["ours"] / times[UNIT]


def main() -> None:
    names = {**our_names(), **their_names()}
    addresses = ", ".join(str(int(names[each].handle)) for each in "abc")
    theirs = {
        UNIT: THEIR_LAUNCH,
        "the same with bare addresses": THEIR_LAUNCH.replace("a, b, c", addresses),
        "cuda.core: a temporary, closed": "allocate(4096, stream=theirs).close(theirs)",
        "cuda.core: a temporary, dropped": "allocate(4096, stream=theirs)",
        "cuda.core: stream.sync()": "theirs.sync()",
    }
    times = per_call({**theirs, **OURS, **SHARING}, names, number=500)
    for label in times:
        seconds = times[label] / (2 if label in SHARING else 1)
        print(f"{label:44}{seconds * 1e6:8.2f} µs{seconds / times[UNIT]:7.1f}")
    print(f"{'launch in a capture':55}{in_a_capture(names):7.1f}")


if __name__ == "__main__":
    run_on_a_driver(lambda _: main(), __doc__)
