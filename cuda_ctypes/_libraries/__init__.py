"""Choosing a library's file from Python, and asking which one is in use."""

from __future__ import annotations

import os
import sys

from .._pins import LIBRARIES, MAJORS
from .._support.errors import LibraryNotFoundError
from .._support.library import chosen_files
from .._support.search import file_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._support.library import Library

_PACKAGE = __name__.rpartition(".")[0]
_PINNED = ("driver", "runtime", "nvrtc")


def use_library(name: str, path: str | os.PathLike[str]) -> None:
    """Make `path` the file of a library, such as "nccl" or "driver", for this process.

    A name without a folder, such as "libnccl.so.2", is found as the system's loader finds it.
    The choice wins over the library's environment variable. A file that is not that library
    raises `LibraryNotFoundError`. If another file has been loaded, the call raises `ValueError`.
    """
    in_use, path = _imported(name), _file_named(path)
    for library in in_use:
        if library.loaded and not _is_same(file_of(library.path), path):
            raise ValueError(
                f"{library.title} is already loaded from {file_of(library.path)}: "
                "call use_library before its first use"
            )
    suitable = _bindings_for(name, path)
    if name != "driver" and (front := sys.modules.get(f"{_PACKAGE}.{name}")):
        major = _library_in(front, name).major
        if major != suitable.major:
            raise ValueError(
                f"{path} is of CUDA {suitable.major}, and {_PACKAGE}.{name} already stands for "
                f"CUDA {major}: call use_library before importing that"
            )
    chosen_files[suitable.variable] = path


def library_path(name: str) -> str:
    """The file of a library, such as "nccl" or "driver". It loads the library if need be."""
    for library in _imported(name):
        if library.loaded:
            return file_of(library.path)
    library = library_of(name)
    library.load()
    return file_of(library.path)


def library_of(name: str) -> Library:
    """The loader of a library. For the driver it is the oldest pin's, which the objects use."""
    return _import(_homes(name)[-1] if name == "driver" else name, name)


def _file_named(path: str | os.PathLike[str]) -> str:
    """A bare name that the system's loader does not know may be a file in the current folder."""
    name = os.fsdecode(path)
    if isinstance(path, os.PathLike) or os.path.dirname(name) or not name:
        return os.path.abspath(name)
    try:
        return file_of(name)
    except OSError:
        return os.path.abspath(name) if os.path.isfile(name) else name


def _homes(name: str) -> list[str]:
    if name not in LIBRARIES:
        raise ValueError(f"name must be one of {', '.join(LIBRARIES)}, not {name!r}")
    return [f"cu{major}.{name}" for major in MAJORS] if name in _PINNED else [name]


def _import(home: str, name: str) -> Library:
    return _library_in(__import__(home, globals(), fromlist=["check"], level=2), name)


def _library_in(module: object, name: str) -> Library:
    library: Library = vars(module)[f"_{name}"]
    return library


def _imported(name: str) -> list[Library]:
    """The library's loader in each module that the program has imported, the unpinned first."""
    homes = [home for home in [name, *_homes(name)] if f"{_PACKAGE}.{home}" in sys.modules]
    return [_import(home, name) for home in homes]


def _bindings_for(name: str, path: str) -> Library:
    """The loader of the newest pin that accepts this file."""
    refusals = []
    for home in _homes(name)[-1:] if name == "driver" else _homes(name):
        library = _import(home, name)
        try:
            opened, asks = library._open(path)[0], library._version_function
            if asks and not hasattr(opened, asks):
                raise OSError(f"not {library.title}: it has no {asks}")
        except OSError as error:
            refusals.append(f"Cannot load {library.title} from {path}: {error}")
        else:
            return library
    raise LibraryNotFoundError(refusals[0])


def _is_same(first: str, second: str) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)


use_library.__module__ = library_path.__module__ = _PACKAGE
