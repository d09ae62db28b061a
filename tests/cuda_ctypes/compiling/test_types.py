"""Types come from the compiler, and stay with the code. readelf judges how DWARF is read."""

import ctypes
import inspect
import re
import struct
import subprocess

import pytest

import ptx
from cuda_ctypes import Module, compile, runtime
from cuda_ctypes._compiling import describing
from cuda_ctypes._formats.cuda_types import _STEMS, cuda_type
from cuda_ctypes._formats.dwarf import read_entries
from cuda_ctypes._formats.type_table import TypeTable
from cuda_ctypes._objects.dtypes import DTYPES
from cuda_ctypes._support.device_arrays import address_of_array
from tests.support import nvidia
from tests.support.building import fresh
from tests.support.needs import program

VARIED = """
struct Base { int b; };
enum Sign : short { minus = -1, plus = 300 };
namespace geo { struct Node { Node *next; double at[2][300]; }; }
typedef struct : Base {
    const float *__restrict__ x; unsigned low : 3; int high : 7; union { int i; float f; };
    Sign sign;
} Everything;
extern "C" __global__ void k(Everything all, geo::Node *node, bool, float (*rows)[4]) {
    node->at[0][0] = 1;
}
__constant__ float table[3][4];
"""
ATTRIBUTES = {"name": 3, "byte_size": 11, "bit_offset": 12, "bit_size": 13, "const_value": 28}
ATTRIBUTES.update(count=55, encoding=62, type=73, MIPS_linkage_name=0x2007)


def as_readelf_reads(path):
    """For each entry's offset: its parent's, and its attributes."""
    text = subprocess.check_output(
        [program("readelf"), "--debug-dump=info", path], text=True, stderr=subprocess.DEVNULL
    )
    entries, parents = {}, {-1: None}
    for level, offset, body in re.findall(
        r"<(\d+)><(\w+)>: Abbrev Number: [1-9].*((?:\n    <.*)*)", text
    ):
        parents[int(level)], attributes = int(offset, 16), {}
        for name, value in re.findall(r"DW_AT_(\w+) *: <?([^\t\n]*?)>?(?:\t.*)?$", body, re.M):
            if name in ATTRIBUTES:
                attributes[ATTRIBUTES[name]] = value if "name" in name else int(value, 0)
        entries[int(offset, 16)] = parents[int(level) - 1], attributes
    return entries


def as_we_read(code):
    entries = read_entries(code)
    parents = {child: offset for offset, entry in entries.items() for child in entry.children}
    return {
        offset: (
            parents.get(entry),
            {key: value for key, value in entry.attributes.items() if key in ATTRIBUTES.values()},
        )
        for offset, entry in entries.items()
    }


def test_dwarf_is_read_as_readelf_reads_it(release, write):
    cubin = compile(VARIED, "sm_90", ["-G"], output="cubin")
    wanted = as_readelf_reads(write("k.cubin", cubin))
    assert len(wanted) > 40 and as_we_read(cubin) == wanted
    # ptxas rewrites the places of parameters, which moves the entries that follow.
    from_ptx = as_we_read(compile(VARIED, "sm_90", ["-G"]).encode())
    without_references = [
        [{**attributes, ATTRIBUTES["type"]: 0} for _, attributes in entries.values()]
        for entries in (from_ptx, wanted)
    ]
    assert without_references[0] == without_references[1]


def test_what_is_made_of_it(release):
    table = TypeTable(compile(VARIED).encode())
    everything, node, flag, rows = table.kernel("k").parameters
    assert [(f.name, f.type.kind, f.offset, f.bits) for f in everything.type.fields] == [
        ("b", "int32", 0, None),
        ("x", "pointer", 8, None),
        ("low", "uint32", 16, (0, 3)),
        ("high", "int32", 16, (3, 7)),
        ("", "union", 20, None),
        ("sign", "integer", 24, None),
    ]
    assert (node.name, node.type.target.size, str(flag)) == ("node", 4808, "bool")
    assert (str(rows), table.variable("table").name) == ("float (*) [4] rows", "float[3][4]")


