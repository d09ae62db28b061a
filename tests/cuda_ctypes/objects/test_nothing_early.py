"""Memory outlasts the work of each stream that we were told of, and a copy takes today's values."""

import contextlib
import sys
import types

import pytest

from cuda_ctypes import Stream
from cuda_ctypes.cu11.checked import driver as cu

from . import scene as scenes
from .kit import collect, cpython_only, eventually, tensor_in
from .scene import word

scene, spinning = scenes.scene, scenes.spinning
MIB = 2**20


def seven(scene, pooled):
    home = scene.stream("non-blocking") if pooled else None
    x = scene.device.array([7], "uint32", stream=home)
    x.read()
    return x, home


def overwrite_what_is_free(scene, home):
    collect()
    scene.device.array([9], "uint32", stream=home).read()


def consume(scene, x, stream):
    """As another library does: it takes a capsule, queues a copy, and lets go."""
    seen, capsule = scene.device.alloc_host(4), x.__dlpack__(stream=int(stream))
    scene.call(cu.cuMemcpyDtoHAsync, seen._resource.handle, tensor_in(capsule)[0], 4, stream)
    return seen


@cpython_only
@pytest.mark.parametrize("pooled", [True, False])
@pytest.mark.parametrize("is_destroyed", [True, False])
def test_memory_outlasts_a_consumers_work(scene, pooled, is_destroyed):
    x, home = seven(scene, pooled)
    stream = scene.call(cu.cuStreamCreate, 1) if is_destroyed else scene.raw()
    seen = consume(scene, x, stream)
    if is_destroyed:
        scene.call(cu.cuStreamDestroy, stream)
    del x
    overwrite_what_is_free(scene, home)
    scene.device.synchronize()
    assert seen.memory == word(7)


@cpython_only
def test_memory_on_pytorchs_side_stream_goes_back_by_itself(scene, stand_in, monkeypatch):
    side = scene.raw()
    current = types.SimpleNamespace(cuda_stream=int(side), stream_id=3)
    cuda = types.SimpleNamespace(is_initialized=lambda: True, current_stream=lambda _: current)
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(cuda=cuda))
    seen = consume(scene, scene.word(7), side)
    collect()
    assert stand_in.live()["memory"] == 1
    stand_in.finish()
    assert eventually(lambda: "memory" not in stand_in.live())
    assert seen.memory == word(7) and "cuCtxSynchronize" not in stand_in.calls(anywhere=True)


@cpython_only
@pytest.mark.parametrize("pooled", [True, False])
def test_memory_that_consumers_may_be_using_does_not_pile_up(scene, stand_in, pooled):
    stream, home = scene.raw(), scene.stream("non-blocking") if pooled else None
    for _ in range(40):
        scene.device.alloc(64 * MIB, stream=home).__dlpack__(stream=int(stream))
        assert stand_in.live().get("memory", 0) <= 20


@pytest.mark.parametrize("pooled", [True, False])
@pytest.mark.parametrize("end", ["close", "drop"])
def test_memory_outlasts_a_checked_call_on_a_borrowed_stream(scene, pooled, end):
    (x, home), seen = seven(scene, pooled), scene.word()
    scene.call(cu.cuMemcpyDtoDAsync, seen, x, 4, Stream.borrow(int(scene.raw())))
    x.close() if end == "close" else None
    del x
    overwrite_what_is_free(scene, home)
    assert seen.read() == word(7)


def test_memory_outlasts_a_checked_call_on_the_foreign_stream_that_allocated_it(scene):
    stream, seen = scene.raw(), scene.word()
    with scene.device.array([7], "uint32", stream=stream) as x:
        x.read()
        scene.call(cu.cuMemcpyDtoDAsync, seen, x, 4, stream)
    overwrite_what_is_free(scene, None)
    scene.device.trim()
    scene.call(cu.cuStreamSynchronize, stream)
    assert seen.read() == word(7)


