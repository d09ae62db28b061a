"""The Python files under a path, and which file an import means."""

import functools
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...errors import BindgenError
from ..output import is_generated

PYTHON = (".py", ".pyw")
UNREADABLE = {".pyx": "Cython", ".pxd": "Cython", ".pxi": "Cython", ".ipynb": "a notebook"}
_NOT_THE_PROGRAM = ("__pycache__", "site-packages", "node_modules")
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")


def is_copy_of_ours(folder: Path) -> bool:
    """Whether it is `cuda_ctypes`, which a user may have copied under any name."""
    return is_generated(folder / "cu11" / "__init__.py")


@functools.cache
def file_of(module: Path) -> Path | None:
    """A module is known by its path without an ending. A folder may have no file."""
    files = (module / "__init__.py", module.parent / f"{module.name}.py")
    return next(filter(os.path.isfile, files), None)


def exists(module: Path) -> bool:
    return bool(file_of(module)) or os.path.isdir(module)


class Project:
    def __init__(self, paths: Sequence[Path]) -> None:
        file_of.cache_clear()
        self.shown: dict[Path, str] = {}  # each file, and how the user would name it
        self._tops = [path.resolve() if path.is_dir() else path.resolve().parent for path in paths]
        for path in paths:
            if not path.exists():
                raise BindgenError(f"no such file or folder: {path}")
            files = list(_files_under(path)) if path.is_dir() else [path]
            if path.is_dir() and not any(file.suffix in PYTHON for file in files):
                raise BindgenError(f"there is no Python code under {path}")
            self.shown |= {file.resolve(): str(file) for file in files if not is_generated(file)}
        self._roots_by_folder: dict[Path, list[Path]] = {}
        folders = dict.fromkeys(file.parent for file in self.shown)
        roots = (root for folder in folders for root in self._roots_of(folder))
        self._all_roots = list(dict.fromkeys([*roots, Path.cwd()]))
        self._elsewhere: dict[str, Path | None] = {}

    def _roots_of(self, folder: Path) -> list[Path]:
        """The folders that may be on `sys.path` when a file in this one runs, nearest first."""
        if folder not in self._roots_by_folder:
            roots = self._roots_by_folder[folder] = []
            for each in (folder, *folder.parents):
                if not (each / "__init__.py").is_file():
                    roots.append(each)
                    if not any(top in each.parents for top in self._tops):
                        break
        return self._roots_by_folder[folder]

    def root_with(self, name: str, importer: Path) -> Path | None:
        """The folder from which an absolute import of `name` would start."""
        near = _first_with(name, self._roots_of(importer.parent))
        if near is None and name not in self._elsewhere:
            is_standard = name.partition(".")[0] in sys.stdlib_module_names
            found = None if is_standard else _first_with(name, self._all_roots) or _installed(name)
            self._elsewhere[name] = found
        return near or self._elsewhere[name]


def _first_with(name: str, roots: Sequence[Path]) -> Path | None:
    """As in Python, a folder without `__init__.py` comes last."""
    modules = {root: root.joinpath(*name.split(".")) for root in roots}
    tests = (file_of, os.path.isdir)
    return next((root for test in tests for root, each in modules.items() if test(each)), None)


def _installed(name: str) -> Path | None:
    """Of what is installed, only generated bindings are read."""
    root = _first_with(name, [Path(entry).absolute() for entry in sys.path])
    file = root and file_of(root.joinpath(*name.split(".")))
    return root if file and is_generated(file) else None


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
        files = (Path(folder, name) for name in sorted(names))
        yield from (f for f in files if f.suffix in (*PYTHON, *UNREADABLE) and f.is_file())


def _is_of_the_program(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in _NOT_THE_PROGRAM or is_copy_of_ours(folder):
        return False
    return not any((folder / mark).exists() for mark in _MARKS_OF_AN_ENVIRONMENT)
