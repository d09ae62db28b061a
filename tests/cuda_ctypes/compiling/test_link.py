"""`cuda_ctypes.link`, with the real nvJitLink of CUDA 12 and 13."""

import functools

import pytest

from cuda_ctypes import Module, compile
from cuda_ctypes._compiling.linking import _IN_CUDA_12
from cuda_ctypes._formats.images import images
from cuda_ctypes._formats.type_table import TypeTable
from tests.support import nvidia
from tests.support.building import fresh

MAIN = """
__device__ float helper(float);
template <class T> __global__ void apply(T *x) { *x = helper(*x); }
"""
HELPER = "__device__ float helper(float x) { return 3 * x; }  // Grüße"


@functools.cache
def package_with_linker(release):
    wheel = "nvidia-nvjitlink" + "-cu12" * (release == "12.9")
    [library] = nvidia.wheels(f"{wheel}=={release}.*").glob("nvidia/*/lib/libnvJitLink.so.*")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_CTYPES_NVJITLINK", str(library))
        module = fresh("nvjitlink")
        assert module.available("nvJitLinkCreate")
    return __import__(module.__package__)


@pytest.fixture
def package(release):
    return package_with_linker(release)


def part(source, output, arch="sm_90"):
    names = ["apply<float>"] * (source == MAIN)
    return compile(source, arch, ["-rdc=true"], output=output, names=names)


@pytest.mark.parametrize(
    "outputs",
    [("ltoir", "ltoir"), ("ptx", "cubin"), ("ltoir", "ptx"), ("cubin", "ltoir")],
    ids="+".join,
)
def test_each_kind_links_loads_and_launches(package, device, stand_in, outputs):
    cubin = package.link(map(part, [MAIN, HELPER], outputs), "sm_90")
    assert cubin.names == {"apply<float>": "_Z5applyIfEvPT_"}
    is_inlined = b".text._Z6helperf" not in cubin
    assert is_inlined == (outputs == ("ltoir", "ltoir"))
    Module(cubin, device)["apply<float>"](4096, grid=1, block=1)
    assert len(stand_in.launches()) == 1


def test_files_as_people_save_them(package, write):
    helper = "\ufeff// Grüße\n" + part(HELPER, "ptx")
    files = [write("main.ltoir", part(MAIN, "ltoir")), write("h.ptx", helper.replace("\n", "\r\n"))]
    assert images(package.link(files, "sm_90"))[0].kernels == ["_Z5applyIfEvPT_"]


@pytest.mark.parametrize("output", ["ptx", "ltoir"])
def test_an_undefined_function_is_an_error_with_the_log(package, output):
    with pytest.raises(package.CompileError, match="does not link") as raised:
        package.link([part(MAIN, output)], "sm_90")
    assert "_Z6helperf" in raised.value.log


@pytest.mark.parametrize("outputs", [("ptx", "cubin"), ("cubin", "ptx"), ("ltoir", "ltoir")])
def test_a_second_definition_is_an_error(package, outputs):
    shared = "template <class T> __global__ void k(T) {} template __global__ void k(int);"
    shared += "static __device__ int own; inline __device__ __noinline__ int f() { return own; }"
    shared += "__device__ float helper(float); __device__ float %s() { return helper(f()); }"
    pair = [part(shared % name, output) for name, output in zip("ab", outputs)]
    package.link([*pair, part(HELPER, outputs[0])], "sm_90")
    for source in (HELPER, "__device__ int helper[3] = {1};", "__global__ void helper() {}"):
        with pytest.raises(package.CompileError, match=r"(?i)multipl.*helper|helper.*multipl"):
            package.link([part(source, output) for output in outputs], "sm_90")


def test_a_second_definition_is_seen_past_what_looks_like_a_comment(package):
    text = '.version 8.0\n.target sm_80\n.address_size 64\n.file 1 "src/*/k.cu"\n'
    for definition in (
        ".entry k() { ret; }",
        ".func (.reg .b32 r) k() { ret; }",
        ".global .b8 j[2], k;",
    ):
        with pytest.raises(package.CompileError, match="Multiple definition of 'k'"):
            package.link([f"{text}.visible {definition}"] * 2, "sm_90")


def test_a_global_with_no_type_does_not_take_that_of_a_static():
    plain = ".version 8.0\n.target sm_80\n.address_size 64\n.visible .global .u32 x[2];"
    other = part("static __device__ float x[2]; __global__ void k(int n) { x[n]++; }", "ptx")
    cubin = package_with_linker("13.5").link([plain, other], "sm_90")
    assert TypeTable(cubin).variable("x").kind == "opaque"


@pytest.mark.slow
def test_nvjitlink_12_takes_each_architecture_that_we_let_through():
    empty = ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry k() { ret; }"
    for number in " ".join(_IN_CUDA_12.values()).split():
        assert images(package_with_linker("12.9").link([empty], f"sm_{number}"))[0].kernels == ["k"]


def test_other_refusals(package):
    helper = part(HELPER, "cubin")
    for arguments, words in [
        (([helper], "sm_80"), "sm_80|arch"),
        (([helper], "sm_90", ["-nonsense"]), "-nonsense"),
        (([helper], "sm_999"), "sm_999"),
        (([".version 8.0\n.target sm_80\noops"], "sm_90"), "line 3"),
    ]:
        with pytest.raises(package.CompileError, match=words):
            package.link(*arguments)


@pytest.mark.parametrize(
    ("codes", "error", "words"),
    [
        ("one text", TypeError, "must be a list"),
        ([], ValueError, "nothing to link"),
        ([7], TypeError, "input 0 must be PTX"),
        (["helper.cubin"], ValueError, r"pass a pathlib\.Path"),
        ([b""], ValueError, "is no PTX"),
    ],
)
def test_bad_arguments(codes, error, words):
    with pytest.raises(error, match=words):
        package_with_linker("13.5").link(codes, "sm_90")


@pytest.mark.parametrize("output", ["cubin", "ltoir"])
def test_code_that_is_cut_short_is_refused(package, output):
    code = part(HELPER, output)
    for length in (4, 20, len(code) // 2):
        with pytest.raises((ValueError, package.CompileError)):
            package.link([code[:length]], "sm_90")
