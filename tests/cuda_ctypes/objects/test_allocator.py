"""What the allocator keeps for reuse, and when it gives that back."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cuda_ctypes import CudaError, Device
from cuda_ctypes._lifetime import allocator
from cuda_ctypes.cu11.checked import driver as cu

from . import scene as scenes
from .kit import collect, cpython_only, eventually
from .scene import Scene, controls_here, word

scene, spinning, apart = scenes.scene, scenes.spinning, scenes.apart
MIB = 2**20


def room(scene):
    """What another library could allocate."""
    return scene.call(cu.cuMemGetInfo)[0]


@cpython_only
@pytest.mark.parametrize("end", ["close", "drop"])
def test_a_small_block_is_reused_with_no_driver_call(scene, stand_in, end):
    stream, addresses = scene.stream("non-blocking"), set()
    for step in range(5):
        stand_in.calls()
        temporary = scene.device.empty(100 + step, "uint32", stream=stream)
        assert step == 0 or stand_in.calls() == []
        addresses.add(temporary._address)
        scene.store(temporary, step, stream)
        stand_in.calls()
        temporary.close() if end == "close" else None
        del temporary
        assert stand_in.calls() == []
    assert len(addresses) == 1


@pytest.mark.parametrize("kept", ["itself", "slice", "bound launch"])
def test_what_was_closed_stays_closed_when_its_block_is_reused(scene, kept):
    stream = scene.stream("non-blocking")
    old = scene.device.alloc(4, stream=stream)
    address, kernel = old._address, scene.module["spin_then_store"]
    use = old[:].read if kept == "slice" else old.read
    if kept == "bound launch":
        use = kernel.bind(old, 1, 0, grid=1, block=1, stream=stream)
    old.close()
    new = scene.device.array([7], "uint32", stream=stream)
    with pytest.raises(ValueError, match="closed"):
        use()
    old.close()
    del old, use
    collect()
    assert (new._address, new.closed, new.tolist()) == (address, False, [7])


@pytest.mark.parametrize("kind", ["non-blocking", "raw", "legacy"])
@pytest.mark.parametrize("next_use", ["launch", "write", "replay"])
def test_a_reused_block_waits_for_its_old_work_on_another_stream(scene, kind, next_use):
    home, other, out = scene.stream(kind), scene.stream("non-blocking"), scene.word()
    with scene.device.array([7], "uint32", stream=home) as old:
        scene.copy(out, old, home)
        address = old._address
    new = scene.device.alloc(4, stream=home)
    assert new._address == address
    if next_use == "write":
        new.write(word(9))
    elif next_use == "launch":
        scene.store(new, 9, other, after=0)
    else:
        with other.capture() as graph:
            scene.store(new, 9, other, after=0)
        graph.launch(other)
    other.synchronize()
    assert (out.read(), new.read()) == (word(7), word(9))


@pytest.mark.parametrize("size", [4, 2 * MIB])
@pytest.mark.parametrize("given", ["buffer", "address"])
def test_a_block_is_not_freed_on_its_stream_under_another_streams_work(scene, size, given):
    home, other, out = scene.stream("non-blocking"), scene.stream("non-blocking"), scene.word()
    with scene.device.alloc(size, stream=home) as x:
        x.write(word(7))
        scene.copy(out, x if given == "buffer" else x.ptr, other)
    scene.store(scene.device.alloc(size, stream=home), 9, home, after=0)
    home.synchronize()
    assert out.read() == word(7)


def test_threads_that_share_a_stream_never_get_the_same_block(scene):
    stream = scene.stream("non-blocking")

    def work(number):
        for step in range(300):
            x = scene.device.alloc(4, stream=stream)
            scene.store(x, 1000 * number + step, stream, after=0)
            assert x.read() == word(1000 * number + step)
            x.close() if step % 2 else None
            scene.device.trim() if step % 50 == number else None

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)


def test_the_lists_hold_at_most_64_mib(scene, stand_in):
    stream = scene.stream("non-blocking")
    for each in [scene.device.alloc(MIB, stream=stream) for _ in range(100)]:
        each.close()
    stream.synchronize()
    assert stand_in.live().get("memory", 0) <= 64


@pytest.mark.parametrize("size", [4096, 256 * MIB])
@pytest.mark.parametrize("when", ["trim", "no room", "idle"])
def test_what_is_kept_goes_back(scene, stand_in, monkeypatch, size, when):
    scene.device.trim()
    stream, before = scene.stream("non-blocking"), room(scene)
    monkeypatch.setattr(allocator, "_IDLE_SECONDS", 600)
    with scene.device.alloc(size, stream=stream) as temporary:
        scene.store(temporary, 1, stream)
    scene.device.synchronize()
    assert room(scene) == before - size
    if when == "trim":
        scene.device.trim()
    elif when == "no room":
        scene.device.alloc(before).close()
    else:
        monkeypatch.setattr(allocator, "_IDLE_SECONDS", 0.01)
    assert eventually(lambda: room(scene) == before)


def test_the_default_pool_is_left_alone(scene, stand_in):
    scene.device.alloc(2 * MIB, stream=scene.stream("blocking")).close()
    assert "cuDeviceGetDefaultMemPool" not in stand_in.calls()


@pytest.mark.slow
def test_all_goes_back_within_three_seconds_of_idleness(apart, no_gpu):
    apart(become_idle)


def become_idle():
    scene, controls = Scene(Device(0)), controls_here()
    stream, before = scene.stream("non-blocking"), room(scene)
    for size in (4, 2 * MIB):
        scene.store(scene.device.alloc(size, stream=stream), 1, stream)
    scene.store(scene.device.alloc_host(4), 1, stream)
    gc.collect()

    def is_back():
        controls.finish()
        return room(scene) == before and "host memory" not in controls.live()

    assert eventually(is_back, 3)


@pytest.mark.parametrize("end", ["close", pytest.param("drop", marks=cpython_only)])
@pytest.mark.parametrize("whose", ["ours", "theirs"])
def test_the_temporaries_of_a_capture_share_memory(scene, stand_in, whose, end):
    stream = scene.stream("non-blocking" if whose == "ours" else "raw")
    out = scene.device.zeros(12, "uint32")
    with stream.capture() if whose == "ours" else scene.their_capture(stream) as graph:
        for n in range(12):
            temporary = scene.device.alloc(16 * MIB, stream=stream)
            scene.store(temporary, n, stream, after=0)
            scene.copy(out[n], temporary, stream, after=0)
            temporary.close() if end == "close" else None
            del temporary
    assert stand_in.live()["memory"] == 2
    outside = scene.device.alloc(16 * MIB, stream=stream)
    outside.write(word(99))
    scene.device.trim()
    graph.launch(stream) if whose == "ours" else graph.replay()
    assert (out.tolist(), outside[:4].read()) == (list(range(12)), word(99))


@pytest.mark.parametrize("how", ["write", "fill", "copy", "item"])
def test_an_input_that_a_replay_would_overwrite_is_refused(scene, how):
    stream, out = scene.stream("non-blocking"), scene.device.zeros(1, "uint32")
    with stream.capture() as graph:
        with scene.device.empty(1, "uint32", stream=stream) as temporary:
            temporary.fill(1, stream=stream)
        sharing, alone = (scene.device.empty(1, "uint32", stream=stream) for _ in range(2))
        sharing.copy_from(alone, stream=stream)
    write = {
        "write": lambda x: x.write(word(7)),
        "fill": lambda x: x.fill(7, stream=stream),
        "copy": lambda x: x.copy_from(out),
        "item": lambda x: x.__setitem__(0, 7),
    }[how]
    out.fill(7)
    with pytest.raises(ValueError, match="before the capture"):
        write(sharing)
    write(alone)
    graph.launch(stream)
    assert sharing.tolist() == [7]
    write(sharing)  # an output may be changed once it is there


@pytest.mark.parametrize("reason", ["open", "address", "another stream"])
def test_a_temporary_that_may_still_be_in_use_is_not_shared(scene, reason):
    stream, side = scene.stream("non-blocking"), scene.stream("non-blocking")
    with stream.capture():
        first = scene.device.alloc(4, stream=stream)
        side.wait(stream)
        user = side if reason == "another stream" else stream
        scene.store(first.ptr if reason == "address" else first, 1, user)
        first.close() if reason != "open" else None
        assert scene.device.alloc(4, stream=stream)._address != first._address
        stream.wait(side)


@cpython_only
@pytest.mark.parametrize("waits", [True, False])
def test_dropped_pinned_memory_is_reused(scene, stand_in, waits):
    x, stream = scene.word(), scene.stream("non-blocking")
    for _ in range(20):
        x.read_into(scene.device.alloc_host(256 * MIB), stream=stream)
        stream.synchronize() if waits else None
    assert stand_in.calls().count("cuMemHostAlloc") == (1 if waits else 2)


def test_pinned_memory_is_not_reused_under_its_work_or_its_view(scene):
    x, stream, host = scene.word(), scene.stream("non-blocking"), scene.device.alloc_host(4)
    view = scene.device.alloc_host(4).memory
    host.memory[:] = view[:] = word(7)
    scene.delay(stream)
    x.write(host, stream=stream)
    del host
    collect()
    scene.device.alloc_host(4).memory[:] = word(9)
    assert x.read() == word(7) == view


def test_no_free_makes_a_stream(scene, stand_in):
    stream, other = scene.stream("non-blocking"), scene.stream("non-blocking")
    things = [scene.device.alloc(n, stream=on) for n in (4, 2 * MIB) for on in (None, stream)]
    for each in things:
        scene.store(each, 1, other)
    stand_in.calls(anywhere=True)
    for each in things:
        each.close()
    scene.device.trim()
    assert "memory" not in stand_in.live()
    assert "cuStreamCreate" not in stand_in.calls(anywhere=True)


@pytest.mark.parametrize("status", [-1, 1, 801, 999])
def test_plain_memory_is_freed_where_the_driver_refuses_it_on_a_stream(apart, no_gpu, status):
    apart(refuse_to_free, status)


def refuse_to_free(status):
    device, controls = Device(0), controls_here()
    first, second = device.alloc(4), device.alloc(4)
    controls.fail("cuMemFreeAsync", status)
    first.close()
    second.close()
    device.alloc(4).close()
    assert "memory" not in controls.live()


def test_a_sticky_error_in_a_free_is_raised(scene, stand_in):
    x = scene.word()
    stand_in.fail("cuStreamSynchronize", 700)
    with pytest.raises(CudaError, match="sticky"):
        x.close()
    assert not x._resource.ledger.allocator.frees_stall
