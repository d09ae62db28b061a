import importlib.util

import pytest

from ...support import nvidia
from ...support.stand_in import ROOT

EXAMPLES = ROOT / "examples"
PLAIN = ["saxpy", "reduction", "struct_parameter", "module_global", "graph"]


@pytest.mark.parametrize("name", PLAIN)
def test_makes_only_valid_calls(python, no_gpu, name):
    """The stand-in runs no kernel, so -O leaves out the checks of results."""
    assert python("-O", EXAMPLES / f"{name}.py", release="11.8")


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "needs"),
    [*((name, "ptx") for name in PLAIN), ("with_pytorch", "torch"), ("with_cupy", "cupy")],
)
def test_gives_the_right_result(python, name, needs):
    if not importlib.util.find_spec(needs):
        pytest.skip(f"{needs} is not installed")
    assert python("-Wignore", EXAMPLES / f"{name}.py", PYTHONOPTIMIZE="")


@pytest.mark.slow
def test_the_ptx_is_fresh(python, no_gpu, tmp_path):
    fresh = tmp_path / "kernels.ptx"
    python(EXAMPLES / "rebuild.py", fresh, CUDA_CTYPES_NVRTC=str(nvidia.libnvrtc("11.8")))
    assert fresh.read_text() == (EXAMPLES / "kernels.ptx").read_text()
