"""What the tests of the objects' rules share: slow work, other libraries' streams and captures."""

import contextlib
import ctypes
import faulthandler
import gc
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ptx
from cuda_ctypes import Device, Stream
from cuda_ctypes.cu11.checked import driver as cu

from ...support import stand_in as stand_ins
from ...support.kernels import SPINNING
from .kit import carefully
from .laboratory import GLOBAL, inside

SLOW = 20_000_000  # nanoseconds
WITH_GLOBAL = SPINNING + ".visible .global .align 4 .u32 variable;\n"
WAYS = ["quick", "configured", "bound", "careful"]
STREAMS = ["default", "blocking", "non-blocking", "raw", "borrowed", "legacy", "per-thread"]


def word(value):
    return value.to_bytes(4, "little")


def launch(kernel, way, stream, *arguments):
    if way == "configured":
        kernel.configure(grid=1, block=1, stream=stream)(*arguments)
    elif way == "bound":
        kernel.bind(*arguments, grid=1, block=1, stream=stream)()
    elif way == "careful":
        carefully(kernel, *arguments, stream=stream)
    else:
        kernel(*arguments, grid=1, block=1, stream=stream)


def load(device):
    """A first launch may load the kernel, and wait for the device to do so."""
    module = ptx.load(WITH_GLOBAL, device=device)
    variable = module.globals["variable"]
    launch(module["spin_then_store"], "quick", None, variable, 0, 0)
    launch(module["spin_then_copy"], "quick", None, variable, variable, 0)
    variable.read()
    return module


def raw_store(function, stream, address, value):
    values = [ctypes.c_uint64(address), ctypes.c_uint32(value), ctypes.c_uint64(SLOW)]
    cu.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, values, None)


def second_device():
    if len(Device.all()) < 2:
        pytest.skip("needs two devices")
    return Device(1)


class Scene(contextlib.ExitStack):
    """One device with the spinning kernels. What it makes for another library goes with it."""

    def __init__(self, device, module=None):
        super().__init__()
        self.device, self.context = device, device.context
        self.module = module or self.enter_context(load(device))

    def word(self, value=0):
        return self.device.upload(word(value))

    def store(self, target, value, stream=None, way="quick", after=SLOW):
        launch(self.module["spin_then_store"], way, stream, target, value, after)

    def copy(self, target, source, stream=None, way="quick", after=SLOW):
        launch(self.module["spin_then_copy"], way, stream, target, source, after)

    def delay(self, stream):
        """Holds up the stream's later work."""
        self.store(self.module.globals["variable"], 0, stream)

    def call(self, function, *arguments):
        with inside(self.context):
            return function(*arguments)

    def raw(self, blocking=False, context=None):
        with inside(context or self.context):
            stream = cu.cuStreamCreate(0 if blocking else cu.CU_STREAM_NON_BLOCKING)
        self.callback(self.call, cu.cuStreamDestroy, stream)
        return stream

    def stream(self, kind):
        if kind in ("blocking", "non-blocking"):
            return self.device.stream(non_blocking=kind != "blocking")
        if kind in ("raw", "raw blocking"):
            return self.raw(kind != "raw")
        if kind == "default":
            return None
        number = self.raw() if kind == "borrowed" else 1 if kind == "legacy" else 2
        return Stream.borrow(int(number), self.device)

    @contextlib.contextmanager
    def their_capture(self, stream, mode=GLOBAL, elsewhere=False):
        """Another library's. It raises at the end if the capture was spoilt."""
        graph = TheirGraph(self)
        self.callback(graph.destroy)
        with ThreadPoolExecutor(1) as pool:

            def call(*what):
                return pool.submit(self.call, *what).result() if elsewhere else self.call(*what)

            call(cu.cuStreamBeginCapture, stream, mode)
            try:
                yield graph
            finally:
                graph.handle = call(cu.cuStreamEndCapture, stream)


class TheirGraph:
    def __init__(self, scene):
        self._scene, self.handle = scene, None

    def replay(self):
        stream = self._scene.raw()
        with inside(self._scene.context):
            executable = cu.cuGraphInstantiateWithFlags(self.handle, 0)
            cu.cuGraphLaunch(executable, stream)
            cu.cuStreamSynchronize(stream)
            cu.cuGraphExecDestroy(executable)

    def destroy(self):
        if self.handle:
            self._scene.call(cu.cuGraphDestroy, self.handle)
        self.handle = None


@contextlib.contextmanager
def quick_collections():
    """These tests collect garbage often, and most of that time would go on pytest's objects."""
    gc.collect()
    getattr(gc, "freeze", int)()
    try:
        yield
    finally:
        getattr(gc, "unfreeze", int)()


@pytest.fixture(scope="module")
def spinning(controls):
    with load(Device(0)) as module, quick_collections():
        yield module


@pytest.fixture
def scene(spinning, device):
    with Scene(device, spinning) as made:
        yield made


def controls_here():
    """In a process of its own: the stand-in's controls, or None on a GPU."""
    path = os.environ.get("CUDA_CTYPES_DRIVER", "")
    return stand_ins.StandIn(path) if Path(path).name.startswith("libstand_in") else None


def run_here(function, *arguments):
    faulthandler.dump_traceback_later(60, exit=True)
    try:
        with quick_collections():
            function(*arguments)
    except pytest.skip.Exception as reason:
        print("skip:", reason)
    if controls := controls_here():
        controls.finish()
        violations = controls.violations()
        assert not violations, violations


@pytest.fixture
def apart(python, request):
    """Calls a function of a test module in a process of its own, which has a minute."""

    def run(function, *arguments, release=stand_ins.NEWEST, per_thread=False):
        variables = {}
        if per_thread:
            variables["CUDA_CTYPES_PER_THREAD_DEFAULT_STREAM"] = "1"
            if not request.config.getoption("gpu"):
                variables["CUDA_CTYPES_DRIVER"] = str(stand_ins.library(release, per_thread=True))
        code = f"""
            from {__name__} import run_here
            from {function.__module__} import {function.__name__} as function
            run_here(function, *{arguments!r})
        """
        output = python(code=code, release=release, **variables)
        if output.startswith("skip:"):
            pytest.skip(output[5:].strip())
        return output

    return run
