"""Loading the right copy of a library, or saying why there is none."""

from __future__ import annotations

import ctypes
import os

from .errors import LibraryNotFoundError
from .search import (
    WINDOWS,
    already_loaded,
    driver_folders,
    files_in,
    listing,
    major_in_name,
    stub_folders,
    toolkit_folders,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Version = tuple[int, int]

_STUB_STATUS = 34
_STUB = "only the stub library, which is for linking and runs nothing"
_ANY_MAJOR = range(20, 9, -1)


class Library:
    """A shared library, which is looked for on first use."""

    loaded: ctypes.CDLL | None = None
    version: Version | None = None
    major = 0  # that it must have
    path = ""
    searched = False

    def __init__(
        self,
        title: str,
        variable: str,
        files: list[str],
        install: str,
        release: str = "",
        version_function: str = "",
    ) -> None:
        self.title, self.variable, self.release = title, variable, release
        self._files = [name for name in files if name.endswith(".dll") == WINDOWS] or files
        self._install, self._version_function = install, version_function

    def load(self) -> ctypes.CDLL:
        if ctypes.sizeof(ctypes.c_void_p) != 8:
            raise LibraryNotFoundError("CUDA needs a 64-bit Python")
        refused = {}
        for path in [] if self.loaded else self._candidates():
            try:
                library, self.version = self._open(path)
            except OSError as error:
                refused[path] = str(error)
            else:
                self.path, self.loaded = path, library
                break
        self.searched = True
        if not self.loaded:
            raise LibraryNotFoundError(self._explain(refused))
        return self.loaded

    def _folders(self) -> list[str]:
        raise NotImplementedError

    def _open(self, path: str) -> tuple[ctypes.CDLL, Version | None]:
        raise NotImplementedError

    def _candidates(self, names: Sequence[str] = ()) -> list[str]:
        named, names = os.environ.get(self.variable), names or self._files
        return [named] if named else self._search(names)

    def _search(self, names: Sequence[str]) -> list[str]:
        return files_in(self._folders(), names)

    def _ask_version(self, library: ctypes.CDLL) -> tuple[int, Version]:
        """NVRTC fills in two numbers. The others fill in one, as 1000 * major + 10 * minor."""
        if not hasattr(library, self._version_function):
            raise OSError(f"not {self.title}: it has no {self._version_function}")
        first, minor = ctypes.c_int(), ctypes.c_int()
        status = library[self._version_function](ctypes.byref(first), ctypes.byref(minor))
        major, tens = divmod(first.value, 1000)
        return status, (major, tens // 10) if major else (tens, minor.value)

    def _explain(self, refused: dict[str, str]) -> str:
        named = os.environ.get(self.variable)
        if named:
            return f"{self.variable} names {named}: {refused[named]}"
        # A bare name that the system's loader does not know is no find.
        found = [
            f"found {path}: {why}"
            for path, why in refused.items()
            if not why.startswith((f"{path}: cannot open", f"Could not find module '{path}"))
            and f"{path}: No such file" not in why
        ]
        lines = [
            f"Cannot load {self.title}: {found[0] if found else 'not found'}",
            *found[1:],
            f"Looked for {' or '.join(self._files)} in:",
            *(f"  {folder or 'the system library path'}" for folder in self._folders()),
            f"Install {self._install}, or set {self.variable} to the library's file.",
        ]
        return "\n".join(dict.fromkeys(lines))


class DriverLibrary(Library):
    """The driver, for which the toolkit's stub must not be taken."""

    def _folders(self) -> list[str]:
        return driver_folders()

    def _open(self, path: str) -> tuple[ctypes.CDLL, Version | None]:
        library = ctypes.CDLL(path)
        status, version = self._ask_version(library)
        if status == _STUB_STATUS:
            raise OSError(_STUB)
        return library, None if status else version

    def _explain(self, refused: dict[str, str]) -> str:
        stubs = dict.fromkeys(files_in(stub_folders(), self._files), _STUB)
        return super()._explain({**refused, **stubs})


class ToolkitLibrary(Library):
    """Any other library. `{}` in its files' names is the major version, which must be ours."""

    def __init__(
        self,
        title: str,
        *,
        major: int = 0,
        unasked_major: int = 0,
        companion: str = "",
        **rest: Any,
    ) -> None:
        super().__init__(title, **rest)
        self._patterns, self.major, self._companion = self._files, major, companion
        self._unasked_major = unasked_major
        self._files = self._names([major] if major else _ANY_MAJOR)

    def installed_major(self, majors: Sequence[int]) -> int | None:
        """Which of these a search comes upon first."""
        for path in self._candidates(self._names(majors)):
            try:
                major = self._identify(path)[1]
            except OSError:
                continue
            if major in majors:
                return major
        return None

    def _names(self, majors: Sequence[int]) -> list[str]:
        names = (name.replace("{}", str(major)) for major in majors for name in self._patterns)
        return list(dict.fromkeys(names))

    def _folders(self) -> list[str]:
        return toolkit_folders()

    def _search(self, names: Sequence[str]) -> list[str]:
        return already_loaded(names) + super()._search(names)

    def _identify(self, path: str) -> tuple[ctypes.CDLL, int | None, Version | None]:
        library, named = ctypes.CDLL(path), major_in_name(path)
        is_other = self.major and named not in (None, self.major)
        if is_other or named == self._unasked_major or not self._version_function:
            return library, named, None
        status, version = self._ask_version(library)
        if status or not version[0]:  # without a driver, some fail every call
            return library, self._major_in_soname(library) or named, None
        return library, version[0], version

    def _major_in_soname(self, library: ctypes.CDLL) -> int | None:
        """The system's loader knows a library by its own name, whatever its file is called."""
        for name in [] if WINDOWS else self._names(_ANY_MAJOR[::-1]):
            try:
                if ctypes.CDLL(name, os.RTLD_NOLOAD)._handle == library._handle:
                    return major_in_name(name)
            except OSError:
                continue
        return None

    def _open(self, path: str) -> tuple[ctypes.CDLL, Version | None]:
        library, major, version = self._identify(path)
        if self.major not in (0, major):
            found = f"CUDA {major}" if major else "of unknown version"
            raise OSError(f"{found}, but these bindings need CUDA {self.major}")
        # NVRTC opens its companion by bare name, and does not look beside itself.
        folder = os.path.dirname(path)
        for name in listing(folder) if self._companion else []:
            if self._companion in name and ".alt" not in name and not name.endswith(".a"):
                ctypes.CDLL(os.path.join(folder, name))
        return library, version

    def _explain(self, refused: dict[str, str]) -> str:
        """Other majors are looked for only now, and only to name them."""
        others = {}
        for path in self._candidates(self._names(_ANY_MAJOR)) if self.major else []:
            try:
                self._open(path)
            except OSError as error:
                others.update({path: str(error)} if "bindings need" in str(error) else {})
        return super()._explain({**others, **refused})
