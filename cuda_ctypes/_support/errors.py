"""The exceptions, and the warning."""

from __future__ import annotations


class CudaError(Exception):
    """The base of all errors. `code`, `name` and `function` are set where a call failed."""

    code: int | None = None
    name: str | None = None
    function: str | None = None
    # What the failed call wrote about its failure, by parameter name.
    outputs: dict[str, object] | None = None


class LibraryNotFoundError(CudaError):
    """No usable copy of a library was found."""


class FunctionNotAvailableError(CudaError):
    """The library does not export a function."""


class OutOfMemoryError(CudaError):
    """An allocation failed."""


class CompileError(CudaError):
    """A compiler refused its input; `log` is what it said."""

    def __init__(self, message: str = "", log: str = "") -> None:
        super().__init__(message)
        self.log = log


class CudaWarning(RuntimeWarning):
    """A failure that has nobody to raise to, or a doubtful call that a release accepted."""
