"""NVIDIA's real headers, with gcc as the judge."""

import pytest
from cuda_bindgen.apis import PINS, described
from cuda_bindgen.commands.shipped import files_of, pinned_files, refuse_dropped_names
from cuda_bindgen.errors import BindgenError

from tests.support import nvidia
from tests.support.building import ROOT, import_path
from tests.support.needs import program

from .shipped_plans import LARGE, ONCE

EACH_ONCE = [pytest.param(name, marks=[pytest.mark.slow] * (name in LARGE)) for name in ONCE]
EACH_PIN = [pytest.param(pin, marks=[pytest.mark.slow] * (pin != "cu13")) for pin in PINS]
OTHERS = "11.7 12.0 12.1 12.2 12.3 12.4 12.5 12.6 12.8 13.0 13.1 13.2 13.3 13.4"


def require_committed(fresh, report):
    package = ROOT / "cuda_ctypes"
    outdated = [name for name, text in fresh.items() if (package / name).read_text() != text]
    assert not outdated, "run: scripts/regenerate"
    assert "As in C" not in report
    # Only what cannot be broken, such as a name, makes a line of a checked call long.
    checked = (text for name, text in fresh.items() if "checked/" in name and name[-1] == "y")
    assert max(len(line) for text in checked for line in text.split("\n")[1:]) <= 120


@pytest.mark.slow
def test_the_committed_pins_are_a_fresh_generation(capfd):
    fresh, package = pinned_files(), ROOT / "cuda_ctypes"
    require_committed(fresh, capfd.readouterr().err)
    paths = [
        path for pin in PINS for path in (package / pin).rglob("*.py*") if path.suffix != ".pyc"
    ]
    assert {path.relative_to(package).as_posix() for path in paths} <= fresh.keys()


@pytest.mark.parametrize("name", EACH_ONCE)
@pytest.mark.slow
def test_a_committed_library_is_a_fresh_generation_and_gcc_agrees(name, capfd, bindgen):
    require_committed(files_of(described(name)), capfd.readouterr().err)
    judge = ["--include", nvidia.crt_include(), "--cc", program("gcc")]
    module = ROOT / "cuda_ctypes" / f"{name}.py"
    done = bindgen("verify", module, "--api", name, "--cuda", "13.5", *judge)
    assert done.status == 0, done.out + done.err


@pytest.mark.parametrize("name", ["cuInit", "CUDA_ERROR_NOT_READY", "gridDimX"])
def test_a_regeneration_may_not_drop_a_name(name):
    text = (ROOT / "cuda_ctypes/cu13/driver.py").read_text().replace(f'"{name}"', '"other"')
    with pytest.raises(BindgenError, match=f"would lose {name}:"):
        refuse_dropped_names(ROOT / "cuda_ctypes", {"cu13/driver.py": text})


@pytest.mark.parametrize("pin", EACH_PIN)
def test_gcc_agrees_with_the_shipped_bindings(bindgen, pin):
    release = PINS[pin]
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("wheel", "header", "name"),
    [
        ("nvml", "nvml.h", "nvmlDeviceGetName"),
        ("nvjitlink", "nvJitLink.h", "nvJitLinkCreate"),
        ("cufile", "cufile.h", "cuFileRead"),
        ("nvtx", "nvtx3/nvToolsExt.h", "nvtxEventAttributes_t"),
        ("cublas", "cublas_v2.h", "cublasSgemm"),
    ],
)
def test_a_header_of_the_family_without_its_description(bindgen, tmp_path, wheel, header, name):
    folders = nvidia.library_wheel(wheel), nvidia.include("13.5"), nvidia.crt_include()
    source = [*(word for folder in folders for word in ("--include", folder)), "--header", header]
    done = bindgen("generate", *source, "--library", "libx.so", "-o", tmp_path / "out")
    assert done.status == 0, done.err
    assert name in dir(import_path(tmp_path / "out"))
    done = bindgen("verify", tmp_path / "out", *source, "--cc", program("gcc"))
    assert done.status == 0, done.out + done.err


@pytest.mark.parametrize("inside", [pytest.param("", marks=pytest.mark.slow), "nvidia/cu13"])
@pytest.mark.slow
def test_a_header_that_includes_the_runtime_binds_only_its_own_functions(bindgen, tmp_path, inside):
    (tmp_path / "own.h").write_text("""
    #include <cuda_runtime.h>
    #include <cuda_fp16.h>
    typedef enum { ownSuccess, ownFailure } ownResult;
    ownResult ownLaunch(dim3 grid, cudaStream_t stream);""")
    toolkit = nvidia.component("runtime", "13.5") / inside
    source = ["--include", tmp_path, "--include", toolkit, "--header", "own.h"]
    assert bindgen("generate", *source, "--library", "x.so", "-o", tmp_path / "o.py").status == 0
    module = import_path(tmp_path / "o.py")
    assert {"ownLaunch", "dim3", "cudaStream_t"} <= set(dir(module))
    assert not {"cudaMalloc", "__half_raw"} & set(dir(module))
    with pytest.raises(module.CudaError, match="ownFailure"):
        module.check(1)
    if not inside:
        assert bindgen("verify", tmp_path / "o.py", *source, "--cc", program("gcc")).status == 0
