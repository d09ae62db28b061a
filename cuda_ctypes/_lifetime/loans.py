"""A loan: our resources in the hands of C code, which says when it is done by a callback."""

from __future__ import annotations

import _thread
import ctypes
import sys

from .._support.conversions import wide
from . import collector
from .ledger import Ledger
from .resources import Resource

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_libraries: list[Any] = []


def _c_library() -> Any:
    if not _libraries:
        library = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
        library.calloc.restype, library.free.restype = ctypes.c_void_p, None
        _libraries.append(library)
    return _libraries[0]


def marking_callback() -> int:
    """The address of C's `time`, as a callback that marks a loan by overwriting its first word.

    A callback in Python will not do: a borrower may call from any thread, at exit, or while an
    exception is being raised, and Python code would destroy that exception.
    """
    function = _c_library()["_time64" if sys.platform == "win32" else "time"]
    return ctypes.cast(function, ctypes.c_void_p).value or 0


class Loan(Resource):
    """`handle` is the address of `size` cleared bytes, which outlive the interpreter.

    The loan ends when their first word changes after `lend`.
    """

    __slots__ = ("_reading", "_unmarked", "_word")

    def __init__(self, ledger: Ledger, size: int = 8) -> None:
        address = _c_library().calloc(ctypes.c_size_t(1), ctypes.c_size_t(size))
        if not address:
            raise MemoryError
        super().__init__(ledger, "a loan", address)
        self._word = ctypes.c_uint64.from_address(address)
        self._unmarked: int | None = None
        self._reading = _thread.RLock()  # the word must not be freed while it is read

    def lend(self) -> None:
        self._unmarked = self._word.value
        self.ledger.releases.loans[self] = None
        collector.wake()

    def is_returned(self) -> bool:
        return self._word.value != self._unmarked

    def check_returned(self) -> None:
        with self._reading:
            if not self.state and self._unmarked is not None and self.is_returned():
                self.mark_closed()
        self.release()

    def _let_go(self) -> None:
        self.ledger.releases.loans.pop(self, None)
        _c_library().free(wide(self.handle))
        super()._let_go()
