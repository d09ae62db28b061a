"""`--only` and `-o OUT.py`."""

import re
import subprocess
import sys
from dataclasses import replace

import pytest
from cuda_bindgen.apis import pinned
from cuda_bindgen.headers.locating import locate_release
from cuda_bindgen.model.selection import reached
from cuda_bindgen.parse import read_api
from cuda_bindgen.render.modules import Job, single_stub
from cuda_bindgen.roles import plans

from tests.support import nvidia
from tests.support.building import import_path, python, shared_library
from tests.support.needs import program


@pytest.fixture
def only(bindgen, tmp_path):
    def run(*patterns, options=()):
        chosen = [word for pattern in patterns for word in ("--only", pattern)]
        source = ["--include", nvidia.include("13.5")]
        return bindgen("generate", *source, *chosen, *options, "-o", tmp_path / "one.py")

    return run


def test_four_functions_take_under_52_kb_and_need_nothing_installed(only, bindgen, tmp_path):
    assert only("cuInit", "cuDriverGetVersion", "cuMemAlloc", "cuLaunchKernelEx").status == 0
    assert (tmp_path / "one.py").stat().st_size < 52_000
    verified = bindgen(
        "verify", tmp_path / "one.py", "--include", nvidia.include("13.5"), "--cc", program("gcc")
    )
    assert verified.status == 0, verified.out
    code = """
import ctypes, pickle, one
version, config = ctypes.c_int(), one.CUlaunchConfig(gridDimX=2)
one.check(one.cuDriverGetVersion(ctypes.byref(version)))
assert pickle.loads(pickle.dumps(config)) == config and not hasattr(one, "cuMemFree")
try:
    one.check(one.cuMemAlloc(ctypes.byref(one.CUdeviceptr()), 8))
except one.CudaError as error:
    print(version.value, error.name, type(pickle.loads(pickle.dumps(error))) is type(error))
"""
    printed = python(
        code, "-S", cwd=tmp_path, PYTHONPATH=tmp_path, CUDA_CTYPES_DRIVER=nvidia.libcuda("13.2")
    )
    assert printed == "13020 CUDA_ERROR_NOT_INITIALIZED True"


@pytest.mark.slow
def test_a_checked_file_of_two_apis_brings_what_its_calls_need(only, tmp_path, monkeypatch):
    patterns = (
        "cuModuleEnumerateFunctions",
        "cuPointerGetAttribute",
        "cudaRuntimeGet*",
        "CU_JIT_TARGET",
    )
    assert only(*patterns, options=["--checked"]).status == 0
    monkeypatch.setenv("CUDA_CTYPES_RUNTIME", str(nvidia.libcudart("13.5")))
    one = import_path(tmp_path / "one.py")
    assert one.cudaRuntimeGetVersion() == 13050
    assert {"cuModuleGetFunctionCount", "CUmemorytype", "CU_JIT_WALL_TIME"} <= set(one.__all__)
    with pytest.raises(one.OutOfMemoryError, match="cudaErrorMemoryAllocation"):
        one.check_runtime(2)


@pytest.mark.slow
def test_a_pattern_that_matches_nothing_gets_near_names(only, tmp_path):
    done = only("cuInit", "cuMemAloc", options=["--api", "driver"])
    assert done.status == 2
    assert "'cuMemAloc' matches nothing. Near names: cuMemAlloc" in done.err
    assert not (tmp_path / "one.py").exists()


PROGRAM = """
import ctypes, one
try:
    one.check_driver(1)
except one.errors.CUDA_ERROR_INVALID_VALUE as error:
    name: str | None = error.name
config = one.CUlaunchConfig(gridDimX=1, hStream=one.cudaStream_t(2))
code: one.CUresult = one.CUDA_SUCCESS
number: int = CALL
config.gridDim = 1  # wrong
one.cuMemFree  # wrong
one.cudaStreamQuery(one.CUfunction())  # wrong
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("checked", "call"),
    [(True, "one.cuMemGetInfo().total"), (False, "one.cuMemGetInfo(ctypes.c_size_t(), None)")],
)
def test_the_stub_needs_nothing_installed_and_mypy_sees_every_name(tmp_path, checked, call):
    located = locate_release(None, [nvidia.include("13.5")], pinned()[:2])
    names = ["cuMemGetInfo", "cuLaunchKernelEx", "cudaStreamQuery", "CUresult"]
    whole = [read_api(each, quick=True) for each in located]
    chosen = [replace(each, headers=(reached(each.header, names),)) for each in whole]
    job = Job(chosen, {each.api.name: plans(each) for each in chosen}, "a test")
    (tmp_path / "one.pyi").write_text(single_stub(job, checked=checked))
    (tmp_path / "program.py").write_text(PROGRAM.replace("CALL", call))
    command = [sys.executable, "-m", "mypy", "--strict", "--no-site-packages", "program.py"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    wrong = [n for n, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")]
    found = re.findall(r"^(\S+): error", said, re.MULTILINE)
    assert found == [f"program.py:{n}" for n in wrong], said


def test_a_library_is_found_beside_its_headers_wheel(bindgen, tmp_path):
    site = tmp_path / "site"
    (site / "quantum-1.0.dist-info").mkdir(parents=True)
    (site / "quantum/include").mkdir(parents=True)
    (site / "quantum/include/state.h").write_text("int answer(void);")
    shared_library(site / "quantum/lib/libstate.so.1", "int answer(void) { return 42; }")
    source = ["--header", site / "quantum/include/state.h", "--library", "libstate.so.1"]
    assert bindgen("generate", *source, "-o", tmp_path / "state.py").status == 0
    elsewhere = site.rename(tmp_path / "another-machine")
    assert python("import state; print(state.answer())", cwd=tmp_path, PYTHONPATH=elsewhere) == "42"
