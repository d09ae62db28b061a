"""CUDA for Python with nothing but ctypes.

`driver`, `runtime` and `nvrtc` are the raw bindings, and `checked` has the same three with
Python's habits. `cu11`, `cu12` and `cu13` pin a version.
"""

from __future__ import annotations

from ._support.errors import (
    CompileError,
    CudaError,
    FunctionNotAvailableError,
    LibraryNotFoundError,
    OutOfMemoryError,
)

__all__ = [
    "CompileError",
    "CudaError",
    "FunctionNotAvailableError",
    "LibraryNotFoundError",
    "OutOfMemoryError",
    "compile",
]

# Each name's module is imported on first use.
_HOMES = {"compile": "_compile"}
_SUBMODULES = ("checked", "cu11", "cu12", "cu13", "driver", "nvrtc", "runtime")

TYPE_CHECKING = False
if TYPE_CHECKING:  # these also show PyInstaller what to bundle
    from ._compile import compile
else:

    def __getattr__(name):
        if name in _SUBMODULES:
            __import__(name, globals(), level=1)
            return globals()[name]
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = __import__(_HOMES[name], globals(), fromlist=[name], level=1)
        return globals().setdefault(name, getattr(home, name))

    def __dir__():
        return [*__all__, *_SUBMODULES]
