"""Beside a kernel that runs until it is told to stop, no call waits for more than it promises.

The kernel gives up after a while, so a call that stalls fails its test and does not hang it.
"""

import contextlib
import threading

import pytest

import ptx
from cuda_ctypes import Module, Stream
from cuda_ctypes._lifetime import collector
from cuda_ctypes.cu11.checked import driver as cu

from ...support.kernels import PERSISTENT
from . import scene as scenes
from .kit import SAXPY, collect, cpython_only, eventually, on_new_thread
from .scene import WAYS, word

scene, spinning = scenes.scene, scenes.spinning
PATIENCE = 3 * 10**9  # nanoseconds
STALLING = {"cuMemFree", "cuMemFreeHost", "cuModuleUnload", "cuArrayDestroy"}


@pytest.fixture
def persistent(scene, controls):
    """`with persistent(stream):` runs the kernel for the block, which must not wait for it."""
    module, mailbox = ptx.load(PERSISTENT), scene.device.alloc_host(8)
    kernel = module["spin_until_told"]
    words = mailbox.memory.cast("I")
    words[0] = 1
    kernel(mailbox, 0, 0, grid=1, block=1)  # a first launch may load it, and wait for the device
    scene.device.synchronize()

    @contextlib.contextmanager
    def run(stream=None):
        stream = stream or scene.stream("non-blocking")
        words[0] = words[1] = 0
        if controls:
            controls.stall(True)
        kernel(mailbox, 0, PATIENCE, grid=1, block=1, stream=stream)
        try:
            yield
        finally:
            words[0] = 1
            scene.device.synchronize()
        assert words[1] == 1, "something waited for the kernel"

    with module, mailbox:
        yield run
        words.release()


def things_that_stall(device):
    host, module = device.alloc_host(4), Module(SAXPY, device)
    return [device.alloc(4), host, module, device.texture([1], dtype="uint8")]


def test_the_stand_in_stalls_where_a_driver_may(scene, stand_in):
    stream, x = scene.stream("non-blocking"), scene.word()
    stand_in.stall(True)
    calls = [
        (cu.cuMemFree, scene.call(cu.cuMemAlloc, 4)),
        (cu.cuMemFreeHost, scene.call(cu.cuMemHostAlloc, 4, 0)),
        (cu.cuModuleUnload, scene.call(cu.cuModuleLoadData, SAXPY)),
        (cu.cuMemcpyHtoDAsync, x, word(1), 4, stream),
    ]
    for call in calls:
        stand_in.executed()
        scene.store(x, 7, stream)
        scene.call(*call)
        assert len(stand_in.executed()) == 1, call


def replay(scene, x, stream):
    with stream.capture() as graph:
        scene.store(x, 7, stream, after=0)
    graph.launch(stream)
    graph.close()


CALLS = {
    "alloc": lambda scene, x, stream: scene.device.alloc(4).close(),
    "pool": lambda scene, x, stream: scene.device.zeros(1, "int8", stream=stream).close(),
    "event": lambda scene, x, stream: stream.record().synchronize(),
    "stream": lambda scene, x, stream: stream.synchronize(),
    "read": lambda scene, x, stream: x.read(),
    "write": lambda scene, x, stream: x.write(word(1)),
    "queued write": lambda scene, x, stream: x.write(word(1), stream=stream),
    "close": lambda scene, x, stream: x.close(),
    "close a stream": lambda scene, x, stream: stream.close(),
    "pinned": lambda scene, x, stream: scene.device.alloc_host(4).close(),
    "replay": replay,
    "free_memory": lambda scene, x, stream: scene.device.free_memory,
    "collector": lambda scene, x, stream: collect(),
}


@pytest.mark.parametrize("kind", ["non-blocking", "blocking"])
@pytest.mark.parametrize("call", CALLS)
def test_a_call_does_not_stall_on_what_was_dropped(scene, persistent, call, kind):
    x, stream = scene.word(), scene.stream("non-blocking")
    things = things_that_stall(scene.device)
    with persistent(scene.stream(kind)):
        scene.store(x, 7, stream, after=0)
        things.clear()
        CALLS[call](scene, x, stream)


