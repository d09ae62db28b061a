"""CUDA's own headers, the usual includes of a `.cu` file, and the user's."""

import ctypes
import gc
import os
import re
import runpy
import shutil
import weakref

import pytest

from cuda_ctypes import CompileError, compile
from cuda_ctypes._compiling import compilers, installations, unpacking
from cuda_ctypes._compiling.system_headers import FIRST, LAST
from cuda_ctypes._formats.signatures import read_signature
from tests.support import nvidia
from tests.support.building import ROOT, fresh

from .conftest import wheels_of
from .test_signatures import assert_read_as_cxxfilt_does

USUAL = "".join(f"#include <{name}>\n" for name in [*FIRST, *LAST] if "/" not in name)
USING_THEM = """
struct Pair { char tag; std::int32_t count; };
constexpr float lowest = -INFINITY;
__global__ void usual(uint64_t *out, float *x, std::size_t n) {
    assert(n < INT_MAX);
    out[0] = UINT64_MAX - offsetof(Pair, count) - CUDA_VERSION;
    x[0] = std::isnan(x[1]) ? lowest : std::sqrt(x[1]) * M_PI + std::abs(x[2]) / FLT_MAX + NAN;
    std::printf("%f", x[0]);
}
"""


def test_the_usual_includes(release):
    assert compile(USUAL + USING_THEM).log == ""


def test_small_floats_and_tensor_cores(release):
    source = """
    #include <cuda_bf16.h>
    #include "cuda_fp16.h"
    #include <cuda_fp8.h>
    #include <mma.h>
    using namespace nvcuda::wmma;
    __global__ void k(const half *a, float *c, __nv_bfloat16 b, __nv_fp8_e4m3 e) {
        fragment<matrix_a, 16, 16, 16, half, row_major> left;
        load_matrix_sync(left, a, 16);
        *c = float(left.x[0]) + float(b) + float(e);
    }"""
    assert "wmma.load" in compile(source, "sm_90")


@pytest.mark.slow
@pytest.mark.parametrize("first", [USUAL, ""], ids=["after the usual ones", "before them"])
def test_cub_cooperative_groups_and_the_cxx_library(release, first):
    source = """
    #include <cooperative_groups.h>
    #include <cooperative_groups/reduce.h>
    #include <cub/cub.cuh>
    #include <cuda/atomic>
    #include <cuda/std/array>
    #include <cuda/std/cmath>
    #include <cuda/std/cstdint>
    __global__ void k(cuda::std::array<cuda::std::int64_t, 2> a, cuda::std::int64_t *out) {
        using Sum = cub::BlockReduce<int64_t, 128>;
        __shared__ Sum::TempStorage storage;
        *out = Sum(storage).Sum(a[0] + cooperative_groups::this_thread_block().thread_rank());
    }"""
    text = compile(first + source + "\n" + USUAL + USING_THEM, "sm_90")
    assert "shfl.sync" in text and "redefinition" not in text.log


@pytest.mark.parametrize("toolkit", ["13.0", "12.9"])
@pytest.mark.parametrize(
    "header",
    [
        "mma.h",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("cuda/std/complex", "cub/cub.cuh", "cooperative_groups.h")
        ),
    ],
)
def test_a_toolkit_supplies_what_pytorchs_wheels_lack(install, tmp_path, toolkit, header):
    parts = {"13.0": ("runtime", "crt", "cccl"), "12.9": ("runtime", "nvcc", "cccl")}[toolkit]
    python = shutil.ignore_patterns("__*__*")
    for folder in (nvidia.include(toolkit, part) for part in parts):
        shutil.copytree(
            folder,
            tmp_path / "include",
            copy_function=os.symlink,
            ignore=python,
            dirs_exist_ok=True,
        )
    install(nvidia.component("nvrtc", "13.0"), nvidia.component("runtime", "13.0"), tmp_path)
    assert "_Z1kv" in compile(f"#include <{header}>\n__global__ void k() {{}}", "sm_90")
    assert installations.header_folders(compilers.default())[0] == str(nvidia.include("13.0"))


