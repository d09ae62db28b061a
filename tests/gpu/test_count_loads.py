"""The pass in examples/count_loads.py. A GPU checks its counts, and ptxas its output."""

import runpy
from array import array

import pytest

import ptx

from ..ptx.inputs import SAMPLES, sample
from ..ptx.tools import nvcc, ptxas
from ..support.stand_in import ROOT

EXAMPLE = ROOT / "examples" / "count_loads.py"
count_global_loads = runpy.run_path(str(EXAMPLE))["count_global_loads"]


@pytest.mark.gpu
@pytest.mark.runs_kernels
def test_the_example_gives_the_right_result(python):
    assert python(EXAMPLE, PYTHONOPTIMIZE="") == "2000 loads\n"


@pytest.mark.gpu
@pytest.mark.runs_kernels
def test_each_way_to_load_is_counted_and_the_result_is_unchanged(device):
    module, counter = count_global_loads(ptx.parse(sample("loads")), "mixed")
    with ptx.load(module, device) as loaded:
        data = device.upload(array("I", [1, 0]))
        loaded["mixed"](data, grid=1, block=64)
        assert array("Q", loaded.globals[counter].read()).tolist() == [64 * 6 + 8 * 2]
        assert array("I", data.read()).tolist() == [1, 64 * 9 + 8 * 2]


def test_the_example_makes_only_valid_calls(python, no_gpu):
    """The stand-in compiles with ptxas but runs no kernel, so -O leaves out the checks."""
    assert python("-O", EXAMPLE).endswith(" loads\n")


def test_ptxas_accepts_a_count_for_each_load_that_may_be_global(no_gpu):
    module, counter = count_global_loads(ptx.parse(sample("loads")), "mixed")
    assert ptxas(str(module), "sm_75").machine_code
    lines = [line.strip() for line in str(module).splitlines()]
    assert [after for line, after in zip(lines, lines[1:]) if f"[{counter}]" in line] == [
        "ld.u32 value, [from];",
        "ld.u32 sum, [loads_0];",
        "ldu.global.u32 value, [ones];",
        "ld.global.nc.u32 value, [ones];",
        "@few ld.global.u32 value, [ones];",
        "@few ld.u32 value, [ones];",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["-O3", "-G"])
def test_ptxas_accepts_what_it_makes_of_nvccs_output(no_gpu, flag):
    original = ptx.parse(nvcc(SAMPLES / "kernels.cu", "-arch=sm_90", flag))
    for kernel in ("reduce", "report"):
        module, counter = count_global_loads(original, kernel)
        assert f"[{counter}]" in str(module)
        assert ptxas(str(module), "sm_90").machine_code
