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
    toolkit_folders,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

_STUB_STATUS = 34
_STUB = "only the stub library, which is for linking and runs nothing"


class Library:
    """`files` holds `{}` for the major version, where the ABI changes with it."""

    def __init__(
        self,
        title: str,
        *,
        variable: str,
        files: Sequence[str],
        install: str,
        release: str = "",
        major: int | None = None,
        version_function: str = "",
        is_driver: bool = False,
        companion: str = "",
    ) -> None:
        self.title, self.variable, self.install, self.major = title, variable, install, major
        self.release = release  # of the header
        self._files = [name for name in files if name.endswith(".dll") == WINDOWS] or files
        self._version_function = version_function
        self._is_driver = is_driver
        self._companion = companion
        self.loaded: ctypes.CDLL | None = None
        self.path = ""
        self.version: tuple[int, int] | None = None
        self.searched = False

    def load(self) -> ctypes.CDLL:
        if self.loaded is None:
            try:
                self.loaded = self._find()
            finally:
                self.searched = True
        return self.loaded

    def installed_major(self, majors: Sequence[int]) -> int | None:
        """Which of these majors a search would come upon first."""
        for path in self._candidates(majors):
            try:
                major = self._open(path, None)[1]
            except OSError:
                continue
            if major in majors:
                return major
        return None

    def _folders(self) -> list[str]:
        return driver_folders() if self._is_driver else toolkit_folders()

    def _names(self, majors: Iterable[object]) -> list[str]:
        names = (name.replace("{}", str(major)) for major in majors for name in self._files)
        return list(dict.fromkeys(names))

    def _candidates(self, majors: Iterable[int | None]) -> list[str]:
        if os.environ.get(self.variable):
            return [os.environ[self.variable]]
        names = self._names(majors)
        return already_loaded(names) + files_in(self._folders(), names)

    def _find(self) -> ctypes.CDLL:
        if ctypes.sizeof(ctypes.c_void_p) != 8:
            raise LibraryNotFoundError("CUDA needs a 64-bit Python")
        refused = {}
        newest_first = range(20, 9, -1)
        # Other majors are looked for last, and only to name them.
        for majors in [[self.major], newest_first] if self.major else [newest_first]:
            for path in self._candidates(majors):
                try:
                    library, major, version = self._open(path, self.major)
                except OSError as error:
                    refused[path] = str(error)
                    continue
                if self.major in (None, major):
                    self.path, self.version = path, version
                    self._load_companions(path)
                    return library
                refused[path] = f"CUDA {major}, but these bindings need CUDA {self.major}"
        raise LibraryNotFoundError(self._explain(refused))

    def _open(
        self, path: str, wanted: int | None
    ) -> tuple[ctypes.CDLL, int | None, tuple[int, int] | None]:
        library = ctypes.CDLL(path)
        named = major_in_name(path)
        if not self._version_function or (wanted and named not in (None, wanted)):
            return library, named, None
        if not hasattr(library, self._version_function):
            raise OSError(f"not {self.title}: it has no {self._version_function}")
        # One function fills in both numbers; the others take one, as 1000 * major + 10 * minor.
        first, minor = ctypes.c_int(), ctypes.c_int()
        status = library[self._version_function](ctypes.byref(first), ctypes.byref(minor))
        if status == _STUB_STATUS and self._is_driver:
            raise OSError(_STUB)
        if status or not first.value:  # some fail every call on a machine without a driver
            if self.major and not named:
                raise OSError(f"of unknown version: {self._version_function} gave {status}")
            return library, named, None
        major, tens = divmod(first.value, 1000)
        version = (major, tens // 10) if major else (first.value, minor.value)
        return library, version[0], version

    def _load_companions(self, path: str) -> None:
        """The library opens these by bare name, and does not look beside itself."""
        folder = os.path.dirname(path)
        for name in listing(folder) if self._companion else []:
            if self._companion in name and ".alt" not in name and not name.endswith(".a"):
                ctypes.CDLL(os.path.join(folder, name))

    def _explain(self, refused: dict[str, str]) -> str:
        named = os.environ.get(self.variable)
        if named:
            return f"{self.variable} names {named}: {refused[named]}"
        names = self._names([self.major or "*"])
        if self._is_driver:
            stubs = files_in([f"{folder}/stubs" for folder in toolkit_folders() if folder], names)
            refused.update(dict.fromkeys(stubs, _STUB))
        # A bare name that the system loader does not know is no find.
        absent = ("No such file", "Could not find")
        found = [
            f"found {path}: {why}"
            for path, why in refused.items()
            if os.path.dirname(path) or not (path in why and any(text in why for text in absent))
        ]
        found.sort(key=lambda line: "bindings need" not in line)
        lines = [f"Cannot load {self.title}: {found[0] if found else 'not found'}", *found[1:]]
        lines += [f"Looked for {' or '.join(names)} in this process, and in:"]
        lines += [f"  {folder or 'the system library path'}" for folder in self._folders()]
        lines += [f"Install {self.install}, or set {self.variable} to the library's file."]
        return "\n".join(dict.fromkeys(lines))
