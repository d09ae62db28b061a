"""The exceptions, and the warning."""

from __future__ import annotations


class CudaError(RuntimeError):
    """The base of all errors. Where a call failed, `code` and `name` are its status.

    A checked call also sets `function`, and `outputs`: what it wrote about the failure, by name.
    """

    code: int | None = None
    name: str | None = None
    function: str | None = None
    outputs: dict[str, object] | None = None


class LibraryNotFoundError(CudaError):
    """No usable copy of a library was found. The message says where the loader looked."""


class FunctionNotAvailableError(CudaError):
    """The library does not export a function, most often because it is too old."""


class OutOfMemoryError(CudaError):
    """An allocation failed."""


class CompileError(CudaError):
    """A compiler refused its input; `log` is what it said."""

    def __init__(self, message: str = "", log: str = "") -> None:
        super().__init__(message)
        self.log = log


class CudaWarning(RuntimeWarning):
    """A failure that has nobody to raise to, such as that of a release in the background."""


# Tracebacks and pickles name the errors by the package that exports them. One-file bindings
# copy only the classes, whose module is then right already.
for _error in (CudaError, *CudaError.__subclasses__()):
    _error.__module__ = __name__.removesuffix("._support.errors")
