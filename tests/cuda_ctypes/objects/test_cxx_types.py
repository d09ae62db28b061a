"""Launches that are checked against C++ types. NVRTC lays them out, and NumPy packs values."""

import ctypes
import struct
import sys
import types
import warnings

import pytest

import cuda_ctypes
import ptx
from cuda_ctypes import CudaWarning, Device, Module, Parameter, nvrtc
from cuda_ctypes._objects.dtypes import DTYPES

from ...support import nvidia
from .kit import HEADER, Echo, NumpyOnDevice, WithInterface, address, machine_code

numpy = pytest.importorskip("numpy", "2.1")
pytest.importorskip("ml_dtypes")

NUMBERS = {
    "signed char": "int8",
    "short": "int16",
    "int": "int32",
    "long long": "int64",
    "unsigned char": "uint8",
    "unsigned": "uint32",
    "size_t": "uint64",
    "bool": "bool",
    "float": "float32",
    "double": "float64",
    "__half": "float16",
    "__nv_bfloat16": "bfloat16",
    "__nv_fp8_e4m3": "float8_e4m3fn",
    "__nv_fp8_e5m2": "float8_e5m2",
}
VECTORS = {
    "float2": ("float32", 2),
    "float3": ("float32", 3),
    "float4": ("float32", 4),
    "uchar4": ("uint8", 4),
    "short2": ("int16", 2),
    "longlong2": ("int64", 2),
    "dim3": ("uint32", 3),
    "__half2": ("float16", 2),
    "__nv_bfloat162": ("bfloat16", 2),
}
POINTERS = {
    **{f"{kind} *": [name] for kind, name in NUMBERS.items() if "char" not in kind},
    "float4 *": ["float32"],
    "float2 *": ["float32", "complex64"],
    "__half2 *": ["float16"],
    "const volatile int *": ["int32"],
    **dict.fromkeys(["void *", "char *", "cuda::std::byte *", "Pair *", "uint4 *"], (*DTYPES,)),
    **dict.fromkeys(["const int4 *", "uint2 *"], (*DTYPES,)),
    "unsigned char *": ["uint8", "bool"],
    "signed char *": ["int8", "bool"],
    "const cuda::std::byte *": (*DTYPES,),
    "int2 *": ["int32"],
    "float **": ["uint64", "int64"],
    "Color *": ["uint16", "int16"],
    "Row *": ["float32"],
    "Quad *": ["float32", "uint8"],
    "complex<float> *": ["complex64"],
    "complex<double> *": ["complex128"],
}
KINDS = [*NUMBERS, *VECTORS, *POINTERS, "const float *", "const void *", "Pair", "Color", "char"]
KINDS += ["complex<float>", "complex<double>", "cudaSurfaceObject_t", "cudaTextureObject_t"]
SOURCE = """
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <cuda/std/complex>
#include <cuda/std/cstddef>
using cuda::std::complex;
typedef float Row[3];
struct alignas(16) Quad { float at[4]; };
struct Pair { int a, b; };
enum class Color : short { red, green };
__device__ unsigned char seen[64];
"""
for n, kind in enumerate(KINDS):
    for linkage, name in [('extern "C"', "c"), ("", "cxx")]:
        SOURCE += (
            f"{linkage} __global__ void {name}{n}({kind} v) {{ memcpy(seen, &v, sizeof v); }}\n"
        )


@pytest.fixture(scope="module")
def modules(controls):
    """One for each way to make a module."""
    device = Device(0)
    with pytest.MonkeyPatch.context() as patch:
        if controls:
            patch.setenv("CUDA_CTYPES_NVRTC", str(nvidia.libnvrtc("13.5")))
        if not nvrtc.available("nvrtcVersion"):
            pytest.skip("NVRTC is not installed")
        found = {"compiled": device.compile(SOURCE)}
        cubin = found["compiled"].code
        found["cubin"] = Module(cubin, device)
        found["nvcc"] = Module(cubin[: cubin.index(b"\n// cuda-ctypes types")], device)
        if controls:  # a real driver may be older than NVRTC
            found["ptx"] = ptx.load(cuda_ctypes.compile(SOURCE, device.arch), device)
    yield found
    for module in found.values():
        module.close()


class CompiledEcho(Echo):
    def __init__(self, module, controls, name):
        self.module, self.kernel, self._controls = module, module[name], controls
        self._sizes = [self.kernel.parameters[0].size]