@pytest.mark.slow
def test_the_names_of_cubs_own_kernels():
    source = """
    #include <cub/device/dispatch/kernels/kernel_reduce.cuh>
    #include <cub/device/dispatch/kernels/kernel_scan.cuh>"""
    plus = "cuda::std::plus<>"
    policy = f"cub::detail::reduce::policy_selector_from_types<float, int, {plus}>"
    types = f"const float *, float *, int, {plus}, float, float"
    names = [
        f"cub::detail::reduce::DeviceReduceSingleTileKernel<{policy}, {types}>",
        "cub::detail::scan::DeviceCompactInitKernel<cub::ScanTileState<float>, int *>",
    ]
    symbols = list(compile(source, "sm_90", names=names).names.values())
    assert_read_as_cxxfilt_does(symbols)
    kinds = [each.type.kind for each in read_signature(symbols[0]).parameters]
    assert kinds == ["pointer", "pointer", "int32", "opaque", "float32", "opaque"]


@pytest.mark.slow
def test_the_headers_of_a_library_in_its_own_wheel(install):
    curand = nvidia.wheels("nvidia-curand==10.4.*")
    install(*wheels_of("13.5"), nvidia.component("runtime", "13.5"), curand)
    source = """
    #include <curand_kernel.h>
    __global__ void draw(float *x) {
        curandStatePhilox4_32_10_t state;
        curand_init(1, threadIdx.x, 0, &state);
        *x = curand_normal(&state);
    }"""
    assert "_Z4drawPf" in compile(source)


def test_the_packed_headers_are_those_of_the_files():
    packer = runpy.run_path(str(ROOT / "scripts" / "pack-headers"))
    packed = (packer["HOME"] / "system_headers.py").read_text()
    assert packed == packer["module_text"](), "run scripts/pack-headers"


def test_our_constants_are_those_of_nvcc(with_nvcc):
    """Each compiler puts each constant, its size and its sign into a variable."""
    names = sorted(set(re.findall(r"#define (?!PRI)(\w+) ", "".join(FIRST.values()))))
    names += [f"{u}INT{width}_C(1)" for u in ("", "U") for width in (8, 16, 32, 64, "MAX")]
    source = USUAL + "".join(
        f"__device__ auto value{n} = {name};\n"
        f"__device__ int kind{n} = 2 * sizeof({name}) + (decltype({name})(-1) < 0);\n"
        for n, name in enumerate(names)
    )

    def values(compiler):
        text = compile(source, options=["-w"], compiler=compiler)
        found = re.findall(r"(\.\w+) (value|kind)(\d+)( = \w+| = -\d+)?;", text)
        return {(names[int(n)], what): (kind, value) for kind, what, n, value in found}

    ours, theirs = values("nvrtc"), values("nvcc")
    assert ours == theirs and len(ours) == 2 * len(names) > 200


@pytest.mark.parametrize("via", ["the source", "a header", "the user's -I"])
def test_the_real_cuda_h_gives_its_types(install, write, via):
    install(*wheels_of("12.9"))
    write("tma.h", "#include <cuda.h>\n")
    source = '#include "tma.h"' if via == "a header" else "#include <cuda.h>"
    source += "\n__global__ void k(const __grid_constant__ CUtensorMap map) {}"
    options = [f"-I{nvidia.include('12.9')}"] * (via == "the user's -I")
    assert re.search(r"\.align 64 \.b8 \w+\[128\]", compile(source, "sm_90", options))


@pytest.mark.parametrize("name", ["cuda_fp16.h", "stdint.h", "cuda.h", "cub/cub.cuh"])
@pytest.mark.parametrize("options", [["-Imine"], ["-I", "mine"], ["--include-path=mine"]])
def test_the_users_folder_wins(write, name, options):
    write(f"mine/{name}", "__global__ void mine() {}")
    assert "_Z4minev" in compile(f"#include <{name}>", options=options)


def test_a_header_beside_its_includer_wins_and_can_use_ours(write):
    write("project/lib/math.h", "#include <math.h>\n#define TAU (2 * M_PI)")
    write("project/lib/all.h", '#include "math.h"')
    path = write("project/k.cu", '\ufeff#include "lib/all.h"\r\n__device__ double tau = TAU;\r\n')
    assert "0d401921FB54442D18" in compile(path)


def test_with_no_disk_to_write_to(install, monkeypatch, write):
    def refuse(*_):
        raise PermissionError

    install(*wheels_of("12.9"))
    monkeypatch.setenv("CUDA_CTYPES_CACHE", str(write("a file", "") / "cache"))
    monkeypatch.setattr(unpacking, "_scratch_folder", refuse)
    write("mine/stdbool.h", "__global__ void mine() {}")
    text = compile(f"#include <cuda_fp16.h>\n{USUAL}{USING_THEM}", options=["-Imine"], cache=True)
    assert "_Z4minev" in text
    install(*wheels_of("13.5"))
    with pytest.raises(CompileError, match="no folder to unpack them is writable"):
        compile("#include <cuda_fp16.h>")