def test_a_read_waits_for_a_checked_call_on_a_borrowed_stream(scene):
    x, raw = scene.word(), scene.call(cu.cuStreamCreate, 1)
    stream = Stream.borrow(int(raw))
    for value in (7, 8):
        scene.call(cu.cuMemsetD32Async, x, value, 1, stream)
        assert x.read() == word(value)
    scene.call(cu.cuMemsetD32Async, x, 9, 1, stream)
    scene.call(cu.cuStreamDestroy, raw)
    assert x.read() == word(9)


def written(device, data, stream):
    (x := device.alloc(len(data))).write(data, stream=stream)
    return x


COPIES = {
    "array": lambda device, data, stream: device.array(data, stream=stream),
    "upload": lambda device, data, stream: device.upload(data, stream=stream),
    "write": written,
}


@pytest.mark.parametrize("size", [4, 4 * MIB])
@pytest.mark.parametrize("kind", ["non-blocking", "raw", "legacy"])
@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_has_the_values_at_the_call(scene, copy, kind, size):
    stream, data = scene.stream(kind), bytearray(b"\1" * size)
    scene.delay(stream)
    x = COPIES[copy](scene.device, data, stream)
    data[:] = b"\2" * size
    assert set(x.read()) == {1}


@pytest.mark.parametrize("is_captured", [True, False])
def test_an_array_of_pinned_memory_has_the_values_at_the_call(scene, is_captured):
    stream, host = scene.stream("non-blocking"), scene.device.alloc_host(4)
    host.memory[:] = word(7)
    scene.delay(stream)
    with stream.capture() if is_captured else contextlib.nullcontext() as graph:
        x = scene.device.array(host.memory, stream=stream)
    host.memory[:] = word(9)
    graph.launch(stream) if is_captured else None
    assert x.read() == word(7)


@pytest.mark.parametrize("copy", ["array", "upload"])
def test_each_replay_gives_an_array_the_values_at_the_call(scene, copy):
    stream, data = scene.stream("non-blocking"), bytearray(word(7))
    with stream.capture() as graph:
        x = COPIES[copy](scene.device, data, stream)
        data[:] = word(9)
    for _ in range(2):
        x.fill(0)
        graph.launch(stream)
        assert x.read() == word(7)


@cpython_only
@pytest.mark.parametrize("is_captured", [True, False])
def test_a_large_array_is_not_copied_on_the_host(scene, is_captured):
    stream, data = scene.stream("non-blocking"), bytearray(16 * MIB)
    (tracemalloc := pytest.importorskip("tracemalloc")).start()
    try:
        with stream.capture() if is_captured else contextlib.nullcontext():
            scene.device.array(data, stream=stream)
        assert tracemalloc.get_traced_memory()[1] < 4 * MIB
    finally:
        tracemalloc.stop()


def test_an_array_from_a_capture_that_raised_has_its_values(scene):
    stream = scene.stream("non-blocking")
    with pytest.raises(ZeroDivisionError), stream.capture():
        scene.device.array([5], "uint32", stream=stream).close()
        zero = scene.device.zeros(1, "uint32", stream=stream)
        x = scene.device.array([7], "uint32", stream=stream)
        raise ZeroDivisionError
    collect()
    assert (zero.tolist(), x.tolist()) == ([0], [7])


@pytest.mark.parametrize("case", ["replayed", "raw", "updated"])
def test_a_read_waits_for_the_one_of_many_graphs_that_is_running(scene, case):
    x, stream, graphs = scene.word(), scene.stream("non-blocking"), []
    for value in range(20):
        with stream.capture() as graph:
            scene.store(x, value, stream)
        graphs.append(graph)
    for value in (3, 17, 3) if case != "updated" else (3, 17):
        if case == "raw":
            scene.call(cu.cuGraphLaunch, graphs[value].handle, stream)
        else:
            graphs[value].launch(stream)
        if case == "updated":
            with stream.capture(update=graphs[value]):
                scene.store(0, 0, stream)
        assert x.read() == word(value)
