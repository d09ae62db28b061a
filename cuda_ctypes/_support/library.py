"""Loading the right copy of a library, or saying why there is none."""

from __future__ import annotations

import ctypes
import os

from .errors import LibraryNotFoundError
from .search import WINDOWS, driver_folders, files_in, stub_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Version = tuple[int, int]

_STUB = "only the stub library, which is for linking and runs nothing"
chosen_files: dict[str, str] = {}  # `use_library`'s choices, by the variable that each overrides


def named_file(variable: str) -> str | None:
    return chosen_files.get(variable) or os.environ.get(variable)


class Library:
    """A shared library, which is looked for on first use."""

    loaded: ctypes.CDLL | None = None
    version: Version | None = None  # set only if loading had to ask for it
    major = 0  # the major version that it must have, or 0 for any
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
        version_form: str = "thousands",
        versions_of: str = "CUDA",
    ) -> None:
        self.title, self.variable, self.release = title, variable, release
        self._files = [name for name in files if name.endswith(".dll") == WINDOWS] or files
        self.versions_of, self._install = versions_of, install
        self._version_function, self._version_form = version_function, version_form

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

    def symbol(self, name: str) -> Any:
        """A new ctypes function at the symbol's address, or None. It loads the library."""
        try:
            return self.load()[name]
        except AttributeError:
            return None

    def told_version(self) -> Version | None:
        """The version that the library reports. This loads the library."""
        library = self.load()
        return self.version or self._ask_version(library)[1]

    def _folders(self) -> list[str]:
        raise NotImplementedError

    def _open(self, path: str) -> tuple[ctypes.CDLL, Version | None]:
        raise NotImplementedError

    def _candidates(self, names: Sequence[str] = ()) -> list[str]:
        named, names = named_file(self.variable), names or self._files
        return [named] if named else self._search(names)

    def _search(self, names: Sequence[str]) -> list[str]:
        return files_in(self._folders(), names)

    def _ask_version(self, library: ctypes.CDLL) -> tuple[int | None, Version | None]:
        """The version function's status and answer. Both are None if the library lacks it."""
        ask, form = getattr(library, self._version_function or "-", None), self._version_form
        if ask is None:
            return None, None
        first, second = (ctypes.c_int * 20)(), (ctypes.c_int * 1)()
        if form == "property":
            status = ask(0, first) or ask(1, second)
        else:
            status = ask(first, ctypes.sizeof(first) if form == "text" else second)
        major, minor = first[0], second[0]
        if form == "text":
            major, minor, *_ = [*map(int, filter(bytes.isdigit, bytes(first).split(b"."))), 0, 0]
        elif form.endswith("thousands"):
            major, minor = divmod(major // (10 if form == "thousands" else 100), 100)
        return status, None if status or not major else (major, minor)

    def _explain(self, refused: dict[str, str]) -> str:
        named = named_file(self.variable)
        if named:
            who = "use_library" if self.variable in chosen_files else self.variable
            return f"{who} names {named}: {refused[named]}"
        # Leave out the bare names that the system's loader did not find at all.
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
    """A library that comes with the driver. The toolkit's stub of it must not be taken."""

    def __init__(self, title: str, *, stub_status: int = 0, **rest: Any) -> None:
        super().__init__(title, **rest)
        self._stub_status = stub_status

    def _folders(self) -> list[str]:
        return driver_folders()

    def _open(self, path: str) -> tuple[ctypes.CDLL, Version | None]:
        library = ctypes.CDLL(path)
        status, version = self._ask_version(library) if self._stub_status else (0, None)
        if status is None:
            raise OSError(f"not {self.title}: it has no {self._version_function}")
        if status and status == self._stub_status:
            raise OSError(_STUB)
        return library, version

    def _explain(self, refused: dict[str, str]) -> str:
        stubs = dict.fromkeys(files_in(stub_folders(), self._files), _STUB)
        return super()._explain({**refused, **stubs})
