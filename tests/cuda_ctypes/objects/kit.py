"""Kernels and other libraries' objects, for the tests."""

import ctypes
import gc
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import ptx
from cuda_ctypes._lifetime import collector
from cuda_ctypes._lifetime.ledger import ledgers

HEADER = ".version 7.8\n.target sm_60\n.address_size 64\n"
SAXPY = HEADER + (
    ".visible .entry saxpy(.param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y) { ret; }\n"
)
cpython_only = pytest.mark.skipif(sys.implementation.name != "cpython", reason="needs CPython")


def saxpy(device):
    """It has saxpy's parameters, and does nothing."""
    return ptx.load(SAXPY, device=device)["saxpy"]


class Echo:
    """A kernel that stores its parameters, so that a GPU too can tell which bytes it got."""

    def __init__(self, device, controls, *declarations):
        head = ", ".join(f".param {text.format(f'p{n}')}" for n, text in enumerate(declarations))
        signature = (
            f"{HEADER}.visible .global .align 8 .b8 seen[512];\n.visible .entry echo({head})"
        )
        parameters = ptx.parse(signature + "{}").kernels["echo"].parameters
        body = [".reg .b8 %v1; .reg .b16 %v2; .reg .b32 %v4; .reg .b64 %v8;"]
        for n, parameter in enumerate(parameters):
            step = 1 if parameter.dimensions else parameter.size
            for at in range(0, parameter.size, step):
                body.append(f"ld.param.b{8 * step} %v{step}, [p{n}+{at}];")
                body.append(f"st.global.b{8 * step} [seen+{64 * n + at}], %v{step};")
        self.text = signature + "{\n" + "\n".join(body) + "\nret; }"
        self.module = ptx.load(self.text, device=device)
        self.kernel, self._controls = self.module["echo"], controls
        self._sizes = [parameter.size for parameter in parameters]

    def seen(self):
        if self._controls:
            return self._controls.launches()[-1]["arguments"]
        stored = self.module.globals["seen"].read()
        return [stored[64 * n : 64 * n + size] for n, size in enumerate(self._sizes)]

    def launchers(self):
        """Each way to launch: the three quick ones, and the careful one."""
        yield lambda *values: thrice(self.kernel.bind(*values, grid=1, block=1))
        yield self.kernel.configure(grid=1, block=1)
        yield lambda *values: self.kernel(*values, grid=1, block=1)
        yield lambda *values: carefully(self.kernel, *values)

    def __call__(self, *values):
        results = []
        for launch in [*self.launchers()] * 2:
            self.module.globals["seen"].fill(0xEE)
            launch(*values)
            results.append(self.seen())
        assert results == [results[0]] * len(results)
        return results[0]


def carefully(kernel, *values, grid=1, block=1, stream=None):
    """The plain twin of the quick ways to launch."""
    kernel._launcher.launch(values, grid, block, 0, stream, {})


def thrice(launch):
    """A bound launch is quickest only once it has run."""
    for _ in range(3):
        launch()


def machine_code(tool, folder, text, arch, kind="cubin"):
    (folder / "code.ptx").write_text(text)
    subprocess.run(
        [tool("ptxas"), "-arch", arch, "code.ptx", "-o", "cubin"], cwd=folder, check=True
    )
    if kind == "fatbin":
        image = f"--image3=kind=elf,sm={arch[3:]},file=cubin"
        command = [tool("fatbinary"), "--create=fatbin", "--compress=false", image]
        subprocess.run(command, cwd=folder, check=True)
    return (folder / kind).read_bytes()


def collect():
    """Python's garbage, and then at once what the collector would do in a moment."""
    for _ in range(5 if sys.implementation.name == "pypy" else 1):
        gc.collect()
    with collector.sweeping:  # or it might be half way through a release
        sweep()


def sweep():
    for ledger in ledgers * 2:
        ledger.releases.tidy(everything=True, at_once=True)


def eventually(condition, seconds=10):
    """Whether it comes true while this thread calls nothing of ours."""
    deadline = time.monotonic() + seconds
    while not (holds := condition()) and time.monotonic() < deadline:
        if sys.implementation.name == "pypy":
            gc.collect()
        time.sleep(0.002)
    return bool(holds)


def on_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def address(argument):
    return int.from_bytes(argument, "little")


class WithInterface:
    """Another library's array, over one of our buffers."""

    def __init__(self, buffer, **changes):
        self.buffer = buffer
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": (buffer.nbytes // 4,),
            "typestr": "<f4",
            "data": (buffer.ptr, False),
            "stream": None,
            **changes,
        }


class WithStream:
    def __init__(self, stream):
        self.stream = stream

    def __cuda_stream__(self):
        return 0, int(self.stream.handle)


def tensor_in(capsule):
    """The words of a capsule's DLTensor: the address, then the device's type and number."""
    api = ctypes.pythonapi
    name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))(capsule)
    get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    start = get(("PyCapsule_GetPointer", api))(capsule, name) + 32 * name.endswith(b"versioned")
    return (ctypes.c_uint64 * 2).from_address(start)


class NumpyOnDevice:
    """NumPy's own DLPack tensor, relabelled as lying in one of our buffers."""

    def __init__(self, array, buffer, ordinal=0):
        self.array, self.buffer, self.ordinal, self.streams = array, buffer, ordinal, []

    def __dlpack_device__(self):
        return 2, self.ordinal

    def __dlpack__(self, stream, **options):
        self.streams.append(stream)
        capsule = self.array.__dlpack__(**options)
        tensor_in(capsule)[:] = self.buffer.ptr, 2 | self.ordinal << 32
        return capsule


class BufferOnHost:
    """Our DLPack tensor, relabelled as host memory, so that NumPy can judge the rest of it."""

    def __init__(self, buffer, **options):
        self.buffer, self.options = buffer, options

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, **_):
        capsule = self.buffer.__dlpack__(**self.options)
        words = tensor_in(capsule)
        assert list(words) == [self.buffer.ptr, 2]
        words[1] = 1
        return capsule
