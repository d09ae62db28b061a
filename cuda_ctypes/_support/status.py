"""Turning a status code into an exception."""

from __future__ import annotations

import ctypes
import os

from .errors import CudaError, OutOfMemoryError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .declarations import Declarations
    from .library import Library

_IMPORTING_PROCESS = os.getpid()
_NOT_INITIALIZED = 3
_AFTER_FORK = "CUDA does not work after fork: start processes with the 'spawn' method."
_STICKY = "The error is sticky: this context is lost. Mend the kernel and restart the process."
# The driver and the runtime number these alike.
_ADVICE = {
    _NOT_INITIALIZED: "Call cuInit(0) first. In a child process, use 'spawn' in place of fork.",
    35: "The driver is missing or too old: update it, or use an older CUDA runtime.",
    36: "The driver is too old for this call: update it.",
    201: "This thread has no current context: use cuDevicePrimaryCtxRetain and cuCtxSetCurrent.",
    222: "The driver is too old for this PTX: update it, or compile with an older CUDA.",
    803: "The driver's library and its kernel module differ: reboot, or reinstall the driver.",
    **dict.fromkeys([700, 702, 710, 714, 715, 716, 717, 718, 719], _STICKY),
}


class Statuses:
    """The status codes of one library. Zero is success."""

    def __init__(
        self,
        declarations: Declarations,
        library: Library,
        enum: str = "",
        *,
        name_function: str = "",
        text_function: str = "",
        advise: bool = False,
    ) -> None:
        self._declarations, self._library, self._enum = declarations, library, enum
        self._name_function, self._text_function = name_function, text_function
        self._advise = advise

    def check(self, status: int) -> None:
        """Raise CudaError unless `status` is success."""
        if status != 0:
            raise self.error(status)

    def error(self, status: int, function: str | None = None, /, **outputs: object) -> CudaError:
        code = self._declarations.value(self._enum)(status) if self._enum else status
        name = getattr(code, "name", None) or self._ask(self._name_function, status)
        name = name if name.isidentifier() else f"UNKNOWN_{status}"
        message = f"{name} ({int(status)})"
        text = self._ask(self._text_function, status)
        message += f": {text}" if text and text != name else ""
        if self._advise and status in _ADVICE:
            forked = status == _NOT_INITIALIZED and os.getpid() != _IMPORTING_PROCESS
            message += f". {_AFTER_FORK if forked else _ADVICE[status]}"
        no_memory = name.endswith(("OUT_OF_MEMORY", "MemoryAllocation", "ALLOC_FAILED"))
        kind = OutOfMemoryError if no_memory else CudaError
        error = kind(f"{function} failed: {message}" if function else message)
        error.code, error.name, error.function, error.outputs = code, name, function, outputs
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
