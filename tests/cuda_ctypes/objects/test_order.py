"""A read sees all earlier work on the buffer, and nothing goes back before its work has run."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from cuda_ctypes import Device, Stream
from cuda_ctypes.cu11.checked import driver as cu

from . import scene as scenes
from .kit import WithInterface, collect, cpython_only, on_new_thread
from .scene import SLOW, STREAMS, WAYS, Scene, launch, load, raw_store, second_device, word

apart, scene, spinning = scenes.apart, scenes.scene, scenes.spinning


def replayed(scene, x, stream):
    recorder = scene.stream("non-blocking")
    with recorder.capture() as graph:
        scene.store(x, 7, recorder)
    graph.launch(stream)


def delayed(write):
    def writer(scene, x, stream):
        source, host = scene.word(7), scene.device.alloc_host(4)
        host.memory[:] = word(7)
        scene.delay(stream)
        write(x, source, host, stream)
        return source, host  # a real free would wait for the device

    return writer


WRITERS = {way: lambda scene, x, stream, way=way: scene.store(x, 7, stream, way) for way in WAYS}
WRITERS |= {
    "graph": replayed,
    "fill": delayed(lambda x, _, __, stream: x.fill(word(7), stream=stream)),
    "write": delayed(lambda x, _, host, stream: x.write(host, stream=stream)),
    "copy_from": delayed(lambda x, source, _, stream: x.copy_from(source, stream=stream)),
}


def into_pinned(scene, x):
    host = scene.device.alloc_host(4)
    x.read_into(host)
    return bytes(host.memory)


def copied(x, device):
    target = device.alloc(4)
    target.copy_from(x)
    return target.read()


def consumed(scene, address, stream):
    """As a library that was offered the memory reads it."""
    host = scene.device.alloc_host(4)
    scene.call(cu.cuMemcpyDtoHAsync, host.ptr, address, 4, stream)
    scene.call(cu.cuStreamSynchronize, stream)
    return bytes(host.memory)


def through_interface(scene, x):
    offer = x.__cuda_array_interface__
    return consumed(scene, offer["data"][0], offer["stream"] or scene.raw())


def through_dlpack(scene, x, stream=None):
    stream = stream or int(scene.raw())
    _capsule = x.__dlpack__(stream=stream)
    return consumed(scene, x.ptr, stream)


READERS = {
    "read": lambda scene, x: x.read(),
    "view": lambda scene, x: x[:].view("uint32").read(),
    "other thread": lambda scene, x: on_new_thread(x.read),
    "read_into": into_pinned,
    "copy_from": lambda scene, x: copied(x, scene.device),
    "other device": lambda scene, x: copied(x, second_device()),
    "borrow": lambda scene, x: scene.device.borrow(x).read(),
    "interface": through_interface,
    "dlpack": through_dlpack,
    "dlpack per-thread": lambda scene, x: through_dlpack(scene, x, 2),
}
EACH_READER = [pytest.param(r, marks=[cpython_only] * ("dlpack" in r)) for r in READERS]


@pytest.mark.parametrize("kind", STREAMS)
@pytest.mark.parametrize("writer", WRITERS)
def test_a_read_sees_each_kind_of_work_on_each_kind_of_stream(scene, writer, kind):
    x, stream = scene.word(), scene.stream(kind)
    _kept = WRITERS[writer](scene, x, stream)
    assert x.read() == word(7)


@pytest.mark.parametrize("kind", ["default", "non-blocking", "raw", "per-thread"])
@pytest.mark.parametrize("reader", EACH_READER)
def test_each_kind_of_read_sees_another_threads_work(scene, reader, kind):
    x, stream = scene.word(), scene.stream(kind)
    on_new_thread(lambda: scene.store(x, 7, stream))
    assert READERS[reader](scene, x) == word(7)


MEMORIES = {
    "slice": lambda scene: scene.device.alloc(16)[8:12],
    "borrowed": lambda scene: scene.device.borrow(WithInterface(scene.word())),
    "global": lambda scene: load(scene.device).globals["variable"],
    "peer": lambda scene: scene.device.enable_peer_access(second_device()) or Device(1).alloc(4),
}


@pytest.mark.parametrize("memory", MEMORIES)
def test_a_read_of_each_kind_of_memory_sees_each_launch(scene, memory):
    x, streams = MEMORIES[memory](scene), [scene.stream("non-blocking"), scene.raw()]
    for value, (way, stream) in enumerate([(w, s) for w in WAYS for s in streams] * 2, 1):
        scene.store(x, value, stream, way)
        assert x.read() == word(value)


@pytest.mark.parametrize("way", [*WAYS, "graph", "raw"])
def test_a_read_of_a_global_sees_launches_that_were_not_given_it(scene, way):
    module, stream = load(scene.device), scene.stream("non-blocking")
    kernel, variable = module["spin_then_store"], module.globals["variable"]
    if way == "raw":
        scene.call(raw_store, kernel.handle, stream.handle, variable.ptr, 7)
    elif way == "graph":
        with stream.capture() as graph:
            launch(kernel, "quick", stream, variable.ptr, 7, SLOW)
        graph.launch(stream)
    else:
        launch(kernel, way, stream, variable.ptr, 7, SLOW)
    assert variable.read() == word(7)


@pytest.mark.parametrize("kind", ["non-blocking", "raw"])
@pytest.mark.parametrize("method", ["write", "fill", "copy_from"])
def test_a_write_without_a_stream_comes_after_earlier_reads(scene, method, kind):
    x, seen, stream = scene.word(7), scene.word(), scene.stream(kind)
    new = scene.word(8) if method == "copy_from" else word(8)
    scene.copy(seen, x, stream)
    getattr(x, method)(new)
    assert (seen.read(), x.read()) == (word(7), word(8))


def test_a_write_from_pinned_memory_comes_after_the_copy_into_it(scene):
    x, y, host = scene.word(), scene.word(), scene.device.alloc_host(4)
    stream = scene.stream("non-blocking")
    scene.store(x, 7, stream)
    x.read_into(host, stream=stream)
    y.write(host)
    assert y.read() == word(7)


def test_a_read_waits_for_every_stream(scene):
    x = scene.device.alloc(4 * 30).view("uint32")
    streams = [scene.stream(STREAMS[n % len(STREAMS)]) for n in range(30)]
    for n, stream in enumerate(streams):
        scene.store(x[n : n + 1], n + 1, stream, WAYS[n % 3], after=SLOW // (n + 1))
    assert x.read() == b"".join(map(word, range(1, 31)))


@pytest.mark.parametrize("capturing", [False, True])
@pytest.mark.parametrize("end", ["close", "drop", "destroy"])
def test_a_read_sees_work_on_a_stream_that_has_gone(scene, end, capturing):
    x = scene.device.upload(bytes(8))
    if capturing:
        scene.enter_context(scene.enter_context(second_device().stream()).capture())
    stream = scene.call(cu.cuStreamCreate, 1) if end == "destroy" else scene.stream("non-blocking")
    scene.store(x[:4], 7, stream)
    if end == "destroy":
        scene.call(cu.cuStreamDestroy, stream)
    elif end == "close":
        stream.close()
    del stream
    collect()
    x[4:].fill(word(8), stream=scene.stream("non-blocking"))
    assert x.read() == word(7) + word(8)


@pytest.mark.parametrize("then", ["launch", "synchronize", "export"])
def test_a_new_stream_with_an_old_handle_vouches_for_none_of_the_old_work(scene, controls, then):
    if controls:
        controls.reuse_stream_handles(True)
    x, other, old = scene.word(), scene.word(), scene.call(cu.cuStreamCreate, 1)
    scene.store(x, 7, old)
    scene.call(cu.cuStreamDestroy, old)
    new = Stream.borrow(int(scene.raw()))
    if then == "launch":
        scene.store(other, 8, new, after=0)
    if then == "export":
        assert through_interface(scene, x) == word(7)
    new.synchronize()
    assert x.read() == word(7)


def test_a_new_thread_vouches_for_none_of_an_ended_threads_work(scene):
    x, stream = scene.word(), scene.stream("per-thread")
    for value in range(1, 6):  # the system gives a new thread the number of an old one, mostly
        on_new_thread(lambda value=value: scene.store(x, value, stream))
        on_new_thread(stream.synchronize)
        assert x.read() == word(value)


@pytest.mark.parametrize("kind", ["non-blocking", "raw", "per-thread", "default"])
def test_threads_read_what_they_wrote_to_their_own_slices(scene, kind):
    whole, streams = scene.device.alloc(16), [scene.stream(kind) for _ in range(4)]

    def work(n):
        part = whole[4 * n : 4 * n + 4]
        for value in range(1, 100):
            if value % 2:
                part.fill(word(value), stream=streams[n])
            else:
                scene.store(part, value, streams[n], after=SLOW // 100)
            assert part.read() == word(value)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@pytest.mark.parametrize("kind", ["default", "blocking"])
@pytest.mark.parametrize("reader", EACH_READER)
def test_a_read_sees_work_by_bare_address_that_keeps_order_with_the_default(scene, reader, kind):
    x, stream = scene.word(), scene.stream(kind)
    scene.store(x.ptr, 7, stream)
    assert READERS[reader](scene, x) == word(7)


def test_a_read_beside_a_capture_sees_work_by_bare_address_or_refuses(scene):
    x, stream = scene.word(), scene.stream("blocking")
    scene.store(x.ptr, 7, stream)
    with scene.their_capture(scene.raw(blocking=True), elsewhere=True):
        try:
            seen = x.read()
        except ValueError:
            seen = None
    stream.synchronize()
    assert seen in (word(7), None)


def test_a_default_stream_of_each_thread_keeps_the_order(apart):
    apart(each_order_per_thread, per_thread=True)


def each_order_per_thread():
    with Scene(Device(0)) as scene:
        for writer in WRITERS:
            for kind in ("default", "non-blocking", "legacy"):
                x, on = scene.word(), scene.stream(kind)
                _kept = on_new_thread(lambda w=writer, x=x, on=on: WRITERS[w](scene, x, on))
                read = through_interface if kind == "default" else READERS["read"]
                assert read(scene, x) == word(7), (writer, kind)


@pytest.mark.parametrize("leading", STREAMS)
@pytest.mark.parametrize("through", ["stream", "event"])
def test_a_stream_that_waits_comes_after(scene, through, leading):
    x, y = scene.word(), scene.word()
    leader, follower = scene.stream(leading), scene.stream("non-blocking")
    scene.store(x, 7, leader)
    follower.wait(leader if through == "stream" else scene.device.event().record(leader))
    scene.copy(y, x, follower, after=0)
    assert y.read() == word(7)


@pytest.mark.parametrize("end", ["close", "drop"])
@pytest.mark.parametrize("kind", ["default", "non-blocking", "raw", "per-thread"])
@pytest.mark.parametrize("way", WAYS)
def test_memory_outlasts_its_work(scene, way, kind, end):
    x, seen, stream = scene.word(7), scene.word(), scene.stream(kind)
    scene.copy(seen, x, stream, way)
    if end == "close":
        x.close()
    del x
    collect()
    _over_it = scene.word(8)
    assert seen.read() == word(7)


@pytest.mark.parametrize("end", ["close", "drop"])
@pytest.mark.parametrize("kind", ["default", "blocking", "raw blocking"])
def test_memory_outlasts_work_by_bare_address_that_keeps_order_with_the_default(scene, kind, end):
    x, seen, stream = scene.word(7), scene.word(), scene.stream(kind)
    scene.copy(seen, x.ptr, stream)
    if end == "close":
        x.close()
    del x
    collect()
    assert seen.read() == word(7)


@pytest.mark.parametrize("kind", ["raw blocking", "raw"])
def test_closing_a_module_waits_for_raw_launches(scene, kind):
    x, stream = scene.word(), scene.stream(kind)
    with load(scene.device) as module:
        scene.call(raw_store, module["spin_then_store"].handle, stream, x.ptr, 7)
    scene.call(cu.cuStreamSynchronize, stream)
    assert x.read() == word(7)


def test_a_graphs_memory_outlasts_a_raw_replay_on_a_blocking_stream(scene):
    seen, stream = scene.word(), scene.stream("blocking")
    with stream.capture() as graph:
        x = scene.device.upload(word(7), stream=stream)
        scene.copy(seen, x, stream)
    scene.call(cu.cuGraphLaunch, graph.handle, stream.handle)
    del x
    graph.close()
    collect()
    assert seen.read() == word(7)