@pytest.fixture
def echo(modules, device, controls):
    def make(kind, how):
        key, prefix = ("cubin", "c") if how == "extern C" else (how, "cxx")
        if key not in modules:
            pytest.skip("the driver may not take this NVRTC's PTX")
        return CompiledEcho(modules[key], controls, f"{prefix}{KINDS.index(kind)}")

    with warnings.catch_warnings():
        warnings.simplefilter("error", CudaWarning)
        yield make


# The code of "nvcc" carries no types, and has only its mangled names.
with_types = pytest.mark.parametrize("how", ["compiled", "extern C", "ptx"])
anyhow = pytest.mark.parametrize("how", ["compiled", "extern C", "ptx", "nvcc"])


def assert_refused(echo, value, error, words=""):
    for launch in echo.launchers():
        with pytest.raises(error, match=f"parameter 0 .*{words}"):
            launch(value)


@anyhow
@pytest.mark.runs_kernels
def test_numbers_and_vectors_are_packed_as_their_types(echo, how):
    for kind, name in NUMBERS.items():
        if name == "bool":
            values = [True, False, 1, numpy.True_]
        elif "int" in name:
            values = [int(numpy.iinfo(name).min), int(numpy.iinfo(name).max), numpy.int8(3), True]
        else:
            values = [-1.5, 0.1, numpy.float16(3), ctypes.c_double(0.5), *[2] * ("__" not in kind)]
        for value in values:
            number = getattr(value, "value", value)
            assert echo(kind, how)(value) == [numpy.array(number).astype(name).tobytes()], (
                kind,
                value,
            )
    for kind, (name, count) in VECTORS.items():
        expected = numpy.arange(1, count + 1).astype(name).tobytes()
        for value in (tuple(range(1, count + 1)), list(range(1, count + 1)), expected):
            assert echo(kind, how)(value) == [expected], kind
    assert echo("float2", how)(1 + 2j) == [struct.pack("ff", 1, 2)]
    for kind, code in [("complex<float>", "ff"), ("complex<double>", "dd")]:
        for value in (1 + 2j, numpy.complex64(1 + 2j), (1, 2), struct.pack(code, 1, 2)):
            assert echo(kind, how)(value) == [struct.pack(code, 1, 2)]
        assert echo(kind, how)(3) == [struct.pack(code, 3, 0)]
    assert echo("Pair", how)(b"12345678") == [b"12345678"]


@anyhow
@pytest.mark.runs_kernels
def test_a_wrong_number_is_refused(echo, device, how):
    for kind, value, error, words in [
        ("int", 2**31, OverflowError, "does not fit in int"),
        ("unsigned", -1, OverflowError, r"\(unsigned int.*0 to 4294967295"),
        ("signed char", 200, OverflowError, ""),
        ("size_t", -1, OverflowError, ""),
        ("bool", 2, OverflowError, "bool"),
        ("bool", 1.0, TypeError, ""),
        ("int", 2.0, TypeError, "expected an integer, not float"),
        ("long long", 2.0, TypeError, ""),
        ("size_t", device.alloc(4), TypeError, "its .ptr"),
        ("long long", WithInterface(device.alloc(4)), TypeError, "its .ptr"),
        ("double", device.alloc(4), TypeError, "expected a number"),
        ("float", 1e39, OverflowError, ""),
        ("__half", 1e5, OverflowError, "float16"),
        ("__half", numpy.uint16(1), TypeError, "may mean bits"),
        ("float4", (1, 2, 3), ValueError, "4 values"),
        ("float4", 1.0, TypeError, r"tuple or a dict of \(x, y, z, w\)"),
        ("uchar4", (1, 2, 3, 256), OverflowError, "256"),
        ("short2", (1, 2.5), TypeError, r"field y \(short\): expected an integer"),
        ("Pair", 1.5, TypeError, ""),
        ("Pair", 2, TypeError, "not int"),
        ("__half2", numpy.float32(1), TypeError, "not float32"),
        ("__half2", 1, TypeError, "not int"),
        ("float2", numpy.float64(1), TypeError, "not float64"),
        ("float2", (ctypes.c_int * 2)(), TypeError, "float32 at byte 0.* has .*int32"),
        ("complex<float>", 1e39j, OverflowError, ""),
        ("complex<float>", "1", TypeError, ""),
        ("int", None, TypeError, ""),
        ("size_t", None, TypeError, ""),
        ("float", 1j, TypeError, ""),
        ("Pair", device.alloc(8), TypeError, ""),
        ("float *", 1.0, TypeError, "device memory, an address or None"),
        ("float *", -8, OverflowError, ""),
        ("float *", bytes(8), TypeError, "host memory"),
        ("float *", numpy.zeros(2, "f4"), TypeError, "not device memory"),
        ("float *", device.texture([1], dtype="float32"), TypeError, "cudaTextureObject_t"),
    ]:
        assert_refused(echo(kind, how), value, error, words)
    assert echo("__half", how)(2) == [struct.pack("e", 2)]
    assert [echo(kind, how)(1) for kind in ("Color", "char")] == [[b"\1\0"], [b"\1"]]


