"""Turning a status code into an exception."""

from __future__ import annotations

import ctypes
import os

from .errors import CudaError, OutOfMemoryError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .declarations import Declarations

_IMPORTING_PROCESS = os.getpid()
_AFTER_FORK = "CUDA does not work after fork: start processes with the 'spawn' method."


class Statuses:
    """The status codes of one library. Zero is success, and so is each of `no_failure`.

    A status that is a struct has its code in `member`. `advice` has the names for each text.
    """

    def __init__(
        self,
        declarations: Declarations,
        enum: str = "",
        *,
        member: str = "",
        name_function: str = "",
        text_function: str = "",
        no_failure: Sequence[int] = (),
        out_of_memory: Sequence[str] = (),
        after_fork: str = "",
        advice: dict[str, list[str]] | None = None,
    ) -> None:
        self._declarations, self._enum, self._member = declarations, enum, member
        self._name_function, self._text_function = name_function, text_function
        self._no_failure, self._out_of_memory = no_failure, out_of_memory
        self._after_fork, self._advice = after_fork, advice or {}

    def check(self, status: Any) -> None:
        """Raise CudaError unless `status` is success."""
        code = getattr(status, self._member, status) if self._member else status
        if code != 0 and code not in self._no_failure:
            raise self.error(status)

    def error(self, status: Any, function: str | None = None, /, **outputs: object) -> CudaError:
        if self._member and not isinstance(status, int):
            outputs.update(status._values_())
            status = outputs.pop(self._member)
        code = self._declarations.value(self._enum)(status) if self._enum else status
        name = getattr(code, "name", None) or self._ask(self._name_function, status)
        name = name if name.isidentifier() else f"UNKNOWN_{status}"
        message = f"{name} ({int(status)})"
        text = self._ask(self._text_function, status)
        message += f": {text}" if text and text != name else ""
        advice = [text for text, names in self._advice.items() if name in names]
        if name == self._after_fork and os.getpid() != _IMPORTING_PROCESS:
            advice = [_AFTER_FORK]
        kind = OutOfMemoryError if name in self._out_of_memory else CudaError
        error = kind(". ".join([f"{function} failed: {message}" if function else message, *advice]))
        error.code, error.name, error.function, error.outputs = code, name, function, outputs
        return error

    def below_zero(self, result: int, function: str) -> CudaError:
        """Such a result is a status with its sign turned, or -1 for a failure that errno tells."""
        if result != -1:
            return self.error(-result, function)
        number = ctypes.get_errno()
        error = CudaError(f"{function} failed: {os.strerror(number)}")
        error.function, error.outputs = function, {"errno": number}
        return error

    def _ask(self, name: str, status: int) -> str:
        """The library's own word for a status, which it returns or else writes to a pointer."""
        if not name or not self._declarations.available(name):
            return ""
        function, text = self._declarations.value(name), ctypes.c_char_p()
        if function.restype is ctypes.c_char_p:
            text.value = function(status)
        else:
            function(status, ctypes.byref(text))
        return (text.value or b"").decode(errors="replace")
