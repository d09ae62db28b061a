"""For experiments on the driver itself, which use the checked bindings and none of the objects.

Each says what it rests on. `documented`: NVIDIA's headers or guides. `reported`: public reports
from a real GPU. `assumed`: neither. `seen`: it has passed on a GPU, which none has yet.
"""

import contextlib
import ctypes
import faulthandler
import functools
import gc
import inspect
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cuda_ctypes import CudaError
from cuda_ctypes.cu11.checked import driver as cu
from cuda_ctypes.cu12.checked import driver as cu12

from ...support.kernels import SPINNING

documented = pytest.mark.fact("documented")
reported = pytest.mark.fact("reported")
assumed = pytest.mark.fact("assumed")

LEGACY, PER_THREAD = cu.CU_STREAM_LEGACY, cu.CU_STREAM_PER_THREAD
GLOBAL = cu.CU_STREAM_CAPTURE_MODE_GLOBAL
THREAD_LOCAL = cu.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
RELAXED = cu.CU_STREAM_CAPTURE_MODE_RELAXED
# Seconds. SLOW work loses any race. LONG work is still running when a busy host looks.
SLOW, LONG = 0.03, 0.4
_ALONE = "CUDA_CTYPES_TEST_ALONE"
_ON_THE_DEVICE = ("lab", "pool")  # fixtures that only an experiment's own process sets up


def status(function, *arguments):
    try:
        function(*arguments)
    except CudaError as error:
        return error.code
    return 0


def soon(condition):
    """Whether it comes true within 5 s, for what a real driver does on a thread of its own."""
    deadline = time.monotonic() + 5
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.001)
    return bool(condition())


def needs_driver(major, minor):
    if cu.cuDriverGetVersion() < 1000 * major + 10 * minor:
        pytest.skip(f"needs a {major}.{minor} driver")


@contextlib.contextmanager
def inside(context):
    cu.cuCtxPushCurrent(context)
    try:
        yield
    finally:
        cu.cuCtxPopCurrent()


@contextlib.contextmanager
def thread_mode(mode):
    before = cu.cuThreadExchangeStreamCaptureMode(mode)
    try:
        yield
    finally:
        cu.cuThreadExchangeStreamCaptureMode(before)


def on_thread(function, context):
    """Calls `function` under `context` on a new thread, and waits for the thread to end."""

    def run():
        cu.cuCtxSetCurrent(context)
        return function()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(run).result()


def alone(test):
    """Runs an experiment that may hang, crash or reset a context in a process of its own.

    Put it below the test's other decorators, since it drops the marks that it wraps.
    """
    if _ALONE in os.environ:
        return test

    def in_a_process(request, python, **parameters):
        config = request.config
        options = ["-qs", "-p", "no:cacheprovider", "-p", "no:faulthandler"]
        options += ["--gpu", "-p", "no:isolation"] if config.getoption("gpu") else []
        variables = {_ALONE: "1", "PYTEST_ADDOPTS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        output = python(
            "-m", "pytest", request.node.nodeid, *options, cwd=config.rootpath, **variables
        )
        if "1 passed" not in output:
            assert "1 skipped" in output
            pytest.skip(output.split("SKIPPED")[1].splitlines()[0].split(": ", 1)[1])

    # The parameters stay, for the test's name, and so do the fixtures that decide where it runs.
    names = [
        "request",
        "python",
        *(n for n in inspect.signature(test).parameters if n not in _ON_THE_DEVICE),
    ]
    kind = inspect.Parameter.KEYWORD_ONLY
    in_a_process.__signature__ = inspect.Signature([inspect.Parameter(n, kind) for n in names])
    return pytest.mark.slow(in_a_process)


@functools.cache
def primary(ordinal):
    """A device's primary context. It is never released, since a real one is slow to start."""
    cu.cuInit(0)
    if ordinal >= cu.cuDeviceGetCount():
        pytest.skip("needs two devices")
    return cu.cuDevicePrimaryCtxRetain(ordinal)


class Word:
    """Four bytes of pinned memory, which the host can watch without calling the driver."""

    def __init__(self, address):
        self.address = address

    @property
    def value(self):
        return ctypes.c_uint32.from_address(self.address).value

    @value.setter
    def value(self, number):
        ctypes.c_uint32.from_address(self.address).value = number


