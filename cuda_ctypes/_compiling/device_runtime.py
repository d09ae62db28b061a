"""The static library that a kernel needs to launch a kernel, or to make other runtime calls."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .._support.errors import CompileError
from .._support.search import WINDOWS, toolkit_folders
from .installations import release_around

_FILE = "cudadevrt.lib" if WINDOWS else "libcudadevrt.a"
_ITS_SYMBOL = re.compile(r"(?:Undefined reference to|Unresolved extern function) '(?:__)?cuda[A-Z]")


def is_wanted_by(log: str) -> bool:
    return bool(_ITS_SYMBOL.search(log))


def find(linker: tuple[int, int], log: str) -> Path:
    """The newest copy that nvJitLink `linker` can read: of the same major, and no newer."""
    folders = filter(None, toolkit_folders(["lib/x64", "Library/lib/x64"]))
    files = [os.path.join(folder, _FILE) for folder in [*folders, "/usr/lib/x86_64-linux-gnu"]]
    found = {file: release_around(file) for file in files if os.path.isfile(file)}
    major, minor = linker
    if suitable := [
        file for file, release in found.items() if (major,) < release <= (major, minor)
    ]:
        return Path(max(suitable, key=found.__getitem__))
    wheel = "nvidia-cuda-runtime" + f"-cu{major}" * (major < 13)
    raise CompileError(
        f"the code does not link: it calls the device runtime, and no {_FILE} of CUDA {major}.0 to "
        f"{major}.{minor} was found. Pass that file's Path among the codes, or run:\n"
        f'  pip install "{wheel}=={major}.{minor}.*"',
        log,
    )
