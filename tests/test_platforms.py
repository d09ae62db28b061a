"""Windows CPython under Wine and aarch64 under QEMU, each judged by its own gcc."""

import shlex
import subprocess
import sys

import pytest

from tests.support import nvidia
from tests.support.building import ROOT, clean_environment
from tests.support.needs import program

pytestmark = pytest.mark.slow
WHEEL_TAGS = {"windows": "win_amd64", "aarch64": "manylinux2014_aarch64"}
COMPILERS = {"windows": "x86_64-w64-mingw32-gcc", "aarch64": "aarch64-linux-gnu-gcc"}


@pytest.fixture(params=WHEEL_TAGS)
def platform(request, monkeypatch):
    monkeypatch.setenv("WINEDEBUG", "-all")
    monkeypatch.setenv("WINEPREFIX", str(nvidia.CACHE / "wine"))
    return request.param


def interpreter(platform):
    if platform == "windows":
        return [program("wine"), str(nvidia.conda_file(platform, "python.exe"))]
    python = nvidia.conda_file(platform, "bin/python3.12")
    return [program("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu", str(python)]


def run(platform, code, *folders):
    """With the checkout and `folders` on sys.path. Wine takes a path of this machine as it is."""
    start = f"import sys; sys.path[:0] = {list(map(str, [ROOT, *folders]))}\n"
    done = subprocess.run(
        [*interpreter(platform), "-B", "-c", start + code],
        env=clean_environment(PYTHONPATH=""),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def bindgen(*arguments):
    command = [sys.executable, "-m", "cuda_bindgen", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def verify(platform, *arguments):
    judges = ["--cc", program(COMPILERS[platform]), "--python", shlex.join(interpreter(platform))]
    bindgen("verify", *arguments, *judges)


@pytest.mark.parametrize(("pin", "release"), nvidia.SHIPPED.items())
def test_the_platforms_compiler_agrees_with_the_shipped_bindings(platform, pin, release):
    verify(
        platform, ROOT / "cuda_ctypes" / pin, "--cuda", release, "--include", nvidia.crt_include()
    )


@pytest.mark.parametrize("name", ["constants", "enums", "functions", "records"])
def test_the_platforms_compiler_agrees_on_each_construct(platform, name, tmp_path):
    source = ["--include", ROOT / "tests/generator/headers", "--header", f"{name}.h"]
    bindgen("generate", *source, "--library", "libx.so", "-o", tmp_path / "out.py")
    verify(platform, tmp_path / "out.py", *source)


def test_the_real_runtime_is_found_in_its_wheel_and_answers(platform):
    code = """
import ctypes
from cuda_ctypes import LibraryNotFoundError
from cuda_ctypes.checked import runtime
from cuda_ctypes.cu11.checked import runtime as too_old
made = runtime.cudaCreateChannelDesc(8, 16, 32, -1, runtime.cudaChannelFormatKindFloat)
assert made == runtime.cudaChannelFormatDesc(8, 16, 32, -1, 2)
assert ctypes.addressof(runtime.float4()) % 16 == 0
try:
    too_old.cudaFree(0)
except LibraryNotFoundError as error:
    assert "CUDA 12, but these bindings need CUDA 11" in str(error).splitlines()[0], error
    print(runtime.cudaRuntimeGetVersion(), runtime.cudaGetErrorName(2))
"""
    wheel = nvidia.component("runtime", "12.9", WHEEL_TAGS[platform])
    assert run(platform, code, wheel) == "12090 cudaErrorMemoryAllocation"


@pytest.mark.parametrize("platform", ["windows"], indirect=True)
def test_nvrtc_compiles_and_cuda_13_loads_without_a_driver(platform):
    code = """
import cuda_ctypes, ptx
module = ptx.parse(cuda_ctypes.compile('extern "C" __global__ void k() {}'))
runtime = cuda_ctypes.runtime
print(*module.kernels, runtime.CUDART_VERSION, runtime.available("cudaFree"))
"""
    wheels = [
        nvidia.component(*each, WHEEL_TAGS[platform])
        for each in [("nvrtc", "12.9"), ("runtime", "13.5")]
    ]
    assert run(platform, code, *wheels) == "k 13050 True"


@pytest.mark.parametrize("platform", ["windows"], indirect=True)
def test_wide_characters_have_two_bytes_on_windows(platform, tmp_path):
    """Also where the Windows branch of a header cannot be read."""
    (tmp_path / "wide.h").write_text("""
        #ifdef _WIN32
        #include <absent_here.h>
        #endif
        #include <wchar.h>
        struct named { wchar_t name[4]; };
        enum { BYTES = sizeof(wchar_t) };
    """)
    source = ["--include", tmp_path, "--header", "wide.h", "--library", "wide.dll"]
    bindgen("generate", *source, "-o", tmp_path / "wide.py")
    code = """
from ctypes import sizeof
from cuda_ctypes import nvtx
import wide
print(*map(sizeof, [nvtx.wchar_t, nvtx.nvtxMarkW.argtypes[0]._type_, wide.named]), int(wide.BYTES))
"""
    assert run(platform, code, tmp_path) == "2 2 8 2"
