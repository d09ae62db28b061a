"""The files in a wheel or a folder that may hold GPU code."""

from __future__ import annotations

import os
from collections.abc import Iterator

from .._source import BINARIES
from .inputs import Input, Inputs

_ZIP = (b"PK\3\4", b"PK\5\6")
_GPU_SUFFIXES = (".ptx", ".cubin", ".fatbin")
# Windows' signatures have only two bytes, which any data may start with, so the name must fit too.
_WINDOWS_SUFFIXES = (".dll", ".exe", ".lib", ".o", ".obj", ".pyd")
_SURE_SIGNATURES = tuple(each for each in BINARIES if len(each) == 4 and each[0])
_ELF_32 = b"\x7fELF\1"
HEAD_SIZE = len(_ELF_32)


def is_folder(file: Input) -> bool:
    return not file.is_piped and os.path.isdir(file.path)


def is_wheel(file: Input) -> bool:
    return file.name.endswith(".whl") or file.head(4).startswith(_ZIP)


def may_hold_gpu_code(name: str, head: bytes) -> bool:
    """A file that is named as GPU code counts whatever it holds, so that damage is reported."""
    if name.lower().endswith(_GPU_SUFFIXES):
        return True
    if head.startswith(_ELF_32):  # CUDA no longer runs on 32-bit hosts
        return False
    is_windows = name.lower().endswith(_WINDOWS_SUFFIXES)
    return head.startswith(BINARIES if is_windows else _SURE_SIGNATURES)


def files_in_folder(inputs: Inputs, folder: Input) -> Iterator[Input]:
    """The wheels and possible GPU code at any depth. Symbolic links never repeat a file."""
    seen: set[str] = set()

    def is_new(path: str) -> bool:
        count = len(seen)
        seen.add(os.path.realpath(path))
        return len(seen) > count

    def is_wanted(file: Input) -> bool:
        return file.name.endswith(".whl") or may_hold_gpu_code(file.name, file.head(HEAD_SIZE))

    def report(error: OSError) -> None:
        inputs.fail(f"{error.filename}: {error.strerror}")

    is_new(folder.path)
    for parent, folders, names in os.walk(folder.path, onerror=report, followlinks=True):
        folders[:] = [name for name in sorted(folders) if is_new(os.path.join(parent, name))]
        for file in (Input(os.path.join(parent, name)) for name in sorted(names)):
            is_file = os.path.isfile(file.path)  # reading a named pipe might block for ever
            if is_file and any(inputs.attempt(file, is_wanted, file)) and is_new(file.path):
                yield file
