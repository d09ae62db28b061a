"""What mypy makes of a user's program."""

import re
import subprocess
import sys

import pytest

from tests.support.building import ROOT

PROGRAM = """
import ctypes
from cuda_ctypes import driver, runtime
from cuda_ctypes.checked import driver as checked
from cuda_ctypes.cu11.checked import runtime as old
from mine import checked as mine

stream = checked.cuStreamCreate(0)
status: int = driver.cuMemAlloc(ctypes.byref(driver.CUdeviceptr()), 8)
status = runtime.cudaStreamQuery(stream)
done: bool = old.cudaStreamQuery(stream)
total: int = checked.cuMemGetInfo().total
name: str = checked.cuDeviceGetName(0)
config = driver.CUlaunchConfig(gridDimX=1, hStream=stream)
code: driver.CUresult = driver.CUDA_SUCCESS
extent: mine.Extent = mine.grow(mine.Extent(x=1), 2.0, True)
checked.cuMemcpyHtoD(1, bytearray(8), len(driver.cuInit.argtypes))
checked.cuMemAlloc(1.5)  # wrong
checked.cuEventQuery(stream)  # wrong
driver.cuInit()  # wrong
config.gridDim = 1  # wrong
old.CUstream  # wrong
"""


@pytest.mark.slow
def test_mypy_sees_every_real_signature(bindgen, tmp_path):
    source = ["--include", ROOT / "tests/generator/headers", "--header", "functions.h"]
    assert bindgen("generate", *source, "--library", "x.so", "-o", tmp_path / "mine").status == 0
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "cuda_ctypes").symlink_to(ROOT / "cuda_ctypes")
    command = [sys.executable, "-m", "mypy", "--strict", "program.py"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    wrong = [n for n, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")]
    assert re.findall(r"^(\S+): error", said, re.MULTILINE) == [f"program.py:{n}" for n in wrong], (
        said
    )
