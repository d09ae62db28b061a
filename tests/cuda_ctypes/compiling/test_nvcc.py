"""`compiler="nvcc"`, with the real nvcc."""

import os
import re
import struct
import time
from pathlib import Path

import pytest

from cuda_ctypes import CompileError, LibraryNotFoundError, compile, images
from cuda_ctypes._cli.main import main
from cuda_ctypes._compiling import compilers, nvcc, nvcc_compilation
from cuda_ctypes._formats.type_table import TypeTable
from tests.support import nvidia

from .conftest import nvcc_wheels
from .test_link import package_with_linker

pytestmark = pytest.mark.usefixtures("with_nvcc")

PROGRAM = """
#include <cstdint>
#include <vector>
struct alignas(16) Pair { int count; float weight; };
__constant__ short table[2][3];
template <class T> __global__ void fill(T *x, T value) { *x = value; }
template <int N> __device__ int counts[N];
static __global__ void hidden(Pair *pairs, int64_t n) { pairs[n].count = 1; }
extern "C" __global__ void plain(Pair pair, float scale) {}
int main() { std::vector<double> v(4); fill<<<1, 1>>>(v.data(), 1.0); hidden<<<1, 1>>>(0, 0); }
"""
VALUE = "\n__device__ int value = VALUE;\n"


def by_nvcc(*arguments, **rest):
    return compile(*arguments, compiler="nvcc", **rest)


@pytest.fixture
def nvcc_runs(monkeypatch):
    """The commands that make code."""
    seen = []

    def run(command):
        seen.extend([command] * ("-G" not in command))
        return nvcc.run(command)

    monkeypatch.setattr(nvcc_compilation, "run", run)
    return seen


@pytest.mark.parametrize("release", ["13.5", pytest.param("12.9", marks=pytest.mark.slow)])
def test_a_whole_program_gives_typed_kernels(device, stand_in, write, monkeypatch, release):
    if release == "12.9":
        monkeypatch.setenv("CUDA_CTYPES_NVCC", str(nvidia.conda_file("nvcc-12.9", "bin/nvcc")))
    path = write("it's $(here); a, b.cu", "\ufeff" + PROGRAM.replace("\n", "\r\n"))
    module = device.compile(path, names=["fill<float>", "&counts<3>"], compiler="nvcc")
    assert sorted(module[symbol].signature for symbol in module) == [
        "fill<double>(double*, double)",
        "fill<float>(float*, float)",
        "hidden(Pair*, long)",
        "plain(Pair, float)",
    ]
    assert module.names == {"fill<float>": "_Z4fillIfEvPT_S0_", "&counts<3>": "_Z6countsILi3EE"}
    assert (sorted(module.globals), module.log) == (["_Z6countsILi3EE", "table"], "")
    module["plain"]((1, 2), 3, grid=1, block=1)
    [launch] = stand_in.launches()
    assert launch["arguments"] == [struct.pack("if8x", 1, 2), struct.pack("f", 3)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("output", "options"), [("ptx", []), ("cubin", ["-G"]), ("ltoir", []), ("cubin", ["-rdc=true"])]
)
def test_each_output_links_and_keeps_its_types(output, options):
    code = by_nvcc(PROGRAM, "sm_90", options, output=output, names=["fill<float>"])
    if "-G" not in options:
        code = package_with_linker("13.5").link([code], "sm_90")
    types = TypeTable(code)
    assert str(types.kernel("plain")) == "plain(Pair, float)"
    assert str(types.kernel(code.names["fill<float>"])) == "fill<float>(float*, float)"
    [hidden] = [symbol for symbol in images(code)[0].kernels if "hidden" in symbol]
    assert types.kernel(hidden).parameters[0].type.target.name == "Pair"