def test_the_compiler_agrees_with_what_is_known_of_cudas_structs(release):
    names = [f"{stem}{count}" for stem in _STEMS for count in (1, 2, 3, 4)]
    names += ["dim3", "__half", "__half2", "__nv_bfloat16", "__nv_bfloat162", "__nv_fp8x4_e4m3"]
    names += ["__nv_fp8_e5m2", "__nv_fp8x2_e5m2"]
    names += ["double4_16a", "double4_32a", "ulonglong4_32a"] * (release == "13.5")
    claims = [
        f'static_assert(sizeof({n}) == {kind.size} && alignof({n}) == {kind.alignment}, "{n}");'
        for n, kind in zip(names, map(cuda_type, names))
    ]
    kernel = f'extern "C" __global__ void k({", ".join(names)}) {{}}'
    code = compile("\n".join(["#include <cuda_fp8.h>", *claims, kernel]))
    assert [
        (each.type.kind, each.type.alignment)
        for each in TypeTable(code.encode()).kernel("k").parameters
    ] == [(kind.kind, kind.alignment) for kind in map(cuda_type, names)]


def test_a_users_struct_may_have_the_name_of_one_of_cudas(device, stand_in, release):
    source = """
    namespace my { struct float2 { int x, y; }; template <class T> struct complex { T im, re; }; }
    __global__ void k(my::float2 v, my::complex<float> z) {}"""
    kernel = device.compile(source, cache=False)["k"]
    kernel((1, 2), {"re": 3, "im": 4}, grid=1, block=1)
    assert stand_in.launches()[0]["arguments"] == [struct.pack("ii", 1, 2), struct.pack("ff", 4, 3)]
    with pytest.raises(TypeError, match="not complex"):
        kernel((1, 2), 3 + 4j, grid=1, block=1)


@pytest.mark.parametrize(
    ("source", "count"),
    [
        ("__global__ void k(int, const float *, float4, float **, void *, char) {}", 0),
        ('#include <cuda_fp16.h>\n__global__ void k(__half2 *, __half) { printf("a"); }', 0),
        ("#include <cuda/std/limits>\n__global__ void k(float *x) { *x = sinf(*x); }", 0),
        ('extern "C" __global__ void k() {}', 0),
        ('extern "C" __global__ void k(int) {}', 1),
        ("struct S {}; __global__ void k(S *) {}", 1),
        ("__global__ void k(cudaSurfaceObject_t) {}", 1),
        ("enum E {}; __global__ void k(E) {}", 1),
        ("__device__ int counter;", 1),
    ],
)
def test_the_second_run_is_made_only_where_types_need_it(type_runs, tmp_path, source, count):
    for _ in ("compiled", "from the cache"):
        compile(source, "sm_90", output="cubin", cache=True)
        assert len(type_runs) == count


HIDDEN = """
#define OPEN namespace lib {
OPEN extern "C" __global__ void scoped(float a) {} }
__device__ void overloaded(int) {}
extern "C" __global__ void overloaded(float a) {}
namespace { struct S { float a; }; __global__ void unnamed(S s) {} }
struct Debug {
#ifdef __CUDACC_DEBUG__
    int a;
#else
    float a;
#endif
};
__global__ void same_macros(Debug d) {}
__device__ int counter;
"""


def assert_knows_its_types(module, stand_in):
    for name, value in [("scoped", 2), ("overloaded", 2), ("unnamed", (2,)), ("same_macros", (2,))]:
        module[name](value, grid=1, block=1)
        assert stand_in.launches()[0]["arguments"] == [struct.pack("f", 2)], name
    assert {name: each.dtype for name, each in module.globals.items()} == {"counter": "int32"}


@pytest.mark.parametrize("options", [[], ["-lineinfo", "-dopt", "on"], ["-arch", "sm_90"]])
def test_no_kernel_hides_its_types(device, stand_in, release, options):
    assert_knows_its_types(device.compile(HIDDEN, options=options, cache=False), stand_in)


def test_types_stay_with_the_code_in_a_file(device, stand_in, write):
    text = compile(HIDDEN, "sm_90")
    assert_knows_its_types(Module(write("k.ptx", text.replace("\n", "\r\n")), device), stand_in)
    assert_knows_its_types(ptx.load(text, device), stand_in)
    cubin = compile(HIDDEN, "sm_90", output="cubin")
    assert_knows_its_types(Module(write("k.cubin", cubin), device), stand_in)
    with pytest.raises(ValueError, match="types that the code carries are cut short"):
        Module(cubin[:-40], device)


