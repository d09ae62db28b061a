"""The copies of NVRTC on this machine. Any can be used here; the bindings load one per major."""

from __future__ import annotations

import ctypes
import os

from .._support.library import chosen_files, named_file
from .._support.search import (
    already_loaded,
    file_of,
    files_in,
    listing,
    major_in_name,
    toolkit_folders,
)
from ..cu13 import nvrtc as declarations
from .stamps import stamp_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_API, _LIBRARY = vars(declarations)["_api"], vars(declarations)["_nvrtc"]
_MAJORS = (13, 12, 11)
_BUILTINS = "nvrtc-builtins"
_loaded: dict[str, ctypes.CDLL] = {}  # for good: PyPy unloads a library that is collected


class Nvrtc:
    """One copy of NVRTC. It is loaded only when it must be called, which a cache hit avoids."""

    def __init__(self, path: str) -> None:
        self.path = os.path.realpath(path)
        self.builtins = [
            os.path.join(folder, name)
            for folder in dict.fromkeys(map(os.path.dirname, [self.path, os.path.abspath(path)]))
            for name in listing(folder)
            if _BUILTINS in name and ".alt" not in name and not name.endswith((".a", ".lib"))
        ]
        named = {_version_in_name(file) for file in self.builtins}
        ours = [each for each in named if each and each[0] == major_in_name(self.path)]
        self.version = ours[0] if len(ours) == 1 else self._ask_version()

    def __str__(self) -> str:
        return "NVRTC {}.{}".format(*self.version)

    def identity(self) -> object:
        """A part of the cache key that changes whenever this compiler might give other code."""
        return self.path, [stamp_of(file) for file in [self.path, *self.builtins]]

    def load(self) -> ctypes.CDLL:
        if self.path not in _loaded:
            library = ctypes.CDLL(self.path)
            if not hasattr(library, "nvrtcVersion"):
                raise OSError("not NVRTC: it has no nvrtcVersion")
            for file in self.builtins:  # NVRTC opens them by bare name
                _loaded[file] = ctypes.CDLL(file)
            _loaded[self.path] = library
        return _loaded[self.path]

    def has(self, function: str) -> bool:
        return hasattr(self.load(), function)

    def call(self, function: str, *arguments: object, declared_as: str = "") -> Any:
        """Call a function of this copy, with the types that the generated bindings declare."""
        declared, bound = _API.build(declared_as or function), self.load()[function]
        bound.restype, bound.argtypes = declared.restype, declared.argtypes
        return bound(*arguments)

    def _ask_version(self) -> tuple[int, int]:
        major, minor = ctypes.c_int(), ctypes.c_int()
        self.call("nvrtcVersion", major, minor)
        return major.value, minor.value

    def architectures(self) -> list[int]:
        count = ctypes.c_int()
        self.call("nvrtcGetNumSupportedArchs", count)
        numbers = (ctypes.c_int * count.value)()
        self.call("nvrtcGetSupportedArchs", numbers)
        return list(numbers)


def default() -> Nvrtc:
    """The copy behind `cuda_ctypes.nvrtc`."""
    from .. import nvrtc

    library = vars(nvrtc)["_nvrtc"]
    library.load()
    return Nvrtc(_file_of(library.path))


def installed() -> Iterator[Nvrtc]:
    """Each copy, in the loader's order. A copy that the user names is the only one."""
    seen = set()
    for path in _candidates():
        try:
            nvrtc = Nvrtc(_file_of(path))
        except OSError:
            continue
        if nvrtc.path not in seen:
            seen.add(nvrtc.path)
            yield nvrtc


def _candidates() -> Iterator[str]:
    if named := named_file(_LIBRARY.variable):
        yield named
        return
    names = _LIBRARY._names(_MAJORS)
    yield from already_loaded(names)
    for folder in toolkit_folders():
        yield from files_in([folder], names)


def to_install(major: int) -> list[str]:
    """Lines that tell how to get an NVRTC of this major, and what would keep it from being used."""
    wheel, variable = "nvidia-cuda-nvrtc" + f"-cu{major}" * (major < 13), _LIBRARY.variable
    lines = [f"Install one of CUDA {major}: pip install {wheel}"]
    why = "use_library chose it" if variable in chosen_files else f"{variable} is set"
    return lines + [f"{why}, so no other was looked for."] * bool(named_file(variable))


def _file_of(path: str) -> str:
    if not os.path.dirname(file := file_of(path)):
        raise OSError(f"cannot tell which file {path} is")
    return file


def _version_in_name(path: str) -> tuple[int, int] | None:
    """The version in a name such as `libnvrtc-builtins.so.12.9` or `nvrtc-builtins64_129.dll`."""
    name = os.path.basename(path).partition(_BUILTINS)[2].removesuffix(".dll")
    parts = [name[3:5], name[5:]] if name.startswith("64_") else name.split(".")[2:4]
    is_version = len(parts) == 2 and all(part.isdecimal() for part in parts)
    return (int(parts[0]), int(parts[1])) if is_version else None
