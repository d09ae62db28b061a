"""`cuda_ctypes.compile`, with the real NVRTC."""

import pickle

import pytest

import ptx
from tests.support import nvidia
from tests.support.building import fresh, python

SCALE = """
#include "factor.h"  // Grüße
extern "C" __global__ void scale(float *x, int n) { if (threadIdx.x < n) x[threadIdx.x] *= FACTOR; }
"""


@pytest.fixture(scope="module")
def package():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_CTYPES_NVRTC", str(nvidia.libnvrtc("13.5")))
        package = fresh()
        assert package.nvrtc.available("nvrtcVersion")
    return package


def test_cuda_c_becomes_ptx_that_parses(package):
    text = package.compile(
        SCALE, "sm_90", ["-DHALF=0.5f"], headers={"factor.h": "#define FACTOR HALF"}
    )
    module = ptx.parse(text)
    assert module.target == "sm_90"
    assert [each.type for each in module.kernels["scale"].parameters] == [".u64", ".u32"]
    assert "0f3F000000" in text


def test_a_cubin_on_request(package):
    cubin = package.compile(b"__global__ void k() {}", arch="sm_80", output="cubin")
    assert cubin.startswith(b"\x7fELF")


def test_names_instantiate_templates_and_warnings_are_kept(package):
    source = "template <class T> __global__ void k(T) { int unused; }"
    for output, kind in [("ptx", str), ("cubin", bytes), ("ltoir", bytes)]:
        code = package.compile(source, "sm_90", names=["k<int>"], output=output)
        for each in (code, pickle.loads(pickle.dumps(code))):
            assert isinstance(each, kind) and len(each) > 200
            assert (each.names, "unused" in each.log) == ({"k<int>": "_Z1kIiEvT_"}, True)


@pytest.mark.parametrize("output", ["ptx", "cubin"])
def test_a_result_is_never_empty(package, output):
    with pytest.raises(package.CompileError, match='pass output="ltoir"'):
        package.compile("__global__ void k() {}", "sm_90", ["-dlto"], output=output)


def test_a_file_as_people_save_it(package, tmp_path):
    text = "// Grüße\r\n__global__ void k() {}"
    for encoding in ("utf-8-sig", "latin-1"):
        (path := tmp_path / "k ü.cu").write_bytes(text.encode(encoding))
        assert ".entry _Z1kv" in package.compile(path)
    assert ".entry _Z1kv" in package.compile(text.replace("\n", ""))
    with pytest.raises(ValueError, match="UTF-16"):
        package.compile(text.encode("utf-16"))


def test_an_error_carries_the_log(package):
    with pytest.raises(package.CompileError, match=r"mine\.cu\(2\)") as raised:
        package.compile("\n__global__ void k() { oops; }", name="mine.cu")
    assert "oops" in raised.value.log
    assert raised.value.name == "NVRTC_ERROR_COMPILATION"


def test_an_unknown_architecture_lists_the_known(package):
    with pytest.raises(package.CompileError, match=r"NVRTC 13\.5 knows sm_75"):
        package.compile("", arch="sm_35")


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"arch": 90}, ValueError),
        ({"arch": "sm_90 -G"}, ValueError),
        ({"output": "cubin"}, ValueError),
        ({"output": "sass"}, ValueError),
        ({"options": "-G"}, TypeError),
        ({"options": [3]}, TypeError),
        ({"names": "k<int>"}, TypeError),
        ({"names": ["k<int>\n#error"]}, ValueError),
        ({"cache": ""}, ValueError),
    ],
)
def test_bad_arguments(package, arguments, error):
    with pytest.raises(error, match="|".join(["arch", "a name", *arguments])):
        package.compile("", **arguments)


@pytest.mark.slow
@pytest.mark.parametrize(("release", "isa"), [("11.8", "7.8"), ("12.9", "8.8"), ("13.5", "9.5")])
def test_each_wheel_is_found_with_its_builtins(release, isa):
    code = "import cuda_ctypes; print(cuda_ctypes.compile('__global__ void k() {}'))"
    assert f".version {isa}" in python(code, cwd=nvidia.component("nvrtc", release))


@pytest.mark.slow
def test_nvrtc_11_does_not_change_the_default_encoding():
    code = """
import cuda_ctypes, locale
cuda_ctypes.compile("__global__ void k() {}", "sm_80", output="cubin")
print(locale.nl_langinfo(locale.CODESET))"""
    assert python(code, cwd=nvidia.component("nvrtc", "11.8"), LC_ALL="C.UTF-8") == "UTF-8"