@pytest.mark.parametrize("output", ["ptx", "cubin", "ltoir"])
def test_types_stay_with_the_code_through_a_link(device, stand_in, write, monkeypatch, output):
    monkeypatch.setenv("CUDA_CTYPES_NVJITLINK", str(nvidia.library("nvjitlink")))
    other = 'extern "C" __global__ void other(short n) {}'
    parts = [compile(each, "sm_90", ["-rdc=true"], output=output) for each in (HIDDEN, other)]
    linked = fresh().link([write("part", parts[0]), parts[1]], "sm_90")
    module = Module(bytes(linked), device)
    assert_knows_its_types(module, stand_in)
    assert module["other"].signature == "other(short)"


def test_the_types_of_a_kernel_whose_ptx_was_changed_are_not_used(device):
    text = compile('extern "C" __global__ void k(int a) {}', "sm_90")
    longer = text.replace(".u32 k_param_0", ".u32 k_param_0, .param .u64 counts")
    for edited in (longer, text.replace(".u32 k_param_0", ".f32 k_param_0")):
        assert ptx.load(edited, device)["k"].signature is None


@pytest.mark.parametrize("load", [Module, ptx.load])
@pytest.mark.parametrize("linkage", ["", 'extern "C"'])
def test_a_type_that_was_edited_is_the_one_that_counts(device, stand_in, load, linkage):
    text = compile(f"{linkage} __global__ void k(float a) {{}} __device__ float g;", "sm_90")
    module = load(text.replace(".f32", ".s32"), device)
    module["k"](2, grid=1, block=1)
    assert stand_in.launches()[0]["arguments"] == [struct.pack("i", 2)]
    assert (module.globals["g"].dtype, load(text).globals["g"].dtype) == ("int32", "float32")


@pytest.mark.parametrize("linkage", ["", 'extern "C"'])
def test_a_type_that_was_edited_before_a_link_is_withdrawn(device, stand_in, monkeypatch, linkage):
    monkeypatch.setenv("CUDA_CTYPES_NVJITLINK", str(nvidia.library("nvjitlink")))
    source = f"{linkage} __global__ void k(float a, double b) {{}} __device__ float g;"
    text = compile(source, "sm_90", ["-rdc=true"])
    module = Module(bytes(fresh().link([text.replace(".f32", ".s32")], "sm_90")), device)
    with pytest.raises(TypeError, match=r"module\.kernel"):
        module["k"](2, 3, grid=1, block=1)
    module["k"](ctypes.c_int(2), 3, grid=1, block=1)
    assert stand_in.launches()[0]["arguments"] == [struct.pack("i", 2), struct.pack("d", 3)]
    assert module.globals["g"].dtype == "uint8"


@pytest.mark.parametrize("output", ["ptx", "ltoir"])
def test_a_linked_static_does_not_lend_its_type_to_a_global(device, monkeypatch, output):
    monkeypatch.setenv("CUDA_CTYPES_NVJITLINK", str(nvidia.library("nvjitlink")))
    kinds = {"a": "float", "b": "static int", "c": "static unsigned"}
    a, b, c = (
        compile(
            f"__device__ {kind} x = 3; __global__ void {name}() {{ x += 1; }}",
            "sm_90",
            ["-rdc=true"],
            output=output,
        )
        for name, kind in kinds.items()
    )
    link = fresh().link
    for parts, dtype in [([a, b], "float32"), ([b, a], "float32"), ([b], "int32")]:
        x = Module(bytes(link(parts, "sm_90")), device).globals["x"]
        assert (x.dtype, x.tolist()) == (dtype, 3)
    assert Module(bytes(link([b, c], "sm_90")), device).globals["x"].dtype == "uint8"


def test_parameters_have_the_sources_names_even_after_one_run(device, type_runs, tmp_path):
    kernel = device.compile("__global__ void k(int count, float *x) {}", cache=tmp_path)["k"]
    assert repr(kernel) and not type_runs
    assert list(map(str, kernel.parameters)) == ["s32 count", "ptr x"]
    assert str(inspect.signature(kernel)).startswith("(count: 'int', x: 'float*', /, *, grid")
    assert len(type_runs) == 1


def test_an_error_has_the_sources_names_even_after_one_run(device, type_runs, tmp_path):
    kernel = device.compile("__global__ void k(int count, float *x) {}", cache=tmp_path)["k"]
    kernel(1, None, grid=1, block=1)
    assert not type_runs
    with pytest.raises(TypeError, match=r"k, parameter 0 \(int count\): expected an integer"):
        kernel(1.5, None, grid=1, block=1)
    with pytest.raises(TypeError, match=r"k\(int count, float\* x\) takes 2"):
        kernel(1, grid=1, block=1)
    assert len(type_runs) == 1


