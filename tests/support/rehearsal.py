"""Lays out a driver, a toolkit and a Python for scripts/rehearse, and prints their folder."""

import os
import shutil
import sysconfig
import tempfile
import venv
from pathlib import Path

from . import nvidia, stand_in

RELEASE = "13.0"
_OF_PYTORCH = [
    f"nvidia-{name}=={RELEASE}.*" for name in ("cuda-nvrtc", "cuda-runtime", "nvjitlink")
]
_ONLY_IN_A_TOOLKIT = ["cuda-nvcc", "cuda-crt", "cuda-cccl", "nvvm", "nvfatbin"]


def make_toolkit(home):
    """NVIDIA's wheels hold a toolkit's files. They are laid out as its installer does."""
    wheels = [nvidia.wheels(f"nvidia-{name}=={RELEASE}.*") for name in _ONLY_IN_A_TOOLKIT]
    for wheel in [*wheels, nvidia.wheels(*_OF_PYTORCH)]:
        shutil.copytree(wheel / "nvidia/cu13", home, dirs_exist_ok=True, copy_function=os.link)
    target = home / "targets/x86_64-linux"
    target.mkdir(parents=True)
    for name, link in [("include", "include"), ("lib", "lib64")]:
        (home / name).rename(target / name)
        (home / link).symlink_to(target / name)


def make_driver(path, per_thread=False):
    """Under a name by which no test knows the stand-in.

    It cannot be `libcuda.so.1`, since NVRTC would open that and call a private function.
    """
    return shutil.copy(stand_in.library(RELEASE, per_thread), path)


def make_python(home, per_thread_driver):
    """It sees this Python's packages and PyTorch's wheels, but has not installed the project."""
    venv.create(home, symlinks=True)
    # A real driver serves both kinds of default stream, and the stand-in has a build for each.
    choice = (
        "import os; os.environ.get('CUDA_CTYPES_PER_THREAD_DEFAULT_STREAM') == '1' and "
        f"os.environ.update(CUDA_CTYPES_DRIVER={str(per_thread_driver)!r})"
    )
    lines = [sysconfig.get_path("purelib"), str(nvidia.wheels(*_OF_PYTORCH)), choice]
    (next(home.glob("lib/*/site-packages")) / "rehearsal.pth").write_text("\n".join(lines))


if __name__ == "__main__":
    nvidia.CACHE.mkdir(parents=True, exist_ok=True)  # hard links need the wheels' file system
    machine = Path(tempfile.mkdtemp(prefix="rehearsal-", dir=nvidia.CACHE))
    (machine / "home").mkdir()
    make_toolkit(machine / "cuda")
    make_driver(machine / "driver.so")
    make_python(machine / "python", make_driver(machine / "per-thread-driver.so", per_thread=True))
    print(machine)
