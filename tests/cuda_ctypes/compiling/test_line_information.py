"""With CUDA_CTYPES_DEBUG=1, code names the lines of files that exist."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from cuda_ctypes import compile
from cuda_ctypes._support import debugging
from tests.support.building import clean_environment

from .test_link import package_with_linker

SOURCE = """#include "beside.h"
#include "given.h"
extern "C" __global__ void k(int *p) {
    asm volatile("trap;");
    f(p);
}
"""
GIVEN = "\n__device__ __noinline__ void f(int *p) { *p = N; }\n"


@pytest.mark.parametrize(("value", "printed"), [("1", "True"), ("0", "False"), ("", "False")])
def test_the_switch(value, printed):
    code = "from cuda_ctypes._support.debugging import DEBUG; print(DEBUG, end='')"
    environment = clean_environment(CUDA_CTYPES_DEBUG=value)
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == printed
    )


@pytest.mark.parametrize("compiler", ["nvrtc", pytest.param("nvcc", marks=pytest.mark.slow)])
@pytest.mark.parametrize("is_file", [False, True])
def test_each_source_is_in_a_file(with_nvcc, monkeypatch, write, tmp_path, compiler, is_file):
    def build():
        source = write("src/k.cu", SOURCE) if is_file else SOURCE
        given, name = {"given.h": GIVEN}, None if is_file else "src/k.cu"
        return compile(source, headers=given, name=name, cache=tmp_path, compiler=compiler)

    write("src/beside.h", "#define N 4")
    assert ".loc" not in build()
    monkeypatch.setattr(debugging, "DEBUG", True)
    for _ in ("compiled", "from the cache"):
        text = build()
        files = {n: Path(path) for n, path in re.findall(r'\.file\s+(\d+) "(.*?)"', text)}
        assert {path.read_text() for path in files.values()} == {SOURCE, GIVEN}
        number, line = re.findall(r"\.loc\s+(\d+) (\d+)", text.partition("trap;")[0])[-1]
        assert "trap" in files[number].read_text().split("\n")[int(line) - 1]
        assert (files[number] == tmp_path / "src/k.cu", text.log) == (is_file, "")
        for path in tmp_path.glob("sources/*"):
            path.unlink()


@pytest.mark.parametrize("output", ["ptx", "ltoir"])
def test_linking_keeps_it(monkeypatch, output):
    monkeypatch.setattr(debugging, "DEBUG", True)
    part = compile("__global__ void k(int *p) { *p = 1; }", "sm_90", ["-rdc=true"], output=output)
    assert b".debug_line" in package_with_linker("13.5").link([part], "sm_90")