def test_macros_and_paths_stay_text(write):
    write("a $b/n.h", "#define N 4")
    text = r'"a, \"b\" $HOME `c` \\n"'
    source = '#include <n.h>\n#include "given/x.h"\n__device__ char text[F(N, 20)] = TEXT;'
    options = ["-Ia $b", f"-DTEXT={text}", "-D", "F(a,b)=a+b", "-Xcompiler", "-DOTHER"]
    code = by_nvcc(source, None, options, headers={"given/x.h": '#include "../y.h"', "y.h": ""})
    assert ", ".join(map(str, rb'a, "b" $HOME `c` \n')) in code
    with pytest.raises(ValueError, match="cannot take a path"):
        by_nvcc("", None, ["-Ia`b`"])
    with pytest.raises(ValueError, match="must be relative"):
        by_nvcc("", headers={os.path.abspath("x.h"): ""})


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        '#include "deep/v h.h"',
        '#define FILE_NAME "deep/v h.h"\n#include FILE_NAME',
        '#include "outer.h"',
    ],
)
def test_the_cache_sees_edits_and_new_files(write, tmp_path, nvcc_runs, source):
    def value():
        time.sleep(0.02)
        code = by_nvcc(source + VALUE, None, ["-Ifirst", "-Ilast"], cache=tmp_path / "cache")
        return int(re.search(r"value = (\d+)", code)[1])

    write("last/outer.h", "#include <deep/v h.h>")
    for number, folder in enumerate(["last", "last", "first"], 1):
        write(f"{folder}/deep/v h.h", f"#define VALUE {number}")
        assert (value(), value(), len(nvcc_runs)) == (number, number, number)


def test_the_cache_follows_what_only_nvcc_finds(write, tmp_path, nvcc_runs):
    path = write("k.cu", "#include <v.h>" + VALUE)
    for number in (1, 2):
        write("system/v.h", f"#define VALUE {number}")
        time.sleep(0.02)
        for _ in range(2):
            assert f"value = {number}" in by_nvcc(
                path, None, ["-isystem", "system"], cache=tmp_path
            )
    assert len(nvcc_runs) == 2


def test_an_error_names_the_users_file_and_line():
    with pytest.raises(CompileError, match=r'my "k"\.cu\(2\): error.*oops') as raised:
        by_nvcc("\n__global__ void k() { oops; }", name='my "k".cu')
    assert "cuda_ctypes" not in raised.value.log


def test_it_is_found_in_wheels_and_in_a_toolkit(install, monkeypatch):
    monkeypatch.delenv("CUDA_CTYPES_NVCC")
    install(nvcc_wheels(), nvidia.conda_file("nvcc-12.9", "bin").parent)
    assert list(map(str, nvcc.installed()))[:2] == ["nvcc 13.5", "nvcc 12.9"]


def test_what_is_lacking_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    with pytest.raises(CompileError, match=r"Install g\+\+"):
        by_nvcc("")
    monkeypatch.setenv("CUDA_CTYPES_NVCC", "/no/nvcc")
    with pytest.raises(LibraryNotFoundError, match=r"(?s)/no/nvcc.*pip install .*nvcc"):
        by_nvcc("")
    with pytest.raises(ValueError, match="'nvrtc' or 'nvcc'"):
        compile("", compiler="clang")


class TestTheCommand:
    @pytest.fixture(autouse=True)
    def files(self, write, monkeypatch):
        monkeypatch.setenv("CUDA_CTYPES_NVFATBIN", str(nvidia.library("nvfatbin")))
        write("k.cu", PROGRAM)

    def build(self, *options):
        return main(["build", "k.cu", "--arch=sm_90a", "-ok.fatbin", *options])

    def test_turns_to_nvcc_and_says_so(self, capsys):
        assert self.build() == 0
        assert "NVRTC cannot compile k.cu, so nvcc is used" in capsys.readouterr().err
        [image] = images(Path("k.fatbin"))
        assert image.types["kernels"]["plain"]["parameters"][1]["name"] == "scale"

    def test_needs_no_nvrtc(self, capsys, monkeypatch):
        def absent():
            raise LibraryNotFoundError("no NVRTC")

        monkeypatch.setattr(compilers, "default", absent)
        assert (self.build(), "NVRTC is not installed" in capsys.readouterr().err) == (0, True)

    def test_keeps_to_the_compiler_that_it_is_given(self, nvcc_runs):
        assert (self.build("--compiler=nvrtc"), nvcc_runs) == (1, [])

    def test_says_what_to_install(self, capsys, monkeypatch):
        monkeypatch.setenv("CUDA_CTYPES_NVCC", "/no/nvcc")
        assert self.build() == 1
        assert re.search(r"(?s)k\.cu\(\d+\): error.*pip install", capsys.readouterr().err)
