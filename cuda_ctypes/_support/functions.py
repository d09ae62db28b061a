"""Binding a declared function to its symbol."""

from __future__ import annotations

import os

from .errors import FunctionNotAvailableError, LibraryNotFoundError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .library import Library

STREAM_PER_THREAD = os.environ.get("CUDA_CTYPES_PER_THREAD_DEFAULT_STREAM", "0") not in ("", "0")


class Function:
    """A declared function. It stands in for the ctypes function while the symbol is missing."""

    def __init__(
        self,
        symbol: str,
        types: list[Any],
        library: Library,
        prototype: str,
        per_thread: str,
        since: str,
        older: dict[str, str] | None,
    ) -> None:
        self.restype, self.argtypes = types[0], tuple(types[1:])
        self.__name__ = per_thread if per_thread and STREAM_PER_THREAD else symbol
        self.__doc__ = f"{prototype}\n\nSymbol: {self.__name__}"
        self.__doc__ += f", since CUDA {since}" if since else ""
        self._library, self._since, self._older = library, since, older or {}
        self._bound: Any = None

    def __call__(self, *arguments: object) -> Any:
        return self.bind()(*arguments)

    def __repr__(self) -> str:
        return f"<function {self.__name__}, not found so far>"

    def bind(self) -> Any:
        if self._bound is None:
            function = self.bind_untyped()
            function.argtypes, function.__doc__ = self.argtypes, self.__doc__
            self._bound = function
        return self._bound

    def bind_untyped(self) -> Any:
        """A new ctypes function that converts no argument."""
        function = self._library.symbol(self.__name__)
        if function is None:
            raise FunctionNotAvailableError(self._explain())
        function.restype = self.restype
        return function

    def try_bind(self, *, search_again: bool) -> Any:
        if self._library.loaded is None and self._library.searched and not search_again:
            return None
        try:
            return self.bind()
        except (LibraryNotFoundError, FunctionNotAvailableError):
            return None

    def _explain(self) -> str:
        library = self._library
        told = library.told_version()
        version = f", {library.versions_of} {told[0]}.{told[1]}" if told else ""
        message = f"{self.__name__} is not in {library.title} ({library.path}{version})."
        if self._since:
            message += f" It needs CUDA {self._since} or later."
        elif library.release:
            message += f" The headers of {library.versions_of} {library.release} have it."
        for pin, symbol in self._older.items():
            if library.symbol(symbol) is not None:
                return f"{message} The older bindings in {pin} have the call, as {symbol}."
        return message
