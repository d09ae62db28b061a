"""Structs as arguments: tuples, dicts and records."""

import collections
import ctypes as c
import struct
import weakref

import pytest

from cuda_ctypes import Device, nvrtc
from cuda_ctypes._objects.launch.launcher import Launcher

from ...support import nvidia
from .kit import WithInterface, address, collect, cpython_only, eventually
from .test_cxx_types import CompiledEcho, assert_refused

numpy = pytest.importorskip("numpy", "2.1")

STRUCTS = {
    "Pair": "int a, b;",
    "Params": "unsigned n; const float *x; float2 scale;",
    "Nested": "Params inner[2]; float4 *out;",
    "Choice": "int tag; union { int i; float f; };",
    "Flags": "unsigned low : 3; int high : 5; char name[3];",
    "Wrapper": "short values[2];",
    "Halves": "__half a, b; struct {} nothing;",
    "Sampled": "cudaTextureObject_t texture;",
    "Nibbles": "unsigned low : 4, high : 4;",
    "Word": "unsigned a : 1, b : 31;",
    "Gap": "int a; int : 32; int b;",
    "Mixed": "int id; float at[2];",
    "Viewing": "int n; span<const float> values;",
}
OTHERS = {
    "MixedPointer": "Mixed *",
    "PairPointer": "Pair *",
    "Floats": "float *",
    "Cupy": "cupy::complex<float>",
    "Pycuda": "pycuda::complex<double>",
    "Span": "span<float>",
    "Wide": "span<const float4>",
    "Bytes": "span<byte>",
    "Fixed": "span<int, 4>",
    "Matrix": "mdspan<float, dextents<int, 2>>",
    "Rows": "mdspan<const float2, extents<signed char, dynamic_extent, 3>>",
    "Static": "mdspan<float, extents<int, 2, 3>>",
    "Columns": "mdspan<float, dextents<int, 2>, layout_left>",
}
SOURCE = """
#include <cuda_fp16.h>
#include <cuda/std/mdspan>
#include <cuda/std/span>
using namespace cuda::std;
namespace cupy { template <class T> struct complex { T m_data[2]; }; }
namespace pycuda { template <class T> struct complex { T _M_re, _M_im; }; }
__device__ unsigned char seen[64];
"""
SOURCE += "".join(
    f"struct {name} {{ {fields} }};\n"
    f"__global__ void take{name}({name} p) {{ memcpy(seen, &p, sizeof p); }}\n"
    for name, fields in STRUCTS.items()
)
SOURCE += "__constant__ Mixed mixed[2]; __constant__ Pair pair;\n" + "".join(
    f'extern "C" __global__ void take{name}({kind} p) {{ memcpy(seen, &p, sizeof p); }}\n'
    for name, kind in OTHERS.items()
)


@pytest.fixture(scope="module")
def module(controls):
    with pytest.MonkeyPatch.context() as patch:
        if controls:
            patch.setenv("CUDA_CTYPES_NVRTC", str(nvidia.libnvrtc("13.5")))
        if not nvrtc.available("nvrtcVersion"):
            pytest.skip("NVRTC is not installed")
        module = Device(0).compile(SOURCE)
    with module:
        yield module


@pytest.fixture
def echo(module, device, controls):
    return lambda name: CompiledEcho(module, controls, f"take{name}")


def record(*fields, base=c.Structure):
    return type("Record", (base,), {"_fields_": fields})


def three_ways(kernel, **options):
    options.update(grid=1, block=1)
    return [
        lambda value: kernel(value, **options),
        kernel.configure(**options),
        lambda value: kernel.bind(value, **options)(),
    ]


