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
from .kit import HEADER, Echo, NumpyOnDevice, WithInterface, address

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
    **dict.fromkeys(["void *", "char *", "unsigned char *", "Pair *", "float **"], (*DTYPES,)),
}
KINDS = [*NUMBERS, *VECTORS, *POINTERS, "const float *", "const void *", "Pair", "Color", "char"]
SOURCE = """
#include <cuda_bf16.h>
#include <cuda_fp8.h>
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
    """The strict one, and one for each released way to load."""
    device = Device(0)
    with pytest.MonkeyPatch.context() as patch:
        if controls:
            patch.setenv("CUDA_CTYPES_NVRTC", str(nvidia.libnvrtc("13.5")))
        if not nvrtc.available("nvrtcVersion"):
            pytest.skip("NVRTC is not installed")
        found = {"strict": device.compile(SOURCE)}
        found["cubin"] = Module(cuda_ctypes.compile(SOURCE, device.arch, output="cubin"), device)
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
        key, prefix = ("strict", "c") if how == "extern C" else (how, "cxx")
        if key not in modules:
            pytest.skip("the driver may not take this NVRTC's PTX")
        return CompiledEcho(modules[key], controls, f"{prefix}{KINDS.index(kind)}")

    with warnings.catch_warnings():
        warnings.simplefilter("error", CudaWarning)
        yield make


strictly = pytest.mark.parametrize("how", ["strict", "extern C"])
leniently = pytest.mark.parametrize("how", ["cubin", "ptx"])
anyhow = pytest.mark.parametrize("how", ["strict", "extern C", "cubin", "ptx"])


def assert_refused(echo, value, error, words=""):
    for launch in echo.launchers():
        with pytest.raises(error, match=f"parameter 0 .*{words}"):
            launch(value)


@anyhow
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
    assert echo("Pair", how)(b"12345678") == [b"12345678"]


@strictly
def test_a_wrong_number_is_refused(echo, device, how):
    for kind, value, error, words in [
        ("int", 2**31, OverflowError, "does not fit in int"),
        ("unsigned", -1, OverflowError, r"\(unsigned int\).*0 to 4294967295"),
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
        ("float4", (1, 2, 3), ValueError, "4 numbers"),
        ("float4", 1.0, TypeError, "tuple of 4"),
        ("uchar4", (1, 2, 3, 256), OverflowError, "256"),
        ("short2", (1, 2.5), TypeError, "int16"),
        ("Pair", 1.5, TypeError, ""),
        ("Pair", device.alloc(8), TypeError, ""),
        ("float *", 1.0, TypeError, "an address or device memory"),
        ("float *", -8, OverflowError, ""),
        ("float *", bytes(8), TypeError, "host memory"),
        ("float *", numpy.zeros(2, "f4"), TypeError, "not device memory"),
        ("float *", device.texture([1], dtype="float32"), TypeError, "cudaTextureObject_t"),
    ]:
        assert_refused(echo(kind, how), value, error, words)
    assert echo("__half", how)(2) == [struct.pack("e", 2)]
    assert [echo(kind, how)(1) for kind in ("Color", "char")] == [[b"\1\0"], [b"\1"]]


@strictly
def test_an_arrays_elements_must_be_what_the_pointer_points_to(echo, device, how):
    memory, host = device.alloc(16), device.alloc_host(16)
    for kind, allowed in POINTERS.items():
        kernel = echo(kind, how)
        assert [address(kernel(v)[0]) for v in (memory, host, 0)] == [memory.ptr, host.ptr, 0]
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


def test_so_must_those_of_another_librarys_array(echo, device, monkeypatch):
    memory = device.alloc(16)
    for array in foreign_arrays(memory, "float64", monkeypatch):
        assert address(echo("double *", "strict")(array)[0]) == memory.ptr
        assert_refused(echo("float *", "strict"), array, TypeError, "float32, not of float64")
    dates = WithInterface(memory, shape=(1,), typestr="<M8[s]")
    assert_refused(echo("double *", "strict"), dates, TypeError, "another type")


@strictly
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


@leniently
def test_what_was_taken_without_these_checks_still_is_with_a_warning(echo, device, how):
    memory = device.alloc(8)
    pointer = struct.pack("Q", memory.ptr)
    cases = [
        ("int", 2**32 - 1, b"\xff" * 4),
        ("unsigned", -1, b"\xff" * 4),
        ("bool", 2, b"\2"),
        ("size_t", memory, pointer),
        ("float *", memory.view("float64"), pointer),
        ("float *", WithInterface(memory, data=(memory.ptr, True)), pointer),
        ("__half", numpy.uint16(7), b"\7\0"),
    ]
    if how == "cubin":
        cases += [("int", 2.0, struct.pack("f", 2)), ("__nv_bfloat16", 0x3F80, b"\x80\x3f")]
    for kind, value, expected in cases:
        with pytest.warns(CudaWarning, match=r"cxx\d+, parameter 0 \(") as caught:
            assert echo(kind, how)(value) == [expected]
        assert {warning.filename.rpartition("/")[2] for warning in caught} == {"kit.py"}
    assert_refused(echo("int", how), 2**32, OverflowError)
    assert_refused(echo("float *", how), None, TypeError)


def test_a_kernel_shows_its_types(modules):
    n = KINDS.index("const float *")
    kernel = modules["strict"][f"c{n}"]
    assert kernel.signature == f"c{n}(float const*)" and kernel.signature in repr(kernel)
    assert kernel.parameters == (Parameter("ptr"),)
    assert modules["cubin"][f"cxx{n}"].parameters == (Parameter("b64"),)
    assert modules["cubin"][f"c{n}"].signature is None
    with pytest.raises(TypeError, match=r"\(float const\*\) takes 1 argument, not 0"):
        kernel(grid=1, block=1)


@pytest.mark.parametrize("symbol", ["_Z1kj", "_Z1kjj", "_Z1kjjj", "_Z1kQ"])
def test_a_name_that_does_not_fit_the_code_is_ignored(device, symbol):
    text = HEADER + f".visible .entry {symbol}(.param .u32 a, .param .u64 b) {{ ret; }}"
    kernel = ptx.load(text, device)[symbol]
    assert kernel.signature is None
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        kernel(-1, device.alloc(4), grid=1, block=1)
