"""The driver's functions, converting nothing and raising nothing, as in `calls.cuCtxGetCurrent`.

They are for where a checked call is too slow, or where its result must survive Ctrl-C.
"""

from __future__ import annotations

import ctypes
import sys

from ..cu11.driver import _api, _driver, _driver_statuses

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def keeping_gil(name: str) -> Any:
    """A driver function that keeps the GIL: for thread-local calls, quicker than releasing it."""
    library = _driver.load()
    if sys.implementation.name == "cpython":
        library = ctypes.PyDLL(library._name, handle=library._handle)
    return library[name]


def __getattr__(name: str) -> Any:
    is_local = name == "cuThreadExchangeStreamCaptureMode"
    function = keeping_gil(name) if is_local else _api.build(name).bind_untyped()
    function.__name__ = name  # for errors, which do not show the symbol's `_v2`
    return globals().setdefault(name, function)


def check(status: int, function: str) -> None:
    if status:
        raise _driver_statuses.error(status, function)
