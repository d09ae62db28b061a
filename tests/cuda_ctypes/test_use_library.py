"""Choosing a library's file from Python, and asking which one is in use."""

import os
import shutil

import pytest

from tests.support import nvidia
from tests.support.building import fresh, python, shared_library, sibling

from .test_loader import fake_driver, fake_runtime


@pytest.fixture
def package():
    return fresh()


def fake_nccl(path, version):
    return shared_library(path, f"int ncclGetVersion(int *v) {{ *v = {version}; return 0; }}")


def test_the_chosen_file_wins_over_the_variable(package, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_CTYPES_NCCL", str(fake_nccl(tmp_path / "other.so", 22000)))
    nccl, before = sibling(package, "checked.nccl"), dict(os.environ)
    fake_nccl(tmp_path / "mine.so", 22705)
    monkeypatch.chdir(tmp_path)
    package.use_library("nccl", "mine.so")
    monkeypatch.chdir("/")
    assert (nccl.ncclGetVersion(), dict(os.environ)) == (22705, before)
    assert package.library_path("nccl") == str(tmp_path / "mine.so")
    package.use_library("nccl", tmp_path / "mine.so")
    with pytest.raises(ValueError, match=r"already loaded from .*mine\.so"):
        package.use_library("nccl", tmp_path / "other.so")


def test_every_pin_takes_the_chosen_driver(package, tmp_path):
    package.use_library("driver", path := fake_driver(tmp_path / "mine.so"))
    for home in ("cu11.checked", "cu12.checked", "checked"):
        assert sibling(package, f"{home}.driver").cuDriverGetVersion() == 11080
    assert package.library_path("driver") == str(path)


def test_the_chosen_runtime_decides_the_unpinned_module(package, tmp_path):
    package.use_library("runtime", fake_runtime(tmp_path / "12" / "libcudart.so.12", 12040))
    assert sibling(package, "runtime").CUDART_VERSION == 12090
    with pytest.raises(ValueError, match="already stands for CUDA 12"):
        package.use_library("runtime", fake_runtime(tmp_path / "libcudart.so.13", 13000))
    assert sibling(package, "checked.runtime").cudaRuntimeGetVersion() == 12040


def test_the_chosen_nvrtc_compiles():
    code = f"""
import cuda_ctypes
cuda_ctypes.use_library("nvrtc", {str(nvidia.libnvrtc("12.9"))!r})
from cuda_ctypes._compiling import compilers
print("release 12.9" in cuda_ctypes.compile(""), *compilers.installed())
"""
    assert python(code, CUDA_CTYPES_NVRTC=nvidia.libnvrtc("13.5")) == "True NVRTC 12.9"


def test_a_wrong_choice_is_refused_and_changes_nothing(package, tmp_path):
    package.use_library("nccl", good := fake_nccl(tmp_path / "good.so", 22705))
    another = shutil.copy(fake_driver(tmp_path / "libcuda.so.1"), tmp_path / "libnccl.so.2")
    for path, words in [(tmp_path / "absent.so", "No such file"), (another, "not NCCL")]:
        with pytest.raises(package.LibraryNotFoundError, match=words):
            package.use_library("nccl", path)
    for call in (lambda name: package.use_library(name, good), package.library_path):
        with pytest.raises(ValueError, match=r"one of driver, .*not 'cuda'"):
            call("cuda")
    with pytest.raises(TypeError):
        package.use_library("nccl", None)
    assert package.library_path("nccl") == str(good)


def test_the_path_of_a_library_that_the_system_found(tmp_path):
    path = fake_driver(tmp_path / "libcuda.so.1")
    code = "import cuda_ctypes; print(cuda_ctypes.library_path('driver'))"
    assert python(code, LD_LIBRARY_PATH=tmp_path) == str(path)


def test_a_bare_name_is_found_as_the_systems_loader_finds_it(tmp_path):
    installed = fake_nccl(tmp_path / "lib" / "libnccl.so.2", 22705)
    fake_nccl(tmp_path / "libnccl.so.2", 22000)
    code = """
import cuda_ctypes
for _ in range(2):
    cuda_ctypes.use_library("nccl", "libnccl.so.2")
    path = cuda_ctypes.library_path("nccl")
print(path)
"""
    assert python(code, cwd=tmp_path, LD_LIBRARY_PATH=installed.parent) == str(installed)
