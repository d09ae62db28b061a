"""One run of NVRTC."""

from __future__ import annotations

import ctypes
import re
import sys
from contextlib import contextmanager

from .._support.conversions import to_text
from .._support.errors import CompileError, CudaError
from ..cu13 import nvrtc as declarations
from .results import Build

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from typing import Any

    from .compilers import Nvrtc

_GETTERS = {"ptx": "nvrtcGetPTX", "cubin": "nvrtcGetCUBIN", "ltoir": "nvrtcGetLTOIR"}
_TITLES = {"ptx": "PTX", "cubin": "cubin", "ltoir": "LTO IR"}


class Program:
    """NVRTC's handle of a source and the headers that are given as text."""

    def __init__(
        self, nvrtc: Nvrtc, source: bytes, name: str, headers: Mapping[str, bytes]
    ) -> None:
        self._nvrtc, self._name, self._handle = nvrtc, name, declarations.nvrtcProgram()
        contents, names = (
            _array(list(headers.values()), "a header"),
            _array(list(headers), "a name"),
        )
        arguments = source, to_text(name, "name"), len(headers), contents, names
        self._call("nvrtcCreateProgram", ctypes.byref(self._handle), *arguments)

    def __enter__(self) -> Program:
        return self

    def __exit__(self, *_: object) -> None:
        self._call("nvrtcDestroyProgram", ctypes.byref(self._handle))

    def compile(self, options: Sequence[str], names: Sequence[str], output: str) -> Build:
        """`output` is "ptx", "cubin" or "ltoir", or "log" for no code."""
        for name in names:
            self._call("nvrtcAddNameExpression", self._handle, name.encode())
        flags = _array(options, "an option")
        with _locale_kept():
            status = self._nvrtc.call("nvrtcCompileProgram", self._handle, len(options), flags)
        log = _without_our_macros(_decode(self._read("nvrtcGetProgramLog")).strip())
        if status:
            error = self._describe(CompileError("", log), status, "nvrtcCompileProgram")
            error.args = (f"{self._name} does not compile ({error.name}):\n{log}",)
            raise error
        if output == "log":
            return Build("", log, {})
        code = self._code(output)
        if not code:
            hint = ' For -dlto, pass output="ltoir".' * bool(self._code("ltoir"))
            message = f"NVRTC made no {_TITLES[output]}: the options ask for another output.{hint}"
            raise CompileError(message, log)
        return Build(code, log, {name: self._symbol(name) for name in names})

    def _code(self, output: str) -> str | bytes:
        if output == "ltoir" and not self._nvrtc.has("nvrtcGetLTOIR"):  # CUDA 11's name for it
            return self._read("nvrtcGetNVVM", declared_as="nvrtcGetLTOIR")
        code = self._read(_GETTERS[output])
        return _decode(code) if output == "ptx" else code

    def _symbol(self, name: str) -> str:
        symbol = ctypes.c_char_p()
        self._call("nvrtcGetLoweredName", self._handle, name.encode(), symbol)
        return _decode(symbol.value or b"")

    def _read(self, function: str, declared_as: str = "") -> bytes:
        size, declared_as = ctypes.c_size_t(), declared_as or function
        self._call(f"{function}Size", self._handle, size, declared_as=f"{declared_as}Size")
        contents = ctypes.create_string_buffer(size.value)
        if size.value:
            self._call(function, self._handle, contents, declared_as=declared_as)
        return contents.raw

    def _call(self, function: str, *arguments: object, declared_as: str = "") -> None:
        if status := self._nvrtc.call(function, *arguments, declared_as=declared_as):
            error = self._describe(CudaError(), status, function)
            error.args = (f"{function} failed: {error.name} ({status})",)
            raise error

    def _describe(self, error: CudaError, status: int, function: str) -> CudaError:
        error.code, error.function = declarations.nvrtcResult(status), function
        error.name = self._nvrtc.call("nvrtcGetErrorString", status).decode()
        return error


@contextmanager
def _locale_kept() -> Iterator[None]:
    """NVRTC 11.8 leaves the thread in the C locale, where Python reads files as ASCII."""
    if sys.platform == "win32":
        yield
        return
    use_locale = ctypes.CDLL(None).uselocale
    use_locale.restype, use_locale.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    before = use_locale(None)
    try:
        yield
    finally:
        use_locale(before)


def _without_our_macros(log: str) -> str:
    """The log without warnings that a macro of our headers was redefined, as CCCL does to some."""
    if "cuda-ctypes-system-" not in log:
        return log
    ours = r"redefinition of macro .*\(declared at line \d+ of .*cuda-ctypes-system-.*"
    rest = re.sub(rf"(?m)^.*: warning.*{ours}(?:\n  .*)*\n*", "", log)
    return (rest if "warning " in rest else re.sub(r"(?m)^Remark: .*", "", rest)).strip()


def _array(values: Sequence[str | bytes], label: str) -> Any:
    return (ctypes.c_char_p * len(values))(*[to_text(value, label) for value in values])


def _decode(text: bytes) -> str:
    return text.rstrip(b"\0").decode(errors="replace")