class Lab:
    """Makes things in the current context, and gives them back after the experiment."""

    def __init__(self):
        self.context = primary(0)
        self._contexts, self._capturing = [self.context], []
        self._releases = contextlib.ExitStack()
        cu.cuCtxPushCurrent(self.context)
        self._next_word = self.pinned(4096)
        ctypes.memset(self._next_word, 0, 4096)
        self.load_kernels()

    def close(self):
        for stream in self._capturing:
            status(self.end, stream)
        for context in self._contexts:
            with inside(context):
                cu.cuCtxSynchronize()
        self._releases.close()
        cu.cuCtxPopCurrent()

    def forget(self):
        """Gives nothing back later. Call it before a reset, which destroys everything."""
        self._releases.pop_all()
        self._contexts.clear()
        self._capturing.clear()

    def reset(self):
        self.forget()
        cu.cuDevicePrimaryCtxReset(0)

    def own(self, thing, release):
        context = cu.cuCtxGetCurrent()

        @self._releases.callback
        def give_back():
            with inside(context):
                release(thing)

        return thing

    def other(self, kind):
        """A context beside device 0's primary one: a second there, a green one, or device 1's."""
        if kind == "device":
            context = primary(1)
        elif kind == "second":
            context = self.own(second_context(), cu.cuCtxDestroy)
        else:
            context = cu12.cuCtxFromGreenCtx(self.own(green_context(), cu12.cuGreenCtxDestroy))
        self._contexts.append(context)
        return context

    def memory(self, size=4):
        return self.own(cu.cuMemAlloc(size), cu.cuMemFree)

    def pinned(self, size):
        address = cu.cuMemHostAlloc(size, cu.CU_MEMHOSTALLOC_PORTABLE)
        return self.own(address, cu.cuMemFreeHost)

    def word(self):
        self._next_word += 4
        return Word(self._next_word - 4)

    def stream(self, blocking=False):
        flags = cu.CU_STREAM_DEFAULT if blocking else cu.CU_STREAM_NON_BLOCKING
        return self.own(cu.cuStreamCreate(flags), cu.cuStreamDestroy)

    def event(self, flags=cu.CU_EVENT_DISABLE_TIMING):
        return self.own(cu.cuEventCreate(flags), cu.cuEventDestroy)

    def record(self, stream):
        event = self.event()
        cu.cuEventRecord(event, stream)
        return event

    def module(self, text):
        return self.own(cu.cuModuleLoadData(text), cu.cuModuleUnload)

    def load_kernels(self):
        """From now on, `store` and `copy` launch the current context's."""
        module = self.module(SPINNING)
        self.storing = cu.cuModuleGetFunction(module, "spin_then_store")
        self.copying = cu.cuModuleGetFunction(module, "spin_then_copy")
        # A first launch may load the kernel, and wait for the device to do so.
        self.copy(LEGACY, self.store(LEGACY, 0))
        cu.cuStreamSynchronize(LEGACY)

    def store(self, stream, value=7, after=0, at=None):
        """Queues the store of `value` in a new word, or at an address."""
        word = self.word()
        _launch(self.storing, stream, at or word.address, ctypes.c_uint32(value), after)
        return word

    def copy(self, stream, source, after=0):
        """Queues the copy of a word to a new one."""
        word = self.word()
        _launch(self.copying, stream, word.address, ctypes.c_uint64(source.address), after)
        return word

    def begin(self, mode=GLOBAL, blocking=False, stream=None):
        stream = stream or self.stream(blocking)
        cu.cuStreamBeginCapture(stream, mode)
        self._capturing.append(stream)
        return stream

    def end(self, stream):
        return self.own(cu.cuStreamEndCapture(stream), cu.cuGraphDestroy)

    def replay(self, graph):
        executable = self.own(cu.cuGraphInstantiateWithFlags(graph, 0), cu.cuGraphExecDestroy)
        stream = self.stream()
        cu.cuGraphLaunch(executable, stream)
        cu.cuStreamSynchronize(stream)

    def is_unharmed(self, stream):
        """Ends the capture, and tells whether it made a graph that works."""
        if cu.cuStreamIsCapturing(stream) != cu.CU_STREAM_CAPTURE_STATUS_ACTIVE:
            return False
        word = self.store(stream)
        self.replay(self.end(stream))
        return word.value == 7

    def is_spoilt(self, stream):
        """Ends the capture, and tells whether it had been invalidated."""
        state, ending = cu.cuStreamIsCapturing(stream), status(self.end, stream)
        return state == cu.CU_STREAM_CAPTURE_STATUS_INVALIDATED and ending == 901


def _launch(kernel, stream, address, second, seconds):
    parameters = [ctypes.c_uint64(address), second, ctypes.c_uint64(int(seconds * 1e9))]
    cu.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters, None)


def second_context():
    if cu.cuDeviceGetAttribute(cu.CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, 0):
        pytest.skip("this device may not allow a second context")
    cu.cuCtxCreate(0, 0)
    return cu.cuCtxPopCurrent()


def green_context():
    needs_driver(12, 4)
    try:
        whole = cu12.cuDeviceGetDevResource(0, cu12.CU_DEV_RESOURCE_TYPE_SM)
        groups = cu12.cuDevSmResourceSplitByCount(1, whole, 0, whole.sm.smCount // 2).result
        descriptor = cu12.cuDevResourceGenerateDesc(groups)
        return cu12.cuGreenCtxCreate(descriptor, 0, cu12.CU_GREEN_CTX_DEFAULT_STREAM)
    except CudaError as error:
        if error.code == cu.CUDA_ERROR_NOT_SUPPORTED:
            pytest.skip("this device has no green contexts")
        raise


@pytest.fixture
def lab(controls, request):
    """On the stand-in, an experiment that leaks or does something undefined fails."""
    if _ALONE in os.environ:
        faulthandler.dump_traceback_later(60, exit=True)
    if gc.isenabled():  # or another library's finalizer could run into a capture
        gc.disable()
        request.addfinalizer(gc.enable)
    if controls:
        before = controls.live()
        controls.reset()
    made = Lab()
    yield made
    made.close()
    if controls:
        controls.reset()
        assert controls.violations() == []
        assert [kind for kind, n in controls.live().items() if n > before.get(kind, 0)] == []