@cpython_only
def test_dropped_memory_goes_back_by_itself_and_the_rest_at_a_wait(scene, stand_in, persistent):
    before = stand_in.live()
    things = things_that_stall(scene.device)
    with persistent():
        stand_in.calls(anywhere=True)
        things.clear()
        assert eventually(lambda: stand_in.live().get("memory") == before.get("memory"))
        collect()
        assert not STALLING & set(stand_in.calls(anywhere=True))
    assert set(stand_in.calls()) >= STALLING - {"cuMemFree"}


@pytest.mark.parametrize("way", WAYS)
def test_first_contents_are_not_waited_for_with_their_streams_later_work(scene, persistent, way):
    first, second = scene.stream("non-blocking"), scene.stream("non-blocking")
    x = scene.device.zeros(1, "uint32", stream=first)
    with persistent(first):
        scene.store(x, 7, second, way, after=0)
        second.synchronize()
    assert x.tolist() == [7]


@pytest.mark.parametrize("method", ["write", "read_into"])
def test_a_copy_of_pageable_memory_holds_no_lock(scene, stand_in, persistent, method):
    x, y, stream = scene.word(), scene.word(), scene.stream("non-blocking")
    copy = threading.Thread(target=lambda: getattr(x, method)(bytearray(4), stream=stream))
    with persistent(stream):
        stand_in.calls(anywhere=True)
        copy.start()
        assert eventually(lambda: "4 bytes" in stand_in.calls(anywhere=True))
        on_new_thread(lambda: scene.store(y, 7, stream, after=0))
    copy.join()
    assert y.read() == word(7)


def known_to_others(scene):
    stream = scene.stream("non-blocking")
    assert stream.handle
    return stream


LOOP_STREAMS = {
    "ours": lambda scene: scene.stream("non-blocking"),
    "ours, known to others": known_to_others,
    "0": lambda scene: 0,
    "2": lambda scene: 2,
    "raw": lambda scene: scene.raw(),
    "borrowed": lambda scene: Stream.borrow(int(scene.raw())),
}


@cpython_only
@pytest.mark.parametrize("use", ["launch", "address", "another stream"])
@pytest.mark.parametrize("end", ["close", "drop"])
@pytest.mark.parametrize("kind", LOOP_STREAMS)
def test_a_loop_reuses_its_temporaries_and_the_host_does_not_wait(scene, stand_in, kind, end, use):
    stream, size = LOOP_STREAMS[kind](scene), 16 * 2**20
    user = scene.stream("non-blocking") if use == "another stream" else stream
    stand_in.executed()
    room, least = scene.call(cu.cuMemGetInfo)[0], 2**64
    for _ in range(60):
        temporary = scene.device.alloc(size, stream=stream)
        scene.store(temporary.ptr if use == "address" else temporary, 1, user, after=0)
        temporary.close() if end == "close" else None
        del temporary
        least = min(least, scene.call(cu.cuMemGetInfo)[0])
    assert (room - least) // size <= 12
    assert stand_in.executed() == []


def test_a_loop_may_allocate_while_a_captures_memory_waits_for_its_work(scene, stand_in):
    stream, other = scene.stream("non-blocking"), scene.stream("non-blocking")
    with stream.capture() as graph:
        made = [scene.device.alloc(16 * 2**20, stream=stream) for _ in range(12)]
    graph.close()
    for buffer in made:
        scene.store(buffer, 1, other, after=0)
        buffer._resource.abandon()  # as when it is dropped
    collect()
    scene.device.alloc(16 * 2**20, stream=stream).close()
    assert stand_in.executed() == []


@cpython_only
@pytest.mark.parametrize(("size", "most"), [(4, 1030), (2**20, 70)])
def test_small_plain_buffers_do_not_pile_up(scene, stand_in, size, most):
    stream = scene.stream("non-blocking")
    for _ in range(most + 100):
        scene.store(scene.device.alloc(size), 1, stream, after=0)
        assert stand_in.live().get("memory", 0) <= most


@cpython_only
def test_without_the_thread_a_program_still_gives_its_memory_back(scene, stand_in, monkeypatch):
    monkeypatch.setattr(collector, "is_running", False)
    with collector.sweeping:
        streams = [scene.stream("non-blocking") for _ in range(9)]
        for stream in streams:
            scene.store(scene.word(), 1, stream)
        scene.device.alloc(4).close()
        stand_in.finish()
        scene.device.alloc(4).close()
        assert "memory" not in stand_in.live()
