"""The copies of nvcc on this machine: in NVIDIA's wheels, in conda's packages and in toolkits."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
from collections.abc import Iterator

from .._support.errors import LibraryNotFoundError
from .._support.search import WINDOWS, toolkit_folders
from .stamps import stamp_of

VARIABLE = "CUDA_CTYPES_NVCC"
_EXE = ".exe" * WINDOWS
# The variables by which nvcc and the host's compiler get further options and folders of headers.
_SETTINGS = (
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "NVCC_CCBIN",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "INCLUDE",
)


class Nvcc:
    """One copy of nvcc. Raises OSError if `path` does not run as nvcc."""

    def __init__(self, path: str) -> None:
        # Resolve links, as nvcc seeks its parts beside the path it is run by. Keep one to ccache.
        real = os.path.realpath(path)
        self.path = real if os.path.basename(real) == f"nvcc{_EXE}" else os.path.abspath(path)
        release = re.search(r"release (\d+)\.(\d+)", self._ask("--version"))
        if not release:
            raise OSError("it does not tell a release of CUDA")
        self.version = int(release[1]), int(release[2])

    def __str__(self) -> str:
        return "nvcc {}.{}".format(*self.version)

    def identity(self) -> object:
        """A part of the cache key that changes whenever this compiler might give other code."""
        parts = [f"../nvvm/bin/cicc{_EXE}", f"ptxas{_EXE}", "nvcc.profile"]
        files = [self.path, *(os.path.join(os.path.dirname(self.path), each) for each in parts)]
        files.append(shutil.which("cl" if WINDOWS else "gcc") or "")
        return files, list(map(stamp_of, files)), list(map(os.environ.get, _SETTINGS))

    def architectures(self) -> list[int]:
        return sorted(map(int, re.findall(r"compute_(\d+)", self._ask("--list-gpu-arch"))))

    def _ask(self, option: str) -> str:
        return _answer(self.path, option, stamp_of(self.path))


@functools.cache
def _answer(path: str, option: str, _stamp: object) -> str:
    return run([path, option]).stdout


def run(command: list[str]) -> subprocess.CompletedProcess[str]:
    """Run a program. All that it prints is in the result's `stdout`."""
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )


def installed() -> Iterator[Nvcc]:
    """Each copy, in the libraries' search order. A copy that the user names is the only one."""
    seen = set()
    for path in _candidates():
        try:
            nvcc = Nvcc(path)
        except OSError:
            continue
        if nvcc.path not in seen:
            seen.add(nvcc.path)
            yield nvcc


def _candidates() -> list[str]:
    if named := os.environ.get(VARIABLE):
        return [shutil.which(named) or named]
    folders = filter(None, toolkit_folders())
    files = [os.path.join(os.path.dirname(folder), "bin", f"nvcc{_EXE}") for folder in folders]
    return list(filter(os.path.isfile, dict.fromkeys([*files, shutil.which("nvcc") or ""])))


def default() -> Nvcc:
    for nvcc in installed():
        return nvcc
    refused = [f"  {path} does not run as nvcc." for path in _candidates()]
    raise LibraryNotFoundError("\n".join(["nvcc was not found.", *refused, *to_install(13)]))


def to_install(major: int) -> list[str]:
    """Lines that tell how to get an nvcc of this major, and what would keep it from being used."""
    lines = [
        f"Install a CUDA {major} toolkit and set CUDA_HOME, or run one of these. nvcc also needs "
        "the host's C++ compiler, such as g++.",
        *['  pip install "cuda-toolkit[nvcc,cccl]"'] * (major >= 13),  # older wheels have no nvcc
        f"  conda install cuda-nvcc cuda-version={major}",
    ]
    return lines + [f"{VARIABLE} is set, so no other was looked for."] * bool(os.getenv(VARIABLE))