@pytest.mark.parametrize("damage", ["emptied", "removed"])
def test_damaged_headers_are_unpacked_again(install, tmp_path, damage):
    install(*wheels_of("12.9"))
    source = "#include <stdint.h>\n__device__ int64_t n;"
    compile(source, cache=tmp_path)
    [header] = tmp_path.glob("headers/*/first/stdint.h")
    header.write_text("") if damage == "emptied" else header.unlink()
    assert ".global" in compile(source + " ", cache=tmp_path)


def test_only_the_latest_folders_of_headers_are_kept(tmp_path):
    (theirs := tmp_path / "headers" / "the user's").mkdir(parents=True, mode=0o700)
    for number in range(9):
        os.utime(unpacking._unpacked(str(tmp_path), str(number), lambda _: None), (number, number))
    kept = sorted(path.name for path in theirs.parent.iterdir())
    assert kept == [*(f"cuda-ctypes-{number}" for number in range(3, 9)), theirs.name]


@pytest.mark.parametrize(
    ("header", "advice"),
    [
        ("cuda_fp16.h", r'pip install "nvidia-cuda-runtime-cu12==12\.9\.\*" .*-nvcc-cu12'),
        ("cub/block/block_scan.cuh", r"nvidia-cuda-cccl-cu12==12\.9.*\n.*conda.*\n.*of CUDA 13"),
        ("curand_kernel.h", "pip install nvidia-curand-cu12"),
        ("mine.cuh", "-I<folder>"),
    ],
)
def test_a_missing_header_says_what_to_do(install, header, advice):
    install(nvidia.component("nvrtc", "12.9"), nvidia.component("runtime", "13.5"))
    with pytest.raises(CompileError, match=advice) as raised:
        compile(f"#include <{header}>")
    assert header in raised.value.log


@pytest.mark.parametrize("header", ["cuda_utils.h", "cub/block/block_redcue.cuh"])
def test_nothing_is_to_be_installed_for_a_name_that_only_looks_like_cudas(install, header):
    install(*wheels_of("12.9"))
    with pytest.raises(CompileError, match="-I<folder>"):
        compile(f"#include <{header}>")


def test_a_type_of_the_driver_needs_the_real_header():
    with pytest.raises(CompileError, match=r"real cuda\.h.*\n.*\n.*nvidia-cuda-runtime==13\.5"):
        compile("#include <cuda.h>\n__global__ void k(CUtensorMap map) {}")


@pytest.mark.parametrize(
    ("versions", "taken"),
    [
        ([13000, 12040, 12090, 12080], 12090),
        ([12040, 12100, 12080], 12080),
        ([11080, 12100], 12100),
        ([11080, 13000], None),
    ],
)
@pytest.mark.parametrize("layout", ["include", "targets/x86_64-linux/include"])
def test_the_nearest_version_of_the_same_major_is_taken(
    install, write, tmp_path, versions, taken, layout
):
    for version in versions:
        write(f"{version}/{layout}/cuda_runtime_api.h", f"#define CUDART_VERSION  {version}\n")
        write(f"{version}/{layout}/cccl/nv/target", "")
    install(nvidia.component("nvrtc", "12.9"), *(tmp_path / str(each) for each in versions))
    folder = tmp_path / str(taken) / layout
    wanted = [str(folder), str(folder / "cccl")] if taken else []
    assert installations.header_folders(compilers.default()) == wanted


@pytest.mark.parametrize("how", ["compiler", "bindings"])
def test_nvrtcs_builtins_stay_loaded(monkeypatch, how):
    """PyPy unloads a library when its CDLL is collected."""
    made, path = [], str(nvidia.libnvrtc("13.0"))

    class Watched(ctypes.CDLL):
        def __init__(self, name, *rest, **options):
            super().__init__(name, *rest, **options)
            made.extend([weakref.ref(self)] * ("builtins" in str(name)))

    monkeypatch.setattr(ctypes, "CDLL", Watched)
    monkeypatch.setattr(compilers, "_loaded", {})
    monkeypatch.setenv("CUDA_CTYPES_NVRTC", path)
    user = compilers.Nvrtc(path) if how == "compiler" else fresh("cu13.nvrtc")._nvrtc
    user.load()
    gc.collect()
    assert made and all(each() is not None for each in made)