@pytest.mark.runs_kernels
def test_the_ways_to_write_one(echo):
    swapped = collections.namedtuple("Swapped", "b a")
    for value in [(1, 2), [1, 2], {"b": 2, "a": 1}, swapped(b=2, a=1), numpy.array([1, 2])]:
        assert echo("Pair")(value) == [struct.pack("ii", 1, 2)]
    assert echo("Choice")({"tag": 1, "f": 2}) == [struct.pack("if", 1, 2)]
    assert echo("Choice")((1, {"i": 2})) == [struct.pack("ii", 1, 2)]
    assert echo("Flags")((5, -1, b"ab")) == [b"\xfdab\0"]
    assert echo("Wrapper")((1, 2)) == echo("Wrapper")(((1, 2),)) == [struct.pack("hh", 1, 2)]
    assert echo("Halves")({"a": 1, "b": 0.5})[0][:4] == struct.pack("ee", 1, 0.5)


def test_a_mistake_names_its_field(echo, device):
    x = device.zeros(8, "float32")
    good = (1, x, (1, 2))
    for name, value, error, words in [
        ("Pair", (1,), ValueError, r"Pair p\): expected 2 values, for \(a, b\), not 1"),
        ("Pair", {"a": 1}, TypeError, "no value is given for b"),
        ("Pair", {"a": 1, "c": 2}, TypeError, r"no field 'c'; it has \(a, b\)"),
        ("Pair", {"a": 1, "b": 2, "c": 3}, TypeError, "no field 'c'"),
        ("Pair", (1, 2.0), TypeError, r"field b \(int\): expected an integer, not float"),
        ("Pair", collections.namedtuple("Other", "b c")(1, 2), TypeError, "no field 'c'"),
        ("Pair", {1, 2}, TypeError, "not set"),
        ("Params", (-1, x, (1, 2)), OverflowError, "field n "),
        ("Params", (1, x.view("int32"), (1, 2)), TypeError, "field x .*float32, not of int32"),
        ("Params", (1, [1.0], (1, 2)), TypeError, "field x .*host memory"),
        ("Params", (x, x, (1, 2)), TypeError, "field n "),
        ("Nested", ([good, (1, x, (1, "2"))], x), TypeError, r"field inner\[1\]\.scale\.y \(float"),
        ("Nested", ([good], x), ValueError, "field inner .*2 values, not 1"),
        ("Nested", ([good, good], x[1:]), ValueError, "field out .*alignment of 16"),
        ("Choice", {"tag": 1, "i": 1, "f": 2}, TypeError, r"one of \(i, f\)"),
        ("Choice", {"tag": 1}, TypeError, "no value is given for i or f"),
        ("Flags", (8, 0, b""), OverflowError, r"field low .*\(0 to 7\)"),
        ("Flags", (0, 16, b""), OverflowError, r"field high .*\(-16 to 15\)"),
        ("Flags", (0, 0, b"long"), ValueError, "field name .*3 bytes"),
    ]:
        assert_refused(echo(name), value, error, words)


@pytest.mark.runs_kernels
def test_memory_inside_is_checked_like_any_argument(echo, device):
    x, texture = device.zeros(8, "float32"), device.texture([1], dtype="float32")
    for value in (x, WithInterface(x)):
        [seen] = echo("Params")({"n": 8, "x": value, "scale": 1 + 2j})
        assert seen[:4] + seen[8:] == struct.pack("<IQff", 8, x.ptr, 1, 2)
    assert echo("Sampled")((texture,)) == [struct.pack("Q", int(texture.handle))]
    bound = echo("Params").kernel.bind((8, x, (1, 2)), grid=1, block=1)
    bound()
    x.close()
    assert_refused(echo("Params"), (8, x, (1, 2)), ValueError, "field x .*closed")
    with pytest.raises(ValueError, match="closed"):
        bound()


@pytest.mark.parametrize("form", [tuple, list, lambda v: dict(zip(["inner", "out"], v))])
def test_memory_inside_outlives_the_launch(module, device, stand_in, form):
    kernel, stream = module["takeNested"], device.stream()
    for launch in three_ways(kernel, stream=stream) * 2:
        arrays = [device.empty(4, "float32") for _ in range(3)]
        launch(form([[(4, each, (0, 0)) for each in arrays[:2]], arrays[2]]))
        stand_in.executed()
        arrays[1].close()
        assert len(stand_in.executed()) == 1  # which it had to wait for


