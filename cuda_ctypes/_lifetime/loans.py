"""A loan: our resources in the hands of C code, which says when it is done by a callback."""

from __future__ import annotations

import ctypes
import sys

from .._support.values import wide
from . import collector
from .resources import CLOSED, Resource

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .hints import Ledger

_libraries: list[Any] = []


def _c_library() -> Any:
    if not _libraries:
        library = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
        library.calloc.restype, library.free.restype = ctypes.c_void_p, None
        _libraries.append(library)
    return _libraries[0]


def marking_callback() -> int:
    """The address of C's `time`, which overwrites the word that it is given.

    A borrower calls back from any thread, at exit, or while an exception is on its way up, which
    a callback in Python would destroy.
    """
    function = _c_library()["_time64" if sys.platform == "win32" else "time"]
    return ctypes.cast(function, ctypes.c_void_p).value or 0


class Loan(Resource):
    """`handle` is the address of `size` cleared bytes, which outlive the interpreter.

    The loan ends when their first word changes after `lend`.
    """

    __slots__ = ("_unmarked", "_word")

    def __init__(self, ledger: Ledger, size: int = 8) -> None:
        address = _c_library().calloc(ctypes.c_size_t(1), ctypes.c_size_t(size))
        if not address:
            raise MemoryError
        super().__init__(ledger, "a loan", address)
        self._word = ctypes.c_uint64.from_address(address)
        self._unmarked: int | None = None

    def lend(self) -> None:
        self._unmarked = self._word.value
        first = not self.ledger.loans
        self.ledger.loans[self] = None
        if first or not collector.is_polling():
            collector.wake(None)

    def is_returned(self) -> bool:
        return self._word.value != self._unmarked

    def check_returned(self) -> None:
        with self.lock:  # the word must not be freed while it is read
            if not self.state and self._unmarked is not None and self.is_returned():
                self.state = CLOSED
        if self.state:
            self.release()

    def _release_locked(self) -> bool:
        super()._release_locked()
        _c_library().free(wide(self.handle))
        return True

    def _let_go(self) -> None:
        super()._let_go()
        self.ledger.loans.pop(self, None)
