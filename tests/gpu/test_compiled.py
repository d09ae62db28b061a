"""CUDA C, through `compile` and each way of loading its output, to a checked result."""

from __future__ import annotations

import ctypes
import struct
from array import array
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import pytest

import cuda_ctypes
import ptx
from cuda_ctypes.checked import driver

pytestmark = pytest.mark.gpu

Build = Callable[..., cuda_ctypes.Module]


@pytest.fixture
def nvrtc_release() -> tuple[int, int]:
    from cuda_ctypes.checked import nvrtc

    if not nvrtc.available("nvrtcVersion"):
        pytest.skip("NVRTC is not installed")
    major, minor = nvrtc.nvrtcVersion()
    return major, minor


@pytest.fixture(params=["parsed PTX", "unparsed PTX", "cubin"])
def build(
    request: pytest.FixtureRequest, device: cuda_ctypes.Device, nvrtc_release: tuple[int, int]
) -> Iterator[Build]:
    """Compiles and loads. Only parsed PTX has types, so the tests write 2.0 for a float."""
    major, minor = divmod(driver.cuDriverGetVersion() // 10, 100)
    newest = (major, 99) if request.param == "cubin" else (major, minor)
    if nvrtc_release > newest:
        pytest.skip(f"a {major}.{minor} driver takes no {request.param} of NVRTC {nvrtc_release}")
    if request.param == "unparsed PTX" and (major, minor) < (12, 4):
        pytest.skip("a driver before CUDA 12.4 cannot tell a kernel's parameters")
    output = "cubin" if request.param == "cubin" else "ptx"
    load = ptx.load if request.param == "parsed PTX" else cuda_ctypes.Module

    def compile_and_load(source: str, **options: Any) -> cuda_ctypes.Module:
        code = cuda_ctypes.compile(source, device.arch, output=output, **options)
        return modules.enter_context(load(code, device))

    with ExitStack() as modules:
        yield compile_and_load


def test_saxpy(build: Build, device: cuda_ctypes.Device) -> None:
    module = build("""
    extern "C" __global__ void saxpy(int n, float a, const float *x, float *y) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * x[i];
    }""")
    x, y = device.upload(array("f", range(1024))), device.upload(array("f", [1] * 1024))
    module["saxpy"](1000, 2.5, x, y, grid=4, block=256)
    assert array("f", y.read()).tolist() == [1 + 2.5 * i for i in range(1000)] + [1] * 24


def test_each_kind_of_parameter_arrives(build: Build, device: cuda_ctypes.Device) -> None:
    class Mixed(ctypes.Structure):
        _fields_ = (("tag", ctypes.c_int8), ("scale", ctypes.c_double), ("count", ctypes.c_int16))

    module = build("""
    struct Mixed { signed char tag; double scale; short count; };
    extern "C" __global__ void echo(
        bool a, short b, signed char c, Mixed m, float d, long long e, unsigned f, double g,
        double *out
    ) {
        out[0] = a; out[1] = b; out[2] = c; out[3] = m.tag; out[4] = m.scale; out[5] = m.count;
        out[6] = d; out[7] = e; out[8] = f; out[9] = g;
    }""")
    out = device.upload(bytes(80))
    after = (0.5, -(2**40) - 1, 2**32 - 1, 0.1)
    module["echo"](True, -300, -5, Mixed(-7, 1e100, 999), *after, out, grid=1, block=1)
    assert struct.unpack("10d", out.read()) == (1, -300, -5, -7, 1e100, 999, *after)


def test_options_and_headers_reach_the_compiler(build: Build, device: cuda_ctypes.Device) -> None:
    source = """
    #include "terms.h"  // Grüße
    extern "C" __global__ void answer(int *out) { *out = twice(FROM_OPTION); }"""
    header = "__device__ inline int twice(int n) { return 2 * n; }"
    module = build(source, options=["-DFROM_OPTION=21"], headers={"terms.h": header})
    out = device.upload(bytes(4))
    module["answer"](out, grid=1, block=1)
    assert struct.unpack("i", out.read()) == (42,)


def test_cpp_names_and_variables(build: Build, device: cuda_ctypes.Device) -> None:
    module = build("""
    __constant__ int weights[3];
    __device__ int total = 1000;
    namespace sums {
    __global__ void weigh(int by) { atomicAdd(&total, by * weights[threadIdx.x]); }
    }""")
    module.globals["weights"].write(array("i", [1, 20, 300]))
    module["sums::weigh"](2, grid=1, block=3)
    assert struct.unpack("i", module.globals["total"].read()) == (1642,)


def test_a_grid_and_a_block_of_three_dimensions(build: Build, device: cuda_ctypes.Device) -> None:
    module = build("""
    extern "C" __global__ void shape(unsigned *out) {
        out[0] = gridDim.x; out[1] = gridDim.y; out[2] = gridDim.z;
        out[3] = blockDim.x; out[4] = blockDim.y; out[5] = blockDim.z;
        atomicAdd(&out[6], 1u);
    }""")
    out = device.upload(bytes(28))
    module["shape"](out, grid=(2, 3, 4), block=(5, 6, 7))
    assert struct.unpack("7I", out.read()) == (2, 3, 4, 5, 6, 7, 5040)


def test_more_than_48_kb_of_shared_memory(build: Build, device: cuda_ctypes.Device) -> None:
    numbers = array("i", range(15_000))
    size = 4 * len(numbers)
    if device.attribute("max_shared_memory_per_block_optin") < size:
        pytest.skip("this GPU has too little shared memory")
    module = build("""
    extern "C" __global__ void reverse(int *data, int n) {
        extern __shared__ int tile[];
        for (int i = threadIdx.x; i < n; i += blockDim.x) tile[i] = data[i];
        __syncthreads();
        for (int i = threadIdx.x; i < n; i += blockDim.x) data[i] = tile[n - 1 - i];
    }""")
    data = device.upload(numbers)
    module["reverse"](data, len(numbers), grid=1, block=128, shared_bytes=size)
    assert array("i", data.read()) == numbers[::-1]


@pytest.mark.usefixtures("nvrtc_release")
def test_a_cubin_for_another_gpu_is_refused(device: cuda_ctypes.Device) -> None:
    other = "sm_75" if device.compute_capability[0] != 7 else "sm_80"
    cubin = cuda_ctypes.compile('extern "C" __global__ void k() {}', other, output="cubin")
    with pytest.raises(cuda_ctypes.CompileError, match=device.arch):
        cuda_ctypes.Module(cubin, device)["k"](grid=1, block=1)
