"""A finalizer is safe wherever it runs, and what was dropped goes back by itself."""

import atexit
import contextlib
import faulthandler
import gc
import os
import signal
import sys
import threading
import warnings
import weakref
from array import array

import pytest

from cuda_ctypes import CudaError, CudaWarning, Device, Module, OutOfMemoryError
from cuda_ctypes.cu11.checked import driver as cu

from . import scene as scenes
from .kit import SAXPY, WithInterface, collect, cpython_only, eventually
from .scene import SLOW, Scene, controls_here, launch, load, second_device, word

apart, scene, spinning = scenes.apart, scenes.scene, scenes.spinning


def graph_over(scene, x):
    stream = scene.stream("non-blocking")
    with stream.capture() as graph:
        scene.store(x, 7, stream)
    return graph


def in_use(scene, stream):
    """One of each kind of object, with work on `stream` that uses it."""
    device = scene.device
    x, host, module, side = scene.word(), device.alloc_host(4), load(device), device.stream()
    graph, borrowed = graph_over(scene, scene.word()), device.borrow(WithInterface(scene.word()))
    kernel, variable = module["spin_then_copy"], module.globals["variable"]
    launch(kernel, "quick", stream, variable, x, SLOW)
    x.read_into(host, stream=stream)
    borrowed.copy_from(x, stream=stream)
    graph.launch(stream)
    x[:].fill(0, stream=side)
    things = [x, host, host.memory, module, kernel, variable, side, graph, borrowed]
    things += [device.event().record(stream), kernel.configure(grid=1, block=1, stream=side)]
    return [*things, x.__dlpack__()] if sys.implementation.name == "cpython" else things


def is_back(controls, before):
    """But for what waits for a call that may stall."""
    live = {
        kind: n for kind, n in controls.live().items() if kind not in ("host memory", "modules")
    }
    return all(count <= before.get(kind, 0) for kind, count in live.items())


def test_objects_can_die_in_a_host_function(apart):
    apart(die_in_a_host_function)


def die_in_a_host_function():
    with Scene(Device(0)) as scene:
        stream, x = scene.raw(), scene.word()
        things = in_use(scene, stream)
        scene.call(cu.cuLaunchHostFunc, stream, lambda _: (things.clear(), gc.collect()), None)
        scene.call(cu.cuLaunchHostFunc, stream, lambda _: None, scene.word())
        scene.store(x, 7, stream)
        assert x.read() == word(7) and not things
        scene.device.synchronize()


def test_objects_can_die_at_any_point_of_our_own_calls(apart):
    apart(die_in_our_calls)


def die_in_our_calls():
    with Scene(Device(0)) as scene:
        stream, x = scene.stream("non-blocking"), scene.word()
        doomed = [scene.word() for _ in range(1000)]
        for each in doomed:
            each.fill(0, stream=stream)
        del each
        sys.setprofile(lambda *_: doomed and doomed.pop())
        while doomed:
            scene.store(x, 7, stream, after=0)
            assert x.read() == word(7)
            graph_over(scene, x).close()
        sys.setprofile(None)


@cpython_only
def test_dropping_calls_no_driver(scene, stand_in):
    things = in_use(scene, scene.stream("non-blocking"))
    stand_in.calls()
    things.clear()
    gc.collect()
    assert stand_in.calls() == []


@pytest.mark.parametrize("kind", ["default", "non-blocking", "raw", "per-thread"])
@pytest.mark.parametrize("finished", ["before", "after"])
def test_what_was_dropped_goes_back_with_no_further_call(scene, stand_in, kind, finished):
    stream = scene.stream(kind)
    before = stand_in.live()
    things = in_use(scene, stream)
    if finished == "before":
        stand_in.finish()
    things.clear()
    gc.collect()
    if finished == "after":
        assert not eventually(lambda: "memory" not in stand_in.live(), 0.05)
        stand_in.finish()
    assert eventually(lambda: is_back(stand_in, before)), stand_in.live()


@pytest.mark.parametrize("kind", ["default", "non-blocking", "raw", "per-thread"])
@pytest.mark.runs_kernels(run=False)  # the stand-in finishes no work unless asked
def test_what_finished_work_kept_goes_with_no_further_call(scene, controls, kind):
    x, stream, lender = scene.word(), scene.stream(kind), WithInterface(scene.word())
    data = array("I", [7])
    scene.copy(x, scene.device.borrow(lender), stream)
    x.write(data, stream=stream)
    alive = [weakref.ref(lender), weakref.ref(data)]
    del lender, data
    if controls:
        controls.finish()
    assert eventually(lambda: not any(each() for each in alive))


def test_memory_that_another_device_used_goes_back_after_that_work(scene, stand_in):
    seen, stream, x = scene.word(), scene.stream("non-blocking"), second_device().upload(word(7))
    seen.copy_from(x, stream=stream)
    del x
    collect()
    assert stand_in.live()["memory"] == 2
    stand_in.finish()
    assert eventually(lambda: stand_in.live()["memory"] == 1)


def test_a_capture_that_was_dropped_half_way_ends(scene, stand_in):
    stream = scene.stream("blocking")
    stream.capture().__enter__()
    assert eventually(lambda: stand_in.captures() == 0)
    assert eventually(lambda: not scene.call(cu.cuStreamIsCapturing, stream.handle))
    collect()
    assert scene.word(7).read() == word(7)


def test_a_failed_release_warns(apart, no_gpu):
    apart(fail_each_release)