@with_types
@pytest.mark.runs_kernels
def test_an_arrays_elements_must_be_what_the_pointer_points_to(echo, device, how):
    memory, host = device.alloc(16), device.alloc_host(16)
    for kind, allowed in POINTERS.items():
        kernel = echo(kind, how)
        assert [address(kernel(v)[0]) for v in (memory, host)] == [memory.ptr, host.ptr]
        assert [address(kernel(v)[0]) for v in (0, None, memory[16:])] == [0, 0, 0]
        for name in DTYPES:
            if name in allowed:
                assert address(kernel(memory.view(name))[0]) == memory.ptr
            else:
                assert_refused(kernel, memory.view(name), TypeError, f"{allowed[0]}.*not of {name}")


def foreign_arrays(memory, name, monkeypatch):
    yield WithInterface(memory, shape=(1,), typestr=numpy.dtype(name).str)
    if sys.implementation.name != "cpython":
        return
    yield NumpyOnDevice(numpy.zeros(1, name), memory)

    class Tensor(NumpyOnDevice):
        is_cuda, requires_grad, dtype = True, False, f"torch.{name}"
        get_device, is_contiguous = int, lambda _: True

        def data_ptr(self):
            return self.buffer.ptr

    default = types.SimpleNamespace(cuda_stream=0)
    cuda = types.SimpleNamespace(current_stream=lambda _: default, current_device=int)
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(Tensor=Tensor, cuda=cuda))
    yield Tensor(numpy.zeros(1, name), memory)


@pytest.mark.runs_kernels
def test_so_must_those_of_another_librarys_array(echo, device, monkeypatch):
    memory = device.alloc(16)
    for array in foreign_arrays(memory, "float64", monkeypatch):
        assert address(echo("double *", "compiled")(array)[0]) == memory.ptr
        assert_refused(echo("float *", "compiled"), array, TypeError, "float32, not of float64")
    empty = WithInterface(memory, shape=(0, 2), typestr="<f8")
    assert address(echo("double *", "compiled")(empty)[0]) == 0
    dates = WithInterface(memory, shape=(1,), typestr="<M8[s]")
    assert_refused(echo("double *", "compiled"), dates, TypeError, "another type")


@anyhow
@pytest.mark.runs_kernels
def test_read_only_memory_needs_a_pointer_to_const(echo, device, how):
    memory = device.alloc(4)
    array = WithInterface(memory, data=(memory.ptr, True))
    for value in (
        array,
        device.borrow(array),
        device.borrow(array).view("uint8")[:].view("float32"),
    ):
        for kind in ("float *", "void *"):
            assert address(echo(f"const {kind}", how)(value)[0]) == memory.ptr
            assert_refused(echo(kind, how), value, TypeError, "read-only")


@with_types
@pytest.mark.runs_kernels
def test_an_array_must_be_aligned_for_what_the_pointer_points_to(echo, device, how, monkeypatch):
    memory = device.alloc(64)
    floats = memory.view("float32")
    for kind, value, alignment in [
        ("float4 *", floats[1:], 16),
        ("float4 *", floats[2:], 16),
        ("float2 *", floats[1:], 8),
        ("Quad *", floats[2:], 16),
        ("uint4 *", memory.view("float16")[4:], 16),
        ("float *", memory[2:], 4),
        ("float **", memory[4:], 8),
    ]:
        assert_refused(echo(kind, how), value, ValueError, f"alignment of {alignment} bytes")
    assert address(echo("float4 *", how)(floats[4:])[0]) == memory.ptr + 16
    assert address(echo("Row *", how)(floats[1:])[0]) == memory.ptr + 4
    for array in foreign_arrays(memory, "float32", monkeypatch):
        assert address(echo("float4 *", how)(array)[0]) == memory.ptr
        array.buffer = memory[4:]
        if isinstance(array, WithInterface):
            array = WithInterface(memory[4:])
        assert_refused(echo("float4 *", how), array, ValueError, "alignment of 16 bytes")


