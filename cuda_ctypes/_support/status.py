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
STICKY = (
    "Earlier work on the GPU caused this error, which may show only in a later call. "
    "It is sticky: the context is lost until the process restarts."
)
_error_classes: dict[str, type[CudaError]] = {}


def _error_class(name: str, base: type[CudaError], module: str) -> type[CudaError]:
    """One class for each status, whichever pin raises it or asks for it."""

    def reduce(error: CudaError) -> tuple[Any, ...]:
        return _restore_error, (name, base, module, error.args), vars(error)

    if name not in _error_classes:
        members = {"name": name, "__doc__": f"A call failed with {name}.", "__reduce__": reduce}
        members.update(__module__=module, __qualname__=f"errors.{name}")
        _error_classes.setdefault(name, type(name, (base,), members))
    return _error_classes[name]


def _restore_error(name: str, base: type[CudaError], module: str, arguments: Any) -> CudaError:
    return _error_class(name, base, module)(*arguments)


class ErrorClasses:
    """A subclass of CudaError for each status that is a failure, under the status's name."""

    def __init__(self, *libraries: Statuses) -> None:
        self._libraries = libraries
        self.__module__ = libraries[0].module

    def __reduce__(self) -> str:
        return "errors"  # its name in that module

    def __dir__(self) -> list[str]:
        return [name for statuses in self._libraries for name in statuses.failures()]

    def __getattr__(self, name: str) -> type[CudaError]:
        for statuses in vars(self).get("_libraries", ()):
            if first_name := statuses.failures().get(name):
                vars(self)[name] = found = statuses.class_of(first_name)
                return found  # type: ignore[no-any-return]
        raise AttributeError(f"no status that is a failure is called {name!r}")


class Statuses:
    """The status codes of one library. Zero is success, and so is each of `no_failure`.

    A status that is a struct has its code in `member`. `advice` maps a hint to status names.
    `debug_variable` is an environment variable that helps to find the cause of a `sticky` status.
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
        sticky: Sequence[str] = (),
        debug_variable: str = "",
    ) -> None:
        self._declarations, self._enum, self._member = declarations, enum, member
        self._name_function, self._text_function = name_function, text_function
        self._no_failure, self._out_of_memory = no_failure, out_of_memory
        self._after_fork, self._advice = after_fork, advice or {}
        self.module: str = declarations.namespace["__name__"]
        self._sticky, self._debug_variable = sticky, debug_variable

    def _members(self) -> dict[str, int]:
        return self._declarations.build(self._enum).members if self._enum else {}

    def failures(self) -> dict[str, str]:
        """Each name of a failure, with the first name that has the same code."""
        members = self._members()
        first = {code: name for name, code in reversed(members.items())}
        return {n: first[c] for n, c in members.items() if c and c not in self._no_failure}

    def class_of(self, name: str) -> type[CudaError]:
        base = OutOfMemoryError if name in self._out_of_memory else CudaError
        kind = _error_class(name, base, self.module)
        if kind.code is None and (code := self._members().get(name)):
            kind.code = self._declarations.value(self._enum)(code)
        return kind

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
        kind = self.class_of(name) if name.isidentifier() else CudaError
        name = name if name.isidentifier() else f"UNKNOWN_{status}"
        message = f"{name} ({int(status)})"
        text = self._ask(self._text_function, status)
        message += f": {text}" if text and text != name else ""
        message += f". {advice}" if (advice := self._advice_on(name)) else ""
        error = kind(f"{function} failed: {message}" if function else message)
        error.code, error.name, error.function, error.outputs = code, name, function, outputs
        return error

    def _advice_on(self, name: str) -> str:
        if name == self._after_fork and os.getpid() != _IMPORTING_PROCESS:
            return _AFTER_FORK
        if name not in self._sticky:
            return " ".join(text for text, names in self._advice.items() if name in names)
        if not self._debug_variable or os.environ.get(self._debug_variable) == "1":
            return STICKY
        return (
            f"{STICKY} With {self._debug_variable}=1, each launch of a Kernel object is waited "
            "for, so that the guilty one raises."
        )

    def below_zero(self, result: int, function: str) -> CudaError:
        """The error for a negative result, which is a negated status, or -1 with errno set."""
        if result != -1:
            return self.error(-result, function)
        number = ctypes.get_errno()
        error = CudaError(f"{function} failed: {os.strerror(number)}")
        error.function, error.outputs = function, {"errno": number}
        return error

    def _ask(self, name: str, status: int) -> str:
        """Calls the library's function `name` for a status's text, which it returns or writes."""
        if not name or not self._declarations.available(name):
            return ""
        function, text = self._declarations.value(name), ctypes.c_char_p()
        if function.restype is ctypes.c_char_p:
            text.value = function(status)
        else:
            function(status, ctypes.byref(text))
        return (text.value or b"").decode(errors="replace")
