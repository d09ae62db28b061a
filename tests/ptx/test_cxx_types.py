"""The C++ types that compiled code carries, through the tree, `ptx.load` and `cuda-ptx info`."""

import json
import pickle
import struct
from pathlib import Path

import pytest

import cuda_ctypes
import ptx

from ..support import nvidia
from ..support.binaries import host_file
from ..support.building import python
from .erasing import erased
from .test_cli import run as run
from .test_cli_packages import wheel

SOURCE = """
struct Pair { int count : 5; float *data; };
__device__ short table[2][3];
extern "C" __global__ void plain(float a, Pair pair, const double *x) { *pair.data = a * *x; }
extern "C" __global__ void bits(float a, int *x) { *x = __float_as_int(a) * 3; }
#if __CUDA_ARCH__ >= 900
extern "C" __global__ void newer(bool flag) {}
#endif
"""
TABLE = """\
  kernel bits(float a, int* x)
  kernel plain(float a, Pair pair, double const* x)
  variable table: short[2][3]
  struct Pair, 16 bytes
    at 0  int count : 5
    at 8  float* data
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """What `cuda-ctypes build` writes, and the PTX and the cubin for sm_80 on their own."""
    folder = tmp_path_factory.mktemp("built")
    (folder / "k.cu").write_text(SOURCE)
    code = """
import pathlib, cuda_ctypes
from cuda_ctypes._cli.main import main
main("build k.cu --arch sm_80 --arch compute_80 --arch sm_90 -o k.fatbin".split())
source = pathlib.Path("k.cu").read_text()
pathlib.Path("k.cubin").write_bytes(cuda_ctypes.compile(source, "sm_80", output="cubin"))
pathlib.Path("k.ptx").write_text(cuda_ctypes.compile(source, "sm_80"))
"""
    nvrtc, nvfatbin = nvidia.libnvrtc("13.5"), nvidia.library("nvfatbin")
    python(code, cwd=folder, CUDA_CTYPES_NVRTC=nvrtc, CUDA_CTYPES_NVFATBIN=nvfatbin)
    return {kind: (folder / f"k.{kind}").read_bytes() for kind in ("fatbin", "cubin", "ptx")}


@pytest.mark.parametrize("kind", ["fatbin", "cubin", "ptx"])
def test_info_shows_them_as_text_and_as_json(run, files, kind):
    status, out, err = run("info", "-", stdin=files[kind])
    assert (status, err) == (0, "")
    assert out.decode().count(f"\nC++ types for sm_80\n{TABLE}") == 1
    assert (b"for sm_90\n" in out) == (b"kernel newer(bool flag)" in out) == (kind == "fatbin")

    (entry,) = json.loads(run("info", "--json", "-", stdin=files[kind])[1])["files"]
    found = [each["types"] for each in entry.get("images", [entry])]
    assert found == [image.types for image in cuda_ctypes.images(files[kind])]
    assert found[0]["kernels"]["plain"]["parameters"][1] == {"name": "pair", "type": "Pair"}


def test_in_a_library_they_are_read_with_the_kernels(run, files):
    library = host_file(files["fatbin"])
    assert b"C++ types" not in run("info", "-", stdin=library)[1]
    assert TABLE.encode() in run("info", "--kernels", "-", stdin=library)[1]


@pytest.mark.parametrize("kind", ["fatbin", "cubin", "ptx"])
@pytest.mark.parametrize("part", [b"// cuda-ctypes", b"|Pair|", b"end of cuda-ctypes"])
def test_damage_to_them_is_an_error_and_fails_a_check(run, files, kind, part):
    damaged = files[kind].replace(part, part[:-2] + b"X" + part[-1:], 1)
    Path(f"k.{kind}").write_bytes(damaged)
    Path("p.whl").write_bytes(wheel({f"k.{kind}": damaged}))
    for arguments in [[f"k.{kind}"], ["--json", f"k.{kind}"], ["--check", "--arch=80", "p.whl"]]:
        status, _, err = run("info", *arguments)
        assert (status, err.count("\n")) == (1, 1)
        assert f"k.{kind}: " in err and "for sm_80: the types that the code carries are cut" in err


def test_a_kernel_that_is_extracted_keeps_them(run, files):
    out = run("info", "-", stdin=run("extract", "-k", "bits", "-", stdin=files["ptx"])[1])[1]
    assert out.endswith(b"C++ types for sm_80\n  kernel bits(float a, int* x)\n")


@pytest.mark.parametrize(
    "through",
    [
        str,
        ptx.parse,
        ptx.format_source,
        lambda text: str(ptx.parse(str(ptx.parse(text, lazy=True)))),
        lambda text: pickle.loads(pickle.dumps(ptx.parse(text, lazy=True))),
        lambda text: ptx.extract(ptx.parse(text), ["bits"]),
    ],
)
def test_in_a_launch_they_win_over_what_the_instructions_show(device, stand_in, files, through):
    text = erased(files["ptx"].decode(), loads=True)
    assert ptx.parameter_uses(ptx.parse(text), "bits")[0].kind == "integer"
    kernel = ptx.load(through(text))["bits"]
    kernel(2, device.zeros(1, "int32"), grid=1, block=1)
    assert stand_in.launches()[-1]["arguments"][0] == struct.pack("f", 2)
    with pytest.raises(TypeError, match="float32"):
        kernel(2.0, device.zeros(1, "float32"), grid=1, block=1)


def test_after_a_pass_adds_a_parameter_the_ptx_decides(device, stand_in, files):
    module = ptx.parse(files["ptx"])
    module.kernels["bits"].parameters.append(ptx.Parameter(".param", ".f64", "added"))
    ptx.load(module)["bits"](2.0, device.zeros(1, "int32"), 3, grid=1, block=1)
    assert stand_in.launches()[-1]["arguments"][2] == struct.pack("d", 3)