@cpython_only
@pytest.mark.parametrize("way", range(3))
def test_a_foreign_array_outlives_the_dict_that_held_it(module, device, stand_in, way):
    launch = three_ways(module["takeNested"], stream=device.stream())[way]
    inner, alive = {"n": 4, "x": None, "scale": (0, 0)}, weakref.WeakSet()
    for _ in range(4):
        inner["x"] = WithInterface(device.empty(4, "float32"))
        alive.add(inner["x"])
        launch({"inner": [inner, inner], "out": None})
    inner.clear()
    collect()
    assert len(alive) == 4
    assert eventually(lambda: stand_in.finish() or not alive)


def test_the_usual_forms_take_the_quick_way(module, device, stand_in, monkeypatch):
    x, named = device.zeros(8, "float32"), collections.namedtuple("Params", "n x scale")
    launches = three_ways(module["takeParams"])
    launches[0]((8, x, (1, 2)))
    monkeypatch.delattr(Launcher, "run")
    for value in [(8, x, (1, 2)), [8, x, 1 + 2j], named(8, x, [1, 2])]:
        for launch in launches:
            launch(value)
            launch(dict(zip(named._fields, value)))
    seen = [each["arguments"] for each in stand_in.launches()]
    assert seen == [[struct.pack("<I4xQff", 8, x.ptr, 1, 2)]] * 19


def test_a_bound_launch_sees_that_a_slice_inside_was_closed(module, device):
    part = device.zeros(8, "float32")[4:]
    launch = module["takeParams"].bind((4, part, (1, 2)), grid=1, block=1)
    launch()
    part.close()
    with pytest.raises(ValueError, match=r"field x .*closed"):
        launch()


@pytest.mark.parametrize("row", [list, numpy.array])
def test_a_bound_launch_keeps_the_values_that_it_was_given(module, device, stand_in, row):
    x = device.zeros(8, "float32")
    for array in (x, WithInterface(x)):
        value = {"n": 8, "x": array, "scale": row([1, 2])}
        launch = module["takeParams"].bind(value, grid=1, block=1)
        value["n"], value["scale"][0] = 9, 9
        launch(), launch()
        wanted = [struct.pack("<I4xQff", 8, x.ptr, 1, 2)]
        assert [each["arguments"] for each in stand_in.launches()] == [wanted] * 2


@pytest.mark.runs_kernels
def test_a_record_with_the_same_fields(echo):
    wanted = [struct.pack("ii", 1, 2)]
    for value in [
        record(("a", c.c_int), ("b", c.c_int))(1, 2),
        record(("first", c.c_uint), ("second", c.c_int))(1, 2),
        (c.c_int * 2)(1, 2),
        (c.c_ubyte * 8)(*wanted[0]),
        numpy.array([(1, 2)], [("a", "i4"), ("b", "i4")]),
        numpy.array([((1, 2),)], [("both", "i4", 2)])[0],
    ]:
        assert echo("Pair")(value) == wanted
    padded = record(("n", c.c_uint), ("pad", c.c_int), ("x", c.c_void_p), ("scale", c.c_float * 2))
    assert echo("Params")(padded(1, 0, 64, (1, 2))) == [struct.pack("<I4xQff", 1, 64, 1, 2)]
    halves = record(("a", c.c_uint16), ("b", c.c_uint16), ("rest", c.c_uint16))
    assert echo("Halves")(halves(1, 2))[0][:4] == b"\1\0\2\0"


def test_a_record_of_the_same_size_with_other_fields(echo):
    ints = ("a", c.c_int), ("b", c.c_int)
    for value, error, words in [
        (
            record(("a", c.c_int), ("b", c.c_float))(),
            TypeError,
            r"field b \(int32 at byte 4\).*float32",
        ),
        (record(*ints[::-1])(), TypeError, r"field a \(int32 at byte 0\).*a \(int32 at byte 4\)"),
        (record(("both", c.c_int64))(), TypeError, "int64"),
        (record(("a", c.c_short), ("b", c.c_int))(), TypeError, "int16"),
        (record(*ints, base=c.BigEndianStructure)(), TypeError, "big-endian"),
        (record(("a", c.c_uint), ints[1])(2**31), OverflowError, "field a"),
        (record(ints[0])(), ValueError, "8 bytes"),
        (numpy.zeros(1, "f4,f4"), TypeError, "float32"),
        (numpy.zeros(1, ">i4,>i4"), TypeError, "big-endian"),
        (numpy.complex64(1), TypeError, "float32"),
        (numpy.int64(1), TypeError, "not int64"),
        (c.c_double(1), TypeError, "not c_double"),
    ]:
        assert_refused(echo("Pair"), value, error, words)
    bits = record(("low", c.c_ubyte, 4), ("high", c.c_ubyte, 4), ("name", c.c_char * 3))
    assert_refused(echo("Flags"), bits(), TypeError, "of 3 bits.*of 4 bits")


