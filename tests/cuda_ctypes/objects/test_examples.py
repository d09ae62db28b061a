import importlib.util

import pytest

from cuda_ctypes import nvrtc

from ...support import nvidia
from ...support.stand_in import ROOT

EXAMPLES = ROOT / "examples"
PLAIN = ["saxpy", "reduction", "struct_parameter", "module_global", "graph", "pool", "texture"]
PLAIN += ["decode_step"]
WITHOUT_KERNELS = ["two_processes", "virtual_memory"]
COMPILED = ["dependent_launch", "tensor_map"]
PASSES = ["count_blocks", "count_loads"]
NEEDS = {
    "with_pytorch": "torch",
    "with_cupy": "cupy",
    "with_triton": "triton",
    "custom_op": "torch",
}


def test_none_is_left_out():
    tested = [*PLAIN, *WITHOUT_KERNELS, *COMPILED, *NEEDS, *PASSES, "rebuild"]
    assert sorted(path.stem for path in EXAMPLES.glob("*.py")) == sorted(tested)


@pytest.mark.parametrize("name", PLAIN)
def test_makes_only_valid_calls(python, no_gpu, name):
    """The stand-in runs no kernel, so -O leaves out the checks of results."""
    assert python("-O", EXAMPLES / f"{name}.py", release="11.8")


@pytest.mark.parametrize("name", COMPILED)
def test_compiles_and_makes_only_valid_calls(python, no_gpu, name):
    assert python("-O", EXAMPLES / f"{name}.py", CUDA_CTYPES_NVRTC=str(nvidia.libnvrtc("13.5")))


@pytest.mark.parametrize("name", WITHOUT_KERNELS)
def test_gives_the_right_result_on_either_driver(python, name):
    assert python(EXAMPLES / f"{name}.py", PYTHONOPTIMIZE="")


@pytest.mark.gpu
@pytest.mark.parametrize("name", [*PLAIN, *COMPILED, *NEEDS])
@pytest.mark.runs_kernels
def test_gives_the_right_result(python, device, name):
    if not importlib.util.find_spec(NEEDS.get(name, "ptx")):
        pytest.skip(f"{NEEDS[name]} is not installed")
    if name in COMPILED and not (
        device.compute_capability >= (9, 0) and nvrtc.available("nvrtcVersion")
    ):
        pytest.skip("needs sm_90 and NVRTC")
    assert python("-Wignore", EXAMPLES / f"{name}.py", PYTHONOPTIMIZE="")


@pytest.mark.slow
def test_the_ptx_is_fresh(python, no_gpu, tmp_path):
    fresh = tmp_path / "kernels.ptx"
    python(EXAMPLES / "rebuild.py", fresh, CUDA_CTYPES_NVRTC=str(nvidia.libnvrtc("11.8")))
    assert fresh.read_text() == (EXAMPLES / "kernels.ptx").read_text()


@pytest.mark.gpu
@pytest.mark.runs_kernels
def test_the_readmes_first_example_prints_what_it_says(python, tmp_path):
    code = (ROOT / "README.md").read_text().split("```python\n")[1].split("```")[0]
    assert python(code=code, cwd=tmp_path) == code.rpartition("# ")[2]
