"""CUDA C, through `compile` and each way of loading its output, to a checked result."""

from __future__ import annotations

import ctypes
import struct
from array import array
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

import cuda_ctypes
import ptx
from cuda_ctypes.checked import driver

from ..support.needs import missing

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


@pytest.mark.runs_kernels
def test_saxpy(build: Build, device: cuda_ctypes.Device) -> None:
    module = build("""
    extern "C" __global__ void saxpy(int n, float a, const float *x, float *y) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * x[i];
    }""")
    x, y = device.upload(array("f", range(1024))), device.upload(array("f", [1] * 1024))
    module["saxpy"](1000, 2.5, x, y, grid=4, block=256)
    assert array("f", y.read()).tolist() == [1 + 2.5 * i for i in range(1000)] + [1] * 24


@pytest.mark.runs_kernels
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


@pytest.mark.runs_kernels
def test_options_and_headers_reach_the_compiler(build: Build, device: cuda_ctypes.Device) -> None:
    source = """
    #include "terms.h"  // Grüße
    extern "C" __global__ void answer(int *out) { *out = twice(FROM_OPTION); }"""
    header = "__device__ inline int twice(int n) { return 2 * n; }"
    module = build(source, options=["-DFROM_OPTION=21"], headers={"terms.h": header})
    out = device.upload(bytes(4))
    module["answer"](out, grid=1, block=1)
    assert struct.unpack("i", out.read()) == (42,)


@pytest.mark.runs_kernels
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


@pytest.mark.runs_kernels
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


@pytest.mark.runs_kernels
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


@pytest.fixture
def compile(device: cuda_ctypes.Device, nvrtc_release: tuple[int, int], tmp_path: Path) -> Build:
    """`device.compile`, for a test that is skipped where NVRTC or CUDA's headers do not suit."""

    def compile_or_skip(source: str, **options: Any) -> cuda_ctypes.Module:
        try:
            return device.compile(source, cache=tmp_path, **options)
        except cuda_ctypes.LibraryNotFoundError as error:
            missing(str(error))
        except cuda_ctypes.CompileError as error:
            if "one of CUDA's own headers" in str(error) or "part of CUB" in str(error):
                missing(str(error))
            raise

    return compile_or_skip


@pytest.mark.runs_kernels
def test_a_template_also_from_the_cache(compile: Build, device: cuda_ctypes.Device) -> None:
    source = """
    #include <cmath>
    #include <cstdint>
    template <class T> __global__ void root(T by, T *x, int64_t n) {
        if (threadIdx.x < n) x[threadIdx.x] = by * std::sqrt(x[threadIdx.x]);
    }"""
    for code, name in [("f", "root<float>"), ("d", "root<double>")]:
        x = device.upload(array(code, [4, 9, 16]))
        compile(source, names=["root<float>", "root<double>"])[name](0.5, x, 2, grid=1, block=32)
        assert array(code, x.read()).tolist() == [1, 1.5, 16]


@pytest.mark.runs_kernels
def test_cub_and_halves(compile: Build, device: cuda_ctypes.Device) -> None:
    module = compile("""
    #include <cub/cub.cuh>
    #include <cuda_fp16.h>
    extern "C" __global__ void sum(const __half *x, float *out) {
        using Reduce = cub::BlockReduce<float, 128>;
        __shared__ Reduce::TempStorage storage;
        float total = Reduce(storage).Sum(__half2float(x[threadIdx.x]));
        if (threadIdx.x == 0) *out = total;
    }""")
    x, out = device.upload(struct.pack("128e", *range(128))), device.upload(bytes(4))
    module["sum"](x, out, grid=1, block=128)
    assert struct.unpack("f", out.read()) == (8128,)


@pytest.mark.runs_kernels
def test_what_only_hopper_has(compile: Build, device: cuda_ctypes.Device) -> None:
    if device.compute_capability != (9, 0):
        pytest.skip("wgmma is for sm_90a")
    module = compile("""
    extern "C" __global__ void fenced(int *out) {
        asm volatile("wgmma.fence.sync.aligned;");
        *out = 7;
    }""")
    out = device.upload(bytes(4))
    module["fenced"](out, grid=1, block=128)
    assert struct.unpack("i", out.read()) == (7,)


@pytest.mark.parametrize("output", ["ltoir", "ptx", "cubin"])
@pytest.mark.runs_kernels
def test_linked_code(
    device: cuda_ctypes.Device, nvrtc_release: tuple[int, int], output: Any
) -> None:
    from cuda_ctypes.checked import nvjitlink

    if not nvjitlink.available("nvJitLinkVersion"):
        pytest.skip("nvJitLink is not installed")
    linker = tuple(nvjitlink.nvJitLinkVersion())
    if not nvrtc_release <= linker < (driver.cuDriverGetVersion() // 1000, 99):
        pytest.skip(f"nvJitLink {linker} does not suit NVRTC {nvrtc_release} and the driver")
    sources = [
        '__device__ int f(int); extern "C" __global__ void k(int n, int *out) { *out = f(n); }',
        "__device__ int f(int n) { return 3 * n; }",
    ]
    parts = [cuda_ctypes.compile(s, device.arch, ["-rdc=true"], output=output) for s in sources]
    out = device.upload(bytes(4))
    cuda_ctypes.Module(cuda_ctypes.link(parts, device.arch), device)["k"](14, out, grid=1, block=1)
    assert struct.unpack("i", out.read()) == (42,)
