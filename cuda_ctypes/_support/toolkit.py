"""Loading a library of the toolkit, of which a machine may have several majors."""

from __future__ import annotations

import ctypes
import os

from .errors import LibraryNotFoundError
from .library import DriverLibrary, Library, named_file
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
    from collections.abc import Sequence
    from typing import Any

    from .library import Version

_ANY_MAJOR = range(20, 0, -1)
_preloaded: list[ctypes.CDLL] = []  # PyPy unloads a library when its CDLL is collected


class ToolkitLibrary(Library):
    """A library of the toolkit.

    `{}` in its files' names is the major version, which must be one of `majors`.
    `opens` maps an environment variable to the files of a library that this one opens by name.
    """

    def __init__(
        self,
        title: str,
        *,
        majors: Sequence[int] = (),
        unasked_major: int = 0,
        folders: Sequence[str] = (),
        package: str = "",
        companion: str = "",
        opens: dict[str, list[str]] | None = None,
        errno: bool = False,
        **rest: Any,
    ) -> None:
        super().__init__(title, **rest)
        self._patterns, self._majors = self._files, majors
        self._unasked_major, self._more_folders, self._package = unasked_major, folders, package
        self._companion, self._opens, self._errno = companion, opens or {}, errno
        self.major = majors[0] if len(majors) == 1 else 0
        self._files = self._names(majors or _ANY_MAJOR)

    def installed_major(self, majors: Sequence[int]) -> int | None:
        """The one of these major versions that a search finds first."""
        for path in self._candidates(self._names(majors)):
            try:
                major = self._identify(path)[1]
            except OSError:
                continue
            if major in majors:
                return major
        return None

    def told_version(self) -> Version | None:
        self.load()
        return self.version if self._majors else super().told_version()

    def _names(self, majors: Sequence[int]) -> list[str]:
        names = (name.replace("{}", str(major)) for major in majors for name in self._patterns)
        return list(dict.fromkeys(names))

    def _folders(self) -> list[str]:
        return toolkit_folders(self._more_folders, self._package)

    def _search(self, names: Sequence[str]) -> list[str]:
        return already_loaded(names) + super()._search(names)

    def _load_what_it_opens(self) -> None:
        """Preloads a driver from outside the system's path, since the library opens it by name."""
        for variable, files in self._opens.items():
            if named_file(variable) or files_in([*filter(None, driver_folders())], files):
                try:
                    driver = DriverLibrary("", variable=variable, files=files, install="")
                    _preloaded.append(driver.load())
                except LibraryNotFoundError:
                    pass

    def _identify(self, path: str) -> tuple[ctypes.CDLL, int | None, Version | None]:
        library, named = ctypes.CDLL(path, use_errno=self._errno), major_in_name(path)
        self._load_what_it_opens()
        if named and (named not in self._majors or named == self._unasked_major):
            return library, named, None
        status, version = self._ask_version(library) if self._majors else (0, None)
        if status is None and self._version_function and not named:
            raise OSError(f"not {self.title}: it has no {self._version_function}")
        if version:
            return library, version[0], version
        # Without a driver some libraries fail every call, so go by the library's own name.
        sonames = [name for name in self._names(_ANY_MAJOR[::-1]) if _is_called(library, name)]
        return library, major_in_name(sonames[0]) if sonames else named, None

    def _open(self, path: str) -> tuple[ctypes.CDLL, Version | None]:
        library, major, version = self._identify(path)
        if self._majors and major not in self._majors:
            found = f"{self.versions_of} {major}" if major else "of unknown version"
            needed = " or ".join(map(str, self._majors))
            raise OSError(f"{found}, but these bindings need {self.versions_of} {needed}")
        if not self._majors and self._is_misnamed(library, path):
            raise OSError(f"another major, but these bindings need {' or '.join(self._files)}")
        if self._companion:
            self._load_companions(path)
        return library, version

    def _is_misnamed(self, library: ctypes.CDLL, path: str) -> bool:
        """Whether the library is, say, `libx.so.3` and the bindings need `libx.so.2`."""
        stem, _, ours = next((name for name in self._files if ".so." in name), "").partition(".so.")
        if not ours or any(_is_called(library, name) for name in self._files if ".so." in name):
            return False
        found_stem, _, found = os.path.basename(path).partition(".so.")
        by_name = found_stem.startswith(stem) and found.partition(".")[0] != ours.partition(".")[0]
        return by_name or any(_is_called(library, f"{stem}.so.{major}") for major in _ANY_MAJOR)

    def _load_companions(self, path: str) -> None:
        """Preloads files that the library opens by name, as it does not search its own folder."""
        paths = [path] if os.path.dirname(path) else already_loaded([path])
        for folder in {
            os.path.dirname(p) for each in paths for p in (each, os.path.realpath(each))
        }:
            for name in listing(folder):
                if self._companion in name and ".alt" not in name and not name.endswith(".a"):
                    _preloaded.append(ctypes.CDLL(os.path.join(folder, name)))

    def _explain(self, refused: dict[str, str]) -> str:
        """Also looks for other major versions, so that the message can name them."""
        others = {}
        for path in self._candidates(self._names(_ANY_MAJOR)) if self._majors else []:
            try:
                self._open(path)
            except OSError as error:
                others.update({path: str(error)} if "bindings need" in str(error) else {})
        return super()._explain({**others, **refused})


def _is_called(library: ctypes.CDLL, name: str) -> bool:
    """Whether the loader knows `library` as `name`, such as by its soname."""
    try:
        return not WINDOWS and ctypes.CDLL(name, os.RTLD_NOLOAD)._handle == library._handle
    except OSError:
        return False
