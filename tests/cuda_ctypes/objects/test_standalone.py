"""The example that goes from a `.cu` file to a zipapp."""

import pytest

from cuda_ctypes import nvfatbin, nvrtc

from ...support import nvidia
from ...support.stand_in import ROOT

BUILD = ROOT / "examples" / "standalone" / "build.py"


def build(python, archive, *architectures, **variables):
    """Its progress is on standard error, where the fixture wants silence."""
    code = f"import os, runpy; os.dup2(1, 2); runpy.run_path({str(BUILD)!r})"
    code = f"import sys; sys.argv[1:] = {[str(archive), *architectures]}; {code}"
    assert f"Wrote {archive}" in python(code=code, **variables)


@pytest.mark.slow
def test_it_makes_only_valid_calls(python, no_gpu, tmp_path):
    """The stand-in runs no kernel, so -O leaves out the check of the result."""
    libraries = {"NVRTC": nvidia.libnvrtc("13.5"), "NVFATBIN": nvidia.library("nvfatbin")}
    variables = {f"CUDA_CTYPES_{name}": str(path) for name, path in libraries.items()}
    build(python, tmp_path / "app.pyz", "sm_80", "sm_90", **variables)
    assert "The types came along" in python("-I", "-S", "-O", tmp_path / "app.pyz", release="11.8")


@pytest.mark.gpu
@pytest.mark.parametrize("code", ["machine code", "PTX"])
@pytest.mark.runs_kernels
def test_it_gives_the_right_result(python, device, tmp_path, code):
    if not (nvrtc.available("nvrtcVersion") and nvfatbin.available("nvFatbinVersion")):
        pytest.skip("needs NVRTC and nvFatbin")
    from cuda_ctypes.checked import driver
    from cuda_ctypes.checked.nvrtc import nvrtcVersion

    major, minor = divmod(driver.cuDriverGetVersion() // 10, 100)
    if tuple(nvrtcVersion()) > (major, minor if code == "PTX" else 99):
        pytest.skip(f"this driver takes no {code} of this NVRTC")
    own = device.arch.replace("sm_", "compute_")
    build(python, tmp_path / "app.pyz", *([own] if code == "PTX" else ["sm_75", device.arch]))
    printed = python("-I", "-S", tmp_path / "app.pyz")
    assert printed.startswith("[1.0, 3.0, 5.0, 7.0]") and "The types came along" in printed
