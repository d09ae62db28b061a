"""Work goes to the context and the device that we think."""

import contextlib
import sys

import pytest

from cuda_ctypes import CudaError, Device, Stream
from cuda_ctypes.cu11.checked import driver as cu
from cuda_ctypes.cu12.checked import driver as cu12

from ...support.stand_in import NEWEST, OLDEST
from . import scene as scenes
from .kit import WithInterface, collect, eventually, on_new_thread
from .laboratory import green_context, inside, second_context
from .scene import WAYS, Scene, controls_here, second_device, word

apart, scene, spinning = scenes.apart, scenes.scene, scenes.spinning
OTHERS = ["green", "second", "other device"]


def other_context(scene, kind):
    if kind == "other device":
        return second_device().context
    if kind == "second":
        context = second_context()
        scene.callback(cu.cuCtxDestroy, context)
        return context
    green = green_context()
    scene.callback(cu12.cuGreenCtxDestroy, green)
    return cu12.cuCtxFromGreenCtx(green)


def use_everything(scene):
    """Each kind of work, on objects that are made here."""
    x, host = scene.word(), scene.device.alloc_host(4)
    streams = None, scene.stream("non-blocking"), scene.raw(), scene.stream("per-thread")
    for value, (way, stream) in enumerate([(w, s) for w in WAYS for s in streams], 1):
        scene.store(x, value, stream, way)
        assert x.read() == word(value), (way, stream)
    stream = streams[1]
    with stream.capture() as graph:
        scene.store(x, 77, stream)
        x.read_into(host, stream=stream)
    graph.launch()
    scene.device.event().record().synchronize()
    assert bytes(host.memory) == word(77)
    scene.store(x.ptr, 78)
    assert x.read() == word(78)
    for thing in (graph, stream, host, x):
        thing.close()


@pytest.mark.parametrize("kind", OTHERS)
def test_everything_works_under_another_context_and_leaves_it_current(scene, kind):
    with inside(context := other_context(scene, kind)):
        use_everything(scene)
        assert cu.cuCtxGetCurrent() == context


@pytest.mark.parametrize("per_thread", [False, True])
def test_everything_works_under_another_context_of_an_old_driver(apart, no_gpu, per_thread):
    apart(under_other_contexts, release=OLDEST, per_thread=per_thread)


def under_other_contexts():
    with Scene(Device(0)) as scene:
        for kind in OTHERS[1:]:
            with inside(other_context(scene, kind)):
                use_everything(scene)


@pytest.mark.parametrize("kind", ["green", "second"])
def test_what_is_made_under_another_context_outlives_it(scene, kind):
    with Scene(scene.device, scene.module) as brief, inside(other_context(brief, kind)):
        x, stream, event = scene.word(), scene.stream("non-blocking"), scene.device.event()
        scene.store(x, 1)
        x.fill(word(2), stream=(theirs := brief.raw(context=cu.cuCtxGetCurrent())))
        cu.cuStreamSynchronize(theirs)
        assert x.__cuda_array_interface__
    x.read()
    scene.store(x, 7, stream)
    event.record(stream).synchronize()
    assert x.read() == word(7)


@pytest.mark.parametrize("way", [*WAYS, "graph", "capture", "wait", "record"])
def test_a_stream_of_a_green_context_is_like_any_other(scene, way):
    x, ours = scene.word(), scene.stream("non-blocking")
    theirs = Stream.borrow(int(scene.raw(context=other_context(scene, "green"))))
    if way in WAYS:
        scene.store(x, 7, theirs, way)
    elif way in ("graph", "capture"):
        recorder = ours if way == "graph" else theirs
        with recorder.capture() as graph:
            scene.store(x, 7, recorder)
        graph.launch(theirs)
    else:
        scene.store(x.ptr, 7, theirs)
        ours.wait(theirs if way == "wait" else theirs.record())
        ours.synchronize()
    assert x.read() == word(7)


def test_the_interface_is_in_order_with_a_green_contexts_default_stream(scene):
    x, host, stream = scene.word(), scene.device.alloc_host(4), scene.stream("non-blocking")
    with inside(other_context(scene, "green")):
        scene.store(x, 7, stream)
        offer = x.__cuda_array_interface__
        cu.cuMemcpyDtoHAsync(host.ptr, offer["data"][0], 4, offer["stream"])
        cu.cuStreamSynchronize(offer["stream"])
    assert bytes(host.memory) == word(7)


