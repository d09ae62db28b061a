"""NVIDIA's real headers, with gcc as the judge."""

import pytest
from cuda_bindgen.errors import BindgenError
from cuda_bindgen.shipped import SHIPPED, refuse_dropped_names, shipped_files

from tests.support import nvidia
from tests.support.building import ROOT, import_path
from tests.support.needs import program

OTHERS = "11.7 12.0 12.1 12.2 12.3 12.4 12.5 12.6 12.8 13.0 13.1 13.2 13.3 13.4"


def test_the_committed_bindings_are_a_fresh_generation(capfd):
    package = ROOT / "cuda_ctypes"
    paths = [
        path
        for pin in SHIPPED
        for path in (package / pin).rglob("*")
        if path.suffix in (".py", ".pyi")
    ]
    paths += package.rglob("nvjitlink.py*")
    committed = {path.relative_to(package).as_posix(): path.read_text() for path in paths}
    fresh = shipped_files()
    outdated = [name for name in {*fresh, *committed} if fresh.get(name) != committed.get(name)]
    assert not outdated, "run: python -m cuda_bindgen.shipped"
    assert "As in C" not in capfd.readouterr().err


@pytest.mark.parametrize("name", ["cuInit", "CUDA_ERROR_NOT_READY", "gridDimX"])
def test_a_regeneration_may_not_drop_a_name(name):
    text = (ROOT / "cuda_ctypes/cu13/driver.py").read_text().replace(f'"{name}"', '"other"')
    with pytest.raises(BindgenError, match=f"would lose {name}:"):
        refuse_dropped_names(ROOT / "cuda_ctypes", {"cu13/driver.py": text})


@pytest.mark.parametrize(("pin", "release"), SHIPPED.items())
def test_gcc_agrees_with_the_shipped_bindings(bindgen, pin, release):
    judge = ["--include", nvidia.crt_include(), "--cc", program("gcc")]
    done = bindgen("verify", ROOT / "cuda_ctypes" / pin, "--cuda", release, *judge)
    assert done.status == 0, done.out + done.err
    assert done.out.count(": checked ") == 3


@pytest.mark.slow
@pytest.mark.parametrize("release", OTHERS.split())
def test_every_other_release_generates_and_gcc_agrees(bindgen, tmp_path, release):
    source = ["--include", nvidia.include(release)]
    done = bindgen("generate", *source, "-o", tmp_path / "out")
    assert done.status == 0, done.err
    done = bindgen("verify", tmp_path / "out", *source, "--include", nvidia.crt_include())
    assert done.status == 0, done.out + done.err


@pytest.mark.parametrize(
    ("wheel", "header", "name"),
    [
        ("nvidia-nvml-dev==13.5.*", "nvml.h", "nvmlDeviceGetName"),
        pytest.param(
            "nvidia-nvjitlink==13.5.*", "nvJitLink.h", "nvJitLinkCreate", marks=pytest.mark.slow
        ),
    ],
)
def test_other_headers_of_the_family(bindgen, tmp_path, wheel, header, name):
    source = ["--include", nvidia.wheels(wheel), "--header", header]
    assert bindgen("generate", *source, "--library", "libx.so", "-o", tmp_path / "out").status == 0
    assert name in dir(import_path(tmp_path / "out"))
    done = bindgen("verify", tmp_path / "out", *source, "--cc", program("gcc"))
    assert done.status == 0, done.out + done.err


@pytest.mark.slow
def test_another_headers_bindings_call_its_real_library(bindgen, tmp_path, monkeypatch):
    wheel = nvidia.wheels("nvidia-nvjitlink==13.5.*")
    source = ["--include", wheel, "--header", "nvJitLink.h", "--library", "libnvJitLink.so.13"]
    assert bindgen("generate", *source, "--checked", "-o", tmp_path / "link.py").status == 0
    monkeypatch.syspath_prepend(wheel)
    link = import_path(tmp_path / "link.py")
    assert link.nvJitLinkVersion() == (13, 5)
    assert link.nvJitLinkCreate(["-arch=sm_90"])
    with pytest.raises(link.CudaError, match="NVJITLINK_ERROR_UNRECOGNIZED_OPTION"):
        link.nvJitLinkCreate(["-no-such-option"])


def test_a_header_that_includes_the_runtime_binds_only_its_own_functions(bindgen, tmp_path):
    header = "#include <cuda_runtime.h>\nint ownLaunch(dim3 grid, cudaStream_t stream);"
    (tmp_path / "own.h").write_text(header)
    source = ["--include", tmp_path, "--include", nvidia.include("13.5"), "--header", "own.h"]
    assert bindgen("generate", *source, "--library", "x.so", "-o", tmp_path / "o.py").status == 0
    names = dir(import_path(tmp_path / "o.py"))
    assert {"ownLaunch", "dim3", "cudaStream_t"} <= set(names)
    assert "cudaMalloc" not in names
    assert bindgen("verify", tmp_path / "o.py", *source, "--cc", program("gcc")).status == 0
