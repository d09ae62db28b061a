"""NVIDIA's own software, which checks our output. pip fetches it once, into a cache."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .needs import missing

CACHE = Path(os.environ.get("CUDA_CTYPES_TESTS_CACHE") or Path.home() / ".cache/cuda-ctypes-tests")
SHIPPED = {"cu11": "11.8", "cu12": "12.9", "cu13": "13.5"}
_LIBRARY_WHEELS = {
    **{name: f"nvidia-{name}==13.5.*" for name in ("nvjitlink", "nvvm", "nvfatbin", "nvtx")},
    **dict.fromkeys(["cublas", "cublaslt"], "nvidia-cublas==13.11.*"),
    "nvml": "nvidia-nvml-dev==13.5.*",
    "cufile": "nvidia-cufile==1.20.*",
    "nccl": "nvidia-nccl-cu13==2.32.*",
    "cufft": "nvidia-cufft==12.5.*",
    "curand": "nvidia-curand==10.4.*",
    "cusparse": "nvidia-cusparse==12.9.*",
    "cusolver": "nvidia-cusolver==12.4.*",
}
_FILES = {"nvjitlink": "nvJitLink", "cublaslt": "cublasLt"}


def wheels(*requirements, platform=None, dependencies=False):
    """The folder into which these wheels are unpacked."""
    name = "+".join([*requirements, platform or "native"]).replace("==", "-").replace(".*", "")
    folder = CACHE / name
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            command = [sys.executable, "-m", "pip", "install", "-q"]
            command += [] if dependencies else ["--no-deps"]
            command += ["--only-binary=:all:", "--target", f"{scratch}/new", *requirements]
            for tag in platform.split(",") if platform else []:
                command += ["--platform", tag]
            subprocess.run(command, check=True)
            with contextlib.suppress(OSError):  # another test process got there first
                os.rename(f"{scratch}/new", folder)
    return folder


def component(name, release, platform=None):
    """The unpacked wheel of `runtime` or `nvrtc` for a release such as "12.9"."""
    major = int(release.split(".")[0])
    suffix = f"-cu{major}" if major < 13 else ""
    return wheels(f"nvidia-cuda-{name}{suffix}=={release}.*", platform=platform)


def library_wheel(name):
    """The unpacked wheel of a library such as "nvjitlink", with its header."""
    return wheels(_LIBRARY_WHEELS[name])


def library(name):
    """The shared library in `library_wheel(name)`."""
    return next(library_wheel(name).glob(f"nvidia/*/lib/lib{_FILES.get(name, name)}.so.*"))


def include(release, name="runtime"):
    return next(component(name, release).glob("nvidia/*/include"))


def crt_include():
    return next(wheels("nvidia-cuda-crt==13.5.*").glob("nvidia/*/include"))


def libcudart(release):
    return next(component("runtime", release).glob("nvidia/*/lib/libcudart.so.*"))


def libnvrtc(release):
    return next(component("nvrtc", release).glob("nvidia/*/lib/libnvrtc.so.*"))


def ptxas(release="13.0"):
    return next(wheels(f"nvidia-cuda-nvcc=={release}.*").glob("nvidia/*/bin/ptxas"))


def conda_file(environment, pattern):
    """A file of a conda-forge package that .ci/run unpacks into the cache."""
    found = next((CACHE / "conda" / environment).glob(pattern), None)
    return found or missing(f"{environment} from conda-forge is not installed; .ci/run installs it")


def libcuda(release):
    """The real driver, 12.9 or 13.2, which answers some calls without a GPU."""
    return conda_file(f"driver-{release}", "cuda-compat/libcuda.so.1")


def stub_libcuda():
    return conda_file("driver-stub", "targets/*/lib/stubs/libcuda.so")