def uses_of_a_stream(scene, x):
    recorder = scene.stream("non-blocking")
    with recorder.capture() as graph:
        scene.store(x, 1, recorder)
    return [
        *(lambda stream, way=way: scene.store(x, 1, stream, way) for way in WAYS),
        lambda stream: x.fill(1, stream=stream),
        lambda stream: x.write(word(1), stream=stream),
        lambda stream: x.read_into(bytearray(4), stream=stream),
        scene.device.event().record,
        graph.launch,
    ]


@pytest.mark.parametrize("kind", ["ours", "handle of ours", "raw", "borrowed"])
def test_another_devices_stream_is_refused(scene, kind):
    x, there = scene.word(), second_device()
    ours, raw = there.stream(), scene.raw(context=there.context)
    streams = {"ours": ours, "handle of ours": ours.handle, "raw": raw}
    streams["borrowed"] = Stream.borrow(int(raw))
    assert streams["borrowed"].device == there
    for use in uses_of_a_stream(scene, x):
        with pytest.raises(ValueError, match="device 1"):
            use(streams[kind])
    assert x.read() == word(0)


def test_another_devices_stream_is_refused_while_it_is_captured(scene):
    x, there = scene.word(), scene.enter_context(Scene(second_device()))
    ours = there.stream("non-blocking")
    stream = ours.handle
    with there.their_capture(stream), pytest.raises(ValueError, match="device 1"):
        x.fill(1, stream=stream)


@pytest.mark.parametrize("kind", ["green", "other device"])
def test_a_stream_that_was_borrowed_in_a_capture_keeps_its_context(scene, kind):
    context = other_context(scene, kind)
    device, raw = Device(0 if kind == "green" else 1), scene.raw(context=context)
    with inside(context):
        cu.cuStreamBeginCapture(raw, cu.CU_STREAM_CAPTURE_MODE_GLOBAL)
        stream = Stream.borrow(int(raw))
        cu.cuGraphDestroy(cu.cuStreamEndCapture(raw))
    assert device.upload(word(7), stream=stream).read() == word(7)


def test_a_handle_that_has_moved_to_another_device_is_refused(scene, stand_in):
    stand_in.reuse_stream_handles(True)
    x, old = scene.word(), scene.call(cu.cuStreamCreate, 1)
    scene.store(x, 7, old)
    scene.call(cu.cuStreamDestroy, old)
    assert scene.raw(context=second_device().context) == old
    with pytest.raises(ValueError, match="device 1"):
        x.fill(1, stream=old)
    assert x.read() == word(7)


@pytest.mark.parametrize("kind", ["non-blocking", "raw"])
def test_a_stream_can_wait_for_another_devices(scene, kind):
    there = scene.enter_context(Scene(second_device()))
    x, y, leader, follower = there.word(), scene.word(), there.stream(kind), scene.device.stream()
    there.store(x, 7, leader)
    follower.wait(leader)
    y.copy_from(x, stream=follower)
    assert y.read() == word(7)


def test_a_thread_that_uses_device_1_is_left_with_no_context(device):
    def use():
        with Scene(second_device()) as there:
            use_everything(there)
        return cu.cuCtxGetCurrent()

    assert not on_new_thread(use)


def reset(ordinal, revived):
    collect()  # a reset that races the collector is not promised to be safe
    cu.cuDevicePrimaryCtxReset(ordinal)
    if revived:
        cu.cuDevicePrimaryCtxRetain(ordinal)