def fail_each_release():
    controls, scene, heard = controls_here(), Scene(Device(0)), []
    device = scene.device
    warnings.simplefilter("always")
    warnings.showwarning = lambda message, *_: heard.append(message)
    makers = {
        "cuMemFreeAsync": lambda: device.alloc(2**21, stream=0),
        "cuMemFreeHost": lambda: device.alloc_host(4),
        "cuStreamDestroy": device.stream,
        "cuEventDestroy": device.event,
        "cuModuleUnload": lambda: Module(SAXPY, device),
        "cuGraphExecDestroy": lambda: graph_over(scene, scene.word()),
    }
    for function, make in makers.items():
        thing = make()
        device.synchronize()
        collect()
        controls.fail(function, cu.CUDA_ERROR_UNKNOWN, anywhere=True)
        del thing
        if function in ("cuMemFreeHost", "cuModuleUnload"):
            collect()
            device.synchronize()
        assert eventually(lambda: heard), function
        collect()
        [warning] = heard
        assert isinstance(warning, CudaWarning) and function in str(warning), warning
        heard.clear()


def used(scene, x, stream):
    scene.store(x, 7, stream)


def by_address(scene, x, stream):
    scene.store(x.ptr, 7)


def replayed(scene, x, stream):
    graph_over(scene, x).launch(stream)


def exported(scene, x, stream):
    scene.store(x, 7, stream)
    x.__dlpack__(stream=-1)


def borrowed(scene, x, stream):
    scene.store(scene.device.borrow(WithInterface(x)), 7, stream)


def wrapped(scene, x, stream):
    scene.store(WithInterface(x), 7, stream)


def in_their_graph(scene, x, stream):
    with scene.their_capture(raw := scene.raw()) as graph:
        scene.store(x, 7, raw)
    graph.destroy()


USES = [used, by_address, replayed, exported, borrowed, wrapped]


@cpython_only
@pytest.mark.parametrize("use", USES)
def test_running_out_of_memory_first_reclaims_what_was_dropped(scene, use):
    size, stream = scene.device.free_memory * 3 // 5, scene.stream("non-blocking")
    for _ in range(3):
        use(scene, scene.device.alloc(size), stream)


@cpython_only
def test_running_out_of_memory_reclaims_what_a_destroyed_graph_had(scene, stand_in):
    for _ in range(3):
        in_their_graph(scene, scene.device.alloc(scene.device.total_memory * 3 // 5), None)


def test_running_out_of_memory_leaves_what_is_alive(scene):
    x = scene.device.alloc(scene.device.free_memory * 3 // 5)
    graph = graph_over(scene, x)
    x.close()
    with graph:
        with pytest.raises(OutOfMemoryError):
            scene.device.alloc(x.nbytes)
        graph.launch()
    scene.device.alloc(x.nbytes).close()


@cpython_only
@pytest.mark.parametrize("use", [use for use in USES if use is not wrapped])  # its owner's memory
def test_a_loop_that_drops_large_buffers_does_not_pile_them_up(scene, stand_in, use):
    stream, most = scene.stream("non-blocking"), 0
    for _ in range(60):
        use(scene, scene.device.alloc(64 * 2**20), stream)
        most = max(most, stand_in.live().get("memory", 0))
    assert most <= 20


@cpython_only
def test_a_loop_that_drops_pinned_memory_does_not_pile_it_up(scene, stand_in):
    x, stream = scene.word(), scene.stream("non-blocking")
    for _ in range(60):
        x.read_into(scene.device.alloc_host(64 * 2**20), stream=stream)
        assert stand_in.live().get("host memory", 0) <= 20


@pytest.mark.parametrize("how", ["just dropped", "capturing", "late handler"])
def test_exit_is_silent(apart, how):
    assert apart(leave, how) == "7\n" * (how == "late handler")


def leave(how):
    if how == "late handler":  # the first to be registered runs last
        atexit.register(lambda: print(scene.word(7).read()[0]))
    scene = Scene(Device(0))
    sys.things = in_use(scene, scene.stream("non-blocking"))
    if how == "just dropped":
        del sys.things
    elif how == "capturing":
        sys.recording = scene.stream("blocking").capture()
        sys.recording.__enter__()
    else:
        threading.Thread(target=lambda _=sys.things: threading.Event().wait(), daemon=True).start()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_leaves_the_driver_alone(apart):
    apart(fork)


def fork():
    warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
    controls, scene = controls_here(), Scene(Device(0))
    stream, x = scene.stream("non-blocking"), scene.word()
    closed, dropped = in_use(scene, stream), in_use(scene, stream)
    graph, event = graph_over(scene, x), stream.record()
    scene.store(x, 7, stream)
    uses = [x.read, scene.word, stream.synchronize, graph.launch, event.synchronize, stream.record]
    uses += [lambda way=way: scene.store(x, 1, stream, way) for way in scenes.WAYS]
    uses += [lambda: x.__cuda_array_interface__, scene.device.synchronize, stream.capture]
    faulthandler.cancel_dump_traceback_later()  # at exit the child would wait for its thread
    child = os.fork()
    signal.alarm(60)
    if child:
        assert os.waitpid(child, 0)[1] == 0
        assert x.read() == word(7)
        return
    if controls:
        controls.calls(anywhere=True)
    for use in uses:
        with pytest.raises(CudaError, match="spawn"):
            use()
    for thing in closed:
        with contextlib.suppress(AttributeError):
            thing.close()
    dropped.clear()
    gc.collect()
    assert not controls or controls.calls(anywhere=True) == []
    sys.exit()
