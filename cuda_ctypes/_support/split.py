"""Loading an API whose functions are spread over several libraries, as NPP's are."""

from __future__ import annotations

import ctypes
import os

from .errors import FunctionNotAvailableError
from .search import WINDOWS, already_loaded, files_in, major_in_name
from .toolkit import ToolkitLibrary

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class SplitLibrary(ToolkitLibrary):
    """A library in several files. `others` are loaded in turn until one has the symbol."""

    def __init__(self, title: str, *, others: list[str], **rest: Any) -> None:
        super().__init__(title, **rest)
        self._others = [name for name in others if name.endswith(".dll") == WINDOWS]
        self._loaded_others: dict[str, ctypes.CDLL] = {}

    def symbol(self, name: str) -> Any:
        found, failures = super().symbol(name), []
        for file in self._others:
            if found is None:
                try:
                    found = self._other(file)[name]
                except AttributeError:
                    pass
                except OSError as error:
                    failures.append(f"{error}.")
        if found is None and failures:
            where = f"{name} is not in what could be loaded of {self.title} ({self.path})."
            raise FunctionNotAvailableError(" ".join([where, *failures]))
        return found

    def _other(self, pattern: str) -> ctypes.CDLL:
        """The copy beside the main library comes first, so that the two are of one release."""
        if pattern not in self._loaded_others:
            major = self.major or (self.version and self.version[0]) or major_in_name(self.path)
            file = pattern.replace("{}", str(major))
            mains = [self.path] if os.path.dirname(self.path) else already_loaded([self.path])
            beside = [os.path.dirname(p) for each in mains for p in (each, os.path.realpath(each))]
            refusals = []
            for path in files_in(beside, [file]) + self._search([file]):
                try:
                    self._loaded_others[pattern] = ctypes.CDLL(path, use_errno=self._errno)
                    break
                except OSError as error:
                    refusals.append(str(error))
            else:
                raise OSError(f"Cannot load {file}: {refusals[0] if refusals else 'not found'}")
        return self._loaded_others[pattern]