def stale_uses(scene):
    """Each with a name. The first that is called is the first to meet the reset."""
    device, stream = scene.device, scene.stream("non-blocking")
    x, host, event = scene.word(), device.alloc_host(4), stream.record()
    borrowed, kernel = device.borrow(WithInterface(x)), scene.module["spin_then_store"]
    with stream.capture() as graph:
        scene.store(x, 1, stream)
    step = kernel.configure(grid=1, block=1, stream=stream)
    step(x, 1, 0)
    scene.store(x, 1, after=0)
    uses = {
        "read": x.read,
        "read borrowed": borrowed.read,
        "fill": lambda: x.fill(0, stream=stream),
        "interface": lambda: x.__cuda_array_interface__,
        "quick": lambda: kernel(x, 1, 0, grid=1, block=1),
        "configured": lambda: step(x, 1, 0),
        "careful": lambda: scene.store(x, 1, stream, "careful"),
        "attribute": lambda: kernel.registers,
        "global": lambda: scene.module.globals["variable"],
        "replay": graph.launch,
        "done": lambda: stream.done,
        "capture": lambda: stream.capture().__enter__(),
        "event": event.synchronize,
        "new waits": lambda: device.stream().wait(event),
        "new copies": lambda: device.alloc(4).copy_from(x),
        "new from pinned": lambda: device.alloc(4).write(host),
        "memory": lambda: device.synchronize() or host.memory,  # which asks no driver by itself
    }
    if sys.implementation.name == "cpython":
        uses["dlpack"] = lambda: x.__dlpack__(stream=-1)
    return uses, [x, host, event, borrowed, graph, stream, scene.module]


def meet_a_reset(names, revived):
    for name in names:
        uses, things = stale_uses(Scene(Device(0)))
        reset(0, revived)
        if name in uses:
            with pytest.raises(ValueError, match="reset"):
                uses[name]()
                print(name, "went through", file=sys.stderr)
        for thing in things if name != "drop" else []:
            thing.close()
            assert thing.closed
        del uses, things
        collect()
    with Scene(Device(0)) as scene:
        use_everything(scene)


FIRST = ["read", "read borrowed", "fill", "interface", "dlpack", "quick", "configured", "careful"]
FIRST += ["attribute", "global", "replay", "done", "capture", "event", "close", "drop"]
FIRST += ["new waits", "new copies", "new from pinned"]


@pytest.mark.parametrize("revived", [False, True])
def test_after_a_reset_old_objects_are_closed_and_new_ones_work(apart, controls, revived):
    # A real context takes long to start.
    apart(meet_a_reset, FIRST if controls else ["quick", "read", "close"], revived)


@pytest.mark.parametrize(
    ("release", "per_thread", "revived"),
    [(OLDEST, False, False), (OLDEST, True, True), (NEWEST, True, False)],
)
@pytest.mark.slow
def test_a_reset_is_found_on_each_driver(apart, no_gpu, release, per_thread, revived):
    apart(meet_a_reset, FIRST, revived, release=release, per_thread=per_thread)


def test_after_a_reset_pinned_memory_gives_no_view(apart):
    apart(meet_a_reset, ["memory"], False)


@pytest.mark.parametrize("use", ["launch", "replay", "drop"])
def test_a_reset_of_a_peer_is_found(apart, use):
    apart(reset_a_peer, use)


def reset_a_peer(use):
    scene, there, controls = Scene(Device(0)), second_device(), controls_here()
    scene.device.enable_peer_access(there)
    x, theirs, stream = scene.word(), there.upload(word(7)), scene.stream("non-blocking")
    with stream.capture() as graph:
        scene.copy(x, theirs, stream)
    scene.copy(x, theirs, stream)
    stream.synchronize()
    if use == "drop":
        y = scene.word()
        theirs.copy_from(y, stream=(side := there.stream()))
    reset(1, revived=False)
    if use == "drop":
        before = controls and controls.live()["memory"]
        del y, side
        assert not controls or eventually(lambda: controls.live()["memory"] < before)
    else:
        with pytest.raises(ValueError, match="reset"):
            graph.launch(stream) if use == "replay" else scene.copy(x, theirs, stream)
    assert x.read() == word(7)
    scene.device.enable_peer_access(there)
    scene.copy(x, there.upload(word(8)), stream)
    assert x.read() == word(8)


def test_a_reset_in_our_capture_leaves_the_device_usable(apart, no_gpu):
    apart(reset_in_a_capture)


def reset_in_a_capture():
    stream = Device(0).stream()
    with contextlib.suppress(ValueError, CudaError), stream.capture():
        reset(0, revived=False)
    with Scene(Device(0)) as scene:
        use_everything(scene)