def test_a_probe_that_does_not_compile_costs_no_types(device, type_runs):
    source = """
    template <class T> struct Never { static_assert(sizeof(T) == 0, "only for pointers"); };
    extern "C" __global__ void k(Never<int> *handle, float a) {}"""
    assert device.compile(source, cache=False)["k"].signature == "k(Never<int>*, float)"
    assert len(type_runs) == 2


def test_types_that_cannot_be_had_are_not_lost_in_silence(device, monkeypatch):
    options = describing._debug_options
    monkeypatch.setattr(describing, "_debug_options", lambda given: [*options(given), "-Dx=+"])
    source = (
        'extern "C" __global__ void c(float x) {} __global__ void cxx(float) {} __device__ int g;'
    )
    module = device.compile(source, cache=False)
    with pytest.raises(
        TypeError, match=r"types of c are not known: with -G.*error.*module\.kernel"
    ):
        module["c"]
    module.kernel("c", ["f32"])(2, grid=1, block=1)
    module["cxx"](2, grid=1, block=1)
    with pytest.raises(TypeError, match="type of g is not known"):
        module.globals["g"]


GLOBALS = {
    "int a": ("int32", ()),
    "const unsigned short b[2][3] = {}": ("uint16", (2, 3)),
    "float4 c[5]": ("float32", (5, 4)),
    "__half d[2]": ("float16", (2,)),
    "bool e": ("bool", ()),
    "float *f[2]": ("uint64", (2,)),
    "struct { int a; float b; } g[2]": ("uint8", (16,)),
    "struct { double a[2], b; } h": ("float64", (3,)),
    "enum : unsigned { top = ~0u } i": ("uint32", ()),
    "char j[3]": ("int8", (3,)),
}


def test_a_global_has_its_type_and_shape(device, release):
    source = "#include <cuda_fp16.h>\n" + "".join(f"__device__ {each};\n" for each in GLOBALS)
    found = device.compile(source + "namespace n { __constant__ long long k; }").globals
    assert [(found[n].dtype, found[n].shape) for n in "abcdefghijk"] == [
        *GLOBALS.values(),
        ("int64", ()),
    ]
    found["a"].fill(1)
    assert found["a"].tolist() == 1


def test_so_has_a_global_of_plain_ptx(device):
    text = """.version 7.8\n.target sm_60\n.address_size 64
    .visible .global .u32 a = 42;
    .visible .const .align 8 .v2 .f32 b[3];
    .visible .global .s16 c[2] [3];
    .visible .global .f64 d[] = {1.0, 2.0};
    .visible .global .align 4 .b8 e[8];"""
    for module in (Module(text, device), ptx.load(text, device)):
        assert [(each.dtype, each.shape) for each in module.globals.values()] == [
            ("uint32", ()),
            ("float32", (3, 2)),
            ("int16", (2, 3)),
            ("float64", (2,)),
            ("uint8", (8,)),
        ]


def test_a_launch_and_a_checked_call_take_the_same_arrays(device, stand_in):
    """The rule is written twice, since generated bindings carry theirs and know no C++ types."""
    kinds = {"signed char": ctypes.c_byte, "unsigned char": ctypes.c_ubyte, "bool": ctypes.c_bool}
    for name in ("short", "int", "long long"):
        for sign, letter in [("", ""), ("unsigned ", "u")]:
            kinds[sign + name] = getattr(ctypes, f"c_{letter}{name.replace(' ', '')}")
    kinds.update({"float": ctypes.c_float, "double": ctypes.c_double, "void *": ctypes.c_void_p})
    kinds.update(float2=runtime.float2, double2=runtime.double2, float4=runtime.float4)
    source = "".join(f"__global__ void k{n}({name} *x) {{}}" for n, name in enumerate(kinds))
    module = device.compile(source)

    def takes(function, *arguments, **options):
        try:
            function(*arguments, **options)
        except TypeError:
            return False
        return True

    for x in [device.alloc(64), *(device.empty(16, dtype) for dtype in DTYPES)]:
        launched = [takes(module[f"k{n}"], x, grid=1, block=1) for n in range(len(kinds))]
        called = [takes(address_of_array, x, 0, "x", kind) for kind in kinds.values()]
        assert dict(zip(kinds, launched)) == dict(zip(kinds, called)), x
