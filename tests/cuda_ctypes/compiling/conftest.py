"""Each test sees only the wheels that it installs, and a cache of its own."""

import os

import pytest

from cuda_ctypes._compiling import compilers, installations, nvcc, program
from tests.support import needs, nvidia


def wheels_of(release):
    """NVRTC's, and those with its headers. From CUDA 13.5 on it needs no others."""
    folders = [nvidia.component("nvrtc", release)]
    if release == "12.9":
        folders += [nvidia.component(part, release) for part in ("runtime", "nvcc", "cccl")]
    return folders


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    """One home for the tests that keep no build, so that the bundle is unpacked once."""
    return tmp_path_factory.mktemp("unpacked")


@pytest.fixture(autouse=True)
def install(monkeypatch, unpacked):
    """Makes these folders of wheels, or of toolkits, all that there is on the machine."""

    def install(*sites):
        roots = [root for site in sites for root in sorted(site.glob("nvidia/*")) or [site]]
        folders = [str(root / "lib") for root in roots]
        for module in (compilers, installations, nvcc):
            monkeypatch.setattr(module, "toolkit_folders", lambda: folders)

    monkeypatch.delenv("CUDA_CTYPES_NVRTC", raising=False)
    monkeypatch.setenv("CUDA_CTYPES_NVCC", "/no/nvcc")  # or one on the PATH would be found
    monkeypatch.delenv("CUDA_CTYPES_CACHE_SIZE", raising=False)
    monkeypatch.setenv("CUDA_CTYPES_CACHE", str(unpacked))
    monkeypatch.setattr(compilers, "already_loaded", lambda names: [])
    monkeypatch.setattr(compilers, "default", lambda: next(compilers.installed()))
    install(*wheels_of("13.5"))
    return install


@pytest.fixture(params=["13.5", "12.9"])
def release(request, install):
    install(*wheels_of(request.param))
    return request.param


def nvcc_wheels():
    needs.program("g++")
    parts = ("cuda-nvcc", "nvvm", "cuda-crt", "cuda-runtime")
    return nvidia.wheels(*(f"nvidia-{part}==13.5.*" for part in parts))


@pytest.fixture
def with_nvcc(install, monkeypatch):
    monkeypatch.setenv("CUDA_CTYPES_NVCC", str(nvcc_wheels() / "nvidia/cu13/bin/nvcc"))


def _noted_runs(monkeypatch, for_types):
    seen, real = [], program.Program.compile

    def compile(self, options, *rest):
        if ("-U__CUDACC_DEBUG__" in options) == for_types:
            seen.append(options)
        return real(self, options, *rest)

    monkeypatch.setattr(program.Program, "compile", compile)
    return seen


@pytest.fixture
def runs(monkeypatch):
    """The options of each run of NVRTC that makes code."""
    return _noted_runs(monkeypatch, for_types=False)


@pytest.fixture
def type_runs(monkeypatch):
    """The options of each run that only learns the types."""
    return _noted_runs(monkeypatch, for_types=True)


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in the working directory, which is the test's own."""
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        os.makedirs((path := tmp_path / name).parent, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write
