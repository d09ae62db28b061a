"""What nvcc 12 and 13 really write, and NVIDIA's own libraries."""

import subprocess
from collections import Counter

import pytest

import ptx
from cuda_ctypes import images

from ...ptx.inputs import SAMPLES
from ...support import binaries, nvidia
from ...support.needs import program

pytestmark = [pytest.mark.slow, binaries.needs_extra]

_WHEELS = ("nvidia-cuda-nvcc", "nvidia-nvvm", "nvidia-cuda-crt", "nvidia-cuda-runtime")
TARGETS = [
    "-gencode=arch=compute_80,code=[sm_80,sm_86,compute_80]",
    "-gencode=arch=compute_100f,code=[sm_100f,compute_100f]",
]


@pytest.fixture(params=["12", "13"])
def nvcc(request, tmp_path):
    program("g++")
    if request.param == "12":
        command = [nvidia.conda_file("nvcc-12.9", "bin/nvcc")]
    else:
        toolkit = nvidia.wheels(*(f"{wheel}=={binaries.NEWEST}.*" for wheel in _WHEELS))
        command = [
            next(toolkit.glob("nvidia/*/bin/nvcc")),
            f"-L{next(toolkit.glob('nvidia/*/lib'))}",
        ]

    def run(output, *options, source=SAMPLES / "kernels.cu"):
        subprocess.run([*command, "-w", *options, source, "-o", tmp_path / output], check=True)
        return tmp_path / output

    run.release = request.param
    return run


@pytest.mark.parametrize("mode", ["default", "none", "speed", "balance", "size"])
def test_each_mode_of_compression(nvcc, mode):
    path = nvcc("code.o", "-c", f"--compress-mode={mode}", *TARGETS)
    found = images(path)
    binaries.agrees_with_cuobjdump(found, path)
    kernels = sorted(ptx.parse(next(i for i in found if i.kind == "ptx").data).kernels)
    assert [sorted(image.kernels) for image in found] == [kernels] * 5 != [[]] * 5


def test_bundles_of_debug_code(nvcc):
    path = nvcc("code.fatbin", "-fatbin", "-G", *["--concat"] * (nvcc.release == "13"), *TARGETS)
    binaries.agrees_with_cuobjdump(images(path), path)


def test_relocatable_code_and_lto_ir_in_each_kind_of_file(nvcc, tmp_path):
    targets = "-gencode=arch=compute_90a,code=[sm_90a,compute_90a,lto_90a]"
    code = nvcc("code.o", "-dc", "-Xcompiler=-fPIC", targets)
    (tmp_path / "main.cpp").write_text("int main() {}")
    linked = [
        nvcc("libcode.a", "-lib", source=code),
        nvcc("libcode.so", "-shared", "-arch=sm_90a", source=code),
        nvcc("program", "-arch=sm_90a", tmp_path / "main.cpp", source=code),
    ]
    for path in (code, *linked):
        found = images(path)
        binaries.agrees_with_cuobjdump(found, path)
        assert {image.kind for image in found if image.relocatable} == {"cubin", "ptx", "ltoir"}


@pytest.mark.parametrize("nvcc", ["12"], indirect=True)  # 13's wheels lack a part of the linker
@pytest.mark.parametrize("mode", ["default", "none"])
def test_the_linker_takes_lto_ir(nvcc, mode, tmp_path):
    path = nvcc(
        "code.o", "-dc", f"--compress-mode={mode}", "-gencode=arch=compute_90a,code=lto_90a"
    )
    (image,) = images(path)
    (again,) = images(image.data)
    assert (again.kind, again.arch, again.kernels) == ("ltoir", "sm_90a", [])
    assert not image.runs_on("sm_90")
    piece = tmp_path / ("piece.fatbin" if image.compression else "piece.ltoir")
    piece.write_bytes(image.data)
    (linked,) = images(nvcc("out.cubin", "-dlink", "-dlto", "-cubin", "-arch=sm_90a", source=piece))
    assert linked.kernels


def test_curand_for_linux_and_windows():
    wheel = "nvidia-curand==10.4.*"
    path = next(nvidia.wheels(wheel).glob("nvidia/*/lib/libcurand.so.*"))
    found = images(path)
    assert binaries.as_cuobjdump_lists(found) == binaries.listed_by_cuobjdump(path)
    cubins, texts = ([i for i in found if i.kind == kind] for kind in ("cubin", "ptx"))
    assert [image.data for image in cubins + texts] == binaries.extracted_by_cuobjdump(path)
    for image in cubins[::10]:
        binaries.same_figures(image)
    assert sum(len(image.kernels) for image in cubins) == sum(len(i.kernels) for i in texts) > 100
    # cuobjdump for Linux cannot read a DLL, but it is the same release.
    dll = images(next(nvidia.wheels(wheel, platform="win_amd64").glob("**/curand64_10.dll")))
    assert Counter((i.kind, i.arch) for i in dll) == Counter((i.kind, i.arch) for i in found)
    assert sorted(dll[1].kernels) and dll[1].data.startswith(b"\x7fELF")
