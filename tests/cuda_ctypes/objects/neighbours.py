"""Small imitations of PyTorch, CuPy and JAX, made on the checked driver and none of the objects.

A neighbour's arrays hold one int32. tests/gpu gives the real libraries the same methods.
"""

import collections
import contextlib
import os
import subprocess
import sys
import types
import weakref

import pytest

from cuda_ctypes.cu11.checked import driver as cu

from .kit import BufferOnHost, tensor_in
from .laboratory import GLOBAL, LEGACY, RELAXED, inside, primary

numpy = pytest.importorskip("numpy", "2.1")

_PER_THREAD = "CUDA_CTYPES_PER_THREAD_DEFAULT_STREAM"
IS_PER_THREAD = os.environ.get(_PER_THREAD) == "1"


def run_in_a_process(request, selection, per_thread=False):
    """Runs the tests of the caller's file that `-k selection` picks, on the stand-in.

    A test for the GPU uses the mark `own_worker` instead, which keeps each test's own result.
    """
    command = [sys.executable, "-m", "pytest", str(request.path), "-k", selection]
    command += ["-q", "--tb=short", "-p", "no:cacheprovider"]
    variables = {_PER_THREAD: str(int(per_thread))}
    variables |= {"PYTEST_ADDOPTS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        command,
        env={**os.environ, **variables},
        cwd=request.config.rootpath,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr


class Neighbour:
    """Another library. Its `array`, `write`, `copy` and `read` work on its current stream."""

    def __init__(self, lab):
        self.lab = lab

    def delay(self, seconds):
        self.lab.store(self.stream(), after=seconds)

    def on(self, where):
        return contextlib.nullcontext() if where == "default" else self.side()

    def ready(self, value):
        array = self.array(value)
        assert self.read(array) == value
        return array


class _Block:
    """Memory that goes back to its pool as soon as it is dropped, whatever work is still queued."""

    def __init__(self, address, pool):
        self.address, self._pool = address, pool

    def __del__(self):
        self._pool.append(self.address)


class _Holder(numpy.ndarray):
    """NumPy makes the capsules, and its deleter lets go of `memory`."""


class _Array:
    def __init__(self, library, address, memory):
        self.library, self.address, self.memory = library, address, memory

    def _interface(self, **more):
        data = self.address, False
        return {"shape": (1,), "typestr": "<i4", "data": data, "strides": None, **more}

    def _capsule(self, **options):
        holder = numpy.zeros(1, "int32").view(_Holder)
        holder.memory = self.memory
        capsule = holder.__dlpack__(**options)
        tensor_in(capsule)[:] = self.address, 2 | self.library.ordinal << 32
        return capsule

    def __dlpack_device__(self):
        return 2, self.library.ordinal


class _Imitation(Neighbour):
    def __init__(self, lab, ordinal=0):
        super().__init__(lab)
        self.ordinal, self._current = ordinal, LEGACY
        self._pools, self._blocks = collections.defaultdict(list), weakref.WeakSet()
        with self._device():
            start = lab.memory(1024)
            cu.cuMemsetD32Async(start, 0, 256, LEGACY)
            cu.cuStreamSynchronize(LEGACY)
        self._unused = iter(range(start, start + 1024, 16))

    def _device(self):
        is_current = current_device() == self.ordinal
        return contextlib.nullcontext() if is_current else inside(primary(self.ordinal))

    def stream(self):
        return int(self._current)

    @contextlib.contextmanager
    def side(self, blocking=False):
        before = self._current
        with self._device():
            self._current = self.lab.stream(blocking)
        try:
            yield
        finally:
            self._current = before

    @contextlib.contextmanager
    def capture(self, blocking=False):
        """Gives the function that replays it on the current stream."""
        cu.cuCtxSynchronize()
        with self.side(blocking):
            stream = self.lab.begin(self.capture_mode, stream=self._current)
            yield lambda: cu.cuGraphLaunch(executable, self._current)
            graph = self.lab.end(stream)
        executable = self.lab.own(cu.cuGraphInstantiateWithFlags(graph, 0), cu.cuGraphExecDestroy)

    def array(self, value, after=0):
        pool = self._pools[self.stream()]
        block = _Block(pool.pop() if pool else next(self._unused), pool)
        self._blocks.add(block)
        array = self.Array(self, block.address, block)
        self.write(array, value, after)
        return array

    def in_use(self):
        return len(self._blocks)

    def write(self, array, value, after=0):
        if after and not self.ordinal:
            self.delay(after)
        with self._device():
            cu.cuMemsetD32Async(array.address, value, 1, self._current)

    def copy(self, to, source):
        cu.cuMemcpyDtoDAsync(to.address, source.address, 4, self._current)

    def read(self, array):
        word = self.lab.word()
        with self._device():
            cu.cuMemcpyDtoHAsync(word.address, array.address, 4, self._current)
            cu.cuStreamSynchronize(self._current)
        return word.value

    def from_dlpack(self, buffer):
        held = numpy.from_dlpack(BufferOnHost(buffer, stream=self.stream(), max_version=(1, 0)))
        return self.Array(self, held.ctypes.data, held)

    def make_wait(self, stream):
        with self._device():
            cu.cuStreamWaitEvent(stream, self.lab.record(self._current), 0)


def current_device():
    return cu.cuCtxGetDevice() if cu.cuCtxGetCurrent() else 0


class _Tensor(_Array):
    requires_grad, is_cuda, dtype = False, True, "torch.int32"

    def get_device(self):
        return self.library.ordinal

    def is_contiguous(self):
        return True

    def data_ptr(self):
        return self.address

    @property
    def __cuda_array_interface__(self):
        if self.requires_grad:
            raise RuntimeError("Can't get __cuda_array_interface__ on Variable that requires grad")
        return self._interface(version=2)

    def __dlpack__(self, *, stream=-1, max_version=None):
        if self.requires_grad:
            raise BufferError("Can't export tensors that require gradient, use tensor.detach()")
        if self.library.current_device() != self.library.ordinal:
            raise BufferError("Can't export tensors on a different CUDA device index")
        if stream == 2:
            raise BufferError("per-thread default stream is not supported")
        assert stream != 0
        if stream != -1 and (stream or 1) != self.library.stream():
            self.library.make_wait(stream or LEGACY)
        return self._capsule(max_version=max_version)


class PyTorch(_Imitation):
    """An imitation of PyTorch, whose `module` takes the place of `torch` in sys.modules.

    While PyTorch's own device has no context, it remembers that device and does not ask the
    driver which one is current. That is `remembered_device`.
    """

    Array, capture_mode, remembered_device = _Tensor, GLOBAL, None

    def __init__(self, lab, ordinal=0):
        super().__init__(lab, ordinal)
        self.module = types.ModuleType("torch")
        self.module.Tensor, self.module.is_grad_enabled = _Tensor, lambda: True
        self.module.cuda = types.SimpleNamespace(
            current_stream=self._current_stream,
            current_device=self.current_device,
            device=self._select,
            is_initialized=lambda: True,
        )

    def current_device(self):
        return current_device() if self.remembered_device is None else self.remembered_device

    @contextlib.contextmanager
    def _select(self, ordinal):
        before, self.remembered_device = self.remembered_device, ordinal
        try:
            yield
        finally:
            self.remembered_device = before

    def _current_stream(self, device=None):
        is_mine = (self.current_device() if device is None else device) == self.ordinal
        is_side = is_mine and self.stream() != 1
        return types.SimpleNamespace(cuda_stream=self.stream() if is_side else 0)

    def parameter(self):
        tensor = self.array(0)
        tensor.requires_grad = True
        return tensor

    def from_interface(self, buffer):
        """As torch.as_tensor, which does not look at the stream."""
        return _Tensor(self, buffer.__cuda_array_interface__["data"][0], buffer)


class _CuPyArray(_Array):
    @property
    def __cuda_array_interface__(self):
        # The current stream of the current device, wherever the array is.
        is_mine = current_device() == self.library.ordinal
        return self._interface(version=3, stream=self.library.stream() if is_mine else 1)

    def __dlpack__(self, *, stream=None, max_version=None):
        if stream != -1 and (stream or 1) != self.library.stream():
            self.library.make_wait(stream or LEGACY)
        return self._capsule(max_version=max_version)


class CuPy(_Imitation):
    Array, capture_mode = _CuPyArray, RELAXED

    def from_interface(self, buffer):
        interface = buffer.__cuda_array_interface__
        if interface["stream"] is not None:
            cu.cuStreamSynchronize(interface["stream"])
        return _CuPyArray(self, interface["data"][0], buffer)


class _JaxArray(_Array):
    @property
    def __cuda_array_interface__(self):
        return self._interface(version=2, data=(self.address, True))

    def __dlpack__(self, *, stream=None, max_version=None):
        assert stream not in (None, -1, 0, 2), "jaxlib takes any number for a handle"
        self.library.make_wait(stream)
        return self._capsule()


class Jax(_Imitation):
    """It has one non-blocking stream, which it tells nobody, and keeps to the primary context."""

    Array = _JaxArray

    def __init__(self, lab, ordinal=0):
        super().__init__(lab, ordinal)
        with self._device():
            self._current = lab.stream()

    def _device(self):
        return inside(primary(self.ordinal))