@pytest.mark.runs_kernels
def test_bit_fields_are_where_the_compiler_and_ctypes_put_them(echo):
    nibbles, word = [("low", c.c_uint, 4), ("high", c.c_uint, 4)], [("a", c.c_uint, 1)]
    word += [("b", c.c_uint, 31)]
    assert echo("Word").kernel.parameters[0].size == 4
    for values in [(1, 0), (0, 2**31 - 1), (1, 2**30)]:
        wanted = [struct.pack("I", values[0] | values[1] << 1)]
        assert echo("Word")(values) == echo("Word")(record(*word)(*values)) == wanted
    assert echo("Nibbles")(record(*nibbles)(1, 2))[0][0] == 0x21
    assert_refused(echo("Nibbles"), record(*nibbles[::-1])(), TypeError, "at bit 0.*at bit 4")
    assert_refused(echo("Word"), record(*word[::-1])(), TypeError, "at bit 0.*at bit 31")


@pytest.mark.runs_kernels
def test_a_bit_field_with_no_name_takes_no_value(echo):
    for value in [(1, 2), {"a": 1, "b": 2}]:
        assert echo("Gap")(value) == [struct.pack("i4xi", 1, 2)]


@pytest.mark.runs_kernels
def test_other_libraries_complex_takes_a_number(echo):
    for name, code in [("Cupy", "ff"), ("Pycuda", "dd")]:
        for value in (1 + 2j, numpy.complex64(1 + 2j), (1, 2)):
            assert echo(name)(value) == [struct.pack(code, 1, 2)]
        assert echo(name)(3) == [struct.pack(code, 3, 0)]


MIXED = [("id", "<i4"), ("at", "<f4", (2,))]
NOT_MIXED = [
    [("id", "<f4"), ("at", "<f4", (2,))],
    [("id", "<u4"), ("at", "<f4", (2,))],
    [("id", ">i4"), ("at", "<f4", (2,))],
    MIXED[::-1],
    [*MIXED, ("more", "<i4")],
]


def arrays_of_records(device, descr):
    host = numpy.zeros(2, descr)
    yield device.upload(host)
    yield device.upload(memoryview(host))
    yield (
        foreign := WithInterface(device.alloc(32), shape=(2,), typestr=host.dtype.str, descr=descr)
    )
    yield device.borrow(foreign)
    pinned = device.alloc_host(host.nbytes)
    yield numpy.frombuffer(pinned.memory, host.dtype)


@pytest.mark.runs_kernels
def test_an_array_of_records_must_have_the_structs_fields(echo, device):
    kernel = echo("MixedPointer")
    in_ctypes = record(("id", c.c_int), ("at", c.c_float * 2)) * 2
    for good in [*arrays_of_records(device, MIXED), device.upload(in_ctypes())]:
        assert address(kernel(good)[0])
        # Its quick launch must not be shared with that of a pointer to another struct.
        assert_refused(echo("PairPointer"), good, TypeError, "8 bytes, and the array's records 12")
        assert_refused(echo("Floats"), good, TypeError, "float32 at byte 0")
    for descr in NOT_MIXED:
        for bad in arrays_of_records(device, descr):
            assert_refused(kernel, bad, TypeError, "the array's record")
    for good in arrays_of_records(device, [("x", "<f4"), ("y", "<f4")]):
        assert address(echo("Floats")(good)[0])


