"""Stops C from calling into Python after Python has ended."""

from __future__ import annotations

import atexit
import ctypes
import sys

from .storage import referents_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_for_good: dict[int, Any] = {}  # what C may call at any time


def keep_for_good(function: Any) -> None:
    """Keeps a ctypes function, or its thunk from a struct, alive until Python ends."""
    if not _for_good:
        atexit.register(_LastOfAll().notice_exit)
    kept = referents_of(function)
    for each in [function, *(kept.values() if isinstance(kept, dict) else [kept])]:
        _for_good[id(each)] = each


def _disarm(thunk: Any, nothing: int) -> None:
    """Points a thunk of CPython's at a C function that does nothing, and never frees it.

    A thunk starts with libffi's closure, the address that C calls, and libffi's description of
    the call. The closure ends with that description, the function to run, and the thunk.
    """
    word = ctypes.sizeof(ctypes.c_void_p)
    start = id(thunk) + object.__basicsize__ + word
    closure = ctypes.POINTER(ctypes.c_size_t).from_address(start)
    for index in range(6):  # past a trampoline whose size is the platform's
        if closure[index] == start + 2 * word and closure[index + 2] == id(thunk):
            ctypes.pythonapi["Py_IncRef"](ctypes.py_object(thunk))
            closure[index + 1] = nothing
            return


class _LastOfAll:
    """Disarms the callbacks after all `atexit` functions have run, since those may need them.

    `atexit` drops its functions only after the last has run, so `__del__` comes at that time.
    """

    exiting = False

    def notice_exit(self) -> None:
        self.exiting = True

    def __del__(self) -> None:
        if self.exiting:
            harmless = (ctypes.cdll.msvcrt if sys.platform == "win32" else ctypes.CDLL(None)).abs
            for each in list(_for_good.values()):
                if type(each).__name__ == "CThunkObject":
                    _disarm(each, ctypes.cast(harmless, ctypes.c_void_p).value or 0)
