"""Ctrl-C at each point of each operation: in a driver call, and wherever Python looks for signals.

An interrupt may leak the handle that was being made, so this runs in a process of its own.
"""

import gc
import sys

import pytest

from cuda_ctypes import Device
from cuda_ctypes.cu11.checked import driver

from ...support.kernels import SPINNING
from .kit import eventually, machine_code, on_new_thread, sweep
from .operations import NEW, OLD, OPERATIONS, Scene, is_ours, stop_at


def enter_device(s):
    with s.device:
        pass


def export(s):
    s.x.__dlpack__(stream=int(s.stream.handle)) if sys.implementation.name == "cpython" else None


INTERRUPTED = {
    **OPERATIONS,
    "with device": enter_device,
    "export": export,
    "allocate": lambda s: s.device.alloc(4).close(),
    "borrow": lambda s: s.device.borrow(s.array).close(),
}


def interrupt():
    raise KeyboardInterrupt


def in_a_driver_call(controls, point, action):
    controls.interrupt(point)
    try:
        action()
    finally:
        controls.interrupt(None)


def at_a_function(_, point, action):
    def interrupt_unless_entering_exit():
        # Nothing that is written in Python can guard the very start of its own `__exit__`.
        # A generator is also entered when it is dropped, where Python ignores any exception.
        frame = sys._getframe(2)
        if frame.f_code.co_name not in ("__exit__", "pop_context", "<genexpr>"):
            interrupt()

    stop_at(point, interrupt_unless_entering_exit, action, events=("call",))


def after_a_builtin(_, point, action):
    left = [point]

    def profile(frame, event, _):
        if event == "c_return" and is_ours(frame):
            left[0] -= 1
            if left[0] == -1:
                interrupt()

    sys.setprofile(profile)
    try:
        action()
    finally:
        sys.setprofile(None)


def thread_state(controls):
    return controls.context_depth(), driver.cuCtxGetCurrent(), controls.capture_mode()


def try_every_point(controls, cubin, how, name, ordinal):
    """How many there were."""
    before = thread_state(controls)
    point = misses = 0
    while misses < 3:
        scene, where = Scene(Device(ordinal), cubin), f"{name}, {how.__name__} {point}"
        try:
            how(controls, point, lambda: INTERRUPTED[name](scene))  # noqa: B023
            misses += 1
        except KeyboardInterrupt:
            misses = 0
        point += 1
        assert thread_state(controls) == before, where
        on_new_thread(scene.stream.close)  # which would wait for ever for a lock that we kept
        assert not controls.captures(), where
        assert scene.x.closed or scene.x.read() in (OLD, NEW), where
        scene.close()
        assert scene.device.upload(NEW).read() == NEW, where
        sweep()
        controls.finish()
        assert controls.violations() == [], (where, stop_at.place)
        controls.reset()
    return point - misses


def main(controls, cubin, how):
    with Device(0):
        gc.disable()
        for name in INTERRUPTED:
            # On device 1, whose context has to be pushed and popped.
            print(name, try_every_point(controls, cubin, globals()[how], name, 1))


@pytest.mark.slow
@pytest.mark.parametrize("how", ["in_a_driver_call", "at_a_function", "after_a_builtin"])
def test_the_thread_is_left_as_it_was(python, no_gpu, tool, tmp_path, how):
    machine_code(tool, tmp_path, SPINNING, "sm_90")
    code = f"""
        import faulthandler, os, pathlib
        from tests.support.stand_in import StandIn
        from {__name__} import main
        getattr(faulthandler, "dump_traceback_later", lambda *_, **__: None)(300, exit=True)
        cubin = pathlib.Path({str(tmp_path / "cubin")!r}).read_bytes()
        main(StandIn(os.environ["CUDA_CTYPES_DRIVER"]), cubin, {how!r})
    """
    points = dict(line.rsplit(" ", 1) for line in python(code=code).splitlines())
    assert points.keys() == INTERRUPTED.keys()
    assert int(points["capture"]) > 10


def test_a_capture_that_was_left_open_ends_with_its_stream_or_when_dropped(device, stand_in):
    stream = device.stream()
    recording = stream.capture()
    recording.__enter__()
    stream.close()
    assert device.upload(NEW).read() == NEW
    recording = (stream := device.stream()).capture()
    recording.__enter__()
    assert stand_in.captures() == 1
    del recording
    assert eventually(lambda: not stand_in.captures())
    sweep()
    assert device.upload(NEW, stream=stream).read() == NEW
