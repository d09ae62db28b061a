"""The files of a user's program, without its environment and its copies of bindings."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...errors import BindgenError
from ..output import is_generated

UNREADABLE = {".pyx": "Cython", ".pxd": "Cython", ".pxi": "Cython", ".ipynb": "a notebook"}
_NOT_THE_PROGRAM = ("__pycache__", "site-packages", "node_modules")
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")
_PYTHON_SHEBANG = re.compile(r"#!.*(python|pypy|\buv\b)")
_IMPORT_LINE = re.compile(r"^(from [\w.]+ )?import \w", re.MULTILINE)


def files_of(paths: Sequence[Path]) -> list[Path]:
    """Each file once, spelt as the user would name it."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise BindgenError(f"no such file or folder: {path}")
        files = list(_files_under(path)) if path.is_dir() else [path]
        if path.is_dir() and all(file.suffix in UNREADABLE for file in files):
            raise BindgenError(f"there is no Python code under {path}")
        found |= {file.resolve(): file for file in files if not is_generated(file)}
    return list(found.values())


def is_copy_of_ours(folder: Path) -> bool:
    """Whether the folder is `cuda_ctypes` of any release, which a user may have renamed."""
    return is_generated(folder / "cu11" / "__init__.py")


def _files_under(top: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    seen = {top.resolve()}
    for folder, folders, names in os.walk(top, onerror=refuse, followlinks=True):
        inside = [Path(folder, name) for name in sorted(folders)]
        folders.clear()
        for each in inside:
            if each.resolve() not in seen and _is_of_the_program(each):
                seen.add(each.resolve())
                folders.append(each.name)
        yield from filter(_is_code, (Path(folder, name) for name in sorted(names)))


def _is_of_the_program(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in _NOT_THE_PROGRAM or is_copy_of_ours(folder):
        return False
    return not any((folder / mark).exists() for mark in _MARKS_OF_AN_ENVIRONMENT)


def _is_code(file: Path) -> bool:
    if file.suffix in (".py", ".pyw", *UNREADABLE):
        return file.is_file() and not _is_copy_of_pynvml(file)
    has_extension = file.suffix and not file.suffix[1:].isdigit()  # `tool-1.2` has none
    if has_extension or not file.is_file() or not os.access(file, os.R_OK):
        return False
    with file.open(encoding="utf-8-sig", errors="replace") as script:
        start = script.read(4096)
    return bool(_PYTHON_SHEBANG.match(start) if start[:2] == "#!" else _IMPORT_LINE.search(start))


def _is_copy_of_pynvml(file: Path) -> bool:
    """pynvml names every function of NVML, whether or not the program calls it."""
    return file.name == "pynvml.py" and b"\ndef _nvmlGetFunctionPointer(" in file.read_bytes()