def test_so_must_the_records_that_are_copied_to_or_from_a_global(module, device):
    mixed, values = module.globals["mixed"], numpy.array([(1, (2, 3)), (4, (5, 6))], MIXED)
    mixed.write(values)
    for descr in NOT_MIXED:
        other = numpy.zeros(1, descr)
        for copy, end in [(mixed.write, other), (mixed.read_into, other.repeat(2))]:
            with pytest.raises(TypeError, match="the array's record"):
                copy(end)
        with pytest.raises(TypeError, match="the array's record"):
            mixed.copy_from(device.upload(other))
    mixed.read_into(back := numpy.zeros(2, MIXED))
    assert back.tobytes() == mixed.read() == values.tobytes()
    module.globals["pair"].write(record(("a", c.c_int), ("b", c.c_int))(1, 2))
    with pytest.raises(TypeError, match="field a"):
        module.globals["pair"].write(record(("b", c.c_int), ("a", c.c_int))(3, 4))
    assert module.globals["pair"].tolist() == [1, 2]


@pytest.mark.runs_kernels
def test_an_array_is_a_span_or_an_mdspan(echo, device):
    x = device.zeros((2, 3, 2), "float32")
    matrix = x.view("float32", (4, 3))
    for name, value, code, lengths in [
        ("Span", x, "Q", [12]),
        ("Span", WithInterface(x), "Q", [12]),
        ("Span", (x, 5), "Q", [5]),
        ("Wide", x, "Q", [3]),
        ("Bytes", x, "Q", [48]),
        ("Fixed", x.view("int32")[:4], "", []),
        ("Matrix", matrix, "ii", [4, 3]),
        ("Matrix", WithInterface(x, shape=(6, 2)), "ii", [6, 2]),
        ("Rows", x, "b7x", [2]),
        ("Static", matrix[:2], "", []),
    ]:
        assert echo(name)(value) == [struct.pack(f"Q{code}", x.ptr, *lengths)], name
    host = device.alloc_host(8)
    for value in (host, numpy.frombuffer(host.memory, "float32")):
        assert echo("Span")(value) == [struct.pack("QQ", host.ptr, 2)]
    assert echo("Span")(x[:0]) == [bytes(16)]
    assert echo("Viewing")((7, x))[0][8:] == struct.pack("QQ", x.ptr, 12)


def test_an_array_that_a_span_cannot_describe(echo, device):
    x = device.zeros((4, 3), "float32")
    for name, value, error, words in [
        ("Span", x.view("int32"), TypeError, "float32, not of int32"),
        ("Span", WithInterface(x, data=(x.ptr, True)), TypeError, "read-only"),
        ("Span", numpy.zeros(2, "float32"), TypeError, "not device memory"),
        ("Wide", x[:1], ValueError, "no whole number of float4"),
        ("Fixed", x.view("int32"), ValueError, r"shape \(4\)"),
        ("Matrix", x.view("float32"), ValueError, r"shape \(any, any\)"),
        ("Matrix", x.view("float32", (2, 3, 2)), ValueError, r"shape \(any, any\)"),
        ("Rows", x, ValueError, r"shape \(any, 3\)"),
        ("Rows", device.zeros((50, 3, 2), "float32"), OverflowError, "150 does not fit"),
        ("Static", x, ValueError, r"shape \(2, 3\)"),
        ("Columns", x, TypeError, "not Buffer"),
    ]:
        assert_refused(echo(name), value, error, words)
    with pytest.raises(ValueError, match="not contiguous"):
        gaps = WithInterface(x, shape=(6,), strides=(8,))
        echo("Span").kernel(gaps, grid=1, block=1, strided=True)


def test_a_spans_buffer_is_quick_and_outlives_the_launch(module, device, stand_in, monkeypatch):
    launches = three_ways(module["takeSpan"], stream=device.stream())
    launches[0](device.zeros(1, "float32"))
    monkeypatch.delattr(Launcher, "run")
    for launch in launches:
        launch(x := device.empty(4, "float32"))
        stand_in.executed()
        x.close()
        assert stand_in.executed()  # which it had to wait for
