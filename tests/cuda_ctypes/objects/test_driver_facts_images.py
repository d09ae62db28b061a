"""Which of the images that we build the driver loads and runs, tried on either driver."""

import subprocess

import pytest

from cuda_ctypes import Device, images, nvfatbin, nvrtc

from ...support import nvidia
from ...support.kernels import SPINNING
from . import laboratory
from .laboratory import LEGACY, assumed, cu, documented, needs_driver

lab = laboratory.lab
# It has the name and the parameters of the laboratory's kernel, so the stand-in has a twin of it.
SOURCE = """
extern "C" __global__ void spin_then_store(unsigned *out, unsigned value, long long) {
    *out = value;
}
"""


def runs(lab, image):
    lab.storing = cu.cuModuleGetFunction(lab.module(image), "spin_then_store")
    word = lab.store(LEGACY)
    cu.cuStreamSynchronize(LEGACY)
    return word.value == 7


@assumed
@pytest.mark.parametrize(
    "output, kind", [("cubin", "cubin"), ("fatbin", "cubin"), ("fatbin", "ptx")]
)
def test_the_driver_ignores_the_types_that_our_code_carries(
    lab, controls, python, tmp_path, output, kind
):
    """In a cubin they follow the ELF file's end, and in PTX they are comments."""
    libraries = {}
    if controls:
        libraries["CUDA_CTYPES_NVRTC"] = str(nvidia.libnvrtc("13.5"))
        libraries["CUDA_CTYPES_NVFATBIN"] = str(nvidia.library("nvfatbin"))
    elif not nvrtc.available("nvrtcVersion"):
        pytest.skip("NVRTC is not installed")
    elif output == "fatbin" and not nvfatbin.available("nvFatbinVersion"):
        pytest.skip("nvFatbin is not installed")
    arch = Device(0).arch.replace("sm_", "compute_" if kind == "ptx" else "sm_")
    code = f"""
        import cuda_ctypes, pathlib
        from cuda_ctypes.checked import nvrtc
        built = cuda_ctypes.compile({SOURCE!r}, {arch!r}, output={output!r})
        pathlib.Path("image").write_bytes(built)
        print(*nvrtc.nvrtcVersion())
    """
    major, minor = map(int, python(code=code, cwd=tmp_path, **libraries).split())
    needs_driver(major, minor if kind == "ptx" else 0)  # only PTX needs the minor
    image = (tmp_path / "image").read_bytes()
    first = images(image)[0]
    assert (first.kind, list(first.types["kernels"])) == (kind, ["spin_then_store"])
    assert runs(lab, image)


@documented
def test_the_driver_unpacks_compressed_ptx(lab, tool, tmp_path):
    needs_driver(12, 4)  # the first that knows Zstandard
    (tmp_path / "code.ptx").write_text(SPINNING)
    options = ["--create=image", "--compress-all", "--image3=kind=ptx,sm=60,file=code.ptx"]
    subprocess.run([tool("fatbinary"), *options], cwd=tmp_path, check=True)
    image = (tmp_path / "image").read_bytes()
    assert images(image)[0].compression
    assert runs(lab, image)