@pytest.mark.runs_kernels
def test_uploaded_bytes_remember_what_they_hold(echo, device):
    pointers = (ctypes.c_void_p * 2)()
    for data, good, bad in [
        (numpy.zeros(4), "double *", "float *"),
        (numpy.zeros(4, "float32"), "float4 *", "unsigned char *"),
        (numpy.zeros(4, "bfloat16"), "__nv_bfloat16 *", "__half *"),
        (numpy.arange(4).astype("datetime64[s]"), "long long *", "double *"),
        ((ctypes.c_int * 4)(), "int *", "float *"),
        (pointers, "float **", "float *"),
    ]:
        x = device.upload(data)
        assert (x.dtype, x.read()) == ("uint8", getattr(data, "tobytes", lambda d=data: bytes(d))())
        for kind in (good, "void *"):
            assert address(echo(kind, "compiled")(x)[0]) == x.ptr
        for value in (x, x[:16]):
            assert_refused(echo(bad, "compiled"), value, TypeError, "expected an array of")
        x.write(numpy.zeros(1, "int16"))  # copies still see plain bytes
    for data in (bytes(8), bytearray(8), memoryview(numpy.zeros(1)).cast("B")):
        x = device.upload(data)
        assert address(echo("float *", "compiled")(x)[0]) == x.ptr


@pytest.mark.runs_kernels
def test_cupys_type_string_for_bfloat16_is_only_that(echo, device):
    memory = device.alloc(16)
    array = WithInterface(memory, shape=(8,), typestr="<V2", descr=[("", "<V2")])
    for value in (array, device.borrow(array)):
        assert address(echo("__nv_bfloat16 *", "compiled")(value)[0]) == memory.ptr
        for kind in ("float *", "__half *"):
            assert_refused(echo(kind, "compiled"), value, TypeError, "not of bfloat16")


@with_types
@pytest.mark.runs_kernels
def test_a_texture_is_no_surface(echo, device, how):
    texture = device.texture([1], dtype="float32")
    assert address(echo("cudaTextureObject_t", how)(texture)[0]) == texture.handle
    assert_refused(echo("cudaSurfaceObject_t", how), texture, TypeError, "cudaTextureObject_t")
    assert address(echo("cudaSurfaceObject_t", how)(7)[0]) == 7


def test_a_numba_kernels_pointer_takes_an_array(device, stand_in, tool, tmp_path):
    symbol = "_ZN8__main__1kB2v1E10float32_2ax5Other"
    text = HEADER + f".entry {symbol}(.param .u64 x, .param .u64 n, .param .u64 o) {{ ret; }}"
    x = device.zeros(1, "float32")
    cubin = Module(machine_code(tool, tmp_path, text, device.arch))
    ptx.load(text)["k"](x, 3, x, grid=1, block=1)
    cubin["k"](x, 3, struct.pack("Q", x.ptr), grid=1, block=1)
    cubin.kernel("k", ["ptr", "s64", "ptr"])(x, 3, x, grid=1, block=1)
    cubin.kernel("k", ["ptr", "ptr", "u64"])(x, 3, x, grid=1, block=1)
    seen = [list(map(address, each["arguments"])) for each in stand_in.launches()]
    assert seen == [[x.ptr, 3, x.ptr]] * 4
    with pytest.raises(TypeError, match="float32, not of int32"):
        cubin["k"](x.view("int32"), 3, bytes(8), grid=1, block=1)


@pytest.mark.runs_kernels
def test_a_struct_that_the_code_does_not_describe_takes_only_bytes(echo):
    assert_refused(echo("Pair", "nvcc"), (1, 2), TypeError, "does not say what Pair holds")
    assert echo("Pair", "nvcc")(numpy.array([(1, 2)], "i4,i4")) == [struct.pack("ii", 1, 2)]


def test_a_kernel_shows_its_types(modules):
    n = KINDS.index("const float *")
    kernel = modules["compiled"][f"c{n}"]
    assert kernel.signature == f"c{n}(float const*)" and kernel.signature in repr(kernel)
    assert kernel.parameters == (Parameter("ptr", "v"),)
    assert modules["cubin"][f"cxx{n}"].parameters == (Parameter("b64", "v"),)
    assert modules["cubin"][f"c{n}"].signature == kernel.signature
    assert modules["nvcc"][f"c{n}"].signature is None
    with pytest.raises(TypeError, match=r"\(float const\* v\) takes 1 argument, not 0"):
        kernel(grid=1, block=1)


@pytest.mark.parametrize("symbol", ["_Z1kj", "_Z1kjj", "_Z1kjjj", "_Z1kQ"])
def test_a_name_that_does_not_fit_the_code_is_ignored(device, symbol):
    text = HEADER + f".visible .entry {symbol}(.param .u32 a, .param .u64 b) {{ ret; }}"
    kernel = ptx.load(text, device)[symbol]
    assert kernel.signature is None
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        kernel(-1, device.alloc(4), grid=1, block=1)
